// Runs `kubectl kferry ui`, and fails a test whose page throws or breaks the content policy.
import { expect, test as base, type Page } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { KUBECONFIG } from "./sandbox";

export class Console {
  private constructor(
    readonly address: URL,
    readonly pid: number,
    /** Gives its exit status. */
    readonly stop: () => Promise<number | null>,
  ) {}

  static async start(flags = ["--no-open"], env: Record<string, string> = {}) {
    const child = spawn("kubectl-kferry", ["ui", ...flags], {
      env: { ...process.env, KUBECONFIG, ...env },
    });
    let errors = "";
    child.stderr.on("data", (piece) => (errors += String(piece)));
    const ended = once(child, "close").then(() => child.exitCode);
    for await (const line of createInterface(child.stdout)) {
      child.stdout.resume();
      return new Console(new URL(line), child.pid!, () => (child.kill(), ended));
    }
    throw new Error(`exit status ${await ended}: ${errors}`);
  }

  get secret() {
    return this.address.hash.replace("#secret=", "");
  }

  open(page: Page, path = "/") {
    return page.goto(this.address.origin + path + this.address.hash);
  }
}

interface Fixtures {
  /** Starts a console, which lasts until the test ends. */
  start: typeof Console.start;
  /** The administrator's. */
  ui: Console;
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from the pattern
  start: async ({}, provide) => {
    const all: Console[] = [];
    await provide(async (flags, env) => {
      all.push(await Console.start(flags, env));
      return all.at(-1)!;
    });
    for (const each of all) expect(await each.stop()).toBe(0);
  },
  ui: async ({ start }, provide) => provide(await start()),
  page: async ({ page }, provide) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

export const card = (page: Page, name: string | RegExp) =>
  page.getByRole("region", { name, exact: true });
export const button = (page: Pick<Page, "getByRole">, name: string) =>
  page.getByRole("button", { name, exact: true });
export const link = (page: Pick<Page, "getByRole">, name: string) =>
  page.getByRole("link", { name, exact: true });
export const jobRow = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: link(page, `job/${name}`) });
export const jobNames = (page: Page) => page.getByRole("grid").getByRole("link");

export async function openJob(page: Page, ui: Console, name: string, tab = "Overview") {
  await ui.open(page, `/jobs?q=${name}`);
  await link(page, `job/${name}`).click();
  await link(page, tab).click();
}
