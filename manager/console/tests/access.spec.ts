// The keyboard, the themes and a narrow window.
import { expect } from "@playwright/test";
import { button, card, jobNames, jobRow, link, openJob, test } from "./console";
import { removeJobs, submit } from "./sandbox";

test("a job is found, stopped and opened by keyboard alone", async ({ page, ui }) => {
  await Promise.all([submit("keys-a"), submit("keys-b")]);
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await ui.open(page, "/jobs?sort=job");
  await expect(jobRow(page, "keys-a")).toContainText("Running");
  await expect(jobRow(page, "keys-b")).toContainText("Running");
  await press("/");
  await page.keyboard.type("keys-");
  await expect(jobNames(page)).toHaveCount(2);
  await press("ArrowDown", "ArrowDown", "Space");
  await expect(jobRow(page, "keys-b")).toHaveAttribute("aria-selected", "true");

  await press("/", "Shift+Tab", "Enter");
  await expect(page.getByRole("dialog", { name: "Cancel 1 job?" })).toBeVisible();
  await expect(button(page, "Go back")).toBeFocused();
  await press("Escape");
  await expect(button(page, "Cancel")).toBeFocused();
  await press("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter", "Tab", "Enter");
  await expect(jobRow(page, "keys-b")).toContainText("OnHold");

  await press("/", "ArrowDown", "Home", "Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("job/keys-a");
  await page.reload();
  await expect(card(page, "Details")).toBeVisible();
  await press("Tab", "Tab", "Tab", "Enter");
  await expect(page).toHaveURL(/\/queues$/);
  await removeJobs();
});

test("the theme follows the system until one is chosen", async ({ page, ui }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await ui.open(page);
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(13, 16, 22)");
  await button(page, "Use the light theme").click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 247, 249)");
});

test("no screen scrolls sideways at a laptop's half width", async ({ page, ui }) => {
  await page.setViewportSize({ width: 680, height: 800 });
  const tooWide = () =>
    page
      .locator("html, main, .top-bar, .card, .job-scroll")
      .evaluateAll((all: HTMLElement[]) =>
        all
          .filter((each) => each.scrollWidth > each.clientWidth)
          .map((each) => each.className || each.tagName),
      );
  await openJob(page, ui, "segmenter");
  await expect(card(page, "Why it waits")).toBeVisible();
  expect(await tooWide()).toEqual([]);
  for (const [screen, shown] of [
    ["Fleet", card(page, "worker-1")],
    ["Queues", card(page, "Waiting line")],
    ["Jobs", jobRow(page, "segmenter")],
    ["Usage", card(page, "By day")],
  ] as const) {
    await link(page, screen).click();
    await expect(shown).toBeVisible();
    expect(await tooWide(), screen).toEqual([]);
  }
});
