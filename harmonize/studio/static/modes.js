// A thumbnail of each mode, rendered with the current values of the other controls.

import { $, $$, onChoice, drawImage, showChoice } from "./dom.js";
import { buildRequest } from "./preview.js";
import { decodeImage } from "./server.js";
import { onChange, setState, getColorSource, state, resetSectors } from "./state.js";
import { TILE_PRIORITY, addView } from "./views.js";
import { buildSectorPath } from "./wheel.js";

const getModeChanges = (mode) => resetSectors({ source: "harmony", mode });

for (const tile of $$("#modes label")) {
  const mode = $("input", tile).value;
  addView(TILE_PRIORITY, {
    getRequest: () => buildRequest("preview?size=tile", { ...state, ...getModeChanges(mode) }),
    async render(response) {
      const { image, angle, sectors } = await decodeImage(response);
      drawImage($("canvas", tile), image);
      const paths = sectors.map(({ center, width }) => buildSectorPath(angle + center, width, 7));
      $("path", tile).setAttribute("d", paths.join(""));
    },
  });
}

onChoice("mode", (mode) => setState(getModeChanges(mode)));
onChange(() => showChoice("mode", getColorSource(state) === "harmony" && state.mode));

const scrollModes = (event) => ($("#modes").scrollLeft += event.deltaY);
$("#modes").addEventListener("wheel", scrollModes, { passive: true });
