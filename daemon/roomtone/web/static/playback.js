// Connects the player to the page: its controls, the playhead and the current episode.

import { $, $$, addClickHandler } from "./dom.js";
import { showNotification } from "./notification.js";
import { Player } from "./player.js";
import {
  centreViewport,
  cursorTimestamp,
  formatTimestamp,
  getPointerTimestamp,
  isInViewport,
  positionMarker,
  setCursor,
  setTimeField,
  timeline,
} from "./timeline.js";

const CURSOR_STEP_SECONDS = { ArrowLeft: -60, ArrowRight: 60, PageUp: 900, PageDown: -900 };
const MAX_CONTINUOUS_STEP_SECONDS = 10;

export const player = new Player(() => timeline);

let previousTimestamp = null;

/** Keep the playhead in view, unless the user has scrolled away from it since the last seek. */
function followPlayhead(timestamp) {
  const isSeek = Math.abs(timestamp - (previousTimestamp ?? Infinity)) > MAX_CONTINUOUS_STEP_SECONDS;
  if (!isInViewport(timestamp) && (isSeek || isInViewport(previousTimestamp))) {
    centreViewport(timestamp);
  }
  previousTimestamp = timestamp;
}

function markCurrentEpisode(timestamp) {
  const previousRow = $(".episode.current");
  const currentRow = $$(".episode").findLast(
    ({ dataset }) => dataset.episodeStart <= timestamp + 0.01 && timestamp <= dataset.episodeEnd,
  );
  for (const row of $$(".episode")) row.classList.toggle("current", row === currentRow);
  // The focus follows playback, so that Space pauses instead of restarting the previous episode.
  if (currentRow && previousRow && document.activeElement === $(".play", previousRow)) {
    $(".play", currentRow).focus({ preventScroll: true });
  }
  $("#player-place").textContent = currentRow ? $(".name", currentRow).textContent : "";
}

function renderPlayerState() {
  const { timestamp, isPlaying } = player;
  document.body.classList.toggle("playback-started", timestamp !== null);
  document.body.classList.toggle("playing", isPlaying);
  $("#player").hidden = timestamp === null;
  if (timestamp === null || !timeline) return;
  $("#player-time").textContent = formatTimestamp(timestamp);
  markCurrentEpisode(timestamp);
  positionMarker($("#playhead"), timestamp);
  followPlayhead(timestamp);
}

function playEpisode(button) {
  const row = button.closest(".episode");
  if (row.matches(".current") && !player.hasEnded) player.togglePlayback();
  else if (button.ariaDisabled) showNotification("This recorder has no audio of that episode.");
  else player.playFrom(+row.dataset.start);
}

function handleSpectrogramKey(event) {
  if (event.target.id !== "spectrogram") return;
  const timestamp = cursorTimestamp ?? player.timestamp ?? player.firstTimestamp;
  if (event.key === "Enter") player.playFrom(timestamp);
  else if (event.key in CURSOR_STEP_SECONDS) setCursor(timestamp + CURSOR_STEP_SECONDS[event.key]);
  else return;
  event.preventDefault();
  $("#cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
}

addClickHandler("[data-seek-start]", (area, event) => {
  player.playFrom(getPointerTimestamp(event, area));
});
addClickHandler(".play", playEpisode);
addClickHandler("#toggle-playback", () => player.togglePlayback());
addClickHandler("[data-skip]", ({ dataset }) => player.seekBy(+dataset.skip));
addClickHandler(".use-playback-time", ({ form }) => setTimeField(form, "time", player.timestamp));
document.addEventListener("keydown", handleSpectrogramKey, { capture: true });
document.addEventListener("afterrefresh", () => {
  player.discardRemovedAudio();
  renderPlayerState();
});
player.addEventListener("change", renderPlayerState);
