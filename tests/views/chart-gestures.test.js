// Tooltips, panning and zoom, with a finger and with a mouse.

import assert from "node:assert/strict";
import { test } from "node:test";

import { axisLabels, centre, numbers, settled } from "./charts.js";
import { WIDTHS, page, picture, view } from "./harness.js";

const MONTHS = { sql: numbers(12, "printf('2025-%02d', i) AS month, i * 0.1 AS share") };
const dot = (frame, month) => centre(frame.getByLabel(`month: 2025-${month};`));
const spacing = async (frame) => (await dot(frame, "07")).x - (await dot(frame, "06")).x;
const assertNear = (found, wanted, slack) => assert.ok(Math.abs(found - wanted) <= slack, `${found} is not near ${wanted}`);

// Each finger is a place, and how far to the right it slides.
async function slide(...fingers) {
  const session = await page.context().newCDPSession(page);
  const at = (part) => fingers.map(([{ x, y }, by], id) => ({ x: x + by * part, y, id }));
  await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
  for (let step = 1; step <= 8; step++) await session.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(step / 8) });
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await settled();
}

for (const width of WIDTHS) {
  test(`a finger taps, drags, pinches and resets, at ${width} px`, async () => {
    const frame = await view("plot_query", MONTHS, { width, touch: true });
    await settled();
    assert.match(await frame.locator(".note").textContent(), /^Tap .* pinch/);
    const [start, apart] = [await dot(frame, "06"), await spacing(frame)];
    await page.touchscreen.tap(start.x + 3, start.y + 9);
    await settled();
    assert.ok(await frame.locator(".tip").isVisible());
    assert.equal(await frame.locator(".tip").textContent(), "month: 2025-06; share: 0.6");
    await picture(`chart-tap-${width}`);

    await slide([start, 80]);
    assertNear((await dot(frame, "06")).x - start.x, 80, 12);
    await slide([{ ...start, x: start.x - 30 }, -30], [{ ...start, x: start.x + 30 }, 30]);
    assertNear((await spacing(frame)) / apart, 2, 0.25);
    await picture(`chart-pinch-${width}`);

    await page.touchscreen.tap(start.x, start.y);
    await page.touchscreen.tap(start.x, start.y);
    await settled();
    assertNear((await dot(frame, "06")).x, start.x, 1);
  });
}

for (const kind of ["bar", "area", "scatter", "heatmap"]) {
  test(`a tap on a chart of kind ${kind} tells that mark's value`, async () => {
    const sql = numbers(4, "printf('2025-%02d', i) AS month, 'all' AS shop, i * 0.1 AS share");
    const frame = await view("plot_query", { sql, kind, format: "0.0%" }, { width: 390, touch: true });
    await settled();
    const { x, y } = await dot(frame, "03");
    await page.touchscreen.tap(x, y);
    assert.match(await frame.locator(".tip").innerText(), /month: 2025-03;.* share: 30\.0%/);
  });
}

for (const [name, turn] of [["down", [0, -400]], ["sideways, as on a Mac", [-400, 0]]]) {
  test(`a wheel that turns ${name} zooms with Shift, and months never repeat`, async () => {
    const frame = await view("plot_query", MONTHS, { width: 1200 });
    await settled();
    const [{ x, y }, apart] = [await dot(frame, "08"), await spacing(frame)];
    await page.mouse.move(x, y);
    await page.keyboard.down("Shift");
    for (let turns = 0; turns < 6; turns++) {
      await page.mouse.wheel(...turn);
      await page.waitForTimeout(100);
      const labels = await axisLabels(frame, "X");
      assert.ok(labels.length > 1 && new Set(labels).size === labels.length, `${labels}`);
    }
    assert.ok((await spacing(frame)) > 4 * apart);
    assertNear((await dot(frame, "08")).x, x, 25);
  });
}

test("days get finer ticks in a zoom, which outlasts a change of width", async () => {
  const frame = await view("plot_query", { sql: numbers(700, "date(2460300 + i) AS day, sin(i / 30.0) AS n") }, { width: 1200 });
  await settled();
  assert.match((await axisLabels(frame, "X"))[0], /^[A-Z][a-z]{2} 2024$/);
  await page.mouse.move(500, 200);
  await page.keyboard.down("Shift");
  for (let turns = 0; turns < 4; turns++) await page.mouse.wheel(0, -500);
  await settled();
  await page.setViewportSize({ width: 390, height: 620 });
  await settled();
  assert.match((await axisLabels(frame, "X"))[0], /^\d{4}-\d\d-\d\d$/);
});
