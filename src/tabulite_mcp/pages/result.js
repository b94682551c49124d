// Shared by all pages. `show` displays a result's warnings, then calls the page's own `draw`, then adds the note.
// The user's text is only ever added as text nodes, never as HTML.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// A number as the server wrote it. JSON.parse alone would round integers past 2^53.
class ExactNumber {
  constructor(text) {
    this.text = text;
    this.value = /^-?\d+$/.test(text) ? BigInt(text) : Number(text);
  }

  toString() {
    return this.text;
  }
}

// JSON.parse, but with each number as an ExactNumber. Numbers are swapped for their indexes in a list, and back.
function parse(json) {
  const numbers = [];
  const indexed = json.replace(/"(?:[^"\\]|\\.)*"|-?\d[-+.\deE]*/g, (token) =>
    token.startsWith('"') ? token : numbers.push(new ExactNumber(token)) - 1,
  );
  return JSON.parse(indexed, (_, value) => (typeof value === "number" ? numbers[value] : value));
}

// The result as pages/view.py prepares it for a person. A host that drops `_meta` leaves only the model's wording.
function forReader(body, result) {
  const headed = (heading, { message }) => ({ heading, message });
  return (
    result._meta?.["tabulite/view"] ?? {
      error: body.error && headed("The call failed", body.error),
      warnings: (body.warnings ?? []).map((warning) => headed("Warning", warning)),
      note: body.note,
      lacks_rows: body.truncated && !body.cut_cells,
    }
  );
}

function notice(className, { heading, message }) {
  return element("p", className, element("strong", "", `${heading}.`), " ", message);
}

function say(text) {
  document.querySelector("main").replaceChildren(element("p", "note", text));
}

async function show(result) {
  const text = result.content?.find((part) => part.type === "text")?.text ?? "";
  const main = document.querySelector("main");
  try {
    const body = parse(text);
    const { error, warnings, note } = forReader(body, result);
    if (error) return main.replaceChildren(notice("error", error));
    const place = element("div", "");
    main.replaceChildren(...warnings.map((warning) => notice("warning", warning)), place);
    const notes = [await draw(place, body, result), note].filter(Boolean);
    if (notes.length) main.append(element("p", "note", notes.join(" ")));
  } catch (error) {
    say(`This result cannot be drawn here (${error.message}). ${text}`);
  }
}
