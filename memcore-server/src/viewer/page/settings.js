// The form for the everyday settings.
import { saveSettings } from "./api.js";
import { control, h, showToast } from "./dom.js";
import { t } from "./words.js";

/** @import { Settings } from "./api.js" */

const MAX_MEMORIES = 20;

/**
 * @param {number} value
 * @param {{ max?: number, step?: number }} [limits]
 */
function numberInput(value, limits) {
  return control("input", { type: "number", min: 0, ...limits, required: true, value });
}

/** @param {Settings} settings */
function createFields(settings) {
  return {
    paused: control("input", { type: "checkbox", checked: settings.paused }),
    budget: numberInput(settings.budget),
    memories: numberInput(settings.memories, { max: MAX_MEMORIES }),
    threshold: numberInput(settings.threshold, { max: 1, step: 0.01 }),
    exclude: control("textarea", { rows: 3, value: settings.exclude.join("\n") }),
  };
}

/**
 * @param {ReturnType<typeof createFields>} fields
 * @returns {Settings}
 */
function readFields(fields) {
  const excludeLines = fields.exclude.value.split("\n").map((line) => line.trim());
  return {
    paused: fields.paused.checked,
    budget: fields.budget.valueAsNumber,
    memories: fields.memories.valueAsNumber,
    threshold: fields.threshold.valueAsNumber,
    exclude: excludeLines.filter(Boolean),
  };
}

/** @param {Settings} initial */
export function settingsForm(initial) {
  let saved = initial;
  const fields = createFields(initial);
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const edited = readFields(fields);
    try {
      await saveSettings(saved, edited);
      saved = edited;
      showToast(t("savedIt"));
    } catch (error) {
      showToast(/** @type {Error} */ (error).message);
    }
  }
  const rows = Object.entries(fields).map(([name, field]) => h("label", {}, t(name), field));
  const actions = h("div.actions", {}, h("button.primary", {}, t("save")));
  return h("form.tile.settings", { onsubmit }, rows, actions);
}
