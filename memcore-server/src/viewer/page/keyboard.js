// The keyboard shortcuts.
import { cardsIn } from "./dom.js";
import { panel } from "./record.js";

const TEXT_FIELDS = "input:not([type=checkbox]), textarea, select";

/**
 * @param {HTMLElement} main The element that holds the open view.
 * @param {string[]} viewNames The views that the keys from 1 on open.
 */
export function listenForShortcuts(main, viewNames) {
  window.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (runShortcut(event, main, viewNames)) event.preventDefault();
  });
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} main
 * @param {string[]} viewNames
 * @returns {boolean} Whether the key was a shortcut.
 */
function runShortcut({ key, target }, main, viewNames) {
  const searchBox = /** @type {HTMLElement | null} */ (main.querySelector("input.search"));
  if (key === "ArrowDown" && target === searchBox) {
    moveFocus(main, 1);
    return true;
  }
  const isTyping = target instanceof HTMLElement && target.matches(TEXT_FIELDS);
  if (isTyping) return false;

  const viewName = viewNames[Number(key) - 1];
  if (key === "j") {
    moveFocus(main, 1);
  } else if (key === "k") {
    moveFocus(main, -1);
  } else if (key === "/") {
    searchBox?.focus();
  } else if (viewName && !panel.open) {
    location.hash = viewName;
  } else {
    return false;
  }
  return true;
}

/**
 * Moves the focus by `step` cards, or to the first card if none has it.
 * @param {HTMLElement} main
 * @param {number} step
 */
function moveFocus(main, step) {
  const cards = cardsIn(panel.open ? panel : main);
  const current = cards.findIndex((card) => card === document.activeElement);
  const next = Math.max(0, current + step);
  cards[next]?.focus();
}
