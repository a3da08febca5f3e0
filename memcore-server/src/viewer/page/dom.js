// Building elements. A string is always text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

const SVG = "http://www.w3.org/2000/svg";

/**
 * An element, from a tag with its classes, such as "p.muted".
 * @param {string} name
 * @param {Record<string, unknown>} [properties] `on…` are listeners; `aria-…`, `data-…` and `role` are attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function h(name, properties = {}, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  fill(element, ...children);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "role") element.setAttribute(key, String(value));
    else Object.assign(element, { [key]: value });
  }
  return element;
}

/**
 * Replaces what is in an element.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const shown = children.flat().filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : String(child))));
}

/**
 * An input, a select or a text area.
 * @type {(name: string, properties?: Record<string, unknown>, ...children: (Child | Child[])[]) => HTMLInputElement}
 */
export const control = (...parts) => /** @type {HTMLInputElement} */ (h(...parts));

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
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", path);
  return svg;
}

/**
 * A function that redraws `element` only when the data has changed, so that selected text stays selected.
 * The focus stays on its record, or goes to the one that took its place.
 * @param {HTMLElement} element
 * @returns {(data: unknown, draw: () => (Child | Child[])[]) => void}
 */
export function redrawer(element) {
  let drawn = "";
  const cards = () => [...element.querySelectorAll("article")];
  return (data, draw) => {
    if (drawn === JSON.stringify(data)) return;
    drawn = JSON.stringify(data);
    const focused =
      element.contains(document.activeElement) &&
      document.activeElement?.closest("article, .tick, .concern");
    const [before, place] = [
      cards(),
      focused ? cards().findIndex((card) => focused.contains(card)) : -1,
    ];
    fill(element, ...draw());
    if (place < 0) return;
    const same = cards().find((card) => card.dataset.id === before[place]?.dataset.id);
    (same ?? cards()[place] ?? cards().at(-1))?.focus({ preventScroll: true });
  };
}

/** @type {(title: string, help: string) => HTMLElement} */
export const heading = (title, help) =>
  h("header.heading", {}, h("h1", {}, title), h("p.muted", {}, help));

/** @type {(title: string, help: string, next?: Child) => HTMLElement} */
export const empty = (title, help, next) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, help), next);

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), ...children);

/**
 * Runs `action` once calls have stopped for a moment.
 * @param {() => void} action
 */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = window.setTimeout(action, 120);
  };
}

/** @param {string} message */
export function toast(message) {
  const note = h("div.toast", { role: "status", popover: "manual" }, message);
  document.querySelector(".toast")?.remove();
  document.body.append(note);
  note.showPopover();
  setTimeout(() => note.remove(), 4000);
}
