// The hue wheel: a canvas for the ring and the histograms, under SVG handles.
// Angles are in degrees, clockwise from the top.

import { $, clamp, onDrag, setAttributes, getKeyStep } from "./dom.js";
import { harmony, histograms } from "./preview.js";
import * as editor from "./sectors.js";
import { commitState, onChange, getColorSource, state } from "./state.js";

const [INNER_RADIUS, PEAK_RADIUS, RING_RADIUS, TICK_RADIUS] = [24, 94, 106, 123];
const HALF_SIZE = 135;
const canvas = $("#wheel canvas");
const svg = $("#wheel svg");

const toRadians = (angle) => ((angle - 90) * Math.PI) / 180;
const getRadius = (height) => INNER_RADIUS + ((PEAK_RADIUS - INNER_RADIUS) * height) / 100;
const polarToPoint = (angle, r) => [r * Math.cos(toRadians(angle)), r * Math.sin(toRadians(angle))];

export function buildSectorPath(center, width, radius) {
  const halfWidth = Math.min(width, 359.9) / 2;
  const [start, end] = [-1, 1].map((side) => polarToPoint(center + side * halfWidth, radius));
  return `M0 0L${start}A${radius} ${radius} 0 ${Number(width > 180)} 1 ${end}Z`;
}

const patterns = new Map();

/** Caches the conic gradient as a bitmap pattern, which fills many times faster. */
function getHuePattern() {
  if (!patterns.has(harmony.wheel)) {
    const context = new OffscreenCanvas(2 * HALF_SIZE, 2 * HALF_SIZE).getContext("2d");
    context.fillStyle = context.createConicGradient(toRadians(0), HALF_SIZE, HALF_SIZE);
    for (let i = 0; i <= 360; i += 3)
      context.fillStyle.addColorStop(i / 360, editor.getRingColor(i));
    context.fillRect(0, 0, 2 * HALF_SIZE, 2 * HALF_SIZE);
    const pattern = context.createPattern(context.canvas, "no-repeat");
    pattern.setTransform({ e: -HALF_SIZE, f: -HALF_SIZE });
    patterns.set(harmony.wheel, pattern);
  }
  return patterns.get(harmony.wheel);
}

function drawColors(sectors) {
  const [context, hues] = [canvas.getContext("2d"), getHuePattern()];
  context.reset();
  context.scale(canvas.width / (2 * HALF_SIZE), canvas.width / (2 * HALF_SIZE));
  context.translate(HALF_SIZE, HALF_SIZE);
  const strokeArc = (strokeStyle, lineWidth, globalAlpha, radius, start = 0, end = 2 * Math.PI) => {
    Object.assign(context, { strokeStyle, lineWidth, globalAlpha }).beginPath();
    context.arc(0, 0, radius, start, end);
    context.stroke();
  };

  for (const height of [0, 50, 100]) strokeArc("#fff", 0.6, 0.09, getRadius(height));
  strokeArc(hues, 4, 0.55, RING_RADIUS);
  for (const { center, width } of sectors) {
    const arc = [-width / 2, width / 2].map((offset) => toRadians(harmony.angle + center + offset));
    const outerRadius = RING_RADIUS - 6;
    strokeArc(hues, 12, 1, RING_RADIUS, ...arc);
    strokeArc("#fff", outerRadius - INNER_RADIUS, 0.07, (outerRadius + INNER_RADIUS) / 2, ...arc);
  }

  const [before, after] = [histograms.before, histograms.after].map((heights) => {
    const points = heights.map((h, i) => polarToPoint((i * 360) / heights.length, getRadius(h)));
    return new Path2D(`M${points.join("L")}Z`);
  });
  Object.assign(context, { fillStyle: "#fff", globalAlpha: 0.08 }).fill(before);
  Object.assign(context, { fillStyle: hues, globalAlpha: 1 }).fill(after);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 0.8, globalAlpha: 0.55 }).stroke(before);
  Object.assign(context, { globalAlpha: 1, globalCompositeOperation: "destination-out" });
  context.beginPath();
  context.arc(0, 0, INNER_RADIUS + 1, 0, 2 * Math.PI);
  context.fill();
}

