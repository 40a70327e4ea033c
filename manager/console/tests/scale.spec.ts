import { expect } from "@playwright/test";
import type { JobChanges, JobRow } from "../src/api/types";
import { button, jobNames, jobRow, test } from "./console";

const JOBS = 50_000;

const jobAt = (index: number, phase = ["Pending", "Running", "Succeeded"][index % 3]!): JobRow => ({
  namespace: `team-${index % 50}`,
  workload: `job-run-${index}`,
  job: `job/run-${String(index).padStart(5, "0")}`,
  queue: "gpus",
  clusterQueue: "gpus",
  phase,
  cluster: `worker-${index % 20}`,
  attempts: 1,
  priority: index % 7,
  created: new Date(Date.now() - index * 1000).toISOString(),
  submitter: `user-${index % 300}`,
  gpus: 1,
  runSeconds: (index * 7919) % 10_007,
  why: "",
});

test("50,000 jobs that keep changing are scrolled, searched, sorted and grouped", async ({
  page,
  ui,
}) => {
  // The sandbox would take many minutes to hold so many, so this stands in for the plugin's list.
  await page.route("**/api/jobs?*", (route) => {
    const since = Number(new URL(route.request().url()).searchParams.get("since"));
    const jobs =
      since === 0
        ? Array.from({ length: JOBS }, (_, index) => jobAt(index))
        : [jobAt(0, `Revision${since}`)];
    return route.fulfill({
      json: { revision: since + 1, whole: since === 0, jobs, removed: [] } satisfies JobChanges,
    });
  });
  await ui.open(page, "/jobs?sort=job");
  await expect(page.getByText("50,000 jobs")).toBeVisible();
  await expect(jobRow(page, "run-00000")).toContainText("Revision");

  // The page's own processor time, which a busy machine changes little.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(
      (each) => each.name === "TaskDuration",
    )!.value;
  const within = async (seconds: number, name: string, step: () => Promise<void>) => {
    const before = await busy();
    await step();
    const spent = (await busy()) - before;
    console.log(`    ${name}: ${Math.round(spent * 1000)} ms`);
    expect(spent, name).toBeLessThan(seconds);
  };

  await within(3, "60 frames of scrolling", () =>
    page.locator(".job-scroll").evaluate(async (list) => {
      for (let frame = 0; frame < 60; ++frame) {
        list.scrollTop += 120;
        await new Promise(requestAnimationFrame);
      }
    }),
  );
  await within(1, "the end", async () => {
    await page.getByRole("grid").press("End");
    await expect(jobRow(page, "run-49999")).toBeInViewport();
  });
  expect(await jobNames(page).count()).toBeLessThan(60);
  await within(1, "a search", async () => {
    await page.getByLabel("Search jobs").fill("run-31415");
    await expect(jobNames(page)).toHaveText(["job/run-31415"]);
  });
  await page.getByLabel("Search jobs").fill("");
  await within(1, "a sort", async () => {
    await button(page, "Ran").click();
    await expect(page.locator("td.column-ran").first()).toHaveText("166m");
  });
  await within(1, "groups", async () => {
    await page.getByLabel("Group by").selectOption("namespace");
    await expect(button(page, "team-0 1,000 jobs · 1,000 GPUs")).toBeVisible();
  });
  await page.getByLabel("Select all").check();
  await expect(button(page, "50,000 selected")).toBeVisible();
});
