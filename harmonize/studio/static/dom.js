// DOM operations. Strings are always inserted as text, never as HTML.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const config = JSON.parse($("#config").textContent);
export const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export function createElement(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, value);
  return target;
}

/** Calls `callback` with the value of a changed radio button or checkbox named `name`. */
export function onChoice(name, callback) {
  addEventListener("change", ({ target }) => target.name === name && callback(target.value));
}

export function showChoice(name, ...values) {
  for (const input of $$(`input[name=${name}]`)) input.checked = values.includes(input.value);
}

export function showRange(input, value = input.value) {
  input.value = value;
  input.style.setProperty("--filled", (input.value - input.min) / (input.max - input.min));
}

export function drawImage(canvas, image) {
  if (canvas.width !== image.width) canvas.width = image.width;
  if (canvas.height !== image.height) canvas.height = image.height;
  const context = Object.assign(canvas.getContext("2d"), { globalCompositeOperation: "copy" });
  context.drawImage(image, 0, 0);
}

/** `startGesture(event)` returns the `move` and `end` callbacks, or null to ignore the press. */
export function onDrag(target, startGesture) {
  let gesture = null;
  target.addEventListener("pointerdown", (event) => {
    if (gesture || event.button !== 0 || !(gesture = startGesture(event))) return;
    target.setPointerCapture(event.pointerId);
  });
  target.addEventListener("pointermove", (event) => event.isPrimary && gesture?.move?.(event));
  target.addEventListener("lostpointercapture", () => {
    gesture?.end?.();
    gesture = null;
  });
}

/** Returns ±1 for an arrow key, ±10 with Shift, and 0 for any other key. */
export function getKeyStep(event) {
  const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key] ?? 0;
  if (step) event.preventDefault();
  return event.shiftKey ? 10 * step : step;
}

export function chooseFiles(accept, multiple, callback) {
  const onchange = ({ target }) => callback([...target.files]);
  createElement("input", { type: "file", accept, multiple, onchange }).click();
}

export const capitalizeMessage = (text) =>
  text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));

let toastTimer;

export function showToast({ message }) {
  $("#toast").textContent = capitalizeMessage(message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 8000);
}
