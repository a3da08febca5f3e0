// The todos: adding them, ticking them off and reopening them.
import { ALL_PROJECTS, call, change, selection } from "./api.js";
import { card } from "./cards.js";
import { control, emptyState, h, heading, redrawer, section } from "./dom.js";
import { t } from "./words.js";

/** @import { Memory, View } from "./api.js" */

const MAX_OPEN = 500;
const MAX_DONE = 10;

/** @param {Memory} record */
function todoRow(record) {
  const isDone = record.status === "done";
  const checkbox = control("input", {
    type: "checkbox",
    checked: isDone,
    onchange: () => change("update", { id: record.id, status: isDone ? "active" : "done" }),
    "aria-label": `${t("done")}: ${record.text}`,
  });
  return h("div.tick", {}, checkbox, card(record));
}

function newTodoForm() {
  const hasProject = selection.project !== ALL_PROJECTS;
  const help = t(hasProject ? "addTodo" : "addTodoWhere");
  const input = control("input.search", {
    placeholder: help,
    "aria-label": help,
    required: true,
    disabled: !hasProject,
  });
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    await change("remember", { kind: "todo", text: input.value });
    input.value = "";
  }
  return h("form.tools", { onsubmit }, input);
}

/** @returns {View} */
export function todosView() {
  const list = h("div.list");
  const redraw = redrawer(list);
  async function refresh() {
    const [open, done] = await Promise.all([
      call("list", { filter: { kinds: ["todo"] }, limit: MAX_OPEN }),
      call("list", { filter: { kinds: ["todo"], statuses: ["done"] }, limit: MAX_DONE }),
    ]);
    redraw([open, done], () => [
      open.map(todoRow),
      open.length === 0 && emptyState(t("noTodos"), t("noTodosHelp")),
      done.length > 0 && section(t("done"), done.map(todoRow)),
    ]);
  }
  const element = h("div", {}, heading(t("todos"), t("todosHelp")), newTodoForm(), list);
  return { element, refresh };
}
