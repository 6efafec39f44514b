// Opens and closes editors. One is open at a time, and its content comes from a <template>.

import { $, addClickHandler } from "./dom.js";

let openerButton = null;

/** Insert the content of `template` after it. `button` is the control that opened it. */
export function openEditor(template, button) {
  closeEditor({ restoreFocus: false });
  template.after(template.content.cloneNode(true));
  openerButton = button;
  button.ariaExpanded = "true";
  return $(".editor");
}

export function closeEditor({ restoreFocus = true } = {}) {
  if (!$(".editor")) return;
  $(".editor").remove();
  openerButton.ariaExpanded = "false";
  if (restoreFocus) openerButton.focus({ preventScroll: true });
  document.dispatchEvent(new Event("editorclose"));
}

export function toggleRowEditor(row) {
  if ($(".editor", row)) return closeEditor();
  const editor = openEditor($("template", row), $(".name", row));
  $("input[name=name]", editor).focus();
  $("input[name=name]", editor).select();
  row.scrollIntoView({ block: "nearest" });
}

addClickHandler("button.name", (button) => toggleRowEditor(button.closest(".editable")));
addClickHandler(".editor .cancel", () => closeEditor());
