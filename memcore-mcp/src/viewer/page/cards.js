// A record in a list.
import { choice } from "./api.js";
import { h } from "./dom.js";
import { age, moment, t } from "./words.js";

/** @import { Memory } from "./api.js" */

/** The signals that a person would give as a reason. */
const REASONS = ["words", "meaning", "in_period", "speaker", "words_of_question"];

/** @param {number} id */
export const open = (id) => window.dispatchEvent(new CustomEvent("open", { detail: id }));

/**
 * A text with its `code` and **emphasis** set apart. They are elements with text in them, so nothing is parsed as markup.
 * @param {string} text
 */
export const prose = (text) =>
  text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, at) => {
    if (at % 2 === 0) return part;
    return part.startsWith("`") ? h("code", {}, part.slice(1, -1)) : h("strong", {}, part.slice(2, -2));
  });

/** @param {Memory} record */
export function label(record) {
  const place = record.project === null ? t("global") : !choice.project && record.project;
  const marks = [record.pinned && t("pinned"), record.status !== "active" && t(record.status), place];
  return h(
    "div.label",
    {},
    h(`span.kind.${record.kind}`, {}, t(record.kind)),
    h("span", {}, record.owner ?? t(record.source)),
    marks.map((mark) => mark && h("span.mark", {}, mark)),
    h("time", { title: moment(record.created_at) }, age(record.created_at)),
    h("span.id", {}, `#${record.id}`),
  );
}

/** @param {Memory} hit */
function reasons({ signals = {} }) {
  const strong = REASONS.filter((name) => (signals[name] ?? 0) > 0.3);
  return h("div.why", {}, t("because"), (strong.length ? strong : ["words_around"]).map((name) => h("span.mark", {}, t(name))));
}

/** @param {Memory} record */
export function card(record) {
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === "Enter" && open(record.id);
  return h(
    `article.card.by-${record.source}`,
    { tabIndex: 0, onclick: () => open(record.id), onkeydown },
    label(record),
    record.title && h("h3", {}, prose(record.title)),
    h("p.text.clipped", {}, prose((record.passage ?? record.text).slice(0, 700).replace(/\n\s*\n/g, "\n"))),
    record.signals && reasons(record),
  );
}
