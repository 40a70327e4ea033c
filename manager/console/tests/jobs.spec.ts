import { expect } from "@playwright/test";
import type { JobView } from "../src/api/types";
import { button, jobNames, jobRow, test } from "./console";
import { kubectl, pluginJson, removeJobs, submit } from "./sandbox";

test.afterEach(removeJobs);

test("the list has what `get` has", async ({ page, ui }) => {
  await ui.open(page, "/jobs?namespace=speech,vision");
  const { items } = await pluginJson<{ items: JobView[] }>("get -A");
  const theirs = items.filter((each) => each.namespace !== "team");
  await expect(jobNames(page)).toHaveCount(theirs.length);
  for (const { job, namespace, phase, queue, cluster, submitter, gpus } of theirs)
    await expect(jobRow(page, job.slice(4))).toContainText(
      [namespace, phase, queue, cluster || "–", submitter, gpus].join(""),
    );
});

test("search, filter, order and groups are kept in the address", async ({ page, ui }) => {
  await ui.open(page, "/jobs");
  await page.getByLabel("Search jobs").fill("SWEEP ada");
  await page.getByLabel("Phase").selectOption("Pending");
  await button(page, "Job").click();
  await button(page, "Job").click();
  await page.getByLabel("Group by").selectOption("namespace");
  await page.getByRole("button", { name: "vision 3 jobs · 6 GPUs" }).click();
  await expect(page).toHaveURL(
    /\/jobs\?q=SWEEP\+ada&phase=Pending&sort=-job&group=namespace&open=vision$/,
  );
  await page.reload();
  await expect(jobNames(page)).toHaveText(["job/lr-sweep-3", "job/lr-sweep-2", "job/lr-sweep-1"]);
  await page.getByLabel("Search jobs").fill("no such job");
  await expect(page.getByText("No job matches")).toBeVisible();
});

test("many jobs are stopped, resumed, reprioritized and cancelled", async ({ page, ui }) => {
  await ui.open(page, "/jobs?q=team/&sort=job");
  await Promise.all(["batch-a", "batch-b", "spared"].map((name) => submit(name)));
  const dialog = page.getByRole("dialog");
  const ask = async (action: string) => {
    for (const name of ["batch-a", "batch-b"]) await page.getByLabel(`Select job/${name}`).check();
    await button(page, action).click();
    await expect(dialog.getByRole("listitem")).toHaveText(["team/job/batch-a", "team/job/batch-b"]);
  };
  const phases = page.locator("td.column-phase");
  await expect(phases).toHaveText(["Running", "Running", "Running"]);

  await ask("Stop");
  await button(dialog, "Stop 2 jobs").click();
  await expect(page.getByText("2 jobs stopped")).toBeVisible();
  await expect(phases).toHaveText(["OnHold", "OnHold", "Running"]);

  await ask("Resume");
  await button(dialog, "Resume 2 jobs").click();
  await expect(phases).toHaveText(["Running", "Running", "Running"]);

  await ask("Reprioritize");
  await button(dialog, "urgent 100").click();
  await button(dialog, "Reprioritize 2 jobs").click();
  await expect(page.locator("td.column-priority")).toHaveText(["100", "100", "0"]);

  await ask("Cancel");
  await button(dialog, "Go back").click();
  expect((await kubectl("-n team get jobs -o name")).split("\n")).toHaveLength(3);
  await ask("Cancel");
  await expect(dialog).toContainText("cannot be undone");
  await button(dialog, "Cancel 2 jobs").click();
  await expect(jobNames(page)).toHaveText(["job/spared"]);
  expect(await kubectl("-n team get jobs -o name")).toBe("job.batch/spared");
});

test("a selected job that a filter hides is left alone", async ({ page, ui }) => {
  await ui.open(page, "/jobs?q=sweep");
  await page.getByLabel("Select all").check();
  await expect(button(page, "3 selected")).toBeVisible();
  await page.getByLabel("Search jobs").fill("sweep-2");
  await expect(button(page, "1 selected")).toBeVisible();
  await button(page, "Cancel").click();
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText([
    "vision/job/lr-sweep-2",
  ]);
});
