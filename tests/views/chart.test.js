// The chart view, and a chart saved as a page.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { BACKGROUNDS, HOSTILE, MONTHLY, background, client, openPage, page, picture, root, view } from "./harness.js";

for (const theme of ["light", "dark"]) {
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
