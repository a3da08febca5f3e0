// The frame of the page: navigation, the project, the keyboard, and noticing changes.
import { agent } from "./agent.js";
import { call, choice, choose } from "./api.js";
import { button, control, fill, h, icon, redrawer, toast } from "./dom.js";
import { feed } from "./feed.js";
import { health } from "./health.js";
import { panel, show } from "./record.js";
import { review, todos } from "./review.js";
import { age, language, number, prefer, preferred, t } from "./words.js";

const VIEWS = { feed, review, todos, agent, health };
const NAMES = /** @type {(keyof typeof VIEWS)[]} */ (Object.keys(VIEWS));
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
const links = NAMES.map((name) => h("a", { href: `#${name}` }, icon(ICONS[name]), t(name)));
const projects = control("select", { "aria-label": t("project") });
const redrawProjects = redrawer(projects);
const banner = h("p.banner", { role: "alert", hidden: true }, t("offline"));
/** @type {import("./api.js").View | undefined} */
let view;
let known = "";

function route() {
  const name = NAMES.find((own) => location.hash === `#${own}`) ?? "feed";
  links.forEach((link, at) =>
    link.setAttribute("aria-current", NAMES[at] === name ? "page" : "false"),
  );
  document.title = `${t(name)} · memcore`;
  projects.value = choice.project;
  panel.close();
  view = VIEWS[name]();
  fill(main, view.element);
  return view.refresh();
}

/** Refreshes the view if anything has changed. The projects miss global records and the model, so the status is read too. */
async function poll() {
  const state = await Promise.all([call("projects", null, ""), call("status", null, "")]).catch(
    () => undefined,
  );
  banner.hidden = Boolean(state);
  for (const time of document.querySelectorAll("time")) {
    if (time.dateTime && time.textContent !== age(time.dateTime))
      time.textContent = age(time.dateTime);
  }
  if (!state || JSON.stringify(state) === known) return;
  known = JSON.stringify(state);
  /** @type {{ name: string, records: number }[]} */
  const all = state[0];
  const labels = all.map(({ name, records }) => [name, `${name} (${number(records)})`]);
  redrawProjects(labels, () =>
    [["", t("allProjects")], ...labels].map(([value, text]) => h("option", { value }, text)),
  );
  projects.value = choice.project;
  if (projects.value !== choice.project) choose("");
  else await (view ? view.refresh() : route());
}

/** Polls while the page is in sight. One look ends before the next is planned, so a busy service is not buried. */
async function watch() {
  try {
    if (!view || !document.hidden) await poll();
  } finally {
    setTimeout(watch, POLL_MILLISECONDS);
  }
}

/** @param {number} step */
function move(step) {
  const cards = [...(panel.open ? panel : main).querySelectorAll("article")];
  cards[
    Math.max(0, cards.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + step)
  ]?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing =
    event.target instanceof HTMLElement &&
    event.target.matches("input:not([type=checkbox]), textarea, select");
  const search = /** @type {HTMLElement | null} */ (main.querySelector("input.search"));
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ((event.key === "ArrowDown" && event.target === search) || (event.key === "j" && !typing))
    move(1);
  else if (typing) return;
  else if (event.key === "k") move(-1);
  else if (event.key === "/") search?.focus();
  else if (NAMES[Number(event.key) - 1] && !panel.open)
    location.hash = NAMES[Number(event.key) - 1] ?? "";
  else return;
  event.preventDefault();
}

function flipTheme() {
  const dark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  prefer("theme", root.dataset.theme);
}

function flipLanguage() {
  prefer("language", language === "zh" ? "en" : "zh");
  location.reload();
}

root.lang = language;
root.dataset.theme = preferred("theme") ?? "";
const brand = h("div.brand", {}, h("img", { src: "/assets/icon.svg", alt: "" }), "memcore");
const flips = h(
  "div.flips",
  {},
  button(t("theme"), flipTheme, "link"),
  button(t("otherLanguage"), flipLanguage, "link"),
);
fill(
  document.body,
  h("aside", {}, brand, projects, h("nav", {}, links), flips, h("p.keys", {}, t("keys"))),
  main,
  panel,
  banner,
);

projects.addEventListener("change", () => choose(projects.value));
window.addEventListener("chosen", route);
window.addEventListener("hashchange", route);
window.addEventListener("keydown", onKey);
window.addEventListener("changed", () => view?.refresh());
window.addEventListener("open", (event) => show(/** @type {CustomEvent<number>} */ (event).detail));
window.addEventListener("unhandledrejection", (event) => toast(event.reason.message));
await watch();
