// Building elements. A string is always text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const DEBOUNCE_MILLISECONDS = 120;
const TOAST_MILLISECONDS = 4000;

/**
 * An element, from a tag with its classes, such as "p.muted".
 * @param {string} name
 * @param {Record<string, unknown>} [properties] `on…` are listeners. `aria-…`, `data-…` and `role`
 *   are attributes.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function h(name, properties = {}, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "role") {
      element.setAttribute(key, String(value));
    } else {
      Object.assign(element, { [key]: value });
    }
  }
  return element;
}

/**
 * Replaces what is in an element. A child that is false, null, undefined or "" is left out.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const shown = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
}

/**
 * An input, a select or a text area.
 * @param {string} name
 * @param {Record<string, unknown>} [properties]
 * @param {...(Child | Child[])} children
 */
export function control(name, properties, ...children) {
  return /** @type {HTMLInputElement} */ (h(name, properties, ...children));
}

/**
 * A button that ignores clicks while its action runs. Disabling it would drop the keyboard's focus.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string} [style]
 */
export function button(label, action, style = "plain") {
  const element = h(`button.${style}`, { type: "button" }, label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/**
 * A line drawing on a grid of 24 by 24.
 * @param {string} path
 */
export function icon(path) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  const shape = document.createElementNS(SVG_NAMESPACE, "path");
  shape.setAttribute("d", path);
  svg.append(shape);
  return svg;
}

/**
 * The cards of the records in an element.
 * @param {Element} element
 */
export function cardsIn(element) {
  return [...element.querySelectorAll("article")];
}

/**
 * Makes a function that redraws `element` only when the data has changed, so that selected text
 * stays selected.
 * @param {HTMLElement} element
 * @returns {(data: unknown, draw: () => (Child | Child[])[]) => void}
 */
export function redrawer(element) {
  let drawnJson = "";
  return (data, draw) => {
    const json = JSON.stringify(data);
    if (json === drawnJson) return;
    drawnJson = json;
    fillKeepingFocus(element, draw());
  };
}

/**
 * Like `fill`, but the focus stays on its record, or goes to the one that took its place.
 * @param {HTMLElement} element
 * @param {(Child | Child[])[]} children
 */
function fillKeepingFocus(element, children) {
  const oldCards = cardsIn(element);
  // The focus may be on a checkbox or a button beside the card.
  const focusedRow = document.activeElement?.closest("article, .tick, .concern");
  const index = oldCards.findIndex((card) => focusedRow?.contains(card));
  fill(element, ...children);
  if (index < 0) return;

  const newCards = cardsIn(element);
  const sameRecord = newCards.find((card) => card.dataset.id === oldCards[index]?.dataset.id);
  const target = sameRecord ?? newCards[index] ?? newCards.at(-1);
  target?.focus({ preventScroll: true });
}

/**
 * @param {string} title
 * @param {string} help
 */
export function heading(title, help) {
  return h("header.heading", {}, h("h1", {}, title), h("p.muted", {}, help));
}

/**
 * What a view shows when it has nothing to list.
 * @param {string} title
 * @param {string} help
 * @param {Child} [nextStep]
 */
export function emptyState(title, help, nextStep) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, help), nextStep);
}

/**
 * @param {string} title
 * @param {...(Child | Child[])} children
 */
export function section(title, ...children) {
  return h("section", {}, h("h2", {}, title), ...children);
}

/**
 * Makes a function that runs `action` once its calls have stopped for a moment.
 * @param {() => void} action
 */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = window.setTimeout(action, DEBOUNCE_MILLISECONDS);
  };
}

/** @param {string} message */
export function showToast(message) {
  const toast = h("div.toast", { role: "status", popover: "manual" }, message);
  document.querySelector(".toast")?.remove();
  document.body.append(toast);
  toast.showPopover();
  setTimeout(() => toast.remove(), TOAST_MILLISECONDS);
}
