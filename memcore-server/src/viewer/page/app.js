// The frame of the page: navigation, the project, and noticing changes.
import { agentView } from "./agent.js";
import { ALL_PROJECTS, call, selectProject, selection } from "./api.js";
import { button, control, fill, h, icon, redrawer, showToast } from "./dom.js";
import { feedView } from "./feed.js";
import { formatAge, formatNumber } from "./format.js";
import { healthView } from "./health.js";
import { listenForShortcuts } from "./keyboard.js";
import { getPreference, language, setPreference } from "./preferences.js";
import { panel, showRecord } from "./record.js";
import { reviewView } from "./review.js";
import { todosView } from "./todos.js";
import { t } from "./words.js";

/** @import { View } from "./api.js" */
/** @typedef {{ name: string, records: number }} Project */

const VIEWS = {
  feed: feedView,
  review: reviewView,
  todos: todosView,
  agent: agentView,
  health: healthView,
};
const VIEW_NAMES = /** @type {(keyof typeof VIEWS)[]} */ (Object.keys(VIEWS));
const ICONS = {
  feed: "M4 6h16M4 12h16M4 18h10",
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  todos:
    "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM8.5 12l2.5 2.5 4.5-5",
  agent: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM9.5 12a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
  health: "M3 12h4l3-7 4 14 3-7h4",
};
const POLL_MILLISECONDS = 1500;

const root = document.documentElement;
const main = h("main");
const links = VIEW_NAMES.map((name) => h("a", { href: `#${name}` }, icon(ICONS[name]), t(name)));
const projectMenu = control("select", { "aria-label": t("project") });
const redrawProjectMenu = redrawer(projectMenu);
const offlineBanner = h("p.banner", { role: "alert", hidden: true }, t("offline"));

/** @type {View | undefined} */
let currentView;
let lastStateJson = "";

/** Opens the view that the address names. */
function openView() {
  const name = VIEW_NAMES.find((candidate) => location.hash === `#${candidate}`) ?? "feed";
  for (const [index, link] of links.entries()) {
    link.setAttribute("aria-current", VIEW_NAMES[index] === name ? "page" : "false");
  }
  document.title = `${t(name)} · memcore`;
  projectMenu.value = selection.project;
  panel.close();
  currentView = VIEWS[name]();
  fill(main, currentView.element);
  return currentView.refresh();
}

/**
 * What shows whether anything has changed, or `undefined` if the service does not answer. The
 * projects miss global records and the model, so the status is read too.
 * @returns {Promise<{ projects: Project[], status: unknown } | undefined>}
 */
async function fetchState() {
  try {
    const [projects, status] = await Promise.all([
      call("projects", null, ALL_PROJECTS),
      call("status", null, ALL_PROJECTS),
    ]);
    return { projects, status };
  } catch {
    return undefined;
  }
}

function updateAges() {
  for (const element of document.querySelectorAll("time")) {
    if (!element.dateTime) continue;
    const age = formatAge(element.dateTime);
    if (element.textContent !== age) element.textContent = age;
  }
}

/** @param {Project[]} projects */
function updateProjectMenu(projects) {
  const options = projects.map(({ name, records }) => ({
    value: name,
    text: `${name} (${formatNumber(records)})`,
  }));
  options.unshift({ value: ALL_PROJECTS, text: t("allProjects") });
  redrawProjectMenu(options, () => options.map(({ value, text }) => h("option", { value }, text)));
  projectMenu.value = selection.project;
}

/** Refreshes the view if anything has changed. */
async function poll() {
  const state = await fetchState();
  offlineBanner.hidden = Boolean(state);
  updateAges();
  if (!state) return;
  const stateJson = JSON.stringify(state);
  if (stateJson === lastStateJson) return;
  lastStateJson = stateJson;

  updateProjectMenu(state.projects);
  const isProjectGone = projectMenu.value !== selection.project;
  if (isProjectGone) {
    selectProject(ALL_PROJECTS);
  } else if (currentView) {
    await currentView.refresh();
  } else {
    await openView();
  }
}

/**
 * Polls while the page is in sight. One poll ends before the next is planned, so that requests do
 * not pile up at a busy service.
 */
async function keepPolling() {
  try {
    if (!currentView || !document.hidden) await poll();
  } finally {
    setTimeout(keepPolling, POLL_MILLISECONDS);
  }
}

function toggleTheme() {
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  setPreference("theme", root.dataset.theme);
}

function toggleLanguage() {
  setPreference("language", language === "zh" ? "en" : "zh");
  location.reload();
}

function sidebar() {
  const brand = h("div.brand", {}, h("img", { src: "/assets/icon.svg", alt: "" }), "memcore");
  const toggles = [
    button(t("theme"), toggleTheme, "link"),
    button(t("otherLanguage"), toggleLanguage, "link"),
  ];
  return h("aside", {}, [
    brand,
    projectMenu,
    h("nav", {}, links),
    h("div.flips", {}, toggles),
    h("p.keys", {}, t("keys")),
  ]);
}

root.lang = language;
root.dataset.theme = getPreference("theme") ?? "";
fill(document.body, sidebar(), main, panel, offlineBanner);

projectMenu.addEventListener("change", () => selectProject(projectMenu.value));
listenForShortcuts(main, VIEW_NAMES);
window.addEventListener("project-selected", openView);
window.addEventListener("hashchange", openView);
window.addEventListener("records-changed", () => currentView?.refresh());
window.addEventListener("open-record", (event) => {
  const id = /** @type {CustomEvent<number>} */ (event).detail;
  return showRecord(id);
});
window.addEventListener("unhandledrejection", (event) => showToast(event.reason.message));
await keepPolling();
