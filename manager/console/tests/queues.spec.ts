import { expect } from "@playwright/test";
import { card, link, test } from "./console";

test("the queues have their tree, quota, borrowing and line", async ({ page, ui }) => {
  await ui.open(page, "/queues");
  const tree = card(page, "Cohorts and queues").getByRole("link");
  await expect(tree).toHaveText([
    /^company/,
    /^research/,
    /^speech/,
    /^vision.*Borrowing/,
    /^federated/,
    /^local/,
  ]);

  await tree.filter({ hasText: "research" }).click();
  const a100 = page.getByRole("meter", { name: "nvidia.com/gpu of a100" });
  await expect(a100).toHaveAttribute("aria-valuetext", "16 of 16");

  await tree.filter({ hasText: "vision" }).click();
  await expect(a100).toHaveAttribute("aria-valuetext", "12 of 8");
  await expect(card(page, "ClusterQueue vision")).toContainText("borrows 4, may borrow 4");
  const line = card(page, "Waiting line").locator("tbody tr");
  await expect(line).toHaveText([
    /job\/segmenter.*Offered/,
    /^1job\/lr-sweep/,
    /^2job\/lr-sweep/,
    /^3job\/lr-sweep/,
  ]);
  await link(page, "job/segmenter").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("job/segmenter");
});
