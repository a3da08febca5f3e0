// The two lists that are worked through: the review queue, and todos.
import { call, change, choice } from "./api.js";
import { card } from "./cards.js";
import { button, control, empty, fill, h } from "./dom.js";
import { confirmForget } from "./record.js";
import { t } from "./words.js";

/** @import { Memory, View } from "./api.js" */

const MOST = 100;

/** @param {{ reason: string, records: [Memory, Memory?] }} concern */
function concern({ reason, records: [first, older] }) {
  const records = older ? [first, older] : [first];
  const last = older ?? first;
  const keep = () => Promise.all(records.map(({ id }) => change("update", { id, confirm: true })));
  const keepNewer = () => call("supersede", { id: last.id, by: first.id }).then(() => change("update", { id: first.id, confirm: true }));
  const which = older ? ` #${last.id}` : "";
  const choices = [
    button(t(older ? "keepBoth" : "keep"), keep, "primary"),
    older && button(t("keepNewer"), keepNewer),
    button(t("archive") + which, () => change("update", { id: last.id, status: "archived" })),
    button(t("forget") + which, () => confirmForget(last.id), "danger"),
  ];
  return h("section.concern", {}, h("h2", {}, t(reason)), records.map(card), h("div.actions", {}, choices));
}

/** @returns {View} */
export function review() {
  const element = h("div.list");
  const refresh = async () => {
    const concerns = await call("review");
    fill(element, concerns.slice(0, MOST).map(concern), concerns.length === 0 && empty(t("noConcerns"), t("noConcernsHelp")));
  };
  return { element, refresh };
}

/** @param {Memory} record */
function todo(record) {
  const onchange = () => change("update", { id: record.id, status: "done" });
  return h("div.tick", {}, control("input", { type: "checkbox", onchange, "aria-label": `${t("done")}: ${record.text}` }), card(record));
}

/** @returns {View} */
export function todos() {
  const list = h("div.list");
  const input = control("input.search", { placeholder: t("addTodo"), "aria-label": t("addTodo"), required: true });
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    await change("remember", { kind: "todo", text: input.value });
    input.value = "";
  };
  const refresh = async () => {
    const open = await call("list", { filter: { kinds: ["todo"] }, limit: 5 * MOST });
    fill(list, open.map(todo), open.length === 0 && empty(t("noTodos"), t("noTodosHelp")));
  };
  return { element: h("div", {}, choice.project && h("form.tools", { onsubmit }, input), list), refresh };
}
