// The notification in the bottom bar. After an edit, it contains the Undo or Redo form.

import { $ } from "./dom.js";
import { parseHtml } from "./http.js";

const MIN_TIMEOUT_MS = 5000;
const MIN_TIMEOUT_WITH_FORM_MS = 20_000;
const TIMEOUT_MS_PER_CHARACTER = 90;
const STORAGE_KEY = "notification";

const notification = $("#notification");
let timer;

/** Show `content`, which is strings of plain text, or nodes. */
export function showNotification(...content) {
  notification.replaceChildren(...content);
  const minTimeoutMs = $("form", notification) ? MIN_TIMEOUT_WITH_FORM_MS : MIN_TIMEOUT_MS;
  const timeoutMs = Math.max(minTimeoutMs, notification.innerText.length * TIMEOUT_MS_PER_CHARACTER);
  clearTimeout(timer);
  timer = setTimeout(() => notification.replaceChildren(), timeoutMs);
}

/** Keep the notification for the next page, when an edit has made this page redirect. */
export const saveNotification = () => sessionStorage.setItem(STORAGE_KEY, notification.innerHTML);

const savedHtml = sessionStorage.getItem(STORAGE_KEY);
sessionStorage.removeItem(STORAGE_KEY);
if (savedHtml) showNotification(...parseHtml(savedHtml).body.childNodes);
