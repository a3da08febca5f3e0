// Calling the service, and the choices that every view shares.

/**
 * @typedef {object} Memory A record, or a hit.
 * @property {number} id
 * @property {string | null} project
 * @property {string | null} owner
 * @property {string} kind
 * @property {string} source
 * @property {string} text
 * @property {string | null} title
 * @property {string[]} tags
 * @property {string[]} files
 * @property {string | null} session
 * @property {string} created_at
 * @property {string} updated_at
 * @property {string} status
 * @property {number | null} superseded_by
 * @property {boolean} pinned
 * @property {number[]} derived_from
 * @property {{ text: string, until: string }[]} [history]
 * @property {string} [passage]
 * @property {string} [left_out]
 * @property {Record<string, number>} [signals]
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => Promise<unknown>} refresh Called when the view opens, and whenever records change.
 */

const address = new URL(location.href);

/** The chosen project's name, or "" for all. */
export const choice = { project: address.searchParams.get("project") ?? "" };

/** @param {string} project */
export function choose(project) {
  choice.project = project;
  const now = new URL(location.href);
  now.searchParams.set("project", project);
  history.replaceState(null, "", now);
  window.dispatchEvent(new Event("chosen"));
}

/** @type {(path: string, body: unknown) => Promise<any>} */
export const post = async (path, body) => {
  const headers = { authorization: `Bearer ${address.searchParams.get("token")}` };
  const answer = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  const reply = await answer.json();
  if (!answer.ok) throw new Error([reply.message, reply.hint].filter(Boolean).join(": "));
  return reply;
};

/** @type {(operation: string, request?: unknown, project?: string) => Promise<any>} */
export const call = (operation, request, project = choice.project) => {
  const scope = {
    ...(project ? { project } : { all: true }),
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
  return post(`/v1/${operation}`, { scope, request });
};

/**
 * Makes a change, and has the open view refresh.
 * @type {typeof call}
 */
export const change = async (...parts) => {
  const reply = await call(...parts);
  window.dispatchEvent(new Event("changed"));
  return reply;
};

/** A function that makes calls, of which all but the latest give `undefined`. */
export function latest() {
  let count = 0;
  /** @type {typeof call} */
  const calling = async (...parts) => {
    const own = ++count;
    const reply = await call(...parts);
    return own === count ? reply : undefined;
  };
  return calling;
}
