// The agent's view: what an agent would be told, and what past sessions were told.
import {
  ALL_PROJECTS,
  call,
  latestOnlyCaller,
  loadSettings,
  selectProject,
  selection,
} from "./api.js";
import { card } from "./cards.js";
import {
  button,
  control,
  debounced,
  emptyState,
  fill,
  h,
  heading,
  redrawer,
  section,
} from "./dom.js";
import { formatNumber, formatSession, formatTime } from "./format.js";
import { fetchExisting } from "./record.js";
import { t } from "./words.js";

/** @import { View } from "./api.js" */
/** @typedef {{ at: string, moment: string, ids: number[], tokens: number }} Delivery */
/** @typedef {{ session: string, deliveries: Delivery[] }} Session */

/**
 * A block of context in the exact words that an agent gets.
 * @param {{ text: string, reason: string }} block
 */
function contextBlock({ text, reason }) {
  return text ? h("pre", {}, text) : h("p.muted", { title: reason }, t("silence"));
}

/**
 * @param {string} time
 * @param {number} tokens
 */
function formatTimeAndTokens(time, tokens) {
  return `${formatTime(time)} · ${formatNumber(tokens)} ${t("tokens")}`;
}

/** @param {Delivery} delivery */
async function deliveryElements({ at, moment, ids, tokens }) {
  const records = await fetchExisting(ids);
  const title = h("h2.run", {}, t(moment), h("time", {}, formatTimeAndTokens(at, tokens)));
  const areAllErased = ids.length > 0 && records.length === 0;
  if (areAllErased) return [title, h("p.muted", {}, t("erased"))];
  return [title, ...records.map(card)];
}

/**
 * A session's line, which loads what the session was told when it is first opened.
 * @param {Session} session
 */
function sessionDetails({ session, deliveries }) {
  const tokens = deliveries.reduce((sum, delivery) => sum + delivery.tokens, 0);
  const totals = h("span.muted", {}, formatTimeAndTokens(deliveries[0]?.at ?? "", tokens));
  const list = h("div.list");
  async function ontoggle() {
    if (list.hasChildNodes()) return;
    const groups = await Promise.all(deliveries.map(deliveryElements));
    fill(list, groups.flat());
  }
  return h("details", { ontoggle }, h("summary", {}, formatSession(session), totals), list);
}

/**
 * Lists the sessions, unless the reader has one open.
 * @param {HTMLElement} list
 * @param {Session[]} sessions
 */
function updateSessions(list, sessions) {
  if (list.querySelector("[open]")) return;
  if (sessions.length === 0) {
    fill(list, h("p.muted", {}, t("noneTold")));
  } else {
    fill(list, sessions.map(sessionDetails));
  }
}

/**
 * A box for a prompt, above what would come with that prompt.
 * @returns {View}
 */
function promptPreview() {
  const callLatest = latestOnlyCaller();
  const output = h("div.recalled");
  const input = control("input.search", {
    placeholder: t("typePrompt"),
    "aria-label": t("typePrompt"),
    oninput: debounced(refresh),
  });
  async function refresh() {
    if (!input.value.trim()) {
      fill(output);
      return;
    }
    const block = await callLatest("context", { text: input.value });
    if (!block) return;
    // The box may have been emptied while the call ran.
    if (input.value.trim()) {
      fill(output, contextBlock(block), block.text && h("p.muted", {}, t("onlyOnce")));
    } else {
      fill(output);
    }
  }
  return { element: section(t("forPrompt"), input, output), refresh };
}

/** @returns {View} */
function projectChooser() {
  const buttons = h("div.chips");
  const redraw = redrawer(buttons);
  async function refresh() {
    /** @type {{ name: string }[]} */
    const projects = await call("projects");
    const names = projects.map((project) => project.name);
    redraw(names, () => names.map((name) => button(name, () => selectProject(name))));
  }
  const element = h("div", {}, [
    heading(t("agent"), t("agentHelp")),
    emptyState(t("oneProject"), t("oneProjectHelp"), buttons),
  ]);
  return { element, refresh };
}

/** @returns {View} */
export function agentView() {
  if (selection.project === ALL_PROJECTS) return projectChooser();
  const pausedNotice = h("p.notice", { hidden: true }, t("whilePaused"));
  const preview = promptPreview();
  const brief = h("div.brief");
  const redrawBrief = redrawer(brief);
  const sessionList = h("div");
  async function refresh() {
    const [block, activity, settings] = await Promise.all([
      call("context"),
      call("activity"),
      loadSettings(),
      preview.refresh(),
    ]);
    pausedNotice.hidden = !settings.paused;
    redrawBrief(block, () => [contextBlock(block)]);
    updateSessions(sessionList, activity.sessions);
  }
  const element = h("div", {}, [
    heading(t("agent"), t("agentHelp")),
    pausedNotice,
    preview.element,
    section(t("brief"), brief),
    section(t("told"), sessionList),
  ]);
  return { element, refresh };
}
