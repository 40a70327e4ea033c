import { expect } from "@playwright/test";
import { button, card, jobNames, link, openJob, test } from "./console";
import { kubectl } from "./sandbox";

const as = (user: string, namespace: string) => ["--no-open", "--as", user, "-n", namespace];

test("a user of one namespace gets a useful page, with nothing of the others", async ({
  page,
  start,
}) => {
  const ui = await start(as("lin", "speech"));
  const main = page.getByRole("main");
  const isClean = async () => {
    await expect(page.getByRole("alert")).toHaveCount(0);
    await expect(main).not.toContainText("vision");
  };
  await ui.open(page);
  await expect(main).toContainText("Only namespace speech");
  await expect(card(page, "worker-2")).toContainText("a100");
  await expect(button(page, "Cordon")).toHaveCount(0);
  await isClean();
  await link(page, "Queues").click();
  await expect(card(page, "LocalQueue gpus")).toContainText("a100");
  await expect(page.getByText("Nobody is in line")).toBeVisible();
  await isClean();
  await ui.open(page, "/jobs?sort=job");
  await expect(jobNames(page)).toHaveText([
    "job/asr-finetune",
    "job/transcribe",
    "job/tts-evaluate",
  ]);
  await openJob(page, ui, "asr-finetune", "Logs");
  await expect(page.getByRole("log")).toContainText("epoch 1 loss");
  await isClean();
  await link(page, "Usage").click();
  await expect(card(page, "By namespace")).toContainText("speech");
  await isClean();

  const theirs = await kubectl("-n vision get workloads -o jsonpath={.items[0].metadata.name}");
  await ui.open(page, `/jobs/vision/${theirs}`);
  await expect(page.getByRole("alert")).toContainText(
    /You may not see this.*User "lin" cannot get/,
  );
});

test("a page that was forbidden works once the role is given, and only as far as it goes", async ({
  page,
  start,
}) => {
  const ui = await start(as("guest", "vision"));
  await ui.open(page, "/jobs?q=segmenter");
  await expect(page.getByRole("alert")).toContainText(/You may not see this.*with -n/);
  await kubectl("-n vision create rolebinding guest --clusterrole view --user guest");
  await page.getByLabel("Select job/segmenter").check();
  await button(page, "Stop").click();
  await button(page, "Stop 1 job").click();
  await expect(page.getByRole("dialog")).toContainText(
    /1 job could not be changed.*User "guest" cannot patch/,
  );
  await kubectl("-n vision delete rolebinding guest");
});

test("logs come through the hub alone, although the kubeconfig could reach the worker", async ({
  page,
  start,
}) => {
  await kubectl(
    "-n vision create role no-pods --verb get,list,watch --resource workloads.kueue.x-k8s.io,localqueues.kueue.x-k8s.io",
  );
  await kubectl("-n vision create rolebinding no-pods --role no-pods --user auditor");
  await openJob(page, await start(as("auditor", "vision")), "detector-pretrain", "Logs");
  await expect(page.getByRole("alert")).toContainText(/You may not see this.*auditor/);
  await kubectl("-n vision delete role,rolebinding no-pods");
});
