// Keyboard shortcuts.

import { $, $$ } from "./dom.js";
import { closeEditor, toggleRowEditor } from "./editor.js";
import { player } from "./playback.js";
import { closePopovers } from "./popovers.js";
import { zoomIn, zoomOut } from "./timeline.js";

const getFocusedEpisode = () => document.activeElement.closest(".episode");

function moveEpisodeFocus(indexDelta) {
  const rows = $$(".episode");
  const index = rows.indexOf(getFocusedEpisode() ?? $(".episode.current, .episode:target"));
  const row = rows[index < 0 ? 0 : index + indexDelta];
  if (row) $(".play", row).focus();
}

// An element with a `data-key` attribute needs no entry here: that key clicks it.
const KEY_HANDLERS = {
  j: () => moveEpisodeFocus(1),
  k: () => moveEpisodeFocus(-1),
  e: () => getFocusedEpisode() && toggleRowEditor(getFocusedEpisode()),
  "+": zoomIn,
  "-": zoomOut,
  " ": () => player.togglePlayback(),
};

/** Return whether Space keeps its default action on `target`, rather than toggling playback. */
function isNativeSpace(target) {
  if (!$("#spectrogram")) return true;
  return target.closest("button, summary") && !target.closest("#player, .zoom");
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if ($("dialog[open]")) return;
  if (key === "Escape" && !closePopovers()) closeEditor();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.defaultPrevented || hasModifier || target.closest("input, .editor")) return;
  if (key === " " && isNativeSpace(target)) return;
  const control = $$("[data-key]").find(({ dataset }) => dataset.key === key);
  if (!control && !(key in KEY_HANDLERS)) return;
  event.preventDefault();
  if (event.repeat && control?.form) return; // A held key must not submit a series of edits.
  if (control) control.click();
  else KEY_HANDLERS[key]();
});
