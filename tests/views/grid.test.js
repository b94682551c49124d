// The grid view.

import assert from "node:assert/strict";
import { test } from "node:test";

import { BACKGROUNDS, HOSTILE, MONTHLY, background, page, picture, view } from "./harness.js";

const column = (frame, number) => frame.locator(`td:nth-child(${number})`).allTextContents();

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
