// The image viewport: the divider, the brush, the eyedropper and the zoom.

import { $, clamp, onChoice, onDrag, drawImage, showChoice, showRange, getKeyStep } from "./dom.js";
import { setColors } from "./panel.js";
import { activeImage, buildRequest } from "./preview.js";
import { decodeImage } from "./server.js";
import { onChange, setState, state } from "./state.js";
import { LIVE_PRIORITY, addView, refreshViews } from "./views.js";

const MASK_COLOR = "#ff2e88";
const MAX_ZOOM = 8;
const [viewport, frame, overlay] = [$("#viewport"), $("#frame"), $("#overlay")];
const [divider, cursor, radius] = [$("#divider"), $("#cursor"), $("#radius")];

let [tool, maskVisible, split, zoom, point, stroke] = ["compare", false, 50, 1, [0.5, 0.5], null];

const getStrokes = () => state.strokes[activeImage?.key] ?? [];
const setStrokes = (list) => setState({ strokes: { ...state.strokes, [activeImage.key]: list } });

export function selectTool(name) {
  document.body.dataset.tool = tool = name;
  showChoice("tool", tool);
  $("#pick").ariaPressed = tool === "pick";
  showMask(tool === "protect" || tool === "free");
}

export function showMask(visible = !maskVisible) {
  $("#show-mask").ariaPressed = maskVisible = visible;
  overlay.hidden = !visible;
  refreshViews();
}

export function resizeBrush(steps) {
  radius.stepUp(steps);
  showRange(radius);
  frame.style.setProperty("--radius", radius.value);
}

export function scaleZoom(factor, [x, y] = [viewport.clientWidth / 2, viewport.clientHeight / 2]) {
  const left = viewport.scrollLeft + x - frame.offsetLeft;
  const top = viewport.scrollTop + y - frame.offsetTop;
  const zoomRatio = clamp(zoom * factor, 1, MAX_ZOOM) / zoom;
  frame.style.setProperty("--zoom", (zoom *= zoomRatio));
  viewport.scrollTo(frame.offsetLeft + left * zoomRatio - x, frame.offsetTop + top * zoomRatio - y);
  $("#fit").textContent = zoom < 1.01 ? "Fit" : `${zoom.toFixed(1)}×`;
}

function moveDivider(percent) {
  split = clamp(percent, 0, 100);
  frame.style.setProperty("--split", `${split}%`);
  divider.ariaValueNow = Math.round(split);
}

function moveCursor(position) {
  point = position.map((fraction) => Number(clamp(fraction, 0, 1).toFixed(4)));
  Object.assign(cursor.style, { left: `${100 * point[0]}%`, top: `${100 * point[1]}%` });
  if (stroke) extendStroke();
}

function trackPointer({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  moveCursor([(clientX - left) / width, (clientY - top) / height]);
}

/** Draws locally for immediate feedback. The server's mask replaces this after the stroke. */
function extendStroke() {
  const toPixels = ([x, y]) => [x * overlay.width, y * overlay.height];
  const [from, to] = [stroke.points.at(-1) ?? point, point].map(toPixels);
  const lineWidth = 2 * stroke.radius * Math.max(overlay.width, overlay.height);
  if (stroke.points.length && Math.hypot(to[0] - from[0], to[1] - from[1]) < lineWidth / 10) return;
  stroke.points.push(point);
  const context = Object.assign(overlay.getContext("2d"), {
    globalCompositeOperation: stroke.protects ? "source-over" : "destination-out",
    strokeStyle: MASK_COLOR,
    lineCap: "round",
    lineWidth,
  });
  context.stroke(new Path2D(`M${from}L${to}`));
}

function applyTool() {
  if (tool === "pick") return pickColor();
  stroke = { protects: tool === "protect", radius: radius.valueAsNumber, points: [] };
  extendStroke();
}

function endStroke() {
  if (stroke && activeImage) setStrokes([...getStrokes(), stroke]);
  stroke = null;
}

function pickColor() {
  const before = $("#before");
  const x = Math.min(point[0] * before.width, before.width - 1);
  const y = Math.min(point[1] * before.height, before.height - 1);
  const rgb = before.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3);
  const hex = Array.from(rgb, (byte) => byte.toString(16).padStart(2, "0")).join("");
  setColors("keep", [...state.keep, `#${hex}`]);
  selectTool("compare");
}

addView(LIVE_PRIORITY, {
  getRequest: () => (maskVisible ? buildRequest("protected") : undefined),
  async render(response) {
    const { image } = await decodeImage(response);
    drawImage(overlay, image);
    const style = { globalCompositeOperation: "source-in", fillStyle: MASK_COLOR };
    Object.assign(overlay.getContext("2d"), style).fillRect(0, 0, image.width, image.height);
  },
});

frame.addEventListener("pointermove", trackPointer);
onDrag(frame, (event) => {
  trackPointer(event);
  if (tool !== "compare") {
    applyTool();
    return { end: endStroke };
  }
  moveDivider(100 * point[0]);
  return { move: () => moveDivider(100 * point[0]) };
});

divider.addEventListener("keydown", (event) => moveDivider(split + getKeyStep(event)));
cursor.addEventListener("keydown", (event) => {
  const step = Math.sign(getKeyStep(event)) * (event.shiftKey ? 0.05 : 0.01);
  const [x, y] = point;
  if (step) moveCursor(/Up|Down/.test(event.key) ? [x, y - step] : [x + step, y]);
  else if (event.key !== " ") return;
  else if (!event.repeat) applyTool();
  event.preventDefault();
});
addEventListener("keyup", ({ key }) => key === " " && endStroke());

viewport.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // a trackpad pinch also sets ctrlKey
  event.preventDefault();
  const { left, top } = viewport.getBoundingClientRect();
  scaleZoom(2 ** (-event.deltaY / 200), [event.clientX - left, event.clientY - top]);
});

onChoice("tool", selectTool);
onChange(() => ($("#clear").disabled = !getStrokes().length));
radius.oninput = () => resizeBrush(0);
$("#clear").onclick = () => setStrokes([]);
$("#show-mask").onclick = () => showMask();
$("#pick").onclick = () => {
  selectTool(tool === "pick" ? "compare" : "pick");
  cursor.focus();
};
$("#zoom-in").onclick = () => scaleZoom(1.5);
$("#zoom-out").onclick = () => scaleZoom(1 / 1.5);
$("#fit").onclick = () => scaleZoom(0);

moveDivider(split);
moveCursor(point);
resizeBrush(0);
selectTool(tool);
