// A record in a list.
import { ALL_PROJECTS, selection } from "./api.js";
import { h } from "./dom.js";
import { formatAge, formatTime } from "./format.js";
import { prose } from "./prose.js";
import { t } from "./words.js";

/** @import { Memory } from "./api.js" */

/** The signals that a person would give as a reason for a hit. Each must add more than this. */
const REASON_THRESHOLDS = {
  words: 0,
  meaning: 0.9,
  in_period: 0,
  near_period: 0.9,
  speaker: 0,
  words_of_question: 0.6,
};
const MAX_PREVIEW_CHARACTERS = 700;

/**
 * Asks for a record's panel. It is an event because the panel's module imports this one.
 * @param {number} id
 */
function openRecord(id) {
  window.dispatchEvent(new CustomEvent("open-record", { detail: id }));
}

/** @param {string} text */
export function badge(text) {
  return h("span.mark", {}, text);
}

/**
 * The line with a record's kind, author, state, age and id.
 * @param {Memory} record
 */
export function recordLabel(record) {
  const badges = [];
  if (record.pinned) badges.push(t("pinned"));
  if (record.candidate) badges.push(t("candidateBadge"));
  if (record.times_asked) badges.push(`${t("asked")} ${record.times_asked}×`);
  if (record.status !== "active") badges.push(t(record.status));
  if (record.project === null) {
    badges.push(t("global"));
  } else if (selection.project === ALL_PROJECTS) {
    badges.push(record.project);
  }
  const created = record.created_at;
  return h(
    "div.label",
    {},
    h(`span.kind.${record.kind}`, {}, t(record.kind)),
    record.source !== "tool" && h("span", {}, record.owner ?? t(record.source)),
    badges.map(badge),
    h("time", { title: formatTime(created), dateTime: created }, formatAge(created)),
    h("span.id", {}, `#${record.id}`),
  );
}

/**
 * The names of the signals that explain why a search found a record.
 * @param {Record<string, number>} signals
 */
function reasonsFor(signals) {
  // Without a vector, a hit's `meaning` is guessed from its words. Only a hit with a vector has a
  // generality.
  const hasVector = "bearing.generality" in signals;
  const measured = hasVector ? signals : { ...signals, meaning: 0 };
  const strong = Object.entries(REASON_THRESHOLDS)
    .filter(([name, threshold]) => (measured[name] ?? 0) > threshold)
    .map(([name]) => name);
  if (strong.length > 0) return strong;
  return measured.meaning && !signals.words_around ? ["meaning"] : ["words_around"];
}

/** @param {Record<string, number>} signals */
function reasonsRow(signals) {
  const badges = reasonsFor(signals).map((name) => badge(t(name)));
  return h("div.why", {}, t("because"), badges);
}

/**
 * The start of the passage that matched, or of the text, without code fences and blank lines.
 * @param {Memory} record
 */
function previewText(record) {
  const text = record.passage?.replace(`${record.title}\n`, "") ?? record.text;
  return text
    .slice(0, MAX_PREVIEW_CHARACTERS)
    .replace(/^```.*$/gm, "")
    .replace(/\n\s*\n/g, "\n")
    .trim();
}

/**
 * @param {Memory} record
 * @param {RegExp} [highlight] The words to highlight.
 */
export function highlightedCard(record, highlight) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    // Otherwise the same press would go on to the button that takes the focus.
    event.preventDefault();
    openRecord(record.id);
  }
  return h(
    `article.card.by-${record.source}`,
    { tabIndex: 0, "data-id": record.id, onclick: () => openRecord(record.id), onkeydown },
    recordLabel(record),
    record.title && h("h3", {}, prose(record.title, highlight)),
    h("p.text.clipped", {}, prose(previewText(record), highlight)),
    record.signals && reasonsRow(record.signals),
  );
}

/**
 * A card without highlights. It takes one argument, so it can be passed to `map`.
 * @param {Memory} record
 */
export function card(record) {
  return highlightedCard(record);
}
