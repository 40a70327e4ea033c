import { expect } from "@playwright/test";
import { card, link, test } from "./console";

test("each screen of a hub without queues says what to do", async ({ page, ui }) => {
  await ui.open(page);
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await expect(card(page, "worker-1")).toContainText("It needs a ClusterQueue");
  await link(page, "Queues").click();
  await expect(page.getByRole("main")).toContainText(/No queues yet.*kubectl kferry doctor/);
  await link(page, "Jobs").click();
  await expect(page.getByRole("main")).toContainText(/No jobs yet.*queue-name/);
  await link(page, "Usage").click();
  await expect(page.getByRole("main")).toContainText(
    /No usage in this period.*Try a longer period/,
  );
  await ui.open(page, "/jobs/team/gone");
  await expect(page.getByRole("alert")).toContainText("namespace team has no Workload gone");
  await ui.open(page, "/nowhere");
  await expect(page.getByText("There is no such page")).toBeVisible();
});
