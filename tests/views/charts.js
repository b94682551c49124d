// What the chart's browser tests share.

import { page } from "./harness.js";

export const numbers = (count, select) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ${count}) SELECT ${select} FROM n`;
export const rows = (labels) => labels.map((label, at) => `SELECT '${label}' AS label, ${at + 1} AS n`).join(" UNION ALL ");

export const settled = () => page.waitForTimeout(400);

// The labels that can be seen on the X or the Y axis.
export const axisLabels = (frame, axis) =>
  frame.locator(`[aria-label^="${axis}-axis"] .role-axis-label text:not([opacity="0"])`).allTextContents();

export async function centre(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}
