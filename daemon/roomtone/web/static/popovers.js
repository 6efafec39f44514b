// The <details class="popover"> elements: the recorder panel and the date picker.

import { $, $$ } from "./dom.js";

/** Close each open popover that does not contain `exceptNode`. Return whether any was open. */
export function closePopovers(exceptNode = null) {
  const popovers = $$(".popover[open]").filter((popover) => !popover.contains(exceptNode));
  for (const popover of popovers) {
    if (popover.contains(document.activeElement)) $("summary", popover).focus();
    popover.open = false;
  }
  return popovers.length > 0;
}

document.addEventListener("click", ({ target }) => closePopovers(target));
document.addEventListener(
  "toggle",
  ({ target }) => target.matches("#date-picker[open]") && $("#date").focus(),
  { capture: true },
);
// A page that Back restores must show its own date, not the one that was chosen to leave it.
addEventListener("pagehide", () => {
  closePopovers();
  $("#date")?.form.reset();
});
