// The review queue: records that may conflict, repeat each other or be out of date.
import { call, change } from "./api.js";
import { card } from "./cards.js";
import { button, emptyState, h, heading, redrawer } from "./dom.js";
import { confirmForget } from "./record.js";
import { t } from "./words.js";

/** @import { Memory, View } from "./api.js" */

/**
 * @typedef {object} Concern
 * @property {string} reason
 * @property {[Memory] | [Memory, Memory]} records Of two records, the newer comes first.
 */

const MAX_CONCERNS = 100;

/** @param {Memory} record */
function confirmRecord({ id }) {
  return change("update", { id, confirm: true });
}

/** @param {Memory} record */
function archiveRecord({ id }) {
  return change("update", { id, status: "archived" });
}

/**
 * @param {Memory} newer
 * @param {Memory} older
 */
async function keepNewer(newer, older) {
  await call("supersede", { id: older.id, by: newer.id });
  await confirmRecord(newer);
}

/** @param {Memory} record */
function makeGlobal({ id, kind, text }) {
  return change("remember", { kind, text, global: true, replaces: id });
}

/**
 * @param {Memory} record
 * @param {string} reason
 */
function buttonsForOne(record, reason) {
  return [
    reason === "recurring" && button(t("makeGlobal"), () => makeGlobal(record)),
    button(t("keep"), () => confirmRecord(record), "primary"),
    button(t("archive"), () => archiveRecord(record)),
    button(t("forget"), () => confirmForget(record.id), "danger"),
  ];
}

/**
 * @param {Memory} newer
 * @param {Memory} older
 */
function buttonsForPair(newer, older) {
  // One project's record cannot retire a global one, which holds elsewhere too.
  const canRetireOlder = older.project !== null || newer.project === null;
  const toRetire = canRetireOlder ? older : newer;
  return [
    button(t("keepBoth"), () => Promise.all([newer, older].map(confirmRecord)), "primary"),
    canRetireOlder && button(t("keepNewer"), () => keepNewer(newer, older)),
    button(`${t("archive")} #${toRetire.id}`, () => archiveRecord(toRetire)),
    button(`${t("forget")} #${toRetire.id}`, () => confirmForget(toRetire.id), "danger"),
  ];
}

/**
 * Each concern with its choices. The first of each reason has a heading.
 * @param {Concern[]} concerns
 */
function concernSections(concerns) {
  return concerns.map(({ reason, records }, index) => {
    const isNewReason = concerns[index - 1]?.reason !== reason;
    const [first, second] = records;
    const buttons = second ? buttonsForPair(first, second) : buttonsForOne(first, reason);
    return h(
      "section.concern",
      {},
      isNewReason && h("h2", {}, t(reason)),
      records.map(card),
      h("div.actions", {}, buttons),
    );
  });
}

/** @returns {View} */
export function reviewView() {
  const list = h("div.list");
  const redraw = redrawer(list);
  async function refresh() {
    /** @type {Concern[]} */
    const reply = await call("review");
    const concerns = reply.slice(0, MAX_CONCERNS);
    redraw(concerns, () => {
      if (concerns.length === 0) return [emptyState(t("noConcerns"), t("noConcernsHelp"))];
      return concernSections(concerns);
    });
  }
  const element = h("div", {}, heading(t("review"), t("reviewHelp")), list);
  return { element, refresh };
}
