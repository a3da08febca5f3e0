// The health view: the status, charts of the last thirty days, and the settings.
import { ALL_PROJECTS, call, loadSettings, selection } from "./api.js";
import { fill, h, heading, section } from "./dom.js";
import { formatDay, formatNumber } from "./format.js";
import { settingsForm } from "./settings.js";
import { t } from "./words.js";

/** @import { View } from "./api.js" */

/**
 * @typedef {object} Day
 * @property {string} date
 * @property {number} records
 * @property {number} injected
 * @property {{ tokens: number }} distiller
 */

/**
 * @param {string} title
 * @param {string} value
 * @param {string} [detail]
 */
function tile(title, value, detail) {
  return h("div.tile", {}, h("h2", {}, title), h("strong", {}, value), h("p.muted", {}, detail));
}

/** @param {any} status The reply to `status`. */
function recordsTile(status) {
  const counts = selection.project === ALL_PROJECTS ? status : status.project;
  let backlog;
  if (status.model && status.unembedded > 0) {
    backlog = `${formatNumber(status.unembedded)} ${t("unembedded")}`;
  }
  return tile(t("records"), formatNumber(counts?.records ?? 0), status.fault ?? backlog);
}

/** @param {any} status The reply to `status`. */
function modelTile({ embedder, model }) {
  return tile(t("model"), t(embedder.state), embedder.reason ?? model);
}

/** @param {any} status The reply to `status`. */
function distillerTile({ distiller }) {
  if (!distiller) return tile(t("distiller"), t("off"), t("distillerHelp"));
  const usage = `${distiller.today.calls} / ${distiller.daily_calls} ${t("callsToday")}`;
  return tile(t("distiller"), distiller.provider, distiller.last_error ?? usage);
}

/**
 * @param {string} title
 * @param {Day[]} days
 * @param {(day: Day) => number} valueOf
 */
function barChart(title, days, valueOf) {
  const values = days.map(valueOf);
  const highest = Math.max(1, ...values);
  const total = formatNumber(values.reduce((sum, value) => sum + value, 0));
  const bars = days.map((day) => {
    const value = valueOf(day);
    const tooltip = `${formatDay(day.date)}: ${formatNumber(value)}`;
    const bar = h(value ? "i.some" : "i", { title: tooltip });
    bar.style.height = `${(100 * value) / highest}%`;
    return bar;
  });
  const axis = h("p.axis.muted", {}, [
    h("span", {}, formatDay(days[0]?.date)),
    h("span", {}, formatDay(days.at(-1)?.date)),
  ]);
  return h("div.tile", {}, [
    h("h2", {}, title),
    h("strong", {}, total),
    h("div.bars", { role: "img", "aria-label": `${title}: ${total}` }, bars),
    axis,
  ]);
}

/** @returns {View} */
export function healthView() {
  const tiles = h("div.tiles");
  const charts = h("div.tiles");
  const settings = h("div");
  async function refresh() {
    const [status, { days }] = await Promise.all([call("status"), call("activity")]);
    fill(tiles, recordsTile(status), modelTile(status), distillerTile(status));
    fill(charts, [
      barChart(t("recorded"), days, (day) => day.records),
      barChart(t("injected"), days, (day) => day.injected),
      barChart(t("spent"), days, (day) => day.distiller.tokens),
    ]);
    // The form is drawn once, so that a refresh does not undo what is being typed.
    if (!settings.hasChildNodes()) fill(settings, settingsForm(await loadSettings()));
  }
  const element = h("div", {}, [
    heading(t("health"), t("healthHelp")),
    tiles,
    section(t("lastDays"), charts),
    section(t("settings"), settings),
  ]);
  return { element, refresh };
}
