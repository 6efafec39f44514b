// The timeline of a day or a file: its coordinates, cursor and zoom.

import { $, $$, addClickHandler } from "./dom.js";

const MAX_ZOOM = 32;
const TICK_MARGIN_PX = 10;
const SNAP_DISTANCE_PX = { mouse: 4, touch: 10 };

/** `TimelineView.client_data` in timeline_view.py, or null on a page with no spectrogram. */
export let timeline = null;
export let cursorTimestamp = null;
let zoom = 1;

const getFraction = (timestamp) => (timestamp - timeline.start) / (timeline.end - timeline.start);
const padTwoDigits = (number) => String(number).padStart(2, "0");

export const clampToTimeline = (timestamp) =>
  Math.min(Math.max(timestamp, timeline.start), timeline.end);

/** Format `timestamp` in the configured timezone, which may differ from the browser's. */
export function formatTimestamp(timestamp) {
  const { clockIntervals, isDated } = timeline;
  const [, utcOffset, foldSuffix] =
    clockIntervals.findLast(([start]) => start <= timestamp) ?? clockIntervals[0];
  const seconds = Math.floor(timestamp + utcOffset);
  const hours = Math.floor(seconds / 3600);
  const fields = [
    isDated ? padTwoDigits(hours % 24) : hours,
    padTwoDigits(Math.floor(seconds / 60) % 60),
    padTwoDigits(seconds % 60),
  ];
  return fields.join(":") + foldSuffix;
}

/** Set the time field `name` of `form`, and the hidden field that disambiguates it. */
export function setTimeField(form, name, timestamp) {
  form.elements[name].value = formatTimestamp(timestamp);
  form.elements[`${name}_reference`].value = timestamp;
}

/** Return the time under the pointer in `element`, snapped to the start of a nearby episode. */
export function getPointerTimestamp(event, element) {
  const rect = element.getBoundingClientRect();
  const [start, end] = [+element.dataset.seekStart, +element.dataset.seekEnd];
  const secondsPerPixel = (end - start) / rect.width;
  const timestamp = start + (event.clientX - rect.left) * secondsPerPixel;
  const getDistance = (time) => Math.abs(time - timestamp) / secondsPerPixel;
  const [nearestStart] = $$(".episode")
    .map(({ dataset }) => +dataset.start)
    .sort((first, second) => getDistance(first) - getDistance(second));
  const maxDistance = SNAP_DISTANCE_PX[event.pointerType] ?? SNAP_DISTANCE_PX.mouse;
  return clampToTimeline(getDistance(nearestStart) <= maxDistance ? nearestStart : timestamp);
}

/** Position `marker` from `start` to `end`. It is hidden if `start` is null or out of range. */
export function positionMarker(marker, start, end = start) {
  marker.hidden = start === null || start !== clampToTimeline(start);
  if (marker.hidden) return;
  marker.style.setProperty("--offset", getFraction(start));
  marker.style.setProperty("--size", getFraction(end) - getFraction(start));
}

/** Move the cursor to `timestamp`, clamped to the timeline. null hides it. */
export function setCursor(timestamp) {
  cursorTimestamp = timestamp === null ? null : clampToTimeline(timestamp);
  positionMarker($("#cursor"), cursorTimestamp);
  if (cursorTimestamp === null) return;
  $("#cursor b").textContent = $("#spectrogram").ariaValueText = formatTimestamp(cursorTimestamp);
  $("#spectrogram").ariaValueNow = cursorTimestamp;
}

export function isInViewport(timestamp) {
  const { scrollLeft, scrollWidth, clientWidth } = $("#viewport");
  const position = getFraction(timestamp) * scrollWidth - scrollLeft;
  return position >= 0 && position <= clientWidth;
}

export function centreViewport(timestamp) {
  const viewport = $("#viewport");
  viewport.scrollLeft = getFraction(timestamp) * viewport.scrollWidth - viewport.clientWidth / 2;
}

/** Multiply the zoom by `factor`, centred on the playhead or else on the viewport's centre. */
function scaleZoom(factor) {
  if (!timeline) return;
  const { scrollLeft, clientWidth, scrollWidth } = $("#viewport");
  const centre = $("#playhead").hidden
    ? (scrollLeft + clientWidth / 2) / scrollWidth
    : +$("#playhead").style.getPropertyValue("--offset");
  zoom = Math.min(Math.max(zoom * factor, 1), MAX_ZOOM);
  updateLayout();
  centreViewport(timeline.start + centre * (timeline.end - timeline.start));
}

export const zoomIn = () => scaleZoom(2);
export const zoomOut = () => scaleZoom(0.5);

function hideOverlappingTicks() {
  const ticks = $$(".ticks span");
  if (!ticks.length) return;
  for (const tick of ticks) tick.hidden = false;
  const width = $(".ticks").clientWidth;
  const tickWidth = Math.max(...ticks.map((tick) => tick.offsetWidth)) + TICK_MARGIN_PX;
  // A power-of-two stride keeps the visible ticks at round times.
  const stride = 2 ** Math.max(Math.ceil(Math.log2(((ticks.length - 1) * tickWidth) / width)), 0);
  ticks.forEach((tick, index) => {
    tick.hidden = index % stride > 0 || (1 - tick.dataset.offset) * width < tickWidth;
  });
}

function updateLayout() {
  if (timeline) {
    $("#timeline").style.setProperty("--zoom", zoom);
    $("#timeline").classList.toggle("zoomed", zoom > 1);
    $("#zoom-out").disabled = zoom === 1;
    $("#zoom-in").disabled = zoom === MAX_ZOOM;
  }
  hideOverlappingTicks();
}

function initializeTimeline() {
  timeline = $("#timeline") && JSON.parse($("#timeline").dataset.timeline);
  updateLayout();
  if (!timeline) return;
  const spectrogram = $("#spectrogram");
  $(".episodes").style.setProperty("--spectrogram", `url("${$("img", spectrogram).src}")`);
  setCursor(cursorTimestamp);
  spectrogram.onpointermove = (event) => setCursor(getPointerTimestamp(event, spectrogram));
  spectrogram.onpointerleave = spectrogram.onblur = () => setCursor(null);
}

addClickHandler("#zoom-in", zoomIn);
addClickHandler("#zoom-out", zoomOut);
document.addEventListener("afterrefresh", initializeTimeline);
addEventListener("resize", updateLayout);
initializeTimeline();
