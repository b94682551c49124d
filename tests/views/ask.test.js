// The page that `tabulite ask --html` saves.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

import {
  BACKGROUNDS, HEBREW, HOSTILE, WIDTHS, background, fitsWidth, importText, openPage, page, readsRightToLeft, root, textBox,
} from "./harness.js";

const LABELS = ["A very long name ".repeat(12).trim(), "W".repeat(90), HEBREW, "*Web*"];
const SHOPS = ["shop,revenue", ...LABELS.flatMap((label, n) => [`${label},${1000 * n}.1`, `${label},0.2`])].join("\n");
const QUERIES = [
  "SELECT SUM(TRY_REAL(revenue)) / 7 AS share FROM sales", // With a warning,
  "SELECT printf('%.*c', 90000, 'x') AS long", // with a shortened cell,
  "SELECT * FROM sales", // and with rows left out.
];
const MARKDOWN = `# Result

**Web** leads, by \`SUM(revenue)\`.

- ${HEBREW}
- ${HOSTILE} ![picture](picture.png) [link](page.html)

| shop | revenue |
|---|--:|
| Web | 3,000.30 |`;

async function ask(question, settings = {}) {
  await importText("shops.csv", SHOPS);
  const file = join(root, `${randomUUID()}.html`);
  const args = ["ask", question, "--source", join(root, "source"), "--workspace", join(root, "workspace"), "--html", file];
  await promisify(execFile)(join(dirname(process.env.SERVER), "tabulite"), args, { env: { ...process.env, ...settings } });
  return file;
}

// Asks a scripted model on this machine, which runs `queries` and then gives `answer`.
async function askModel(queries, answer) {
  const call = (sql, n) => ({ id: `c${n}`, type: "function", function: { name: "query_sql", arguments: JSON.stringify({ sql }) } });
  const replies = [{ tool_calls: queries.map(call) }, { content: answer }];
  const model = createServer((_, response) => {
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify({ choices: [{ message: { role: "assistant", ...replies.shift() }, finish_reason: "stop" }] }));
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const settings = { TABULITE_LLM_ENDPOINT: `http://127.0.0.1:${model.address().port}/v1`, TABULITE_LLM_MODEL: "scripted" };
  return ask("which shop leads?", settings).finally(() => model.close());
}

async function open(file, name, width) {
  await openPage({ viewport: { width, height: 620 }, hasTouch: true });
  await page.goto(pathToFileURL(file).href);
  await page.screenshot({ path: `pictures/${name}-${width}.png`, fullPage: true });
  assert.ok(await fitsWidth(page));
}

let offline, scripted; // Each is asked once, for all widths.

for (const width of WIDTHS) {
  test(`figures stay beside their names, at ${width} px`, async () => {
    await open(await (offline ??= ask("total revenue by shop in shops")), "ask-offline", width);
    for (const table of [page.locator(".answer table"), page.locator(".rows table")]) {
      assert.deepEqual((await table.locator("td:first-child").allTextContents()).sort(), LABELS.toSorted());
      const cells = table.locator("tr", { hasText: "*Web*" }).locator("td");
      const [name, figure] = [await textBox(cells.first()), await textBox(cells.last())];
      assert.equal(name.top, figure.top);
      assert.ok(figure.right < width && figure.left - name.right < 400);
      assert.ok(await readsRightToLeft(table.getByText(HEBREW)));
    }
    assert.deepEqual(await page.locator(".answer td.number").allTextContents(), ["3,000.30", "2,000.30", "1,000.30", "0.30"]);
    assert.deepEqual((await page.locator(".rows td.number").allTextContents()).sort(), ["0.3", "1000.3", "2000.3", "3000.3"]);
  });

  test(`a model's Markdown is drawn, and its evidence speaks to a person, at ${width} px`, async () => {
    await open(await (scripted ??= askModel(QUERIES, MARKDOWN)), "ask-model", width);
    assert.deepEqual(await page.locator(".answer :is(h3, strong, code, td)").allTextContents(), ["Result", "Web", "SUM(revenue)", "Web", "3,000.30"]);
    assert.equal(await page.locator("img, a, script").count(), 0);
    assert.ok((await page.locator(".answer").textContent()).includes(HOSTILE));
    assert.ok(await readsRightToLeft(page.locator(".answer li").first()));
    assert.match(await page.locator(".rows td").first().textContent(), /^\d+\.\d\d$/);
    assert.deepEqual(await page.locator(".warning strong").allTextContents(), ["Some values were left out.", "This is not the whole result."]);
    assert.doesNotMatch(await page.locator("body").innerText(), /Mention this|export_query|substr\(\)/);
    assert.equal(await page.locator(".note").textContent(), "Cut 1 long cell at '…'.");
    await page.locator("summary").last().tap();
    assert.ok((await page.locator("details[open] pre").isVisible()) && (await fitsWidth(page)));
  });
}

test("in print no table is clipped, and the page is light", async () => {
  await open(await (scripted ??= askModel(QUERIES, MARKDOWN)), "ask-model", 700);
  await page.emulateMedia({ media: "print", colorScheme: "dark" });
  const isWhole = (box) => box.scrollHeight <= box.clientHeight && box.scrollWidth <= box.clientWidth;
  for (const box of await page.locator(".rows").all()) assert.ok(await box.evaluate(isWhole));
  assert.equal(await background(page), BACKGROUNDS.light);
});
