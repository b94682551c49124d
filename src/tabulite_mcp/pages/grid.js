// Shows rows as a table. Clicks on a heading sort ascending, then descending, then restore the query's order.

const collator = new Intl.Collator(undefined, { numeric: true });

function textOf(value, isNested = false) {
  if (Array.isArray(value)) return `[${value.map((item) => textOf(item, true)).join(", ")}]`;
  if (value === null || typeof value !== "object" || value instanceof ExactNumber) {
    return isNested && typeof value === "string" ? JSON.stringify(value) : String(value);
  }
  return `{${Object.entries(value).map(([key, item]) => `${key}: ${textOf(item, true)}`).join(", ")}}`;
}

// Stored columns are text, so text that spells a plain number sorts as that number.
function sortKey(value) {
  if (value instanceof ExactNumber) return value.value;
  const text = textOf(value);
  return /^-?\d+(\.\d+)?$/.test(text) ? new ExactNumber(text).value : text;
}

function compare(first, second) {
  const [isText, isOtherText] = [typeof first === "string", typeof second === "string"];
  if (isText || isOtherText) return isText && isOtherText ? collator.compare(first, second) : isText - isOtherText;
  return (first > second) - (first < second);
}

function sorted(rows, column, direction) {
  if (!direction) return rows;
  const [missing, present] = [true, false].map((isNull) => rows.filter((row) => (row[column] === null) === isNull));
  return [...present.sort((a, b) => direction * compare(sortKey(a[column]), sortKey(b[column]))), ...missing];
}

function draw(place, body) {
  if (!body.rows) {
    const facts = Object.entries(body).filter(([key]) => key !== "warnings" && key !== "note");
    place.append(...facts.map(([key, value]) => element("p", "", element("strong", "", key), " ", textOf(value))));
    return "";
  }
  const kinds = body.columns.map((_, column) => (body.rows.some((row) => row[column] instanceof ExactNumber) ? "number" : ""));
  const cell = (value, column) =>
    element("td", kinds[column], value === null ? element("span", "null", "NULL") : element("span", "", textOf(value)));
  const lines = element("tbody", "");
  const fill = (rows) => lines.replaceChildren(...rows.map((row) => element("tr", "", ...row.map(cell))));
  const headings = body.columns.map((name, column) => {
    const heading = element("th", kinds[column], element("button", "", name));
    heading.addEventListener("click", () => {
      const direction = { ascending: -1, descending: 0 }[heading.getAttribute("aria-sort")] ?? 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      if (direction) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      fill(sorted(body.rows, column, direction));
    });
    return heading;
  });
  fill(body.rows);
  place.className = "grid";
  place.append(element("table", "", element("thead", "", element("tr", "", ...headings)), lines));
  const count = `${body.rows.length} ${body.rows.length === 1 ? "row" : "rows"}`;
  return body.truncated ? `${count}, not the whole result: sorting orders only these.` : `${count}.`;
}
