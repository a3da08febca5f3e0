// A record in a list.
import { choice } from "./api.js";
import { h } from "./dom.js";
import { age, moment, t } from "./words.js";

/** @import { Memory } from "./api.js" */

/** The signals that a person would give as a reason, each with the least that it must add to the score. */
const REASONS = {
  words: 0,
  meaning: 0.9,
  in_period: 0,
  near_period: 0.9,
  speaker: 0,
  words_of_question: 0.6,
};
const PREVIEW_CHARACTERS = 700;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** @param {number} id */
export const open = (id) => window.dispatchEvent(new CustomEvent("open", { detail: id }));

/**
 * A pattern for the words of a query, if any is long enough to be worth marking.
 * @param {string} query
 */
export function wordsOf(query) {
  const words = [...segmenter.segment(query)].map(({ segment }) =>
    segment.replace(/[^\p{L}\p{N}_.]/gu, ""),
  );
  const long = words
    .filter((word) => word.length >= (/\p{sc=Han}/u.test(word) ? 2 : 4))
    .map((word) => word.replaceAll(".", "\\."));
  return long.length > 0 ? new RegExp(`(${long.join("|")})`, "i") : undefined;
}

/**
 * A text with its `code`, **emphasis** and sought words set apart. They are elements with text in them,
 * so nothing is parsed as markup. A passage may start inside code, so a backtick before a space opens nothing.
 * @param {string} text
 * @param {RegExp} [sought]
 */
export function prose(text, sought) {
  /** @param {string} part */
  const marked = (part) =>
    sought
      ? part.split(sought).map((piece, at) => (at % 2 ? h("mark", {}, piece) : piece))
      : [part];
  return text.split(/(`[^`\s,][^`\n]*`|\*\*[^*\n]+\*\*)/).flatMap((part, at) => {
    if (at % 2 === 0) return marked(part);
    return part.startsWith("`")
      ? h("code", {}, marked(part.slice(1, -1)))
      : h("strong", {}, marked(part.slice(2, -2)));
  });
}

/** @param {Memory} record */
export function label(record) {
  const place = record.project === null ? t("global") : !choice.project && record.project;
  const marks = [
    record.pinned && t("pinned"),
    record.status !== "active" && t(record.status),
    place,
  ];
  return h(
    "div.label",
    {},
    h(`span.kind.${record.kind}`, {}, t(record.kind)),
    record.source !== "tool" && h("span", {}, record.owner ?? t(record.source)),
    marks.map((mark) => mark && h("span.mark", {}, mark)),
    h(
      "time",
      { title: moment(record.created_at), dateTime: record.created_at },
      age(record.created_at),
    ),
    h("span.id", {}, `#${record.id}`),
  );
}

/** @param {Memory} hit */
function reasons({ signals = {} }) {
  // Without a vector, a hit's `meaning` is guessed from its words. Only one with a vector has a generality.
  const measured = "bearing.generality" in signals ? signals : { ...signals, meaning: 0 };
  const strong = Object.entries(REASONS).flatMap(([name, least]) =>
    (measured[name] ?? 0) > least ? [name] : [],
  );
  const names =
    strong.length > 0
      ? strong
      : [measured.meaning && !signals.words_around ? "meaning" : "words_around"];
  return h(
    "div.why",
    {},
    t("because"),
    names.map((name) => h("span.mark", {}, t(name))),
  );
}

/**
 * @param {Memory} record
 * @param {RegExp} [sought] The words to mark.
 */
export function hit(record, sought) {
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    // Or the same press would go on to the button that takes the focus.
    event.preventDefault();
    open(record.id);
  };
  const shown = record.passage?.replace(`${record.title}\n`, "") ?? record.text;
  const preview = shown
    .slice(0, PREVIEW_CHARACTERS)
    .replace(/^```.*$/gm, "")
    .replace(/\n\s*\n/g, "\n");
  return h(
    `article.card.by-${record.source}`,
    { tabIndex: 0, "data-id": record.id, onclick: () => open(record.id), onkeydown },
    label(record),
    record.title && h("h3", {}, prose(record.title, sought)),
    h("p.text.clipped", {}, prose(preview.trim(), sought)),
    record.signals && reasons(record),
  );
}

/** @param {Memory} record */
export const card = (record) => hit(record);
