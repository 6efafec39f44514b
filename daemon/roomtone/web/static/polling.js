// Polls the server's revision and refreshes the page when it changes. A hidden tab does not poll.

import { $, applyStyleVariables } from "./dom.js";
import { fetchText, parseHtml, sendRequest } from "./http.js";
import { saveNotification } from "./notification.js";
import { patchChildren, patchNode } from "./patch.js";

const POLL_INTERVAL_MS = 2000;
const CLOSED_PANEL_INTERVAL_MS = 5000;

let lastHealthRefreshMs = -Infinity;
let isPollInProgress = false;

async function refreshHealth() {
  patchChildren($("#health"), parseHtml(await fetchText("/health")).body);
  lastHealthRefreshMs = performance.now();
}

// A refresh could remove the row that an editor belongs to, so it is deferred to a later poll.
const isEditing = () => Boolean($(".editor"));

async function refreshMain() {
  if (isEditing()) return;
  const response = await sendRequest(location.href);
  if (response.redirected) {
    saveNotification();
    return location.replace(response.url);
  }
  const newDocument = parseHtml(await response.text());
  if (isEditing()) return;
  document.title = newDocument.title;
  for (const selector of ["main", "#views"]) patchNode($(selector), $(selector, newDocument));
  applyStyleVariables(document);
  document.dispatchEvent(new Event("afterrefresh"));
}

export const refreshPage = () => Promise.all([refreshMain(), refreshHealth()]);

async function pollRevision() {
  if (document.hidden || isPollInProgress) return;
  isPollInProgress = true;
  try {
    const isStale = (await fetchText("/edition")) !== $("main").dataset.revision;
    const isHealthDue = performance.now() - lastHealthRefreshMs > CLOSED_PANEL_INTERVAL_MS;
    if (isStale) await refreshPage();
    else if (isHealthDue || $("#health").open) await refreshHealth();
  } catch (error) {
    lastHealthRefreshMs = -Infinity;
    // A response with an error status shows that the server is reachable.
    if (error.status) await refreshHealth().catch(showUnreachable);
    else showUnreachable();
  }
  isPollInProgress = false;
}

function showUnreachable() {
  patchChildren($("#health"), $("#unreachable").content.cloneNode(true));
}

export function startPolling() {
  setInterval(pollRevision, POLL_INTERVAL_MS);
  document.addEventListener("visibilitychange", pollRevision);
  pollRevision();
}
