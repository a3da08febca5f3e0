// The live feed, which becomes search results as you type.
import { choice, latest } from "./api.js";
import { card, hit, wordsOf } from "./cards.js";
import { button, control, debounced, empty, fill, h, redrawer } from "./dom.js";
import { moment, t } from "./words.js";

/** @import { Memory, View } from "./api.js" */

const PAGE = 60;
const KINDS = ["", "rule", "decision", "note", "episode", "summary", "turn"];
const DAYS = { day: 1, week: 7, month: 30 };

/** @returns {View} */
export function feed() {
  const call = latest();
  const list = h("div.list");
  const redraw = redrawer(list);
  const state = { kind: "", session: "", shown: PAGE };
  const restart = () => {
    state.shown = PAGE;
    window.scrollTo(0, 0);
    return refresh();
  };
  /** @type {(any: string, names: string[]) => HTMLInputElement} */
  const select = (any, names) =>
    control(
      "select",
      { onchange: restart, "aria-label": t(any) },
      ["", ...names].map((value) => h("option", { value }, t(value || any))),
    );
  const query = control("input.search", {
    type: "search",
    placeholder: t("search"),
    "aria-label": t("search"),
    oninput: debounced(restart),
  });
  const [source, period] = [
    select("anyone", ["user", "assistant", "tool"]),
    select("anyTime", Object.keys(DAYS)),
  ];
  const status = select("active", ["superseded", "archived", "done"]);
  const inSession = h("span");

  /** @type {(changed: Partial<typeof state>) => () => Promise<void>} */
  const narrow = (changed) => () => {
    Object.assign(state, changed);
    kinds.forEach((chip, at) =>
      chip.setAttribute("aria-pressed", String(KINDS[at] === state.kind)),
    );
    fill(
      inSession,
      state.session &&
        button(
          `${t("session")} ${state.session.slice(0, 8)} ×`,
          narrow({ session: "" }),
          "chip.on",
        ),
    );
    return restart();
  };
  const kinds = KINDS.map((kind) => button(t(kind || "everything"), narrow({ kind }), "chip"));
  kinds[0]?.setAttribute("aria-pressed", "true");

  /**
   * The records in runs of one session, each under its heading.
   * @param {Memory[]} records
   */
  function bySession(records) {
    return records.flatMap((record, at) => {
      const { session, project, created_at } = record;
      if (
        at > 0 &&
        records[at - 1]?.session === session &&
        (session || records[at - 1]?.project === project)
      )
        return [card(record)];
      const name = session
        ? button(`${t("session")} ${session.slice(0, 8)}`, narrow({ session }), "link")
        : h("span", {}, t("saved"));
      return [
        h(
          "h2.run",
          {},
          name,
          !choice.project && h("span", {}, project),
          h("time", {}, moment(created_at)),
        ),
        card(record),
      ];
    });
  }

  async function refresh() {
    const days = DAYS[/** @type {keyof typeof DAYS} */ (period.value)];
    const filter = {
      kinds: state.kind ? [state.kind] : [],
      statuses: status.value ? [status.value] : [],
      source: source.value || null,
      session: state.session || null,
      since: days ? new Date(Date.now() - days * 864e5).toISOString() : null,
    };
    const text = query.value.trim();
    /** @type {Memory[] | undefined} */
    const found = await (text
      ? call("recall", { text, filter, limit: 30, explain: true, patience: 300 })
      : call("list", { filter, limit: state.shown }));
    if (!found) return;
    const records = found.filter((record) => !record.left_out);
    const narrowed = Boolean(text) || Object.values(filter).some((value) => value?.length);
    const sought = wordsOf(text);
    redraw([records, text, narrowed, state.shown], () => [
      text ? records.map((record) => hit(record, sought)) : bySession(records),
      records.length === 0 &&
        (narrowed
          ? empty(t("noHits"), t("noHitsHelp"))
          : empty(t("noRecords"), t("noRecordsHelp"))),
      !text && records.length === state.shown && button(t("more"), more, "more"),
    ]);
  }

  function more() {
    [...list.querySelectorAll("article")].at(-1)?.focus({ preventScroll: true });
    state.shown += PAGE;
    return refresh();
  }

  const filters = h(
    "div.filters",
    {},
    h("div.chips", {}, kinds, inSession),
    h("div.chips", {}, source, period, status),
  );
  return { element: h("div", {}, h("header.tools", {}, query, filters), list), refresh };
}
