// Entry point. Each imported module registers its own event listeners.

import { $, $$, applyStyleVariables } from "./dom.js";
import "./conversations.js";
import "./forms.js";
import { startPolling } from "./polling.js";
import "./samples.js";
import "./selection.js";
import "./shortcuts.js";

// Hovering over a place in the legend dims the episodes of all other places.
document.addEventListener("mouseover", ({ target }) => {
  const placeId = target.closest(".legend li")?.dataset.place;
  for (const link of $$("a[data-place]")) {
    link.classList.toggle("dimmed", Boolean(placeId) && link.dataset.place !== placeId);
  }
});

const toSearchKey = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function filterPlaces() {
  const key = toSearchKey($("#place-filter").value.trim());
  for (const name of $$(".places .name")) {
    name.closest("li").hidden = !toSearchKey(name.textContent).includes(key);
  }
}

if ($("#place-filter")) {
  $("#place-filter").addEventListener("input", filterPlaces);
  document.addEventListener("afterrefresh", filterPlaces);
}

applyStyleVariables(document);
startPolling();
