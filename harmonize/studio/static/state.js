// The immutable editor state and its undo history.
// A null or empty control is omitted from requests, so the server uses its default.

import { config } from "./dom.js";

const DEFAULT_STATE = {
  source: "harmony",
  mode: "auto",
  anchor: "auto",
  wheel: null,
  palette: [],
  match: null,
  look: null,
  width: [],
  saturation: [],
  strength: null,
  neutral: null,
  protect: null,
  keep: [],
};
const OPTIONS_BY_SOURCE = {
  harmony: ["mode", "anchor", "wheel", "match", "width", "saturation"],
  palette: ["palette", "match", "width", "saturation"],
  look: [],
};
const COMMON_OPTIONS = ["strength", "protect", "neutral", "keep"];

const INITIAL_STATE = { ...DEFAULT_STATE, strokes: {} };
export let state = { ...INITIAL_STATE, ...JSON.parse(sessionStorage.getItem("state")) };
if (!config.looks.includes(state.look?.key)) state.look = null;

const undoHistory = [state];
let historyIndex = 0;
const listeners = [];

export const onChange = (listener) => listeners.push(listener);
export const notifyListeners = () => listeners.forEach((listener) => listener());
export const isGestureActive = () => state !== undoHistory[historyIndex];
export const canMoveHistory = (steps) => historyIndex + steps in undoHistory;

/** Applies one step of a gesture. `commitState` records the gesture as one history entry. */
export function updateState(changes) {
  state = { ...state, ...changes };
  notifyListeners();
}

export function commitState() {
  if (isGestureActive()) undoHistory.splice(++historyIndex, Infinity, state);
  moveHistory(0);
}

export function setState(changes) {
  state = { ...state, ...changes };
  commitState();
}

export const resetControls = () => setState(DEFAULT_STATE);

/** Restores and stores the history entry `steps` from the current one, if it exists. */
export function moveHistory(steps) {
  if (canMoveHistory(steps)) historyIndex += steps;
  state = undoHistory[historyIndex];
  notifyListeners();
  sessionStorage.setItem("state", JSON.stringify(state));
}

/** Discards the latest change after the server rejects it. */
export function revertChange() {
  if (!isGestureActive()) {
    if (historyIndex) undoHistory.splice(historyIndex--);
    else undoHistory[0] = INITIAL_STATE;
  }
  moveHistory(0);
}

/** Falls back to "harmony" while the palette is empty or no look is loaded. */
export function getColorSource({ source, palette, look }) {
  return { harmony: true, palette: palette.length, look }[source] ? source : "harmony";
}

/** Returns `changes` plus a reset of the per-sector widths and saturations. */
export function resetSectors(changes) {
  return { width: [], saturation: state.saturation.length > 1 ? [] : state.saturation, ...changes };
}

/** Returns the JSON request body, with options in the syntax of `harmonize apply`. */
export function serializeEdit(image, editState = state) {
  const source = getColorSource(editState);
  const options = [...OPTIONS_BY_SOURCE[source], ...COMMON_OPTIONS]
    .map((name) => [name, String(editState[name] ?? "")])
    .filter(([, text]) => text && text !== "auto");
  if (source === "look") options.push(["look", editState.look.key]);
  const strokes = editState.strokes[image.key] ?? [];
  return JSON.stringify({ options: Object.fromEntries(options), strokes });
}
