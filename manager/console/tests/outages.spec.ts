import { expect } from "@playwright/test";
import { button, card, jobRow, link, openJob, test } from "./console";
import { control, plugin, submit } from "./sandbox";

test("a call that hangs on a worker delays nothing else", async ({ page, ui }) => {
  await openJob(page, ui, "asr-finetune");
  await control("apiserver worker-2 freeze");
  try {
    const hanging = page.waitForRequest("**/api/pods?*");
    await link(page, "Pods").click();
    await hanging;
    const other = await page.context().newPage();
    await openJob(other, ui, "detector-pretrain", "Logs");
    await expect(other.getByRole("log")).toContainText("epoch 1");
    await expect(card(page, "Pods")).toBeHidden();
  } finally {
    await control("apiserver worker-2 thaw");
  }
  await page.bringToFront();
  await expect(card(page, "Pods")).toContainText("asr-finetune-");
});

test("a console that is started again is found again", async ({ page, ui, start }) => {
  await ui.open(page);
  await expect(card(page, "worker-1")).toBeVisible();
  await ui.stop();
  await expect(page.getByRole("alert")).toContainText(
    /The console has stopped.*Run kubectl kferry ui again/,
  );
  const again = await start(["--no-open", "--port", ui.address.port]);
  await expect(page.getByRole("alert")).toContainText("needs the console’s secret");
  await again.open(page);
  await expect(card(page, "worker-1")).toBeVisible();
});

test("the page outlasts a hub that goes away and returns", async ({ page, ui, start }) => {
  await ui.open(page, "/jobs");
  await expect(jobRow(page, "segmenter")).toBeVisible();
  const late = await page.context().newPage();
  await control("apiserver hub stop");
  try {
    await expect(page.getByRole("alert")).toContainText(/No answer from the hub.*keeps trying/);
    await expect(jobRow(page, "segmenter")).toBeVisible();
    await (await start()).open(late);
    await expect(late.getByRole("main").getByRole("alert")).toContainText("No answer from the hub");
  } finally {
    await control("apiserver hub start");
    await control("daemon hub start");
  }
  await expect(card(late, "worker-1")).toBeVisible();
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
  await submit("afterwards");
  await expect(jobRow(page, "afterwards")).toContainText("Running");
});

test("a drain moves a job to the other worker", async ({ page, ui }) => {
  await plugin("cordon worker-1");
  await submit("drained");
  await ui.open(page, "/jobs");
  await expect(jobRow(page, "drained")).toContainText(/Running.*worker-2/);
  await plugin("uncordon worker-1");
  await link(page, "Fleet").click();
  await button(card(page, "worker-2"), "Drain…").click();
  await expect(page.getByRole("list", { name: "To move" })).toContainText("team/job/drained");
  await button(page, "Drain worker-2").click();
  await expect(card(page, "Needs attention")).toContainText(/worker-2 is drain/);
  await link(page, "Jobs").click();
  await expect(jobRow(page, "drained")).toContainText(/Running.*worker-1/);
});
