// Moves to a conversation or a mark: from its lane, from its list, or with "Next conversation".

import { $, $$, addClickHandler } from "./dom.js";
import { showNotification } from "./notification.js";
import { player } from "./playback.js";
import { centreViewport, setCursor } from "./timeline.js";

function openRow(row) {
  const start = +row.dataset.start;
  const { scrollX, scrollY } = window;
  location.replace(`#${row.id}`);
  // The timeline stays in view. Chromium scrolls to a fragment only when it next renders.
  requestAnimationFrame(() => scrollTo(scrollX, scrollY));
  setCursor(start);
  centreViewport(start);
  if ("hasAudio" in row.dataset) player.playFrom(start);
  else if (player.isPlaying) player.togglePlayback();
}

function openNextConversation({ dataset }) {
  const selectedStart = +($(".conversations li:target")?.dataset.start ?? -Infinity);
  const position = player.isPlaying ? player.timestamp + 1 : selectedStart;
  const row = $$(".conversations li").find((row) => row.dataset.start > position);
  if (row) openRow(row);
  else if (dataset.laterUrl) location.assign(dataset.laterUrl);
  else showNotification("There is no later conversation.");
}

addClickHandler("[data-conversation]", ({ dataset }) => {
  openRow($(`#conversation-${dataset.conversation}`));
});
addClickHandler("#timeline [data-mark], button[data-mark]", ({ dataset }) => {
  openRow($(`#mark-${dataset.mark}`));
});
addClickHandler("#next-conversation", openNextConversation);
