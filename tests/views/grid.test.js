// The grid view.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  BACKGROUNDS, HEBREW, HOSTILE, MONTHLY, WIDTHS, background, fitsWidth, importText, page, picture, readsRightToLeft,
  textBox, view,
} from "./harness.js";

const column = (frame, number) => frame.locator(`td:nth-child(${number})`).allTextContents();

for (const theme of ["light", "dark"]) {
  test(`the grid has its warnings on top, in ${theme}`, async () => {
    const frame = await view("query_sql", { sql: MONTHLY }, { theme });
    assert.match(await frame.locator("main > :first-child").textContent(), /^Some values were left out\. .*'pending'/);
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
    ["2.5", "9007199254740992.0", "9007199254740993.0", "NULL"],
    ["9007199254740993.0", "9007199254740992.0", "2.5", "NULL"],
    ["9007199254740993.0", "NULL", "9007199254740992.0", "2.5"],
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
  assert.match(await frame.locator(".error").textContent(), /^The call failed\. .*<img src=x>/);
});

// Each column is in ascending order.
const ORDERED = {
  dollars: ["-$30.00", "$99.00", "$1,200.50", "$10,000.00"],
  percent: ["-2%", "9.75%", "12.5%", "100%"],
  euros: ["0,75", "99,10", "1.200,50", "11.000,00"],
  bare: [".25", ".5", "0.75", "10"],
  us: ["12/01/2023", "02/03/2024", "03/02/2024", "01/15/2025"],
  named: ["30 Dec 2023", "5 Aug 2024", "1 Sep 2024", "2 Apr 2025"],
};
const FORMS = [Object.keys(ORDERED), ...[2, 0, 3, 1].map((row) => Object.values(ORDERED).map((cells) => cells[row]))];

for (const width of WIDTHS) {
  const screen = { width, touch: true };

  test(`a tap sorts amounts and dates as the profile reads them, at ${width} px`, async () => {
    await importText("forms.csv", FORMS.map((row) => row.join("|")).join("\n"));
    const frame = await view("query_sql", { sql: "SELECT * FROM forms" }, screen);
    for (const [index, [name, cells]] of Object.entries(ORDERED).entries()) {
      for (const expected of [cells, cells.toReversed()]) {
        await frame.getByRole("button", { name }).tap();
        assert.deepEqual(await column(frame, index + 1), expected);
      }
    }
    assert.ok(await frame.locator(".caveat").isHidden());
    await picture(`grid-sorted-${width}`);
  });

  test(`floats are rounded and line up, beside long and right-to-left labels, at ${width} px`, async () => {
    const rows = `('${"A long label ".repeat(12)}', 112736.74999999997, 0.00004), ('${HEBREW}', 5.5, 0.5), ('Web!', 3, NULL)`;
    const frame = await view("query_sql", { sql: `WITH t(label, total, rate) AS (VALUES ${rows}) SELECT * FROM t` }, screen);
    assert.deepEqual(await column(frame, 2), ["112736.75", "5.50", "3.00"]);
    assert.deepEqual(await column(frame, 3), ["0.00004", "0.50000", "NULL"]);
    assert.equal(await frame.locator("td.number").first().getAttribute("title"), "112736.74999999997");
    const ends = await Promise.all((await frame.locator("td:nth-child(2)").all()).map(async (cell) => (await textBox(cell)).right));
    assert.ok(Math.max(...ends) - Math.min(...ends) < 1 && ends[0] < width);
    assert.ok(await readsRightToLeft(frame.getByText(HEBREW)));
    assert.ok(!(await readsRightToLeft(frame.getByText("Web!"))));
    await picture(`grid-floats-${width}`);
  });

  test(`warnings and notes speak to a person, at ${width} px`, async () => {
    await importText("gaps.csv", ["amount", ...Array(20).keys(), "lost", "void", "tbc", "ask", "later"].join("\n"));
    const frame = await view("query_sql", { sql: "SELECT TRY_REAL(amount) AS amount FROM gaps", limit: 3 }, screen);
    assert.match(await frame.locator(".warning").textContent(), /^Some values were left out\. .* and others\).*ignore them\.$/);
    assert.match(await frame.locator(".note").textContent(), /stopped this at 3\.$/);
    assert.ok(await fitsWidth(frame));
    await picture(`grid-warning-${width}`);
  });
}

test("values that cannot be read come after the others, either way", async () => {
  const frame = await view("query_sql", { sql: "SELECT column1 AS price FROM (VALUES ('void'), ('$9'), (NULL), ('$1,000'), ('$20'))" });
  await frame.getByRole("button").click();
  await frame.getByRole("button").click();
  assert.deepEqual(await column(frame, 1), ["$1,000", "$20", "$9", "void", "NULL"]);
});

test("an order that rests on a guess says so", async () => {
  const frame = await view("query_sql", { sql: "VALUES ('02/03/2024'), ('03/02/2024')" });
  await frame.getByRole("button").click();
  assert.match(await frame.locator(".caveat").innerText(), /in doubt: this order takes '02\/03\/2024' for 2024-03-02/);
});

test("if the host drops _meta, numbers still sort, and text is said to sort as text", async () => {
  const alter = ({ content }) => ({ content });
  const frame = await view("query_sql", { sql: "VALUES (10, '$5'), (-2.5, '$1,000')" }, { alter });
  await frame.getByRole("button").first().click();
  assert.deepEqual(await column(frame, 1), ["-2.5", "10"]);
  assert.ok(await frame.locator(".caveat").isHidden());
  await frame.getByRole("button").last().click();
  assert.match(await frame.locator(".caveat:visible").textContent(), /^Sorted as text/);
});

test("a whole result with a shortened cell is called whole", async () => {
  const frame = await view("query_sql", { sql: "VALUES (printf('%.*c', 90000, 'x')), ('y')" });
  assert.equal(await frame.locator(".note").textContent(), "2 rows. Cut 1 long cell at '…'.");
});
