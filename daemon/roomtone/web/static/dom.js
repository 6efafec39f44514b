// DOM utilities shared by the other modules.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** Copy data attributes under `root` to CSS variables, because the CSP forbids inline styles. */
export function applyStyleVariables(root) {
  for (const name of ["offset", "size", "colour", "lane", "lanes"]) {
    for (const element of $$(`[data-${name}]`, root)) {
      element.style.setProperty(`--${name}`, element.dataset[name]);
    }
  }
}

/** Call `handler(element, event)` for each click inside an element that matches `selector`. */
export function addClickHandler(selector, handler) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest(selector);
    if (element) handler(element, event);
  });
}
