// What will the agent see, and what did it see?
import { call, choice, choose, latest, post } from "./api.js";
import { card } from "./cards.js";
import { button, control, debounced, empty, fill, h, heading, redrawer, section } from "./dom.js";
import { existing } from "./record.js";
import { moment, number, t } from "./words.js";

/** @import { View } from "./api.js" */
/** @typedef {{ at: string, moment: string, ids: number[], tokens: number }} Delivery */

/** @param {{ text: string, reason: string }} block */
const exact = ({ text, reason }) =>
  text ? h("pre", {}, text) : h("p.muted", { title: reason }, t("silence"));

/** @param {Delivery} delivery */
async function delivered({ at, moment: when, ids, tokens }) {
  const records = await existing(ids);
  const title = h(
    "h2.run",
    {},
    t(when),
    h("time", {}, `${moment(at)} · ${number(tokens)} ${t("tokens")}`),
  );
  return [
    title,
    ...records.map(card),
    ids.length > 0 && records.length === 0 && h("p.muted", {}, t("erased")),
  ];
}

/**
 * A session's line, which loads what it was told when it is opened.
 * @param {{ session: string, deliveries: Delivery[] }} told
 */
function session({ session: id, deliveries }) {
  const tokens = deliveries.reduce((sum, delivery) => sum + delivery.tokens, 0);
  const aside = h(
    "span.muted",
    {},
    `${moment(deliveries[0]?.at ?? "")} · ${number(tokens)} ${t("tokens")}`,
  );
  const inside = h("div.list");
  const ontoggle = async () =>
    inside.firstChild ?? fill(inside, ...(await Promise.all(deliveries.map(delivered))));
  return h(
    "details",
    { ontoggle },
    h("summary", {}, `${t("session")} ${id.slice(0, 8)}`, aside),
    inside,
  );
}

/** @returns {View} */
function chooser() {
  const names = h("div.chips");
  const redraw = redrawer(names);
  const refresh = async () => {
    /** @type {string[]} */
    const all = (await call("projects")).map((/** @type {{ name: string }} */ { name }) => name);
    redraw(all, () => all.map((name) => button(name, () => choose(name))));
  };
  return {
    element: h(
      "div",
      {},
      heading(t("agent"), t("agentHelp")),
      empty(t("oneProject"), t("oneProjectHelp"), names),
    ),
    refresh,
  };
}

/** @returns {View} */
export function agent() {
  if (!choice.project) return chooser();
  const [brief, recalled, past] = [h("div.brief"), h("div.recalled"), h("div")];
  const notice = h("p.notice", { hidden: true }, t("whilePaused"));
  const [ask, redrawBrief] = [latest(), redrawer(brief)];
  const recall = async () => {
    const block = prompt.value.trim() && (await ask("context", { text: prompt.value }));
    if (block !== undefined)
      fill(
        recalled,
        block &&
          prompt.value.trim() && [exact(block), block.text && h("p.muted", {}, t("onlyOnce"))],
      );
  };
  const prompt = control("input.search", {
    placeholder: t("typePrompt"),
    "aria-label": t("typePrompt"),
    oninput: debounced(recall),
  });
  const refresh = async () => {
    const [block, { sessions }, { paused }] = await Promise.all([
      call("context"),
      call("activity"),
      post("/settings", null),
      recall(),
    ]);
    notice.hidden = !paused;
    redrawBrief(block, () => [exact(block)]);
    if (!past.querySelector("[open]"))
      fill(past, sessions.map(session), sessions.length === 0 && h("p.muted", {}, t("noneTold")));
  };
  const sections = [
    section(t("forPrompt"), prompt, recalled),
    section(t("brief"), brief),
    section(t("told"), past),
  ];
  return { element: h("div", {}, heading(t("agent"), t("agentHelp")), notice, sections), refresh };
}
