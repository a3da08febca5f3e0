// The frame of the page: navigation, the project, the keyboard, and noticing changes.
import { agent } from "./agent.js";
import { call, choice, choose } from "./api.js";
import { button, control, fill, h, toast } from "./dom.js";
import { feed } from "./feed.js";
import { health } from "./health.js";
import { panel, show } from "./record.js";
import { review, todos } from "./review.js";
import { language, number, t } from "./words.js";

const VIEWS = { feed, review, todos, agent, health };
const NAMES = /** @type {(keyof typeof VIEWS)[]} */ (Object.keys(VIEWS));
const POLL_MILLISECONDS = 1500;

const root = document.documentElement;
const main = h("main");
const links = NAMES.map((name) => h("a", { href: `#${name}` }, t(name)));
const projects = control("select", { "aria-label": t("project") });
const banner = h("p.banner", { role: "alert", hidden: true }, t("offline"));
let view = feed();
let known = "";

function route() {
  const name = NAMES.find((own) => location.hash === `#${own}`) ?? "feed";
  links.forEach((link, at) => link.setAttribute("aria-current", NAMES[at] === name ? "page" : "false"));
  view = VIEWS[name]();
  fill(main, view.element);
  return view.refresh();
}

/** Refreshes the view if any project has changed since the last look. */
async function poll() {
  /** @type {{ name: string, records: number }[] | undefined} */
  const all = await call("projects", null, "").catch(() => undefined);
  banner.hidden = Boolean(all);
  if (!all || JSON.stringify(all) === known) return;
  const options = all.map(({ name, records }) => h("option", { value: name }, `${name} (${number(records)})`));
  fill(projects, h("option", { value: "" }, t("allProjects")), options);
  projects.value = choice.project;
  if (known) await view.refresh();
  known = JSON.stringify(all);
}

/** @param {number} step */
function move(step) {
  const cards = [...(panel.open ? panel : main).querySelectorAll("article")];
  cards[Math.max(0, cards.indexOf(/** @type {HTMLElement} */ (document.activeElement)) + step)]?.focus();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target instanceof HTMLElement && event.target.matches("input:not([type=checkbox]), textarea, select");
  const search = /** @type {HTMLElement | null} */ (main.querySelector("input.search"));
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ((event.key === "ArrowDown" && event.target === search) || (event.key === "j" && !typing)) move(1);
  else if (typing) return;
  else if (event.key === "k") move(-1);
  else if (event.key === "/") search?.focus();
  else if (NAMES[Number(event.key) - 1] && !panel.open) location.hash = NAMES[Number(event.key) - 1] ?? "";
  else return;
  event.preventDefault();
}

function flipTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function flipLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

root.lang = language;
root.dataset.theme = localStorage.getItem("theme") ?? "";
const brand = h("div.brand", {}, h("img", { src: "/assets/icon.svg", alt: "" }), "memcore");
const flips = h("div.flips", {}, button(t("theme"), flipTheme, "link"), button(t("otherLanguage"), flipLanguage, "link"));
fill(document.body, h("aside", {}, brand, projects, h("nav", {}, links), flips, h("p.keys", {}, t("keys"))), main, panel, banner);

projects.addEventListener("change", () => {
  choose(projects.value);
  return route();
});
window.addEventListener("hashchange", route);
window.addEventListener("keydown", onKey);
window.addEventListener("changed", () => view.refresh());
window.addEventListener("open", (event) => show(/** @type {CustomEvent<number>} */ (event).detail));
window.addEventListener("unhandledrejection", (event) => toast(event.reason.message));
setInterval(() => document.hidden || poll(), POLL_MILLISECONDS);
await Promise.all([poll(), route()]);
