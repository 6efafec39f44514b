// Submits every POST form without navigating. responses.py defines the responses.

import { $, addClickHandler } from "./dom.js";
import { closeEditor } from "./editor.js";
import { parseHtml, sendRequest } from "./http.js";
import { showNotification } from "./notification.js";
import { refreshPage } from "./polling.js";

const HTTP_CONFLICT = 409;

const dialog = $("#confirmation");
let formAwaitingConfirmation = null;

function showConfirmation(html, form) {
  formAwaitingConfirmation = form;
  dialog.replaceChildren(...parseHtml(html).body.childNodes);
  dialog.showModal();
}

function showError(message, form) {
  const output = $(".error", form.closest(".editor") ?? form);
  if (output?.isConnected) output.textContent = message;
  else showNotification(message);
}

async function submitForm(form, submitter) {
  const originForm = dialog.contains(form) ? formAwaitingConfirmation : form;
  const url = submitter?.getAttribute("formaction") ?? form.action;
  const fields = new FormData(form, submitter);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  if (body.has("browser_time")) body.set("browser_time", Date.now() / 1000);
  try {
    const request = sendRequest(url, { method: "POST", body }).finally(() => dialog.close());
    const notification = await (await request).text();
    if (notification) showNotification(...parseHtml(notification).body.childNodes);
    if ("reset" in form.dataset) form.reset();
    const nextUrl = originForm.closest("[data-next-url]")?.dataset.nextUrl;
    if (nextUrl) history.replaceState(null, "", nextUrl);
    if (originForm.closest(".editor")) closeEditor();
    await refreshPage();
  } catch (error) {
    if (error.status === HTTP_CONFLICT) showConfirmation(error.message, originForm);
    else showError(error.message, originForm);
  }
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await submitForm(form, submitter);
  form.ariaBusy = null;
});

addClickHandler("#confirmation .cancel", () => dialog.close());
