// The control panel.

import { $, $$, chooseFiles, clamp, createElement, config } from "./dom.js";
import { onChoice, showChoice, showRange, showToast } from "./dom.js";
import { harmony } from "./preview.js";
import * as editor from "./sectors.js";
import { fetchJson, uploadFile } from "./server.js";
import { commitState, getColorSource, onChange, resetSectors } from "./state.js";
import { setState, state, updateState } from "./state.js";

const getSectorIndex = () => editor.getSelectedSector() ?? 0;
const definePercentSlider = (name) => [
  () => 100 * (state[name] ?? harmony[name]),
  (percent) => updateState({ [name]: percent / 100 }),
  null,
];

/** [getValue, setValue, defaultValue] by the id of the slider's row. */
const SLIDERS = {
  strength: definePercentSlider("strength"),
  neutral: definePercentSlider("neutral"),
  width: [() => harmony.sectors[getSectorIndex()].width, editor.setWidth, []],
  saturation: [() => 100 * editor.getSaturation(getSectorIndex()), editor.setSaturation, []],
};

for (const [name, [, setValue, defaultValue]] of Object.entries(SLIDERS)) {
  const [range, number] = $$(`#${name} input`);
  range.oninput = () => setValue(range.valueAsNumber);
  // A drag that ends at its initial value fires no change event.
  range.onchange = range.onpointerup = commitState;
  number.onchange = () => {
    if (number.value) setValue(clamp(Math.round(number.value), number.min, number.max));
    commitState();
  };
  range.ondblclick = $(`#${name} span`).ondblclick = () => setState({ [name]: defaultValue });
}

onChoice("source", (source) => {
  const isUnchanged = getColorSource({ ...state, source }) === getColorSource(state);
  setState(isUnchanged ? { source } : resetSectors({ source }));
});
for (const name of ["anchor", "wheel", "match"])
  onChoice(name, (value) => setState({ [name]: value }));
onChoice("sector", (index) => editor.selectSector(index === "all" ? null : Number(index)));
onChoice("protect", () => {
  const names = $$("[name=protect]:checked").map(({ value }) => value);
  setState({ protect: names.join() || "none" });
});
$("#anchor").onchange = ({ target }) =>
  setState({ anchor: target.value.replace("°", "").trim().toLowerCase() || "auto" });
$("#add-sector").onclick = editor.addSector;
$("#remove-sector").onclick = editor.removeSector;

export function setColors(name, colors) {
  const changes = { [name]: [...new Set(colors)] };
  setState(name === "palette" ? resetSectors({ source: "palette", ...changes }) : changes);
}

for (const name of ["palette", "keep"]) {
  $(`#${name} > input`).onchange = async ({ target }) => {
    try {
      const colors = await fetchJson(`/colors?${new URLSearchParams({ text: target.value })}`);
      target.value = "";
      setColors(name, [...state[name], ...colors]);
    } catch (error) {
      showToast(error);
    }
  };
}

export const loadPalette = (file) =>
  uploadFile("palette", file).then((colors) => setColors("palette", colors), showToast);
const setLook = (look) => setState(resetSectors({ source: "look", look }));
export const loadLook = (file) => uploadFile("looks", file).then(setLook, showToast);

$("#load-palette").onclick = () => chooseFiles("", false, ([file]) => loadPalette(file));
$("#load-look").onclick = () => chooseFiles(".cube,.png", false, ([file]) => loadLook(file));

/** Recreates the children only if their count changes, which preserves the focus. */
function syncChildren(parent, items, createChild, updateChild) {
  if (parent.children.length !== items.length)
    parent.replaceChildren(...items.map((_, index) => createChild(index)));
  items.forEach((item, index) => updateChild(parent.children[index], item));
}

function showColors(name) {
  const createChild = (index) => {
    const onchange = ({ target }) => setColors(name, state[name].with(index, target.value));
    const onclick = () => setColors(name, state[name].toSpliced(index, 1));
    const button = createElement("button", { type: "button", onclick }, "×");
    return createElement("span", {}, createElement("input", { type: "color", onchange }), button);
  };
  syncChildren($(`#${name} .swatches`), state[name], createChild, (swatch, color) => {
    const [picker, removeButton] = swatch.children;
    picker.value = picker.title = picker.ariaLabel = color;
    removeButton.ariaLabel = `Remove ${color}`;
  });
}

function showSectors() {
  const createChild = (index) => {
    const [value, ariaLabel] = index ? [index - 1, `Sector ${index}`] : ["all", "All sectors"];
    const input = createElement("input", { type: "radio", name: "sector", value, ariaLabel });
    return createElement("label", { title: ariaLabel }, input, index ? "" : "All");
  };
  syncChildren($("#sectors .chips"), [null, ...harmony.sectors], createChild, (chip, sector) => {
    if (sector) chip.style.background = editor.getRingColor(harmony.angle + sector.center);
  });
  showChoice("sector", String(editor.getSelectedSector() ?? "all"));
  $("#sectors").hidden = getColorSource(state) === "look";
  $("#add-sector").disabled = !editor.canRotate() || harmony.sectors.length >= config.maxSectors;
  $("#remove-sector").disabled = !editor.canRotate() || harmony.sectors.length < 2;
}

/** Does not overwrite an edit in progress unless `text` changed. */
function showText(input, text) {
  if (input.defaultValue !== text || input !== document.activeElement) {
    input.defaultValue = input.value = text;
  }
}

function showPanel() {
  showChoice("source", state.source);
  for (const node of $$("[data-source]")) node.hidden = !node.dataset.source.includes(state.source);
  $("aside").inert = !harmony;
  if (!harmony) return;
  for (const [name, [getValue]] of Object.entries(SLIDERS)) {
    const [range, number] = $$(`#${name} input`);
    showRange(range, getValue());
    showText(number, String(Math.round(getValue())));
  }
  const isPreset = $$("[name=anchor]").some(({ value }) => value === state.anchor);
  showChoice("anchor", state.anchor);
  showText($("#anchor"), isPreset ? "" : state.anchor.replace(/^[\d.]+$/, "$&°"));
  $("#anchor").placeholder = `${Math.round(harmony.anchor)}°`;
  showChoice("wheel", state.wheel ?? harmony.wheel);
  showChoice("match", state.match ?? harmony.match);
  showChoice("protect", ...(state.protect?.split(",") ?? harmony.protect));
  $("#graphic").hidden = !(harmony.graphic && harmony.protect.includes("subject"));
  $("#load-look span").textContent = state.look?.name ?? "Load .cube or Hald";
  showColors("palette");
  showColors("keep");
  showSectors();
}

onChange(showPanel);
addEventListener("preview", showPanel);
