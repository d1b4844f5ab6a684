// Edits of the current harmony, shared by the wheel and the panel.

import { config } from "./dom.js";
import { updateHarmony, harmony } from "./preview.js";
import { updateState, notifyListeners, commitState, getColorSource, state } from "./state.js";

const NEW_SECTOR_WIDTH = 30;

export const wrapDegrees = (degrees) => ((degrees % 360) + 360) % 360;
export const getAngleDelta = (from, to) => wrapDegrees(to - from + 180) - 180;
const roundTenth = (value) => Math.round(10 * value) / 10;
export const roundAngle = (angle) => wrapDegrees(Math.round(angle));
export const getRingColor = (angle) => config.rings[harmony.wheel].colors[roundAngle(angle)];

/** A palette or a look determines the hues, so they cannot be rotated. */
export const canRotate = () => getColorSource(state) === "harmony";

let selectedIndex = null;

/** Returns the index of the sector that the sliders edit, or null for all sectors. */
export const getSelectedSector = () => (selectedIndex in harmony.sectors ? selectedIndex : null);

export function selectSector(index) {
  selectedIndex = index;
  notifyListeners();
}

/** Replaces automatic values with the current ones, so that an edit does not reselect them. */
function pinHarmony() {
  const mode = state.mode === "auto" ? harmony.mode : state.mode;
  const anchor = /^[a-z]/.test(state.anchor) ? String(harmony.anchor) : state.anchor;
  return canRotate() ? { mode, anchor } : {};
}

export function rotateAnchor(angle) {
  const anchor = config.rings[harmony.wheel].hues[roundAngle(angle)];
  updateHarmony({ anchor, angle: roundAngle(angle) });
  updateState({ ...pinHarmony(), anchor: String(anchor) });
}

export function setWidth(width, index = getSelectedSector()) {
  const sectors = harmony.sectors.map((s, i) => ((index ?? i) === i ? { ...s, width } : s));
  const widths = index === null ? [width] : sectors.map((sector) => roundTenth(sector.width));
  updateHarmony({ sectors });
  updateState({ ...(index !== null && pinHarmony()), width: widths });
}

export const getSaturation = (index) => state.saturation[index] ?? state.saturation[0] ?? 1;

export function setSaturation(percent) {
  const [index, factor] = [getSelectedSector(), percent / 100];
  const factors = harmony.sectors.map((_, i) => (i === index ? factor : getSaturation(i)));
  updateState(index === null ? { saturation: [factor] } : { ...pinHarmony(), saturation: factors });
}

export function moveSector(index, center) {
  replaceSectors(harmony.sectors.with(index, { ...harmony.sectors[index], center }));
}

/** Inserts a sector at the middle of the widest gap between sector centers. */
export function addSector() {
  const centers = harmony.sectors.map(({ center }) => wrapDegrees(center)).sort((a, b) => a - b);
  const gaps = centers.map((center, index) => (centers[index + 1] ?? centers[0] + 360) - center);
  const widestIndex = gaps.indexOf(Math.max(...gaps));
  const sector = { center: centers[widestIndex] + gaps[widestIndex] / 2, width: NEW_SECTOR_WIDTH };
  const factors = state.saturation.length > 1 ? [...state.saturation, 1] : state.saturation;
  selectedIndex = centers.length;
  replaceSectors([...harmony.sectors, sector], factors);
  commitState();
}

export function removeSector() {
  const [index, { saturation }] = [getSelectedSector() ?? harmony.sectors.length - 1, state];
  selectedIndex = null;
  const factors = saturation.length > 1 ? saturation.toSpliced(index, 1) : saturation;
  replaceSectors(harmony.sectors.toSpliced(index, 1), factors);
  commitState();
}

function replaceSectors(sectors, saturation = state.saturation) {
  const mode = sectors.map((s) => `${roundTenth(wrapDegrees(s.center))}:${roundTenth(s.width)}`);
  updateHarmony({ mode: "custom", sectors });
  updateState({ ...pinHarmony(), mode: mode.join(), width: [], saturation });
}
