// The chart view, and a chart saved as a page.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { numbers } from "./charts.js";
import { BACKGROUNDS, HOSTILE, MONTHLY, background, client, openPage, page, picture, root, view } from "./harness.js";

for (const theme of ["light", "dark"]) {
  test(`the chart has tooltips and zooms, in ${theme}`, async () => {
    const frame = await view("plot_query", { sql: MONTHLY }, { theme });
    assert.match(await frame.locator("main > :first-child").textContent(), /^Some values were left out/);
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
  assert.equal(await frame.locator("h1").textContent(), HOSTILE);
  assert.equal(await frame.locator("img").count(), 0);
});

test("a host that drops _meta still shows the picture", async () => {
  const frame = await view("plot_query", { sql: MONTHLY }, { alter: ({ content }) => ({ content }) });
  assert.ok(await frame.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth > 600)));
});

test("5,000 points arrive packed, each with its own tooltip", async () => {
  const sql = numbers(5000, "round(sin(i) * 900, 2) AS a, cos(i * i) AS b, 'g' || (i % 8) AS g");
  let sent;
  const frame = await view("plot_query", { sql, kind: "scatter" }, { alter: (result) => (sent = result) });
  assert.ok(sent._meta["tabulite/chart"].packed && JSON.stringify(sent).length < 150_000);
  const tips = await frame.locator(".role-mark path").evaluateAll((marks) => marks.map((mark) => mark.ariaLabel));
  assert.equal(tips.length, 5000);
  for (const [at, tip] of tips.entries()) {
    const [, a, b, group] = tip.match(/^a: (.+); b: (.+); g: g(.)$/).map(Number);
    const i = at + 1;
    assert.ok(Math.abs(a - Math.sin(i) * 900) < 0.0051 && Math.abs(b - Math.cos(i * i)) < 0.00051 && group === i % 8, tip);
  }
});

test("a chart too large to send is shown as its picture, and says so", async () => {
  const frame = await view("plot_query", { sql: numbers(5000, "sin(i) AS a, cos(i * i) AS b, hex(randomblob(30)) AS id") });
  assert.match(await frame.locator(".note").textContent(), /The picture shows all of it/);
  assert.equal(await frame.locator("img").count(), 1);
});

test("a saved page gives its reader the facts, and none of the model's orders or codes", async () => {
  const sql = "SELECT channel, SUM(TRY_REAL(revenue)) AS revenue, COUNT(*) AS orders FROM sales GROUP BY 1";
  const { content } = await client.callTool({ name: "plot_query", arguments: { sql, file_name: "b.html" } });
  assert.match(content[0].text, /values_skipped.*Choose with/);
  await openPage({ viewport: { width: 390, height: 620 } });
  await page.goto(pathToFileURL(join(root, "workspace", JSON.parse(content[0].text).relative_path)).href);
  assert.equal(await page.locator(".note").textContent(), "Not drawn: 'orders'.");
  assert.doesNotMatch(await page.locator("main").innerText(), /values.skipped|Mention/);
  await picture("page-phone");
});

test("a saved page works by itself, and follows the system's theme", async () => {
  const sql = "SELECT channel, TRY_REAL(revenue) AS revenue FROM sales";
  const { content } = await client.callTool({ name: "plot_query", arguments: { sql, title: HOSTILE, file_name: "a.html" } });
  await openPage({ colorScheme: "dark" });
  await page.goto(pathToFileURL(join(root, "workspace", JSON.parse(content[0].text).relative_path)).href);
  assert.equal(await page.locator("h1").textContent(), HOSTILE);
  assert.equal(await page.title(), HOSTILE);
  assert.equal(await page.locator(".warning").count(), 2);
  assert.equal(await background(page), BACKGROUNDS.dark);
  await picture("page-dark");
});
