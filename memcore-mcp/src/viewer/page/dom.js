// Building elements. A string is always text, never markup.

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * An element, from a tag with its classes, such as "p.muted".
 * @param {string} name
 * @param {Record<string, unknown>} [properties] `on…` are listeners, `aria-…` and `role` attributes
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
 * A button that is disabled while its action runs.
 * @param {string} label
 * @param {() => unknown} action
 * @param {string} [style]
 */
export function button(label, action, style = "plain") {
  const element = control(`button.${style}`, { type: "button" }, label);
  element.addEventListener("click", async () => {
    element.disabled = true;
    try {
      await action();
    } finally {
      element.disabled = false;
    }
  });
  return element;
}

/** @type {(title: string, help: string) => HTMLElement} */
export const empty = (title, help) => h("div.empty", {}, h("h2", {}, title), h("p", {}, help));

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
