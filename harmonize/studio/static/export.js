// The export dialog.

import { $, createElement, capitalizeMessage } from "./dom.js";
import { activeImage, buildRequest } from "./preview.js";
import { fetchJson, getMetadata, sendRequest } from "./server.js";
import { onChange } from "./state.js";

const getFormatQuery = () =>
  String(new URLSearchParams({ format: $("#format").value, quality: $("#quality").value }));
const showStatus = ({ message }) => ($("#status").textContent = capitalizeMessage(message));

async function showCommand() {
  const query = getFormatQuery();
  for (const selector of ["#command", "#command-hint", "#status"]) $(selector).replaceChildren();
  const { command, cwd, sources } = await fetchJson(...buildRequest(`command?${query}`));
  if (query !== getFormatQuery()) return;
  const note = sources ? ` Its masks and uploaded files are saved in ${sources}.` : "";
  $("#command-hint").textContent = `Run it in ${cwd} to write the same file.${note}`;
  // One span per option prevents line breaks at hyphens.
  const parts = command.split(/(?= -)/).map((text) => createElement("span", {}, text));
  $("#command").replaceChildren(...parts);
}

async function downloadFile({ currentTarget: button }, path) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = true;
  showStatus({ message: "Working…" });
  try {
    const response = await sendRequest(...buildRequest(path));
    const { name, notes } = getMetadata(response);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    showStatus({ message: [`Saved ${name}`, ...notes].join("; ") });
  } catch (error) {
    showStatus(error);
  }
  button.ariaDisabled = false;
}

$("#export").onclick = () => {
  $("dialog").showModal();
  showCommand().catch(showStatus);
};
$("#format").onchange = $("#quality").onchange = () => showCommand().catch(showStatus);
$("#save-image").onclick = (event) => downloadFile(event, `result?${getFormatQuery()}`);
$("#save-look").onclick = (event) => downloadFile(event, `look?format=${$("#look-format").value}`);
$("#copy").onclick = () =>
  navigator.clipboard
    .writeText($("#command").textContent)
    .then(() => showStatus({ message: "Copied" }), showStatus);
onChange(() => ($("#export").disabled = !activeImage));
