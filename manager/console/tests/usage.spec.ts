import { expect } from "@playwright/test";
import { readFile } from "node:fs/promises";
import { button, card, test } from "./console";
import { plugin } from "./sandbox";

test("usage is plotted, split and downloaded", async ({ page, ui }) => {
  await ui.open(page, "/usage");
  const names = page.getByRole("table", { name: "Totals" }).locator("tbody b");
  await expect(page.getByLabel("Resource")).toHaveValue("nvidia.com/gpu");
  await button(page, "Namespace").click();
  await expect(names).toHaveText(["speech", "vision"]);
  await expect(card(page, "By day").locator(".recharts-bar-rectangle path").first()).toBeVisible();

  await expect(button(page, "Cost")).toBeVisible();
  await expect(card(page, "Budgets")).toContainText("visionWithinBudget");

  await page.getByLabel("Split by").selectOption("submitter");
  await expect(page).toHaveURL(/by=submitter/);
  await expect(names.filter({ hasText: /^(ada|lin)$/ })).toHaveCount(2);

  const saved = page.waitForEvent("download");
  await button(page, "Download CSV").click();
  const lines = (await readFile(await (await saved).path(), "utf8")).split("\n");
  expect(lines[0]).toBe((await plugin("usage --by day,submitter -o csv")).split("\n")[0]);
  expect(lines).toContainEqual(expect.stringMatching(/ada.*nvidia.com\/gpu/));
});
