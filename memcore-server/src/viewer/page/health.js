// Health, charts of the last thirty days, and the everyday settings.
import { call, choice, post } from "./api.js";
import { control, fill, h, heading, section, toast } from "./dom.js";
import { language, number, t } from "./words.js";

/** @import { View } from "./api.js" */
/** @typedef {{ date: string, records: number, injected: number, distiller: { tokens: number } }} Day */

/** @type {(name: string, value: string, detail?: string | false) => HTMLElement} */
const tile = (name, value, detail) =>
  h("div.tile", {}, h("h2", {}, t(name)), h("strong", {}, value), h("p.muted", {}, detail));

/** @type {(day: Day | undefined) => string} */
const date = (day) =>
  new Date(`${day?.date}T12:00`).toLocaleDateString(language, { month: "short", day: "numeric" });

/** @type {(name: string, days: Day[], of: (day: Day) => number) => HTMLElement} */
const chart = (name, days, of) => {
  const most = Math.max(1, ...days.map(of));
  const total = number(days.reduce((sum, day) => sum + of(day), 0));
  const bars = days.map((day) => {
    const bar = h(of(day) ? "i.some" : "i", { title: `${date(day)}: ${number(of(day))}` });
    bar.style.height = `${(100 * of(day)) / most}%`;
    return bar;
  });
  const axis = h(
    "p.axis.muted",
    {},
    h("span", {}, date(days[0])),
    h("span", {}, date(days.at(-1))),
  );
  return h(
    "div.tile",
    {},
    h("h2", {}, t(name)),
    h("strong", {}, total),
    h("div.bars", { role: "img", "aria-label": `${t(name)}: ${total}` }, bars),
    axis,
  );
};

/** @param {{ paused: boolean, budget: number, memories: number, threshold: number, exclude: string[] }} now */
function settings(now) {
  let before = now;
  const fields = {
    paused: control("input", { type: "checkbox", checked: now.paused }),
    budget: control("input", { type: "number", min: 0, required: true, value: now.budget }),
    memories: control("input", {
      type: "number",
      min: 0,
      max: 20,
      required: true,
      value: now.memories,
    }),
    threshold: control("input", {
      type: "number",
      min: 0,
      max: 1,
      step: 0.01,
      required: true,
      value: now.threshold,
    }),
    exclude: control("textarea", { rows: 3, value: now.exclude.join("\n") }),
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const budget = fields.budget.valueAsNumber;
    const memories = fields.memories.valueAsNumber;
    const threshold = fields.threshold.valueAsNumber;
    const exclude = fields.exclude.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    const after = { paused: fields.paused.checked, budget, memories, threshold, exclude };
    try {
      await post("/settings", { before, after });
      before = after;
      toast(t("savedIt"));
    } catch (error) {
      toast(/** @type {Error} */ (error).message);
    }
  };
  const rows = Object.entries(fields).map(([name, field]) => h("label", {}, t(name), field));
  return h(
    "form.tile.settings",
    { onsubmit },
    rows,
    h("div.actions", {}, h("button.primary", {}, t("save"))),
  );
}

/** @returns {View} */
export function health() {
  const [tiles, charts, form] = [h("div.tiles"), h("div.tiles"), h("div")];
  const refresh = async () => {
    const [status, { days }] = await Promise.all([call("status"), call("activity")]);
    const { embedder, distiller, unembedded, fault } = status;
    const calls = distiller
      ? `${distiller.today.calls} / ${distiller.daily_calls} ${t("callsToday")}`
      : t("distillerHelp");
    const waiting = status.model && unembedded > 0 && `${number(unembedded)} ${t("unembedded")}`;
    fill(
      tiles,
      tile(
        "records",
        number((choice.project ? status.project : status)?.records ?? 0),
        fault ?? waiting,
      ),
      tile("model", t(embedder.state), embedder.reason ?? status.model),
      tile("distiller", distiller?.provider ?? t("off"), distiller?.last_error ?? calls),
    );
    fill(
      charts,
      chart("recorded", days, (day) => day.records),
      chart("injected", days, (day) => day.injected),
      chart("spent", days, (day) => day.distiller.tokens),
    );
    if (!form.firstChild) fill(form, settings(await post("/settings", null)));
  };
  return {
    element: h(
      "div",
      {},
      heading(t("health"), t("healthHelp")),
      tiles,
      section(t("lastDays"), charts),
      section(t("settings"), form),
    ),
    refresh,
  };
}
