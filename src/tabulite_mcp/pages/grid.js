// Shows rows as a table. Clicks on a heading sort ascending, then descending, then restore the query's order.
// The server reads and rounds the cells: `shown.orders` has their ranks, and `shown.texts` their text.

const collator = new Intl.Collator(undefined, { numeric: true });

function textOf(value, isNested = false) {
  if (Array.isArray(value)) return `[${value.map((item) => textOf(item, true)).join(", ")}]`;
  if (value === null || typeof value !== "object" || value instanceof ExactNumber) {
    return isNested && typeof value === "string" ? JSON.stringify(value) : String(value);
  }
  return `{${Object.entries(value).map(([key, item]) => `${key}: ${textOf(item, true)}`).join(", ")}}`;
}

// The indexes of a column's values, in order. Either way, ranked values and numbers come first, then text, then NULL.
function sorted(values, ranks, direction) {
  const cells = values.map((value, index) => {
    const key = ranks?.[index] ?? (value instanceof ExactNumber ? value.value : null);
    return { index, key, text: textOf(value), group: value === null ? 2 : key === null ? 1 : 0 };
  });
  const compare = (a, b) => (a.key > b.key) - (a.key < b.key) || collator.compare(a.text, b.text);
  if (direction) cells.sort((a, b) => a.group - b.group || direction * compare(a, b));
  return cells.map((cell) => cell.index);
}

function cellOf(value, rounded, kind) {
  const text = value === null ? element("span", "null", "NULL") : element("span", "", rounded ?? textOf(value));
  const cell = Object.assign(element("td", kind, text), { dir: "auto" });
  if (rounded) cell.title = textOf(value);
  return cell;
}

function draw(place, body, result) {
  if (!body.rows) {
    const facts = Object.entries(body).filter(([key]) => key !== "warnings" && key !== "note");
    place.append(...facts.map(([key, value]) => element("p", "", element("strong", "", key), " ", textOf(value))));
    return "";
  }
  const shown = forReader(body, result);
  const kinds = body.columns.map((_, column) => (body.rows.some((row) => row[column] instanceof ExactNumber) ? "number" : ""));
  const rows = body.rows.map((row, index) =>
    element("tr", "", ...row.map((value, column) => cellOf(value, shown.texts?.[column]?.[index], kinds[column]))),
  );
  const lines = element("tbody", "", ...rows);
  const caveat = Object.assign(element("p", "caveat"), { hidden: true });

  function sortBy(column) {
    const direction = { ascending: -1, descending: 0 }[headings[column].getAttribute("aria-sort")] ?? 1;
    headings.forEach((heading) => heading.removeAttribute("aria-sort"));
    if (direction) headings[column].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const [values, order] = [body.rows.map((row) => row[column]), shown.orders?.[column]];
    lines.replaceChildren(...sorted(values, order?.ranks, direction).map((index) => rows[index]));
    const isUnread = !shown.orders && values.some((value) => typeof value === "string");
    caveat.textContent = isUnread ? "Sorted as text, so amounts and dates may be out of order." : (order?.doubt ?? "");
    caveat.hidden = !direction || !caveat.textContent;
  }

  const headings = body.columns.map((name, column) => {
    const heading = Object.assign(element("th", kinds[column], element("button", "", name)), { dir: "auto" });
    heading.addEventListener("click", () => sortBy(column));
    return heading;
  });
  place.className = "grid";
  place.append(element("table", "", element("thead", "", element("tr", "", ...headings)), lines));
  place.after(caveat);
  const count = `${rows.length} ${rows.length === 1 ? "row" : "rows"}`;
  return shown.lacks_rows ? `${count}, not the whole result: sorting orders only these.` : `${count}.`;
}
