// The entry point and the keyboard shortcuts.

import { $ } from "./dom.js";
import "./export.js";
import "./modes.js";
import { showImageList } from "./image-list.js";
import { resizeBrush, showMask, selectTool, scaleZoom } from "./viewport.js";
import { notifyListeners, canMoveHistory, onChange, resetControls, moveHistory } from "./state.js";

const showOriginal = (visible) => document.body.classList.toggle("show-original", visible);

function focusTool(tool) {
  selectTool(tool);
  $(tool === "compare" ? "#divider" : "#cursor").focus({ preventScroll: true });
}

const SHORTCUTS = {
  c: () => focusTool("compare"),
  b: () => focusTool("protect"),
  e: () => focusTool("free"),
  escape: () => selectTool("compare"),
  m: () => showMask(),
  "[": () => resizeBrush(-2),
  "]": () => resizeBrush(2),
  "+": () => scaleZoom(1.5),
  "=": () => scaleZoom(1.5),
  "-": () => scaleZoom(1 / 1.5),
  0: () => scaleZoom(0),
  "\\": () => showOriginal(true),
};
const CONTROL_SHORTCUTS = {
  z: ({ shiftKey }) => moveHistory(shiftKey ? 1 : -1),
  y: () => moveHistory(1),
  o: () => $("#add").click(),
  s: () => $("#export").click(),
};

addEventListener("keydown", (event) => {
  if ($("dialog").open || event.target.matches("[type=text], [type=number]")) return;
  const hasControl = (event.ctrlKey && !event.altKey) || event.metaKey; // AltGr is Ctrl+Alt
  const action = (hasControl ? CONTROL_SHORTCUTS : SHORTCUTS)[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action(event);
});
for (const type of ["keyup", "blur"]) addEventListener(type, () => showOriginal(false));

$("#undo").onclick = () => moveHistory(-1);
$("#redo").onclick = () => moveHistory(1);
$("#reset").onclick = resetControls;
onChange(() => {
  $("#undo").disabled = !canMoveHistory(-1);
  $("#redo").disabled = !canMoveHistory(1);
});

showImageList();
notifyListeners();
