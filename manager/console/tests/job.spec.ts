import { expect } from "@playwright/test";
import type { Explanation } from "../src/api/types";
import { button, card, link, openJob, test } from "./console";
import { kubectl, plugin, pluginJson, removeJobs, submit } from "./sandbox";

test.afterEach(removeJobs);

test("a job that waits has the reasons of `explain`", async ({ page, ui }) => {
  await openJob(page, ui, "segmenter");
  const { clusters, next } = await pluginJson<Explanation>("explain -n vision job/segmenter");
  expect(clusters.map((each) => each.verdict)).toEqual(["full", "full"]);
  await expect(page.getByRole("table", { name: "Verdicts" }).locator("tbody tr")).toHaveText(
    clusters.map((each) => each.name + each.verdict + each.message),
  );
  await expect(card(page, "Why it waits")).toContainText(next.message);
  await expect(card(page, "Why it waits")).toContainText("Expected start");

  await openJob(page, ui, "lr-sweep-1");
  await expect(card(page, "Why it waits")).toContainText(
    /insufficient unused quota.*\d of 3 waiting/,
  );
  await link(page, "Logs").click();
  await expect(page.getByRole("main")).toContainText(/No output yet.*job\/lr-sweep-1 is Pending/);
});

test("a job that failed has its failure, Pods, log and YAML", async ({ page, ui }) => {
  await openJob(page, ui, "export-model");
  await expect(card(page, "State")).toContainText("exited with code 1");
  await link(page, "Pods").click();
  await expect(card(page, "Pods").locator("tbody tr")).toHaveText([
    /^export-model-\w+Errorworker-\d/,
  ]);
  await link(page, "Logs").click();
  await expect(page.getByRole("log")).toHaveText("loading the checkpoint\nout of memory");
  await expect(page.getByText("Ended")).toBeVisible();
  await link(page, "YAML").click();
  await expect(card(page, "Job export-model")).toContainText("kind: Job");
  await expect(card(page, /^Workload/)).toContainText("queueName: gpus");
});

test("the log and the timeline follow a job to another cluster", async ({ page, ui }) => {
  const script =
    "echo began; until grep -q finish /etc/podinfo/annotations; do sleep 1; done; echo went on; sleep 3600";
  await submit("traveller", { script });
  await openJob(page, ui, "traveller", "Logs");
  await expect(page.getByRole("log")).toHaveText("began");
  const from = (await pluginJson<Explanation>("explain -n team job/traveller")).cluster;
  await kubectl(`--context ${from} -n team annotate pods -l job-name=traveller step=finish`);
  await expect(page.getByRole("log")).toHaveText("began went on");

  const to = from === "worker-1" ? "worker-2" : "worker-1";
  await plugin(`move -n team job/traveller --to ${to} --timeout 60s`);
  await expect(page.getByRole("log")).toHaveText(
    new RegExp(`^began\\nwent on\\n.*Following pod/traveller-\\w+ on ${to}\\nbegan\\n$`),
  );
  await link(page, "Overview").click();
  await expect(card(page, "Attempts").locator("tbody tr")).toHaveText([
    new RegExp(`^${from}Evicted`),
    new RegExp(`^${to}Running`),
  ]);
  await expect(card(page, "Attempts").locator(".recharts-bar-rectangle path")).toHaveCount(2);

  await button(page, "Cancel").click();
  await button(page, "Cancel 1 job").click();
  await expect(page).toHaveURL(/\/jobs\?q=traveller$/);
  // It is Terminating until its copy has stopped.
  await expect.poll(() => kubectl("-n team get jobs -o name")).toBe("");
});
