// Selects a span of the timeline, by dragging across the spectrogram or by typing its limits.

import { $, addClickHandler } from "./dom.js";
import { closeEditor, openEditor } from "./editor.js";
import { player } from "./playback.js";
import {
  clampToTimeline,
  cursorTimestamp,
  formatTimestamp,
  getPointerTimestamp,
  positionMarker,
  setTimeField,
  timeline,
} from "./timeline.js";

const MIN_DRAG_DISTANCE_PX = 8;
const DEFAULT_SELECTION_SECONDS = 900;

let drag = null;
let isClickSuppressed = false;

const getForm = () => $(".span-editor form");

/** Show the span between `first` and `second`, in whole seconds, and fill the editor with it. */
function selectSpan(first, second) {
  const [start, end] = [Math.min(first, second), Math.max(first, second)].map(Math.round);
  if (!getForm()) openEditor($("#span-template"), $("#select-span"));
  setTimeField(getForm(), "from", start);
  setTimeField(getForm(), "to", end);
  drawSelection();
}

function parseSeconds(text) {
  const [hours, minutes, seconds = 0] = text.trim().split(" ")[0].split(":").map(Number);
  return 3600 * hours + 60 * minutes + seconds;
}

/** Return the timestamp in the time field `name`, or NaN if its text is incomplete. */
function readTimeField(name) {
  const { elements } = getForm();
  const reference = +elements[`${name}_reference`].value;
  // A reference at the end of the day reads 00:00, so the offset is measured a second earlier.
  const origin = Math.min(reference, timeline.end - 1);
  if (elements[name].value === formatTimestamp(reference)) return clampToTimeline(reference);
  const offset = parseSeconds(elements[name].value) - parseSeconds(formatTimestamp(origin));
  return clampToTimeline(origin + offset);
}

function drawSelection() {
  const [start, end] = ["from", "to"].map(readTimeField);
  positionMarker($("#selection"), start < end ? start : null, end);
}

function toggleSelection() {
  if (getForm()) return closeEditor();
  const start = clampToTimeline(cursorTimestamp ?? player.timestamp ?? timeline.start);
  selectSpan(start, clampToTimeline(start + DEFAULT_SELECTION_SECONDS));
  getForm().elements.from.focus();
}

document.addEventListener("pointerdown", (event) => {
  isClickSuppressed = false;
  if (event.target.id !== "spectrogram" || event.button !== 0 || !event.isPrimary) return;
  event.target.setPointerCapture(event.pointerId);
  const timestamp = getPointerTimestamp(event, event.target);
  drag = { startX: event.clientX, timestamp, isActive: false };
});
document.addEventListener("pointermove", (event) => {
  if (!drag) return;
  drag.isActive ||= Math.abs(event.clientX - drag.startX) >= MIN_DRAG_DISTANCE_PX;
  if (drag.isActive) selectSpan(drag.timestamp, getPointerTimestamp(event, $("#spectrogram")));
});
document.addEventListener("pointerup", () => {
  isClickSuppressed = Boolean(drag?.isActive);
  if (drag?.isActive) $(".span-editor")?.scrollIntoView({ block: "nearest" });
  drag = null;
});
// The browser cancels the pointer when a touch turns out to be a scroll.
document.addEventListener("pointercancel", () => {
  if (drag?.isActive) closeEditor({ restoreFocus: false });
  drag = null;
});
// The click that ends a drag must not start playback.
document.addEventListener(
  "click",
  (event) => isClickSuppressed && event.target.id === "spectrogram" && event.stopPropagation(),
  { capture: true },
);
document.addEventListener("input", ({ target }) => target.closest(".span-editor") && drawSelection());
document.addEventListener("editorclose", () => timeline && positionMarker($("#selection"), null));
addClickHandler("#select-span", toggleSelection);
addClickHandler("#play-selection", () => player.playFrom(readTimeField("from")));
