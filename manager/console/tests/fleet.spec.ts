import { expect } from "@playwright/test";
import { copyFile } from "node:fs/promises";
import type { Status } from "../src/api/types";
import { button, card, link, test } from "./console";
import { KUBECONFIG, kubectl, plugin, pluginJson, removeJobs, submit } from "./sandbox";

const serviceOf = async (worker: string) =>
  (await pluginJson<Status>(`status`)).workers.find((each) => each.name === worker)?.service;

test("the fleet shows what `status` does, and use by flavor", async ({ page, ui }) => {
  await ui.open(page);
  const { workers } = await pluginJson<Status>("status");
  expect(workers).toHaveLength(2);
  for (const { name, running, waiting, version } of workers) {
    await expect(card(page, name)).toContainText(`${version}Connected`);
    await expect(card(page, name)).toContainText(`${running} running · ${waiting} waiting`);
  }
  const second = card(page, "worker-2");
  await expect(second.getByRole("meter", { name: "nvidia.com/gpu" })).toHaveAttribute(
    "aria-valuemax",
    "8",
  );
  await expect(second.getByRole("listitem").first()).toHaveText(/^a100\s*4\snvidia.com\/gpu$/);
  await link(page, "1 running").or(link(page, "2 running")).last().click();
  await expect(page).toHaveURL(/\/jobs\?cluster=worker-2$/);
});

test("a job without a queue needs attention, until it is gone", async ({ page, ui }) => {
  await ui.open(page);
  await submit("astray", { queue: "missing" });
  await expect(card(page, "Needs attention")).toContainText("1 job without a queue");
  await removeJobs();
  await expect(page.getByText("without a queue")).toBeHidden();
});

test("an operator cordons and uncordons a worker", async ({ page, ui }) => {
  await ui.open(page);
  await button(card(page, "worker-1"), "Cordon").click();
  await expect(card(page, "Needs attention")).toContainText("worker-1 is cordoned");
  expect(await serviceOf("worker-1")).toBe("Cordoned");
  await button(card(page, "worker-1"), "Uncordon").click();
  await expect(page.getByText("worker-1 is cordoned")).toBeHidden();
  expect(await serviceOf("worker-1")).toBe("");
});

test("a hold shows for as long as it lasts", async ({ page, ui }) => {
  const reserveAfter = (time: string | null) =>
    kubectl(
      `patch dispatchpolicy workers --type merge -p ${JSON.stringify({ spec: { reserveAfter: time } })}`,
    );
  await ui.open(page);
  await reserveAfter("1s");
  await expect(card(page, "Holds")).toContainText("vision/job/");
  await reserveAfter(null);
  await expect(card(page, "Holds")).toBeHidden();
});

test("the console keeps to its hub when the context changes", async ({ page, start }, info) => {
  const copy = info.outputPath("kubeconfig");
  await copyFile(KUBECONFIG, copy);
  const ui = await start(undefined, { KUBECONFIG: copy });
  await kubectl(`--kubeconfig ${copy} config use-context worker-2`);
  await ui.open(page);
  await button(card(page, "worker-1"), "Cordon").click();
  await expect.poll(() => serviceOf("worker-1")).toBe("Cordoned");
  await plugin("uncordon worker-1");
});

test("a drain names its jobs, and refuses to strand one", async ({ page, ui }) => {
  await submit("pinned", { annotations: { "kferry.io/clusters": "worker-1" } });
  await expect.poll(() => plugin("get -n team")).toMatch(/Running +worker-1/);
  await ui.open(page);
  await button(card(page, "worker-1"), "Drain…").click();
  const dialog = page.getByRole("dialog", { name: "Drain worker-1?" });
  await expect(dialog.getByRole("list", { name: "Can run nowhere else" })).toContainText(
    "team/job/pinned",
  );
  await expect(dialog.getByRole("list", { name: "To move" })).toContainText(
    "vision/job/detector-pretrain",
  );
  await expect(button(dialog, "Drain worker-1")).toBeDisabled();
  expect(await serviceOf("worker-1")).toBe("");

  await dialog.getByLabel("Let its jobs finish").check();
  await expect(dialog.getByRole("list", { name: "Left to finish" })).toContainText(
    "team/job/pinned",
  );
  await button(dialog, "Drain worker-1").click();
  await expect(card(page, "worker-1")).toContainText("Cordoned");
  expect(await plugin("get -n team")).toMatch(/Running +worker-1/);
  await plugin("uncordon worker-1");
  await removeJobs();
});
