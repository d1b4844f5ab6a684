// The active image: its original, its result, and the harmony that the server selected.

import { $, $$, drawImage } from "./dom.js";
import { INVALID_EDIT_STATUS, decodeImage } from "./server.js";
import { notifyListeners, revertChange, state, serializeEdit } from "./state.js";
import { IDLE_PRIORITY, ORIGINAL_PRIORITY, LIVE_PRIORITY, addView } from "./views.js";

let selectedImage = null;
/** Equals `selectedImage` once its original has loaded, and is null until then. */
export let activeImage = null;
export let harmony = null;
export let histograms = null;

export function openImage(file) {
  [selectedImage, activeImage] = [file, null];
  invalidateOriginal();
  $("#name").textContent = file.name;
  $("#size").textContent = "";
  document.title = `${file.name} · harmonize studio`;
  notifyListeners();
}

/** An optimistic update: the wheel follows a drag before the server responds. */
export const updateHarmony = (changes) => (harmony = { ...harmony, ...changes });

/** Returns [path, body] for `activeImage`, or undefined if there is none. */
export function buildRequest(path, edit = state) {
  if (activeImage) return [`/images/${activeImage.key}/${path}`, serializeEdit(activeImage, edit)];
}

const invalidateOriginal = addView(ORIGINAL_PRIORITY, {
  getRequest: () => (selectedImage ? [`/images/${selectedImage.key}/original`] : undefined),
  async render(response, isCurrent) {
    const { image, size, opaque } = await decodeImage(response);
    if (!isCurrent()) return;
    activeImage = selectedImage;
    for (const canvas of $$("#before, #after")) drawImage(canvas, image);
    $("#frame").style.setProperty("--aspect", size[0] / size[1]);
    $("#frame").classList.toggle("checkered", !opaque);
    $("#frame").hidden = false;
    $("#size").textContent = size.join(" × ");
    invalidateDraft();
    notifyListeners();
  },
  onError: () => ($("#frame").hidden = true),
});

const invalidateDraft = addView(LIVE_PRIORITY, {
  getRequest: () => buildRequest("preview?size=draft"),
  async render(response, isCurrent) {
    const { image, histograms: newHistograms, ...newHarmony } = await decodeImage(response);
    if (!activeImage) return;
    drawImage($("#after"), image);
    invalidateFine();
    histograms = newHistograms;
    if (isCurrent()) harmony = newHarmony;
    dispatchEvent(new Event("preview"));
  },
  onError: ({ status }) => status === INVALID_EDIT_STATUS && revertChange(),
});

const invalidateFine = addView(IDLE_PRIORITY, {
  getRequest: () => buildRequest("preview?size=fine"),
  async render(response, isCurrent) {
    const { image } = await decodeImage(response);
    if (isCurrent()) drawImage($("#after"), image);
  },
});

addView(IDLE_PRIORITY, {
  getRequest: () => buildRequest("scores"),
  async render(response) {
    const { before, after } = await response.json();
    for (const node of $$("[data-score]")) {
      $("dd", node).textContent = after[node.dataset.score].toFixed(3);
    }
    const gain = after.pchi - before.pchi;
    $("#gain").textContent = `${gain < -5e-4 ? "−" : "+"}${Math.abs(gain).toFixed(3)}`;
  },
});
