// One record's page: its whole text, what can be done to it, and the records that it is tied to.
import { call, change } from "./api.js";
import { card, label, prose } from "./cards.js";
import { button, control, fill, h, section } from "./dom.js";
import { moment, t } from "./words.js";

/** @import { Memory } from "./api.js" */

/** The most records that are fetched to be shown beside another. */
const MOST = 40;

export const panel = /** @type {HTMLDialogElement} */ (
  h("dialog.panel", { tabIndex: -1, "aria-label": t("record") })
);
panel.addEventListener("click", (event) => event.target === panel && panel.close());

function reveal() {
  if (!panel.open) panel.showModal();
  panel.focus();
  panel.scrollTop = 0;
}

/**
 * The records among these that still exist.
 * @type {(ids: number[]) => Promise<Memory[]>}
 */
export const existing = async (ids) =>
  (await Promise.all(ids.slice(0, MOST).map((id) => call("get", [id], "").catch(() => [])))).flat();

/**
 * The cards of these records under a heading, or nothing if there are none.
 * @param {string} heading
 * @param {number[]} ids
 */
async function listed(heading, ids) {
  const cards = (await existing(ids)).map(card);
  return ids.length > 0 && section(heading, cards, ids.length > MOST && `+${ids.length - MOST}`);
}

/**
 * Shows what forgetting a record would erase and reword, and asks.
 * @param {number} id
 */
export async function confirmForget(id) {
  const plan = await call("forget", { ids: [id], dry_run: true }, "");
  const erase = () => change("forget", { ids: [id], expected: plan }, "").then(() => panel.close());
  const choices = h(
    "div.actions",
    {},
    button(t("forget"), erase, "danger"),
    button(t("cancel"), () => panel.close()),
  );
  const erased = await listed(t("forgetHelp"), plan.erased);
  const reworded = await listed(t("rewordHelp"), plan.scrubbed);
  fill(panel, h("div", {}, erased, reworded, choices));
  reveal();
}

/**
 * @param {Memory} record
 * @param {HTMLElement} body Where an editor takes the place of the text.
 */
function actions({ id, text, pinned, status, project }, body) {
  /** @param {object} fields */
  const update = (fields) => change("update", { id, ...fields }, "").then(() => show(id));
  /** @type {(help: string, save: (text: string) => unknown) => () => void} */
  const editor = (help, save) => () => {
    const area = control("textarea", { value: text, rows: 8, "aria-label": help });
    fill(
      body,
      h("h2", {}, help),
      area,
      h(
        "div.actions",
        {},
        button(t("save"), () => save(area.value), "primary"),
        button(t("cancel"), () => show(id)),
      ),
    );
    area.focus();
  };
  /** @param {string} newer */
  const supersede = async (newer) => {
    const draft = { text: newer, replaces: id, global: !project };
    await show(newer.trim() === text ? id : (await change("remember", draft, project ?? "")).id);
  };
  return h(
    "div.actions",
    {},
    button(
      t("edit"),
      editor(t("edit"), (newer) => update({ text: newer })),
    ),
    button(t(pinned ? "unpin" : "pin"), () => update({ pinned: !pinned })),
    status === "active" && button(t("supersede"), editor(t("supersedeHelp"), supersede)),
    button(t(status === "active" ? "archive" : "restore"), () =>
      update({ status: status === "active" ? "archived" : "active" }),
    ),
    button(t("forget"), () => confirmForget(id), "danger"),
  );
}

/**
 * A record's whole text. Work and summaries are lines that each start with a label; the rest may have fenced code.
 * @param {Memory} record
 */
function whole({ source, text }) {
  const facts = text.split("\n").map((line) => /^([A-Z][a-z ]{1,14}): (.*)$/.exec(line));
  if (source === "tool" && facts.every(Boolean)) {
    return [
      h(
        "dl",
        {},
        facts.flatMap((fact) => [h("dt", {}, fact?.[1]), h("dd.text", {}, prose(fact?.[2] ?? ""))]),
      ),
    ];
  }
  return text
    .split(/\n*^```\w*\n([^]*?)\n```$\n*/m)
    .map((part, at) => (at % 2 ? h("pre", {}, part) : part && h("p.text", {}, prose(part))));
}

/** @param {number} id */
export async function show(id) {
  /** @type {Memory[]} */
  const around = await call("timeline", { id, before: 3, after: 3 }, "");
  const record = around.find((one) => one.id === id);
  if (!record) return;
  const { history = [], derived_from, superseded_by, tags, files } = record;
  const [sources, newer] = await Promise.all([
    existing(derived_from),
    existing(superseded_by ? [superseded_by] : []),
  ]);
  const body = h("div.whole", {}, record.title && h("h1", {}, prose(record.title)), whole(record));
  const wordings = history
    .toReversed()
    .map(({ text, until }) => h("p.text.earlier", {}, h("time", {}, moment(until)), text));
  /** @type {[string, HTMLElement[]][]} */
  const parts = [
    ["replacedBy", newer.map(card)],
    ["history", wordings],
    ["sources", sources.map(card)],
    ["around", around.filter((one) => one !== record).map(card)],
  ];
  const marks = h(
    "div.why",
    {},
    tags.map((tag) => h("span.mark", {}, tag)),
    files.map((file) => h("code", {}, file)),
  );
  const top = h(
    "header",
    {},
    label(record),
    button(t("close"), () => panel.close()),
  );
  fill(
    panel,
    h(
      "div",
      {},
      top,
      actions(record, body),
      body,
      marks,
      parts.map(([name, items]) => items.length > 0 && section(t(name), items)),
    ),
  );
  reveal();
}
