import { expect, test } from "@playwright/test";
import type { JobView } from "../src/api/types";
import { control, pluginJson } from "./sandbox";

test("the fleet of `make up` has jobs in each phase", async () => {
  await control("examples");
  expect(await control("showcase")).toContain("kubectl kferry ui");
  const phases = async () => {
    const { items } = await pluginJson<{ items: JobView[] }>("get -A");
    return Object.fromEntries(items.map((each) => [each.job, each.phase]));
  };
  await expect.poll(phases).toEqual({
    "job/asr-finetune": "Running",
    "job/detector-pretrain": "Running",
    "job/export-model": "Failed",
    "job/lr-sweep-1": "Pending",
    "job/lr-sweep-2": "Pending",
    "job/lr-sweep-3": "Pending",
    "job/segmenter": "Offered",
    "job/transcribe": "Succeeded",
    "job/tts-evaluate": "Running",
  });
});
