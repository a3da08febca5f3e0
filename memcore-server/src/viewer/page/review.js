// The two lists that are worked through: the review queue, and todos.
import { call, change, choice } from "./api.js";
import { card } from "./cards.js";
import { button, control, empty, h, heading, redrawer, section } from "./dom.js";
import { confirmForget } from "./record.js";
import { t } from "./words.js";

/** @import { Memory, View } from "./api.js" */
/** @typedef {{ reason: string, records: [Memory, Memory?] }} Concern */

const MOST = 100;

/**
 * A concern with its choices. The first of each reason has a heading.
 * @param {Concern} concern
 * @param {number} at
 * @param {Concern[]} all
 */
function concern({ reason, records: [first, older] }, at, all) {
  const records = older ? [first, older] : [first];
  // One project's record cannot retire a global one, which holds elsewhere too.
  const isException = older?.project === null && first.project !== null;
  const last = isException ? first : (older ?? first);
  const keep = () => Promise.all(records.map(({ id }) => change("update", { id, confirm: true })));
  const keepNewer = () =>
    call("supersede", { id: last.id, by: first.id }).then(() =>
      change("update", { id: first.id, confirm: true }),
    );
  const which = older ? ` #${last.id}` : "";
  const choices = [
    button(t(older ? "keepBoth" : "keep"), keep, "primary"),
    older && !isException && button(t("keepNewer"), keepNewer),
    button(t("archive") + which, () => change("update", { id: last.id, status: "archived" })),
    button(t("forget") + which, () => confirmForget(last.id), "danger"),
  ];
  return h(
    "section.concern",
    {},
    all[at - 1]?.reason !== reason && h("h2", {}, t(reason)),
    records.map(card),
    h("div.actions", {}, choices),
  );
}

/** @returns {View} */
export function review() {
  const list = h("div.list");
  const redraw = redrawer(list);
  const refresh = async () => {
    const concerns = (await call("review")).slice(0, MOST);
    redraw(concerns, () => [
      concerns.map(concern),
      concerns.length === 0 && empty(t("noConcerns"), t("noConcernsHelp")),
    ]);
  };
  return { element: h("div", {}, heading(t("review"), t("reviewHelp")), list), refresh };
}

/** @param {Memory} record */
function todo(record) {
  const checked = record.status === "done";
  const onchange = () => change("update", { id: record.id, status: checked ? "active" : "done" });
  return h(
    "div.tick",
    {},
    control("input", {
      type: "checkbox",
      checked,
      onchange,
      "aria-label": `${t("done")}: ${record.text}`,
    }),
    card(record),
  );
}

/** @returns {View} */
export function todos() {
  const list = h("div.list");
  const redraw = redrawer(list);
  const help = t(choice.project ? "addTodo" : "addTodoWhere");
  const input = control("input.search", {
    placeholder: help,
    "aria-label": help,
    required: true,
    disabled: !choice.project,
  });
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    await change("remember", { kind: "todo", text: input.value });
    input.value = "";
  };
  const refresh = async () => {
    const [open, done] = await Promise.all([
      call("list", { filter: { kinds: ["todo"] }, limit: 5 * MOST }),
      call("list", { filter: { kinds: ["todo"], statuses: ["done"] }, limit: 10 }),
    ]);
    redraw([open, done], () => [
      open.map(todo),
      open.length === 0 && empty(t("noTodos"), t("noTodosHelp")),
      done.length > 0 && section(t("done"), done.map(todo)),
    ]);
  };
  return {
    element: h(
      "div",
      {},
      heading(t("todos"), t("todosHelp")),
      h("form.tools", { onsubmit }, input),
      list,
    ),
    refresh,
  };
}
