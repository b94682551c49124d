// A chart that is drawn afresh to fit its frame. worker/charts/encoding.py says what its parameters mean.

const NARROW = 700; // In a narrower frame the labels are shorter, and the legend goes below.
const WIDEST_PLOT = 900;
const LEAST_PLOT = 80;

async function draw(place, body, result) {
  const sent = result._meta?.["tabulite/chart"];
  const spec = sent?.packed ? await unpacked(sent.packed) : sent;
  if (!spec?.data) {
    // Some hosts drop `_meta`, and the server sends an empty specification in place of one that is too large.
    const picture = result.content.find((part) => part.type === "image");
    place.append(Object.assign(element("img", "chart"), { src: `data:image/png;base64,${picture.data}`, alt: "Chart" }));
    return spec ? "This chart has too much detail to explore here. The picture shows all of it." : "";
  }
  const canvas = element("div", "chart");
  const tip = Object.assign(element("p", "tip"), { hidden: true });
  // The page's warnings and note say all that the subtitle does.
  place.append(Object.assign(element("h1", "", spec.title.text), { dir: "auto" }), canvas, tip);
  const chart = { canvas, view: null };
  await fitToFrame(chart, spec);
  showTips(canvas, tip);
  return spec.params.some(({ name }) => name === "xZoom") ? allowZoom(chart, spec) : "";
}

// The reverse of `_packed` in worker/charts/sending.py.
async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const spec = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  const values = spec.data.about.map((about, row) => {
    const point = Object.fromEntries(Object.entries(spec.data).map(([key, column]) => [key, column[row]]));
    const standsFor = { "\x01": point.x, "\x02": point.y, "\x03": point.color };
    return { ...point, about: about.replace(/[\x01-\x03]/g, (standIn) => standsFor[standIn]) };
  });
  return { ...spec, data: { values } };
}

// Draws the chart, and again whenever the frame's width changes.
async function fitToFrame(chart, spec) {
  let drawnFor;
  async function redraw() {
    const room = chart.canvas.clientWidth;
    if (room === drawnFor) return;
    drawnFor = room;
    const zoom = chart.view && zoomOf(chart.view);
    chart.view?.finalize();
    chart.view = await embedded(chart.canvas, spec, room, zoom);
  }
  let drawing = redraw();
  await drawing;
  new ResizeObserver(() => (drawing = drawing.then(redraw))).observe(chart.canvas);
}

async function embedded(canvas, spec, room, zoom) {
  const isNarrow = room < NARROW;
  const values = { isNarrow, ...zoom };
  const fitted = {
    ...spec,
    title: undefined,
    background: "transparent",
    padding: 4,
    width: Math.max(LEAST_PLOT, Math.min(room - 50, WIDEST_PLOT)),
    params: spec.params.map((param) => (param.name in values ? { ...param, value: values[param.name] } : param)),
    config: { ...spec.config, legend: { ...spec.config.legend, orient: isNarrow ? "bottom" : "right" } },
  };
  // Hosts forbid eval, so `ast` makes Vega interpret its expressions.
  const options = { mode: "vega-lite", renderer: "svg", actions: false, ast: true, tooltip: false, defaultStyle: false };
  const { view } = await vegaEmbed(canvas, fitted, options);
  // The labels take room from the plot, and a narrower plot may turn them, so this can take a few rounds.
  const excess = () => canvas.querySelector("svg").getAttribute("width") - room;
  while (excess() > 0 && view.width() > LEAST_PLOT) {
    await view.width(Math.max(LEAST_PLOT, view.width() - excess())).runAsync();
  }
  return view;
}
