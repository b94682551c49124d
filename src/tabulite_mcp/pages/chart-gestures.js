// What a mouse or a finger does to a chart: tooltips, panning and zoom. Vega's own versions need a mouse.

const MARKS = ".role-mark > [aria-label]"; // A mark's label for screen readers is its tooltip too.
const FINGER = 24; // How far in pixels a tap may miss its mark.
const SLIP = 8; // How far a pointer may move and still have tapped.
const DOUBLE_TAP_MS = 350;

const distance = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

function onTap(canvas, act) {
  let down;
  canvas.addEventListener("pointerdown", (event) => (down = event.isPrimary ? event : null));
  canvas.addEventListener("pointerup", (event) => down && distance(down, event) < SLIP && act(event));
}

function nearestMark(canvas, { clientX, clientY }) {
  let [nearest, least] = [null, FINGER];
  for (const mark of canvas.querySelectorAll(MARKS)) {
    const { left, right, top, bottom } = mark.getBoundingClientRect();
    const away = Math.hypot(Math.max(left - clientX, 0, clientX - right), Math.max(top - clientY, 0, clientY - bottom));
    if (away <= least) [nearest, least] = [mark, away];
  }
  return nearest;
}

function showTips(canvas, tip) {
  function tell(mark, event) {
    tip.hidden = !mark;
    if (!mark) return;
    tip.textContent = mark.getAttribute("aria-label");
    tip.style.left = 0; // So that it is measured with all the room it could have.
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 14)}px`;
  }
  canvas.addEventListener("pointermove", (event) => tell(!event.buttons && event.target.closest(MARKS), event));
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && tell(null));
  onTap(canvas, (event) => tell(nearestMark(canvas, event), event));
}

function zoomOf(view) {
  const { xZoom, yZoom } = view.getState({ signals: (name) => name.endsWith("Zoom") }).signals;
  return { xZoom, yZoom };
}

// Returns a hint for the reader.
function allowZoom(chart, spec) {
  const { canvas } = chart;
  const leastSpan = (axis) => spec.params.find(({ name }) => name === `${axis}LeastSpan`)?.value ?? 0;

  function setZoom(xZoom, yZoom) {
    canvas.classList.toggle("zoomed", Boolean(xZoom));
    chart.view.signal("xZoom", xZoom).signal("yZoom", yZoom).runAsync();
  }

  // Moves what is under the pointer `from` to the pointer `to`, and magnifies around it.
  function move(from, to, factor) {
    const plot = canvas.querySelector(".root > g > .background").getScreenCTM();
    const ends = (axis, start, end) => {
      const scale = chart.view.scale(axis).copy();
      scale.domain(chart.view.signal(`${axis}Zoom`) ?? scale.domain()); // The view may be a move behind.
      const [low, high] = scale.domain();
      const bounded = Math.min(factor, Math.max(1, (high - low) / leastSpan(axis)));
      return scale.range().map((pixel) => Number(scale.invert(start + (pixel - end) / bounded)));
    };
    setZoom(ends("x", from.clientX - plot.e, to.clientX - plot.e), ends("y", from.clientY - plot.f, to.clientY - plot.f));
  }

  const pointers = new Map();
  const release = (event) => pointers.delete(event.pointerId);
  canvas.addEventListener("pointerdown", (event) => event.button === 0 && pointers.set(event.pointerId, event));
  addEventListener("pointerup", release);
  addEventListener("pointercancel", release);
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || (last.type === "pointerdown" && distance(last, event) < SLIP)) return;
    pointers.set(event.pointerId, event);
    // In a pinch, the other finger holds its place while this one moves.
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (other) move(other, other, Math.max(distance(event, other), SLIP) / Math.max(distance(last, other), SLIP));
    else move(last, event, 1);
  });
  canvas.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });

  function wheel(event) {
    // A trackpad's pinch comes as a wheel with Ctrl, and a Mac turns the wheel sideways while Shift is down.
    if (!event.shiftKey && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = (event.deltaY || event.deltaX) * (event.deltaMode ? 16 : 1);
    move(event, event, Math.exp(-Math.max(-1, Math.min(1, pixels / (event.ctrlKey ? 100 : 500)))));
  }
  canvas.addEventListener("wheel", wheel, { passive: false });

  let tapped;
  onTap(canvas, (event) => {
    if (tapped && event.timeStamp - tapped.timeStamp < DOUBLE_TAP_MS && distance(tapped, event) < FINGER) setZoom(null, null);
    tapped = event;
  });

  canvas.classList.add("zoomable");
  return matchMedia("(pointer: coarse)").matches
    ? "Tap for a value, drag to pan, pinch to zoom, double-tap to reset."
    : "Drag to pan, shift-scroll to zoom, double-click to reset.";
}
