// A chart reads at any width: no text is shrunk, overprinted, repeated or out of the frame.

import assert from "node:assert/strict";
import { test } from "node:test";

import { axisLabels, numbers, rows, settled } from "./charts.js";
import { MONTHLY, WIDTHS, page, picture, view } from "./harness.js";

const LONG = "Department of Administrative Affairs and Public Works";
const CHARTS = {
  months: { sql: numbers(12, "printf('2025-%02d', i) AS month, i * 1234.5 - 3000 AS revenue"), kind: "bar" },
  japanese: { sql: rows("東京都千代田区 大阪府大阪市北区 北海道札幌市中央区 愛知県名古屋市 福岡県福岡市博多区".split(" ")) },
  long: {
    sql: rows([`${LONG}, Northern Division, Office 1`, `${LONG}, Southern Division, Office 1`, `${LONG}, Southern Division, Office 2`]),
    title: `${LONG}: ${LONG}`,
  },
  legend: { sql: numbers(24, `printf('2025-%02d', i % 6 + 1) AS month, '${LONG} ' || (i % 24 / 6) AS "${LONG}", i AS n`), kind: "area" },
  grouped: { sql: numbers(12, `'${LONG} ' || (i % 4) AS office, 'kind ' || (i % 3) AS kind, i * 1e5 AS n`) },
  days: { sql: numbers(200, "date(2460700 + i) AS day, i AS n"), kind: "bar" },
  heatmap: { sql: MONTHLY, kind: "heatmap", format: "$#,##0" },
  histogram: { sql: numbers(500, "abs(sin(i)) * 1e7 AS amount"), format: "$#,##0" },
};

// Each text's size on the screen and its faults. Slanted labels are compared along their own axes.
const inspect = (frame) =>
  frame.locator(".chart svg").evaluate((svg) => {
    const texts = [...svg.querySelectorAll("text")].filter((text) => text.textContent && text.getAttribute("opacity") !== "0");
    function overlaps(one, other) {
      const [box, own] = [one.getBBox(), other.getBBox()];
      const toOwn = one.getScreenCTM().inverse().multiply(other.getScreenCTM());
      const corners = [own.x, own.x + own.width].flatMap((x) => [own.y, own.y + own.height].map((y) => new DOMPoint(x, y).matrixTransform(toOwn)));
      const shared = (axis, size) => Math.min(box[axis] + box[size], Math.max(...corners.map((at) => at[axis]))) - Math.max(box[axis], Math.min(...corners.map((at) => at[axis])));
      return shared("x", "width") > 0 && shared("y", "height") > 3; // A line's box is taller than its letters.
    }
    const faults = [];
    for (const [at, text] of texts.entries()) {
      const { a, b } = text.getScreenCTM();
      const { left, right } = text.getBoundingClientRect();
      if (parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b) < 10.9) faults.push(`small: ${text.textContent}`);
      if (left < 0 || right > innerWidth) faults.push(`outside: ${text.textContent}`);
      const hit = texts.slice(at + 1).find((other) => overlaps(text, other) && overlaps(other, text));
      if (hit) faults.push(`overprinted: ${text.textContent} and ${hit.textContent}`);
    }
    return faults;
  });

for (const [name, input] of Object.entries(CHARTS)) {
  test(`${name}: the text reads as the frame narrows`, async () => {
    const frame = await view("plot_query", input, { width: WIDTHS.at(-1) });
    for (const width of WIDTHS.toReversed()) {
      await page.setViewportSize({ width, height: 620 });
      await settled();
      await picture(`chart-${name}-${width}`);
      assert.deepEqual(await inspect(frame), [], `at ${width} px`);
      const legend = await frame.locator(".role-legend-label text").allTextContents();
      for (const labels of [await axisLabels(frame, "X"), await axisLabels(frame, "Y"), legend]) {
        assert.equal(new Set(labels).size, labels.length, `${labels} at ${width} px`);
      }
      if (name === "months") assert.equal((await axisLabels(frame, "X")).length, 12);
    }
  });
}

test("bars carry their values only where there is room", async () => {
  const frame = await view("plot_query", { ...CHARTS.months, format: "$#,##0" }, { width: 1200 });
  const figures = async () => (await frame.locator(".figures_marks text").allTextContents()).filter(Boolean);
  assert.deepEqual((await figures()).slice(1, 3), ["-$531", "$704"]);
  await page.setViewportSize({ width: 390, height: 620 });
  await settled();
  assert.deepEqual(await figures(), []);
});

for (const width of WIDTHS) {
  test(`a line breaks at missing months and at NULL, at ${width} px`, async () => {
    const sql = numbers(12, "printf('2025-%02d', i) AS month, nullif(i, 3) AS n") + " WHERE i NOT BETWEEN 6 AND 8";
    const frame = await view("plot_query", { sql }, { width });
    const path = await frame.locator(".mark-line path").getAttribute("d");
    assert.deepEqual(path.split("M").slice(1).map((run) => run.split("L").length), [2, 2, 4]);
  });

  test(`three months get a tick each, at ${width} px`, async () => {
    const frame = await view("plot_query", { sql: numbers(3, "printf('2025-%02d', i) AS month, i AS n") }, { width });
    assert.deepEqual(await axisLabels(frame, "X"), ["Jan 2025", "Feb 2025", "Mar 2025"]);
  });
}

test("right-to-left text ends on the left", async () => {
  const frame = await view("plot_query", { sql: rows(["שלום עולם!", "مبيعات الربع."]), title: "מכירות 2025!" }, { width: 390 });
  await picture("chart-right-to-left");
  for (const label of [frame.locator("text", { hasText: "שלום" }), frame.locator("text", { hasText: "مبيعات" })]) {
    const place = (pattern) => label.evaluate((text, found) => text.getExtentOfChar(text.textContent.search(found)).x, pattern);
    assert.ok((await place(/[!.]/)) < (await place(/\p{L}/u)));
  }
  assert.equal(await frame.locator("h1").evaluate((title) => getComputedStyle(title).direction), "rtl");
});
