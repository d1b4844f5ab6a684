// The image list, and file import by button, drop and paste.

import { $, chooseFiles, createElement, config, showChoice, showToast } from "./dom.js";
import { loadLook, loadPalette } from "./panel.js";
import { openImage } from "./preview.js";
import { uploadFile } from "./server.js";

function addImage(image) {
  const { key: value, name } = image;
  if ($(`#images [value="${value}"]`)) return;
  const input = createElement("input", { type: "radio", name: "image", value, ariaLabel: name });
  input.onchange = () => selectImage(image);
  const src = `/images/${value}/icon.png`;
  const icon = createElement("img", { loading: "lazy", alt: "", draggable: false, src });
  $("#images").append(createElement("label", { title: name }, input, icon));
}

function selectImage(image) {
  showChoice("image", image.key);
  sessionStorage.setItem("image", image.key);
  $("#empty").hidden = true;
  openImage(image);
}

async function importFiles(files) {
  let isFirst = true;
  for (const file of files) {
    if (/\.cube$/i.test(file.name)) await loadLook(file);
    else if (/\.(gpl|ase|txt|json|css)$/i.test(file.name)) await loadPalette(file);
    else {
      const image = await uploadFile("images", file).catch(showToast);
      if (!image) continue;
      addImage(image);
      if (isFirst) selectImage(image);
      isFirst = false;
    }
  }
}

function handleDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") importFiles([...event.dataTransfer.files]);
}

for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, handleDrag);
addEventListener("paste", ({ clipboardData }) => importFiles([...clipboardData.files]));
$("#add").onclick = $("#browse").onclick = () =>
  chooseFiles(config.suffixes.join(), true, importFiles);

export function showImageList() {
  config.images.forEach(addImage);
  const storedImage = config.images.find(({ key }) => key === sessionStorage.getItem("image"));
  if (config.images.length) selectImage(storedImage ?? config.images[0]);
  else $("#empty").hidden = false;
}
