// The live feed, which becomes search results as you type.
import { ALL_PROJECTS, latestOnlyCaller, selection } from "./api.js";
import { card, highlightedCard } from "./cards.js";
import { button, cardsIn, control, debounced, emptyState, fill, h, redrawer } from "./dom.js";
import { formatSession, formatTime } from "./format.js";
import { highlightPattern } from "./prose.js";
import { t } from "./words.js";

/** @import { Memory, View } from "./api.js" */

const PAGE_SIZE = 60;
const MAX_HITS = 30;
/** How long a search waits for a model that is still loading. */
const MODEL_TIMEOUT_MILLISECONDS = 300;
const MILLISECONDS_PER_DAY = 24 * 60 * 60 * 1000;
/** The first stands for every kind. */
const KINDS = ["", "rule", "decision", "note", "episode", "summary", "turn"];
/** @type {Record<string, number>} */
const DAYS_IN_PERIOD = { day: 1, week: 7, month: 30 };

/** The controls that narrow the feed. An empty value narrows nothing. */
class FilterBar {
  #kind = "";
  #session = "";
  #sessionChip = h("span");

  /** @param {() => Promise<void>} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.source = filterMenu("anyone", ["user", "assistant", "tool"], onChange);
    this.period = filterMenu("anyTime", Object.keys(DAYS_IN_PERIOD), onChange);
    this.status = filterMenu("active", ["superseded", "archived", "done"], onChange);
    this.kindChips = KINDS.map((kind) =>
      button(t(kind || "everything"), () => this.setKind(kind), "chip"),
    );
    this.kindChips[0]?.setAttribute("aria-pressed", "true");
    this.element = h("div.filters", {}, [
      h("div.chips", {}, this.kindChips, this.#sessionChip),
      h("div.chips", {}, this.source, this.period, this.status),
    ]);
  }

  /** @param {string} kind */
  setKind(kind) {
    this.#kind = kind;
    this.#updateChips();
    return this.onChange();
  }

  /** @param {string} session */
  setSession(session) {
    this.#session = session;
    this.#updateChips();
    return this.onChange();
  }

  #updateChips() {
    for (const [index, chip] of this.kindChips.entries()) {
      chip.setAttribute("aria-pressed", String(KINDS[index] === this.#kind));
    }
    if (this.#session) {
      const label = `${formatSession(this.#session)} ×`;
      const clearButton = button(label, () => this.setSession(""), "chip.on");
      fill(this.#sessionChip, clearButton);
    } else {
      fill(this.#sessionChip);
    }
  }

  /** The choices as the service takes them. */
  toFilter() {
    const days = DAYS_IN_PERIOD[this.period.value];
    return {
      kinds: this.#kind ? [this.#kind] : [],
      statuses: this.status.value ? [this.status.value] : [],
      source: this.source.value || null,
      session: this.#session || null,
      since: days ? new Date(Date.now() - days * MILLISECONDS_PER_DAY).toISOString() : null,
    };
  }
}

/**
 * @param {string} defaultKey The word for the first option, whose value is empty.
 * @param {string[]} values
 * @param {() => unknown} onchange
 */
function filterMenu(defaultKey, values, onchange) {
  return control(
    "select",
    { onchange, "aria-label": t(defaultKey) },
    h("option", { value: "" }, t(defaultKey)),
    values.map((value) => h("option", { value }, t(value))),
  );
}

/**
 * Whether two records belong under one heading: they are of one session, or of one project and
 * outside any session.
 * @param {Memory} record
 * @param {Memory} other
 */
function isSameGroup(record, other) {
  if (record.session !== other.session) return false;
  return Boolean(record.session) || record.project === other.project;
}

/**
 * @param {Memory} record The first record of the group.
 * @param {FilterBar} filters
 */
function groupHeading({ session, project, created_at }, filters) {
  const name = session
    ? button(formatSession(session), () => filters.setSession(session), "link")
    : h("span", {}, t("saved"));
  return h("h2.run", {}, [
    name,
    selection.project === ALL_PROJECTS && h("span", {}, project),
    h("time", {}, formatTime(created_at)),
  ]);
}

/**
 * The records' cards, with a heading wherever the session changes.
 * @param {Memory[]} records
 * @param {FilterBar} filters
 */
function groupedCards(records, filters) {
  const elements = [];
  let previous;
  for (const record of records) {
    if (!previous || !isSameGroup(record, previous)) elements.push(groupHeading(record, filters));
    elements.push(card(record));
    previous = record;
  }
  return elements;
}

/** @implements {View} */
class Feed {
  #callLatest = latestOnlyCaller();
  #limit = PAGE_SIZE;
  #list = h("div.list");
  #redraw = redrawer(this.#list);
  /** @type {FilterBar} */
  #filters = new FilterBar(() => this.#restart());
  #searchBox = control("input.search", {
    type: "search",
    placeholder: t("search"),
    "aria-label": t("search"),
    oninput: debounced(() => this.#restart()),
  });
  element = h("div", {}, h("header.tools", {}, this.#searchBox, this.#filters.element), this.#list);

  async refresh() {
    const filter = this.#filters.toFilter();
    const query = this.#searchBox.value.trim();
    const reply = await this.#fetchRecords(query, filter);
    if (!reply) return;
    const records = reply.filter((record) => !record.left_out);
    const isNarrowed = Boolean(query) || Object.values(filter).some((value) => value?.length);
    this.#redraw([records, query, isNarrowed, this.#limit], () => {
      if (records.length > 0) return this.#cards(records, query);
      if (isNarrowed) return [emptyState(t("noHits"), t("noHitsHelp"))];
      return [emptyState(t("noRecords"), t("noRecordsHelp"))];
    });
  }

  /**
   * @param {string} query
   * @param {object} filter
   * @returns {Promise<Memory[] | undefined>} `undefined` if a later request has replaced this one.
   */
  #fetchRecords(query, filter) {
    if (!query) return this.#callLatest("list", { filter, limit: this.#limit });
    return this.#callLatest("recall", {
      text: query,
      filter,
      limit: MAX_HITS,
      explain: true,
      patience: MODEL_TIMEOUT_MILLISECONDS,
    });
  }

  /**
   * @param {Memory[]} records
   * @param {string} query
   */
  #cards(records, query) {
    if (query) {
      const highlight = highlightPattern(query);
      return records.map((record) => highlightedCard(record, highlight));
    }
    const elements = groupedCards(records, this.#filters);
    if (records.length === this.#limit) {
      elements.push(button(t("more"), () => this.#showMore(), "more"));
    }
    return elements;
  }

  /** Goes back to the first page. */
  #restart() {
    this.#limit = PAGE_SIZE;
    window.scrollTo(0, 0);
    return this.refresh();
  }

  #showMore() {
    // The button is about to be replaced, and the focus would be lost with it.
    cardsIn(this.#list).at(-1)?.focus({ preventScroll: true });
    this.#limit += PAGE_SIZE;
    return this.refresh();
  }
}

/** @returns {View} */
export function feedView() {
  return new Feed();
}