/** Returns the drag handles, each with its `angle`, ARIA `value` and `move(angle)` callback. */
function buildHandles(sectors) {
  const handles = sectors.flatMap(({ center, width }, index) => {
    const middle = harmony.angle + center;
    const edges = [-1, 1].map((side) => ({
      kind: "edge",
      index,
      label: side > 0 && `Width of sector ${index + 1}`,
      angle: middle + (side * width) / 2,
      value: width,
      move(angle) {
        const delta = side * editor.getAngleDelta(middle + (side * width) / 2, angle);
        editor.setWidth(clamp(Math.round(width + 2 * delta), 1, 360), index);
      },
    }));
    const centerHandle = {
      kind: "center",
      index,
      label: `Hue of sector ${index + 1}`,
      angle: middle,
      value: editor.wrapDegrees(middle),
      move: (angle) => editor.moveSector(index, Math.round(angle - harmony.angle)),
    };
    return editor.canRotate() && (index || center) ? [...edges, centerHandle] : edges;
  });
  const { angle, anchor: value } = harmony;
  const anchor = { kind: "anchor", label: "Anchor hue", angle, value, move: editor.rotateAnchor };
  return editor.canRotate() ? [...handles, anchor] : handles;
}

const createSvgElement = (tag, attributes) =>
  setAttributes(document.createElementNS(svg.namespaceURI, tag), attributes);

function createHandle({ kind, label }) {
  const group = createSvgElement("g", { class: kind });
  const slider = { role: "slider", tabIndex: 0, ariaValueMin: 0, ariaValueMax: 360 };
  if (label) Object.assign(group, slider, { ariaLabel: label });
  const knob =
    kind === "edge"
      ? createSvgElement("rect", { x: -1.5, y: -5, width: 3, height: 10, rx: 1.5 })
      : createSvgElement("circle", { r: kind === "anchor" ? 11 : 7 });
  group.append(createSvgElement("circle", { class: "target", r: kind === "edge" ? 10 : 12 }), knob);
  return group;
}

let handles = [];

function drawWheel() {
  if (!harmony) return;
  const sectors = getColorSource(state) === "look" ? [] : harmony.sectors;
  drawColors(sectors);
  const previousKinds = handles.map(({ kind }) => kind).join();
  handles = buildHandles(sectors);
  if (handles.map(({ kind }) => kind).join() !== previousKinds)
    svg.replaceChildren(...handles.map(createHandle));
  handles.forEach(({ kind, index, label, angle, value }, handleIndex) => {
    const group = setAttributes(svg.children[handleIndex], {
      transform: `rotate(${angle}) translate(0 ${kind === "edge" ? -TICK_RADIUS : -RING_RADIUS})`,
      fill: editor.getRingColor(angle),
      ...(label && { "aria-valuenow": Math.round(value) }),
    });
    group.classList.toggle("selected", index === editor.getSelectedSector());
  });
  svg.classList.toggle("rotatable", editor.canRotate());
  $("#harmony-mode").textContent = harmony.mode.replace(/^./, (first) => first.toUpperCase());
  $("#harmony-anchor").textContent = sectors.length ? `${editor.roundAngle(harmony.anchor)}°` : "";
}

const findHandle = ({ target }) => handles[[...svg.children].indexOf(target.closest("g"))];

function getPointerAngle({ clientX, clientY }) {
  const { left, top, width } = svg.getBoundingClientRect();
  return (Math.atan2(clientX - left - width / 2, top + width / 2 - clientY) * 180) / Math.PI;
}

// A press outside the handles drags the anchor.
onDrag(svg, (pressEvent) => {
  const handle = findHandle(pressEvent) ?? handles.find(({ kind }) => kind === "anchor");
  if (!handle) return null;
  const offset = handle.angle - getPointerAngle(pressEvent);
  const { kind, index, label } = handle;
  if (kind !== "anchor") editor.selectSector(index);
  const isSameHandle = (h) => h.kind === kind && h.index === index && h.label === label;
  const move = (event) => handles.find(isSameHandle)?.move(getPointerAngle(event) + offset);
  return { move, end: commitState };
});

svg.addEventListener("keydown", (event) => {
  const [handle, step] = [findHandle(event), getKeyStep(event)];
  if (step) handle.move(handle.angle + step);
});
svg.addEventListener("keyup", commitState);
svg.addEventListener("focusout", commitState);

onChange(drawWheel);
addEventListener("preview", drawWheel);
new ResizeObserver(() => {
  canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio);
  drawWheel();
}).observe(canvas);
