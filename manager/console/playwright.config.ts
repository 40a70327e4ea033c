// The tests share one sandbox, which `make console-test` starts.
import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { join } from "node:path";

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(":");
  const found = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find(existsSync);
  if (!found) throw new Error("there is no chromium on PATH; install it, or set CHROMIUM");
  return found;
}

export default defineConfig({
  testDir: "tests",
  outputDir: "../../build/e2e-logs/console-browser",
  workers: 1,
  reporter: "list",
  forbidOnly: true,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? findChromium(),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-sync",
      ],
    },
  },
  projects: [
    { name: "empty", testMatch: "empty.spec.ts" },
    { name: "showcase", testMatch: "showcase.setup.ts", dependencies: ["empty"] },
    { name: "full", testIgnore: ["empty.spec.ts", "outages.spec.ts"], dependencies: ["showcase"] },
    { name: "outages", testMatch: "outages.spec.ts", dependencies: ["showcase"] },
  ],
});
