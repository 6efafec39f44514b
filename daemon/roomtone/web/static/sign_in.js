// Submits the token and reloads, so that the requested URL and its fragment are preserved.

import { $ } from "./dom.js";

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = new URLSearchParams(new FormData(event.target));
  const response = await fetch(event.target.action, { method: "POST", body }).catch(() => null);
  if (response?.ok) location.reload();
  else $(".error").textContent = (await response?.text()) ?? "The recorder is unreachable.";
});
