// Plays a timeline from any timestamp as a sequence of WAV chunks, skipping gaps.
// One audio element is reused, because mobile browsers only autoplay an element that a tap started.

import { $ } from "./dom.js";
import { sendRequest } from "./http.js";
import { showNotification } from "./notification.js";

const FIRST_CHUNK_SECONDS = 15; // Short, to reduce start latency.
const CHUNK_SECONDS = 60;
const MIN_CHUNK_SECONDS = 0.2;
const MAX_UNREPORTED_SKIP_SECONDS = 60;

export class Player extends EventTarget {
  #audio = $("audio");
  #getTimeline;
  #currentChunk = null;
  #nextChunk = null;

  /** `getTimeline` returns the displayed timeline's current `key` and `audioRanges`. */
  constructor(getTimeline) {
    super();
    this.#getTimeline = getTimeline;
    for (const eventType of ["play", "pause", "timeupdate"]) {
      this.#audio.addEventListener(eventType, () => this.dispatchEvent(new Event("change")));
    }
    this.#audio.addEventListener("playing", () => (this.#nextChunk ??= this.#prefetchNextChunk()));
    this.#audio.addEventListener("ended", () => this.#playNextChunk());
    this.#audio.addEventListener("error", () => this.#reportError());
  }

  /** The playback position in timeline seconds, or null before the first playback. */
  get timestamp() {
    return this.#currentChunk && this.#currentChunk.start + this.#audio.currentTime;
  }

  /** The start of the first audio in the displayed span, or else the start of that span. */
  get firstTimestamp() {
    const { start } = this.#getTimeline();
    return this.#findChunk(start, FIRST_CHUNK_SECONDS)?.start ?? start;
  }

  /** Whether playback has reached the end of the timeline's audio. */
  get hasEnded() {
    return this.#audio.ended && !this.#findChunk(this.#currentChunk.end, FIRST_CHUNK_SECONDS);
  }

  get isPlaying() {
    const isBetweenChunks = Boolean(this.#nextChunk && this.#audio.ended);
    return !this.#audio.error && (!this.#audio.paused || isBetweenChunks);
  }

  playFrom(timestamp) {
    const chunk = this.#findChunk(timestamp, FIRST_CHUNK_SECONDS);
    if (!chunk) return showNotification("This page has no audio at or after that time.");
    if (chunk.start - timestamp > MAX_UNREPORTED_SKIP_SECONDS) {
      showNotification("There is no audio at that time. Playing the next available audio.");
    }
    this.#playChunk(chunk, chunk.url);
  }

  togglePlayback() {
    if (!this.#currentChunk || this.hasEnded) this.playFrom(this.firstTimestamp);
    else if (this.#audio.ended || this.#audio.error) this.playFrom(this.timestamp);
    else if (this.#audio.paused) this.#resumePlayback();
    else this.#audio.pause();
  }

  seekBy(seconds) {
    const target = this.timestamp + seconds;
    const { audioRanges } = this.#getTimeline();
    const precedingRange = audioRanges.findLast(([start]) => start <= target);
    if (!precedingRange) return this.playFrom(audioRanges[0]?.[0]);
    // A backward seek into a gap is measured from the end of the preceding range.
    const [, rangeEnd] = precedingRange;
    this.playFrom(seconds < 0 && rangeEnd < target ? rangeEnd + seconds : target);
  }

  /** Drop buffered audio that the timeline no longer has, because it was forgotten. */
  discardRemovedAudio() {
    const audioRanges = this.#getTimeline()?.audioRanges ?? [];
    const isRemoved = (chunk) =>
      chunk && !audioRanges.some(([start, end]) => start <= chunk.start && chunk.end <= end);
    if (isRemoved(this.#nextChunk)) this.#nextChunk = null;
    if (!isRemoved(this.#currentChunk)) return;
    this.#currentChunk = this.#nextChunk = null;
    URL.revokeObjectURL(this.#audio.src);
    this.#audio.removeAttribute("src");
    this.#audio.load();
  }

  /** Return the first chunk of at most `maxSeconds` at or after `timestamp`, or null. */
  #findChunk(timestamp, maxSeconds) {
    const { key, audioRanges = [] } = this.#getTimeline() ?? {};
    const range = audioRanges.find(([, end]) => end > timestamp + MIN_CHUNK_SECONDS);
    if (!range) return null;
    const start = Math.max(timestamp, range[0]);
    const end = Math.min(start + maxSeconds, range[1]);
    return { start, end, url: `/audio.wav?${new URLSearchParams({ timeline: key, start, end })}` };
  }

  #playChunk(chunk, url) {
    URL.revokeObjectURL(this.#audio.src);
    [this.#currentChunk, this.#nextChunk] = [chunk, null];
    this.#audio.src = url;
    this.#resumePlayback();
  }

  #resumePlayback() {
    // A rejection means that another chunk replaced this one, or that the `error` event fires.
    this.#audio.play().catch(() => {});
  }

  #prefetchNextChunk() {
    const chunk = this.#findChunk(this.#currentChunk.end, CHUNK_SECONDS);
    if (!chunk) return null;
    sendRequest(chunk.url)
      .then(async (response) => (chunk.blob = await response.blob()))
      .catch(() => {}); // Without a blob, #playNextChunk requests the URL again.
    return chunk;
  }

  #playNextChunk() {
    // More audio may have been recorded since the prefetch found none.
    const chunk = this.#nextChunk ?? this.#findChunk(this.#currentChunk.end, FIRST_CHUNK_SECONDS);
    if (chunk) this.#playChunk(chunk, chunk.blob ? URL.createObjectURL(chunk.blob) : chunk.url);
  }

  /** Repeat the request, because an audio element does not expose the server's error message. */
  async #reportError() {
    this.dispatchEvent(new Event("change"));
    const message = await sendRequest(this.#currentChunk.url).then(
      () => "This browser could not play the audio.",
      (error) => error.message,
    );
    showNotification(message);
  }
}
