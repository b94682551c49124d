// The views in headless Chromium, fed by the real server. `make view-check` runs this, and leaves pictures/ to look at.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";

const MONTHLY = `SELECT substr(order_date, 1, 7) AS month, channel, ROUND(SUM(TRY_REAL(revenue)), 2) AS revenue
  FROM sales GROUP BY 1, 2`;
const HOSTILE = '<img src="x" onerror="alert(1)"></script>';
const BACKGROUNDS = { light: "rgb(255, 255, 255)", dark: "rgb(30, 31, 34)" };

const root = mkdtempSync(join(tmpdir(), "tabulite-views-"));
const host = buildSync({ entryPoints: ["host.js"], bundle: true, write: false }).outputFiles[0].text;
const client = new Client({ name: "view-check", version: "1" });
let browser, page, mishaps;

before(async () => {
  cpSync("../../source/sales.csv", join(root, "source", "sales.csv"));
  const args = ["--stdio", "--source", join(root, "source"), "--workspace", join(root, "workspace")];
  await client.connect(new StdioClientTransport({ command: process.env.SERVER, args }));
  await client.callTool({ name: "import_source", arguments: { path: "sales.csv" } });
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});

afterEach(async () => {
  await page.close();
  assert.deepEqual(mishaps, []);
});

after(async () => {
  await Promise.all([browser?.close(), client.close()]);
  rmSync(root, { recursive: true });
});

// A page on which any request, dialog or error counts as a failure.
async function openPage(options = {}) {
  page = await browser.newPage({ viewport: { width: 860, height: 620 }, offline: true, ...options });
  mishaps = [];
  page.on("request", (request) => request.url().startsWith("file:") || mishaps.push(request.url()));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (line) => line.type() === "error" && mishaps.push(line.text()));
}

async function view(name, input, { theme = "light", alter = (result) => result } = {}) {
  const tool = (await client.listTools()).tools.find((item) => item.name === name);
  const { contents } = await client.readResource({ uri: tool._meta.ui.resourceUri });
  const result = alter(await client.callTool({ name, arguments: input }));
  await openPage();
  await page.addScriptTag({ content: host });
  await page.evaluate((given) => window.render(given), { html: contents[0].text, input, result, theme });
  const frame = page.frameLocator("iframe");
  await frame.locator("table, svg, img, .error").waitFor();
  return frame;
}

const background = (frame) => frame.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
const column = (frame, number) => frame.locator(`td:nth-child(${number})`).allTextContents();

async function picture(name) {
  await page.waitForTimeout(200); // For the host to take the view's height.
  await page.screenshot({ path: `pictures/${name}.png` });
}

for (const theme of ["light", "dark"]) {
  test(`the grid has its warnings on top, in ${theme}`, async () => {
    const frame = await view("query_sql", { sql: MONTHLY }, { theme });
    assert.match(await frame.locator("main > :first-child").textContent(), /^values_skipped .*'pending'/);
    assert.deepEqual(await frame.locator("th").allTextContents(), ["month", "channel", "revenue"]);
    assert.equal(await frame.locator("tbody tr").count(), 48);
    assert.equal(await background(frame), BACKGROUNDS[theme]);
    await picture(`grid-${theme}`);
    assert.ok((await page.locator("iframe").boundingBox()).height > 420);
  });

  test(`the chart has tooltips and zooms, in ${theme}`, async () => {
    const frame = await view("plot_query", { sql: MONTHLY }, { theme });
    assert.match(await frame.locator("main > :first-child").textContent(), /^values_skipped/);
    assert.equal(await background(frame), BACKGROUNDS[theme]);
    await frame.getByLabel("month: 2025-09; revenue: 20575.39; channel: store").hover();
    assert.match(await frame.locator(".tip").innerText(), /20575\.39/);
    await picture(`chart-${theme}`);
    const ticks = () => frame.locator(".role-axis-label text").allTextContents();
    const whole = await ticks();
    await page.keyboard.down("Shift");
    await page.mouse.wheel(0, -800);
    await page.waitForTimeout(300);
    assert.notDeepEqual(await ticks(), whole);
  });
}

test("a change of theme is followed", async () => {
  const frame = await view("sample_table", { table: "sales" });
  await page.evaluate(() => window.bridge.setHostContext({ theme: "dark" }));
  await frame.locator("html[data-theme=dark]").waitFor();
  assert.equal(await background(frame), BACKGROUNDS.dark);
});

test("headings sort up, down and back, with big integers exact and NULL last", async () => {
  const rows = "(9007199254740993, '10'), (NULL, '9.5'), (9007199254740992, '-3'), (2.5, 'b')";
  const frame = await view("query_sql", { sql: `WITH t(n, s) AS (VALUES ${rows}) SELECT * FROM t` });
  for (const expected of [
    ["2.5", "9007199254740992", "9007199254740993", "NULL"],
    ["9007199254740993", "9007199254740992", "2.5", "NULL"],
    ["9007199254740993", "NULL", "9007199254740992", "2.5"],
  ]) {
    await frame.getByRole("button", { name: "n" }).click();
    assert.deepEqual(await column(frame, 1), expected);
  }
  await frame.getByRole("button", { name: "s" }).click();
  assert.deepEqual(await column(frame, 2), ["-3", "9.5", "10", "b"]);
});

test("a cut result says that sorting covers only its rows", async () => {
  const frame = await view("query_sql", { sql: "SELECT * FROM sales", limit: 3 });
  assert.match(await frame.locator(".note").textContent(), /^3 rows, not the whole result.*More rows exist/);
});

test("cells and headings stay text", async () => {
  const frame = await view("query_sql", { sql: `SELECT '${HOSTILE}' AS \`${HOSTILE}\`, '"1, 2\\' AS b` });
  assert.deepEqual(await frame.locator("th, td").allTextContents(), [HOSTILE, "b", HOSTILE, '"1, 2\\']);
  assert.equal(await frame.locator("img").count(), 0);
});

test("errors stay text", async () => {
  const frame = await view("query_sql", { sql: "SELECT * FROM `<img src=x>`" });
  assert.match(await frame.locator(".error").textContent(), /^unknown_table .*<img src=x>/);
});

test("a chart's labels and tooltips stay text", async () => {
  const frame = await view("plot_query", { sql: `SELECT '${HOSTILE}' AS \`${HOSTILE}\`, 1 AS n`, title: HOSTILE });
  await frame.locator(".role-mark path").hover();
  assert.equal(await frame.locator(".tip").textContent(), `${HOSTILE}: ${HOSTILE}; n: 1`);
  assert.equal(await frame.locator(".role-title-text").textContent(), HOSTILE);
  assert.equal(await frame.locator("img").count(), 0);
});

test("a host that drops _meta still shows the picture", async () => {
  const frame = await view("plot_query", { sql: MONTHLY }, { alter: ({ content }) => ({ content }) });
  assert.ok(await frame.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth > 600)));
});

test("a saved page works by itself, and follows the system's theme", async () => {
  const sql = "SELECT channel, TRY_REAL(revenue) AS revenue FROM sales";
  const { content } = await client.callTool({ name: "plot_query", arguments: { sql, title: HOSTILE, file_name: "a.html" } });
  await openPage({ colorScheme: "dark" });
  await page.goto(pathToFileURL(join(root, "workspace", JSON.parse(content[0].text).relative_path)).href);
  assert.equal(await page.locator(".role-title-text").textContent(), HOSTILE);
  assert.equal(await page.title(), HOSTILE);
  assert.equal(await page.locator(".warning").count(), 2);
  assert.equal(await background(page), BACKGROUNDS.dark);
  await picture("page-dark");
});
