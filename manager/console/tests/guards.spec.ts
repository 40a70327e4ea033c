import { expect } from "@playwright/test";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { createServer, request, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { card, jobRow, link, openJob, test, type Console } from "./console";
import { plugin, removeJobs, submit } from "./sandbox";

const CORDON = JSON.stringify({ worker: "worker-1", action: "cordon" });

async function ask(ui: Console, path: string, headers: Record<string, string>, body?: string) {
  const sent = request(ui.address.origin + path, { method: body ? "POST" : "GET", headers });
  const [response] = (await once(sent.end(body), "response")) as [IncomingMessage];
  let text = "";
  for await (const piece of response) text += String(piece);
  return { status: response.statusCode, headers: response.headers, text };
}

test("a call needs this run's secret, the console's Host and its Origin", async ({ ui, start }) => {
  const { origin, port } = ui.address;
  const good = { authorization: `Bearer ${ui.secret}`, origin };
  const status = async (headers: Record<string, string>, body?: string) =>
    (await ask(ui, body ? "/api/worker" : "/api/overview", headers, body)).status;
  expect(await status(good)).toBe(200);
  expect(
    await status({ ...good, host: `localhost:${port}`, origin: `http://localhost:${port}` }),
  ).toBe(403);
  const other = await start();
  for (const body of [undefined, CORDON]) {
    expect(await status({ origin }, body)).toBe(401);
    expect(await status({ origin, authorization: `Bearer ${other.secret}` }, body)).toBe(401);
    expect(await status({ ...good, origin: other.address.origin }, body)).toBe(403);
    expect(await status({ ...good, origin: "null" }, body)).toBe(403);
    expect(
      await status(
        { ...good, host: `rebound.test:${port}`, origin: `http://rebound.test:${port}` },
        body,
      ),
    ).toBe(403);
  }
  expect(await status({ authorization: good.authorization }, CORDON)).toBe(403);
  expect((await ask(ui, "/", { host: `rebound.test:${port}` })).status).toBe(403);
  expect((await ask(ui, "/", {})).text).not.toContain(ui.secret);
  expect(await plugin("status")).not.toContain("Cordoned");
});

test("bad input gets an error that names the cause", async ({ ui, start }) => {
  const good = { authorization: `Bearer ${ui.secret}`, origin: ui.address.origin };
  for (const [path, body, cause] of [
    ["/api/job?namespace=team&workload=../secrets", undefined, "no Workload can be named"],
    ["/api/line?queue=a/b", undefined, "no queue can be named"],
    ["/api/jobs?since=yesterday", undefined, "since: expected"],
    ["/api/usage?since=soon", undefined, "soon"],
    ["/api/job", '{"action":"explode"}', "action: expected"],
    ["/api/worker", '{"action":"cordon","worker":"west"}', "the hub has no worker"],
    ["/api/worker", "{", "the body"],
  ] as const)
    expect(await ask(ui, path, good, body)).toMatchObject({
      status: 400,
      text: expect.stringContaining(cause) as unknown,
    });
  await expect(start(["--no-open", "--port", "70000"])).rejects.toThrow(/status 1.*--port/);
  await expect(start(["--no-open", "--port", ui.address.port])).rejects.toThrow(/already in use/);
});

test("the browser gets the secret through a private file", async ({ page, start }, info) => {
  await mkdir(info.outputDir, { recursive: true });
  const browser = info.outputPath("browser");
  await writeFile(browser, '#!/bin/sh\necho "$*" >"$0.new"\nmv "$0.new" "$0.words"\n', {
    mode: 0o700,
  });
  const ui = await start([], { BROWSER: browser });
  await expect.poll(() => existsSync(`${browser}.words`)).toBe(true);
  const words = (await readFile(`${browser}.words`, "utf8")).trim();
  expect(words).not.toContain(ui.secret);
  const folder = dirname(fileURLToPath(words));
  expect((await stat(folder)).mode & 0o777).toBe(0o700);

  await page.goto(words, { waitUntil: "commit" });
  await expect(card(page, "worker-1")).toBeVisible();
  expect(page.url()).toBe(`${ui.address.origin}/`);
  expect(await page.context().cookies()).toEqual([]);
  await ui.stop();
  expect(existsSync(folder)).toBe(false);
});

test("a page without the secret shows nothing of the hub", async ({ page, ui }) => {
  await page.goto(ui.address.origin);
  await expect(page.getByRole("alert")).toContainText(
    "Open the address that kubectl kferry ui printed",
  );
  await expect(page.getByText("worker-1")).toHaveCount(0);
});

test("another page can neither call the console nor frame it, and no foreign script runs", async ({
  context,
  ui,
}) => {
  const server = createServer((_, response) =>
    response
      .setHeader("content-type", "text/html")
      .end(`<iframe src="${ui.address.href}"></iframe>`),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const elsewhere = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const page = await context.newPage();
  await page.goto(elsewhere);
  await expect.poll(() => page.frames()[1]?.url()).toMatch(/^chrome-error:/);
  const call = ([url, secret, body]: readonly string[]) =>
    fetch(url!, { method: "POST", headers: { authorization: `Bearer ${secret}` }, body }).then(
      () => "answered",
      String,
    );
  expect(
    await page.evaluate(call, [`${ui.address.origin}/api/worker`, ui.secret, CORDON]),
  ).toContain("Failed to fetch");
  expect(await plugin("status")).not.toContain("Cordoned");

  const policy = (await ui.open(page))?.headers()["content-security-policy"];
  expect(policy).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(policy).not.toMatch(/unsafe|\*|data:/);
  await expect(page.evaluate(() => (document.body.innerHTML = "<b>markup</b>"))).rejects.toThrow(
    /TrustedHTML/,
  );
  const leaving = (url: string) => fetch(url, { mode: "no-cors" }).then(() => "answered", String);
  expect(await page.evaluate(leaving, elsewhere)).toContain("Failed to fetch");
  server.close();
});

test("names, messages and logs stay text", async ({ page, ui }) => {
  const markup = "<img/src=x/onerror=alert(1)>";
  await submit("hostile", {
    script: `echo ${markup}; echo \x1b[31mred\x1b[0m; sleep 3600`,
    as: markup,
    annotations: { note: markup },
  });
  const staysText = async (where = page.getByRole("main")) => {
    await expect(where).toContainText(markup);
    await expect(page.getByRole("main").locator("img")).toHaveCount(0);
  };
  await ui.open(page, "/jobs");
  await staysText(jobRow(page, "hostile"));
  await openJob(page, ui, "hostile");
  await staysText(card(page, "Details"));
  await link(page, "Logs").click();
  await expect(page.getByRole("log")).toHaveText(`${markup} red`);
  await link(page, "YAML").click();
  await staysText(card(page, "Job hostile"));
  await ui.open(page, "/jobs/team/<img src=x>");
  await expect(page.getByRole("alert")).toContainText('no Workload can be named "<img src=x>"');
  await removeJobs();
});
