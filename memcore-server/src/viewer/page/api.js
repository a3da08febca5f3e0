// Calling the service, and the choice of project that every view shares.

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
 * @property {number} [times_asked]
 * @property {boolean} [candidate]
 * @property {{ text: string, until: string }[]} [history]
 * @property {string} [passage]
 * @property {string} [left_out]
 * @property {Record<string, number>} [signals]
 */

/**
 * @typedef {object} Settings
 * @property {boolean} paused
 * @property {number} budget
 * @property {number} memories
 * @property {number} threshold
 * @property {string[]} exclude
 */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => Promise<unknown>} refresh It runs when the view opens, and when records change.
 */

/** In the place of a project's name, this stands for every project. */
export const ALL_PROJECTS = "";

const parameters = new URL(location.href).searchParams;

/** The project that the reader has chosen. */
export const selection = { project: parameters.get("project") ?? ALL_PROJECTS };

/** @param {string} project */
export function selectProject(project) {
  selection.project = project;
  const url = new URL(location.href);
  url.searchParams.set("project", project);
  history.replaceState(null, "", url);
  window.dispatchEvent(new Event("project-selected"));
}

/**
 * @param {string} path
 * @param {unknown} body
 * @returns {Promise<any>}
 */
async function post(path, body) {
  const headers = { authorization: `Bearer ${parameters.get("token")}` };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  const reply = await response.json();
  if (!response.ok) throw new Error([reply.message, reply.hint].filter(Boolean).join(": "));
  return reply;
}

/**
 * @param {string} operation
 * @param {unknown} [request]
 * @param {string} [project]
 */
export function call(operation, request, project = selection.project) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const scope = project === ALL_PROJECTS ? { all: true, zone } : { project, zone };
  return post(`/v1/${operation}`, { scope, request });
}

/**
 * Makes a call that changes records, and has the open view refresh.
 * @param {string} operation
 * @param {unknown} request
 * @param {string} [project]
 */
export async function change(operation, request, project) {
  const reply = await call(operation, request, project);
  window.dispatchEvent(new Event("records-changed"));
  return reply;
}

/** Makes a function like `call` that gives `undefined` once a later call has been made with it. */
export function latestOnlyCaller() {
  let latest = 0;
  /** @type {(operation: string, request: unknown) => Promise<any>} */
  return async (operation, request) => {
    latest += 1;
    const number = latest;
    const reply = await call(operation, request);
    return number === latest ? reply : undefined;
  };
}

/** @returns {Promise<Settings>} */
export function loadSettings() {
  return post("/settings", null);
}

/**
 * Saves the settings that differ between the two.
 * @param {Settings} before
 * @param {Settings} after
 */
export function saveSettings(before, after) {
  return post("/settings", { before, after });
}
