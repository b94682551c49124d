// A chart with tooltips, and with zoom where its axes are continuous.

async function draw(place, body, result) {
  const spec = result._meta?.["tabulite/chart"];
  if (!spec) {
    // Some hosts drop `_meta`, and with it the specification. Show the PNG instead.
    const picture = result.content.find((part) => part.type === "image");
    place.append(Object.assign(element("img", ""), { src: `data:image/png;base64,${picture.data}`, alt: "Chart" }));
    place.firstChild.style.maxWidth = "100%";
    return "";
  }
  const tip = Object.assign(element("p", "tip"), { hidden: true });
  const canvas = element("div", "chart");
  place.append(canvas, tip);
  function tooltip(_handler, event, _item, text) {
    tip.hidden = !text;
    tip.textContent = text ?? "";
    if (!text) return;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 10)}px`;
  }
  const fitted = { ...spec, background: "transparent", width: Math.max(280, Math.min(spec.width, place.clientWidth - 200)) };
  // Hosts forbid eval, so `ast` makes Vega interpret its expressions.
  await vegaEmbed(canvas, fitted, { mode: "vega-lite", renderer: "svg", actions: false, ast: true, tooltip });
  return spec.params ? "Drag to pan, shift-scroll to zoom, double-click to reset." : "";
}
