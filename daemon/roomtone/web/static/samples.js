// Plays the sample of a place or a question: the URL in a button's `data-sample` attribute.

import { $$, addClickHandler } from "./dom.js";
import { sendRequest } from "./http.js";
import { showNotification } from "./notification.js";

const audio = new Audio();
let playingUrl = null;

function setPlayingUrl(url) {
  playingUrl = url;
  if (!url) audio.pause();
  for (const button of $$("[data-sample]")) button.ariaPressed = `${button.dataset.sample === url}`;
}

addClickHandler("[data-sample]", ({ dataset: { sample: url } }) => {
  setPlayingUrl(url === playingUrl ? null : url);
  if (!playingUrl) return;
  audio.src = url;
  audio.play().catch(() => {}); // Another sample replaced this one, or the `error` event fires.
});
audio.addEventListener("ended", () => setPlayingUrl(null));
audio.addEventListener("error", () => {
  setPlayingUrl(null);
  // An audio element does not expose the server's error message, so the request is repeated.
  sendRequest(audio.src).then(
    () => showNotification("This browser could not play the audio."),
    (error) => showNotification(error.message),
  );
});
document.addEventListener("afterrefresh", () => {
  const isDisplayed = $$("[data-sample]").some(({ dataset }) => dataset.sample === playingUrl);
  setPlayingUrl(isDisplayed ? playingUrl : null);
});
