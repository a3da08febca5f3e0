// What will the agent see, and what did it see?
import { call, choice, latest } from "./api.js";
import { card } from "./cards.js";
import { control, debounced, empty, fill, h, section } from "./dom.js";
import { existing } from "./record.js";
import { moment, number, t } from "./words.js";

/** @import { View } from "./api.js" */
/** @typedef {{ at: string, moment: string, ids: number[], tokens: number }} Delivery */

/** @param {{ text: string, reason: string }} block */
const exact = ({ text, reason }) => (text ? h("pre", {}, text) : h("p.muted", { title: reason }, t("silence")));

/**
 * A summary line that loads its details when it is first opened.
 * @type {(title: string, aside: string, details: () => Promise<HTMLElement[]>) => HTMLElement}
 */
const folded = (title, aside, details) => {
  const inside = h("div.list");
  const element = h("details", {}, h("summary", {}, title, h("span.muted", {}, aside)), inside);
  element.addEventListener("toggle", async () => fill(inside, await details()), { once: true });
  return element;
};

/** @param {Delivery} delivery */
const delivered = ({ at, moment: when, ids, tokens }) =>
  folded(t(when), `${moment(at)} · ${number(tokens)} ${t("tokens")}`, async () => (await existing(ids)).map(card));

/** @param {{ session: string, deliveries: Delivery[] }} told */
function session({ session: id, deliveries }) {
  const tokens = deliveries.reduce((sum, delivery) => sum + delivery.tokens, 0);
  const aside = `${moment(deliveries[0]?.at ?? "")} · ${number(tokens)} ${t("tokens")}`;
  return folded(`${t("session")} ${id.slice(0, 8)}`, aside, async () => deliveries.map(delivered));
}

/** @returns {View} */
export function agent() {
  if (!choice.project) return { element: empty(t("oneProject"), t("oneProjectHelp")), refresh: async () => {} };
  const [brief, recalled, past] = [h("div"), h("div"), h("div")];
  const ask = latest();
  const recall = async () => fill(recalled, prompt.value.trim() && exact(await ask("context", { text: prompt.value })));
  const prompt = control("input.search", { placeholder: t("typePrompt"), "aria-label": t("typePrompt"), oninput: debounced(recall) });
  const refresh = async () => {
    const [block, { sessions }] = await Promise.all([call("context"), call("activity")]);
    fill(brief, exact(block));
    if (!past.querySelector("[open]")) fill(past, sessions.map(session), sessions.length === 0 && h("p.muted", {}, t("noneTold")));
  };
  return { element: h("div", {}, section(t("forPrompt"), prompt, recalled), section(t("brief"), brief), section(t("told"), past)), refresh };
}
