// A record's text as elements. The elements hold only text, so nothing is parsed as markup.
import { h } from "./dom.js";

/** A passage may start inside code, so a backtick before a space opens nothing. */
const CODE_OR_EMPHASIS = /(`[^`\s,][^`\n]*`|\*\*[^*\n]+\*\*)/;
const FENCED_CODE = /\n*^```\w*\n([^]*?)\n```$\n*/m;
const MIN_WORD_LENGTH = 4;
const MIN_CHINESE_WORD_LENGTH = 2;

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/**
 * A pattern for the words of a query, if any is long enough to be worth highlighting.
 * @param {string} query
 */
export function highlightPattern(query) {
  const words = [];
  for (const { segment } of segmenter.segment(query)) {
    const word = segment.replace(/[^\p{L}\p{N}_.]/gu, "");
    const minLength = /\p{sc=Han}/u.test(word) ? MIN_CHINESE_WORD_LENGTH : MIN_WORD_LENGTH;
    if (word.length >= minLength) words.push(word.replaceAll(".", "\\."));
  }
  return words.length > 0 ? new RegExp(`(${words.join("|")})`, "i") : undefined;
}

/**
 * Cuts a text into the matches of a pattern and the parts between them.
 * @param {string} text
 * @param {RegExp} pattern It must have exactly one group, which `split` puts at the odd indexes.
 */
function splitAtMatches(text, pattern) {
  return text.split(pattern).map((part, index) => ({ part, isMatch: index % 2 === 1 }));
}

/**
 * @param {string} text
 * @param {RegExp} [pattern]
 */
function highlighted(text, pattern) {
  if (!pattern) return [text];
  const parts = splitAtMatches(text, pattern);
  return parts.map(({ part, isMatch }) => (isMatch ? h("mark", {}, part) : part));
}

/**
 * A text with its `code`, its **emphasis** and the words of a query set apart.
 * @param {string} text
 * @param {RegExp} [highlight]
 */
export function prose(text, highlight) {
  return splitAtMatches(text, CODE_OR_EMPHASIS).flatMap(({ part, isMatch }) => {
    if (!isMatch) return highlighted(part, highlight);
    if (part.startsWith("`")) return h("code", {}, highlighted(part.slice(1, -1), highlight));
    return h("strong", {}, highlighted(part.slice(2, -2), highlight));
  });
}

/**
 * A text as paragraphs and blocks of fenced code.
 * @param {string} text
 */
export function proseBlocks(text) {
  const blocks = [];
  for (const { part, isMatch } of splitAtMatches(text, FENCED_CODE)) {
    if (isMatch) {
      blocks.push(h("pre", {}, part));
    } else if (part) {
      blocks.push(h("p.text", {}, prose(part)));
    }
  }
  return blocks;
}
