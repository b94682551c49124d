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

function notice(className, { code, message }) {
  return element("p", className, element("strong", "", code), " ", message);
}

function say(text) {
  document.querySelector("main").replaceChildren(element("p", "note", text));
}

async function show(result) {
  const text = result.content?.find((part) => part.type === "text")?.text ?? "";
  const main = document.querySelector("main");
  try {
    const body = parse(text);
    if (body.error) return main.replaceChildren(notice("error", body.error));
    const place = element("div", "");
    main.replaceChildren(...(body.warnings ?? []).map((warning) => notice("warning", warning)), place);
    const notes = [await draw(place, body, result), body.note].filter(Boolean);
    if (notes.length) main.append(element("p", "note", notes.join(" ")));
  } catch (error) {
    say(`This result cannot be drawn here (${error.message}). ${text}`);
  }
}
