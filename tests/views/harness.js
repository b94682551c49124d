// What the browser tests share: the real server, headless Chromium, and a host page with the official app bridge.
// `make view-check` runs the tests, and leaves pictures/ to look at.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";

export const MONTHLY = `SELECT substr(order_date, 1, 7) AS month, channel, ROUND(SUM(TRY_REAL(revenue)), 2) AS revenue
  FROM sales GROUP BY 1, 2`;
export const HOSTILE = '<img src="x" onerror="alert(1)"></script>';
export const HEBREW = "שלום עולם!";
export const BACKGROUNDS = { light: "rgb(255, 255, 255)", dark: "rgb(30, 31, 34)" };

export const root = mkdtempSync(join(tmpdir(), "tabulite-views-"));
const host = buildSync({ entryPoints: ["host.js"], bundle: true, write: false }).outputFiles[0].text;
const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
export const client = new Client({ name: "view-check", version: "1" }, { capabilities });
export const WIDTHS = [390, 600, 1200];
export let page;
let browser, mishaps;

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

export async function importText(name, text) {
  writeFileSync(join(root, "source", name), text);
  const result = await client.callTool({ name: "import_source", arguments: { path: name } });
  assert.ok(!result.isError, result.content[0].text);
}

// A page on which any request, dialog or error counts as a failure.
export async function openPage(options = {}) {
  page = await browser.newPage({ viewport: { width: 860, height: 620 }, offline: true, ...options });
  mishaps = [];
  page.on("request", (request) => request.url().startsWith("file:") || mishaps.push(request.url()));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("console", (line) => line.type() === "error" && mishaps.push(line.text()));
}

export async function view(name, input, { theme = "light", alter = (result) => result, width = 860, touch = false } = {}) {
  const tool = (await client.listTools()).tools.find((item) => item.name === name);
  const { contents } = await client.readResource({ uri: tool._meta.ui.resourceUri });
  const result = alter(await client.callTool({ name, arguments: input }));
  await openPage({ viewport: { width, height: 620 }, hasTouch: touch });
  await page.addScriptTag({ content: host });
  await page.evaluate((given) => window.render(given), { html: contents[0].text, input, result, theme });
  const frame = page.frameLocator("iframe");
  await frame.locator("table, svg, img, .error").waitFor();
  return frame;
}

export const background = (frame) => frame.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);

export async function picture(name) {
  await page.waitForTimeout(200); // For the host to take the view's height.
  await page.screenshot({ path: `pictures/${name}.png` });
}

// Where an element's text is drawn, or the part of it from `start` to `end`, counted as by `slice`.
export const textBox = (locator, start = 0, end = undefined) =>
  locator.evaluate(
    (node, [start, end]) => {
      const [text, range] = [document.createTreeWalker(node, NodeFilter.SHOW_TEXT).nextNode(), new Range()];
      range.setStart(text, start < 0 ? text.length + start : start);
      range.setEnd(text, end < 0 ? text.length + end : (end ?? text.length));
      return range.getBoundingClientRect().toJSON();
    },
    [start, end],
  );

// For a line that ends in punctuation, which is drawn at the left only if the whole line is laid out right to left.
export const readsRightToLeft = async (locator) => (await textBox(locator, -1)).left < (await textBox(locator, 0, -1)).left;

export const fitsWidth = (frame) => frame.locator("html").evaluate((html) => html.scrollWidth <= html.clientWidth);
