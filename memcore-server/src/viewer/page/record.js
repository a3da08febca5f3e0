// The panel for one record: its whole text, what can be done to it, and the records tied to it.
import { ALL_PROJECTS, call, change } from "./api.js";
import { badge, card, recordLabel } from "./cards.js";
import { button, control, fill, h, section } from "./dom.js";
import { formatTime } from "./format.js";
import { prose, proseBlocks } from "./prose.js";
import { t } from "./words.js";

/** @import { Memory } from "./api.js" */

/** The most records that are fetched to be shown beside another. */
const MAX_RELATED = 40;
/** How many records are shown from before a record, and from after it. */
const NEIGHBOURS = 3;
/** A line such as "Changed: main.rs". */
const LABELLED_LINE = /^([A-Z][a-z ]{1,14}): (.*)$/;

export const panel = /** @type {HTMLDialogElement} */ (
  h("dialog.panel", { tabIndex: -1, "aria-label": t("record") })
);
panel.addEventListener("click", (event) => {
  // The content fills the dialog, so only a click on the backdrop has the dialog as its target.
  if (event.target === panel) panel.close();
});

/** @param {(HTMLElement | false)[]} children */
function openPanel(children) {
  fill(panel, h("div", {}, children));
  if (!panel.open) panel.showModal();
  panel.focus();
  panel.scrollTop = 0;
}

/**
 * Fetches those of these records that still exist.
 * @param {number[]} ids
 * @returns {Promise<Memory[]>}
 */
export async function fetchExisting(ids) {
  const requests = ids
    .slice(0, MAX_RELATED)
    .map((id) => call("get", [id], ALL_PROJECTS).catch(() => []));
  const replies = await Promise.all(requests);
  return replies.flat();
}

/**
 * The cards of these records under a title, or nothing if there are none.
 * @param {string} title
 * @param {number[]} ids
 */
async function recordsSection(title, ids) {
  if (ids.length === 0) return false;
  const records = await fetchExisting(ids);
  const omitted = ids.length - MAX_RELATED;
  return section(title, records.map(card), omitted > 0 && `+${omitted}`);
}

/**
 * Shows what forgetting a record would erase and reword, and asks.
 * @param {number} id
 */
export async function confirmForget(id) {
  const plan = await call("forget", { ids: [id], dry_run: true }, ALL_PROJECTS);
  async function forget() {
    await change("forget", { ids: [id], expected: plan }, ALL_PROJECTS);
    panel.close();
  }
  const actions = h("div.actions", {}, [
    button(t("forget"), forget, "danger"),
    button(t("cancel"), () => panel.close()),
  ]);
  const erased = await recordsSection(t("forgetHelp"), plan.erased);
  const reworded = await recordsSection(t("rewordHelp"), plan.scrubbed);
  openPanel([erased, reworded, actions]);
}

/**
 * @param {Memory} record
 * @param {object} fields
 */
async function updateRecord({ id }, fields) {
  await change("update", { id, ...fields }, ALL_PROJECTS);
  await showRecord(id);
}

/**
 * Replaces a record with a new one, unless the text is the same.
 * @param {Memory} record
 * @param {string} newText
 */
async function supersedeRecord({ id, text, project }, newText) {
  if (newText.trim() === text) {
    await showRecord(id);
    return;
  }
  const draft = { text: newText, replaces: id, global: !project };
  const written = await change("remember", draft, project ?? ALL_PROJECTS);
  await showRecord(written.id);
}

/**
 * Puts an editor in the place of a record's text.
 * @param {HTMLElement} body
 * @param {Memory} record
 * @param {string} title
 * @param {(text: string) => unknown} save
 */
function openEditor(body, record, title, save) {
  const textArea = control("textarea", { value: record.text, rows: 8, "aria-label": title });
  const actions = h("div.actions", {}, [
    button(t("save"), () => save(textArea.value), "primary"),
    button(t("cancel"), () => showRecord(record.id)),
  ]);
  fill(body, h("h2", {}, title), textArea, actions);
  textArea.focus();
}

/**
 * @param {Memory} record
 * @param {HTMLElement} body The element that shows the text.
 */
function actionBar(record, body) {
  function edit() {
    openEditor(body, record, t("edit"), (text) => updateRecord(record, { text }));
  }
  function supersede() {
    openEditor(body, record, t("supersedeHelp"), (text) => supersedeRecord(record, text));
  }
  const { id, pinned, status } = record;
  const buttons = [
    button(t("edit"), edit),
    button(t(pinned ? "unpin" : "pin"), () => updateRecord(record, { pinned: !pinned })),
  ];
  if (status === "active") {
    buttons.push(button(t("supersede"), supersede));
    buttons.push(button(t("archive"), () => updateRecord(record, { status: "archived" })));
  } else {
    buttons.push(button(t("restore"), () => updateRecord(record, { status: "active" })));
  }
  buttons.push(button(t("forget"), () => confirmForget(id), "danger"));
  return h("div.actions", {}, buttons);
}

/**
 * A text as a list of definitions, if each of its lines starts with a label.
 * @param {string} text
 */
function definitionList(text) {
  const items = [];
  for (const line of text.split("\n")) {
    const match = LABELLED_LINE.exec(line);
    if (!match) return undefined;
    const [, label, value = ""] = match;
    items.push(h("dt", {}, label), h("dd.text", {}, prose(value)));
  }
  return h("dl", {}, items);
}

/**
 * A record's title and whole text. Work and summaries are labelled lines. Other records may have
 * fenced code.
 * @param {Memory} record
 */
function recordBody({ source, title, text }) {
  const definitions = source === "tool" ? definitionList(text) : undefined;
  return h("div.whole", {}, title && h("h1", {}, prose(title)), definitions ?? proseBlocks(text));
}

/** @param {Memory} record */
function tagsAndFiles({ tags, files }) {
  const fileNames = files.map((file) => h("code", {}, file));
  return h("div.why", {}, tags.map(badge), fileNames);
}

/** @param {Memory} record */
function earlierWordings({ history = [] }) {
  return history
    .toReversed()
    .map(({ text, until }) => h("p.text.earlier", {}, h("time", {}, formatTime(until)), text));
}

/**
 * @param {string} title
 * @param {HTMLElement[]} items
 */
function sectionIfAny(title, items) {
  return items.length > 0 && section(title, items);
}

/** @param {number} id */
export async function showRecord(id) {
  const request = { id, before: NEIGHBOURS, after: NEIGHBOURS };
  /** @type {Memory[]} */
  const timeline = await call("timeline", request, ALL_PROJECTS);
  const record = timeline.find((entry) => entry.id === id);
  if (!record) return;
  const neighbours = timeline.filter((entry) => entry !== record);
  const [sources, successors] = await Promise.all([
    fetchExisting(record.derived_from),
    fetchExisting(record.superseded_by ? [record.superseded_by] : []),
  ]);

  const closeButton = button(t("close"), () => panel.close());
  const body = recordBody(record);
  openPanel([
    h("header", {}, recordLabel(record), closeButton),
    actionBar(record, body),
    body,
    tagsAndFiles(record),
    sectionIfAny(t("replacedBy"), successors.map(card)),
    sectionIfAny(t("history"), earlierWordings(record)),
    sectionIfAny(t("sources"), sources.map(card)),
    sectionIfAny(t("around"), neighbours.map(card)),
  ]);
}
