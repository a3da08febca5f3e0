// Long-term memory for agents.
"use strict";
const path = require("node:path");
const {
  BIN_FOLDER,
  MemcoreError,
  call,
  openHandle,
  parseDates,
  serveEmbedder,
  toArray,
  toDraft,
  toFilter,
} = require("./calls.cjs");

/** @import * as core from "./types.cjs" */

/**
 * What a handle is bound to.
 * @typedef {object} Scope
 * @property {string} [project] `default` unless named. One project for each end user keeps
 *   their memories apart.
 * @property {boolean} [includeGlobal]
 * @property {boolean} [allProjects]
 * @property {boolean} [redact] Whether secrets and `<private>` spans are removed before
 *   storing: true unless given.
 * @property {string} [zone] The time zone of dates in queries, as an IANA name.
 */

/**
 * @typedef {object} Model
 * @property {string} [model] A hub name, a folder, or "none".
 * @property {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} [embedder]
 *   Takes the model's place.
 * @property {string} [embedderName] Names the embedder's vectors; a store refuses any other's.
 */

/**
 * What a record must meet. `kind` and `status` take any of several, and `tag` all of them.
 * @typedef {Omit<core.Filter, "kinds" | "tags" | "statuses"> & {
 *   kind?: core.Kind | core.Kind[], tag?: string | string[], status?: core.Status | core.Status[],
 * }} Filters
 */

/**
 * @param {Scope} scope
 * @returns {core.Scope}
 */
function toCoreScope(scope) {
  const { project = "default", includeGlobal, allProjects, redact = true, zone, ...rest } = scope;
  // A misspelt `project` would otherwise put every user in one.
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) {
    throw new MemcoreError({ kind: "invalid", message: `there is no option "${unknown}"` });
  }
  return { project, global: includeGlobal, all: allProjects, unredacted: !redact, zone };
}

/** A memory, bound to one project. */
class Memory {
  #handle;
  #scope;

  /**
   * Use `Memory.open` or `Memory.connect`.
   * @param {{ number: number }} handle
   * @param {core.Scope} scope
   */
  constructor(handle, scope) {
    this.#handle = handle;
    this.#scope = scope;
  }

  /**
   * Opens a data directory in this process: the user's own unless `folder` names one.
   * @param {string} [folder]
   * @param {Scope & Model} [options]
   */
  static async open(folder, { model, embedder, embedderName = "custom", ...scope } = {}) {
    const coreScope = toCoreScope(scope);
    const options = {
      path: folder && path.resolve(folder),
      model,
      embedder: embedder && embedderName,
    };
    const handle = await openHandle("open", options);
    if (embedder) void serveEmbedder(handle.number, embedder);
    return new Memory(handle, coreScope);
  }

  /**
   * Connects to a team server, or without a `url` to the local service. The token defaults to
   * MEMCORE_TOKEN.
   * @param {string | URL} [url]
   * @param {Scope & { token?: string, insecure?: boolean }} [options]
   */
  static async connect(url, { token, insecure, ...scope } = {}) {
    const coreScope = toCoreScope(scope);
    const options = { url, token, insecure, server: path.join(BIN_FOLDER, "memcore-mcp") };
    const handle = await openHandle("connect", options);
    return new Memory(handle, coreScope);
  }

  /**
   * A handle on another project of the same memory. It costs nothing, and closes with this one.
   * @param {string} name
   */
  project(name) {
    if (typeof name !== "string") {
      throw new MemcoreError({ kind: "invalid", message: "a project needs a name" });
    }
    return new Memory(this.#handle, { ...this.#scope, project: name, all: false });
  }

  /**
   * Closes the memory. What was written is durable already.
   * @returns {Promise<void>}
   */
  close() {
    return call(this.#handle.number, "close", null);
  }

  /**
   * Makes any call of the HTTP API, such as `review` or `pack`, with plain values.
   * @param {string} operation
   * @param {unknown} [request]
   * @returns {Promise<any>}
   */
  call(operation, request) {
    return call(this.#handle.number, operation, { scope: this.#scope, request });
  }

  /**
   * Stores a record, durably.
   * @param {string} text
   * @param {Omit<core.Draft, "text">} [fields]
   * @returns {Promise<core.Written>}
   */
  async remember(text, fields) {
    const written = await this.call("remember", toDraft({ ...fields, text }));
    return parseDates(written);
  }

  /**
   * Stores several records, each a text or its fields, in one commit.
   * @param {(string | core.Draft)[]} records
   * @returns {Promise<core.Written[]>}
   */
  async rememberMany(records) {
    const written = await this.call("remember_many", records.map(toDraft));
    return written.map(parseDates);
  }

  /**
   * The records that bear on a query, the best first. With an empty query and a `vector`, the
   * nearest ones.
   * @param {string} text
   * @param {Filters & Pick<core.Query, "limit" | "now" | "explain" | "vector">} [options]
   * @returns {Promise<core.Hit[]>}
   */
  async recall(text, { limit, now, explain, vector, ...filters } = {}) {
    const query = { ...toDraft({ text, vector }), limit, now, explain, filter: toFilter(filters) };
    const hits = await this.call("recall", query);
    return hits.map(parseDates);
  }

  /**
   * The record with an id, or those with several.
   * @template {number | number[]} Ids
   * @param {Ids} ids
   * @returns {Promise<Ids extends number ? core.Record : core.Record[]>}
   */
  async get(ids) {
    const reply = await this.call("get", toArray(ids));
    const records = reply.map(parseDates);
    return Array.isArray(ids) ? records : records[0];
  }

  /**
   * The records that pass the filters, newest first.
   * @param {Filters & { limit?: number, offset?: number }} [options]
   * @returns {Promise<core.Record[]>}
   */
  async list({ limit, offset, ...filters } = {}) {
    const records = await this.call("list", { limit, offset, filter: toFilter(filters) });
    return records.map(parseDates);
  }

  /**
   * A record with those around it, oldest first.
   * @param {number} id
   * @param {Omit<core.Timeline, "id">} [options]
   * @returns {Promise<core.Record[]>}
   */
  async timeline(id, options) {
    const records = await this.call("timeline", { id, ...options });
    return records.map(parseDates);
  }

  /**
   * The sessions, the latest first, each with its goal and its outcome.
   * @param {core.SessionListing} [options]
   * @returns {Promise<core.SessionInfo[]>}
   */
  async sessions(options = {}) {
    const sessions = await this.call("sessions", options);
    return sessions.map(parseDates);
  }

  /**
   * One session, with its exchanges and its records.
   * @param {string} id
   * @returns {Promise<core.Session>}
   */
  async session(id) {
    const session = await this.call("session", id);
    return parseDates({ ...session, records: session.records.map(parseDates) });
  }

  /**
   * Changes a record. An old wording stays in its history.
   * @param {number} id
   * @param {Omit<core.Update, "id">} changes
   * @returns {Promise<core.Written>}
   */
  async update(id, changes) {
    const written = await this.call("update", { id, ...changes });
    return parseDates(written);
  }

  /**
   * Marks a record as replaced by another.
   * @param {number} id
   * @param {number} by
   * @returns {Promise<core.Record>}
   */
  async supersede(id, by) {
    const record = await this.call("supersede", { id, by });
    return parseDates(record);
  }

  /**
   * Erases records, with what was derived from them. Gives the ids of all that went.
   * @param {number | number[]} ids
   * @returns {Promise<number[]>}
   */
  async forget(ids) {
    const reply = await this.call("forget", { ids: toArray(ids) });
    return reply.erased;
  }

  /**
   * Adds records, or a JSON Lines file of them, under new ids.
   * @param {string | core.Entry[]} source
   * @returns {Promise<core.Imported>}
   */
  async import(source) {
    if (typeof source === "string") return this.call("import_file", path.resolve(source));
    return this.call("import", { records: source.map(toDraft), keep_projects: this.#scope.all });
  }

  /**
   * Every record of any status; or, written to a JSON Lines file, their number.
   * @template {string | undefined} [File=undefined]
   * @param {File} [file]
   * @returns {Promise<File extends string ? number : core.Record[]>}
   */
  async export(file) {
    if (file) return this.call("export_file", path.resolve(file));
    const records = await this.call("export");
    return records.map(parseDates);
  }

  /**
   * Waits until every record has its vector.
   * @returns {Promise<void>}
   */
  flush() {
    return this.call("flush");
  }

  /**
   * Captures events such as `{ type: "prompt", text }`, and says what came of each.
   * @param {core.Event | core.Event[]} events
   * @param {{ session?: string }} [options]
   * @returns {Promise<core.Observed[]>}
   */
  observe(events, { session } = {}) {
    const request = toArray(events).map((event) => ({ session, ...event }));
    return this.call("observe", request);
  }

  /**
   * What to put before the model for a prompt, or without one the session's brief. It may be empty.
   * @param {string} [prompt]
   * @param {Pick<core.ContextRequest, "session" | "budget" | "limit" | "threshold">} [options]
   * @returns {Promise<string>}
   */
  async context(prompt, options) {
    const moment = prompt === undefined ? "start" : "prompt";
    const block = await this.call("context", { moment, text: prompt, ...options });
    return block.text;
  }

  /**
   * How much is stored, and whether the model works.
   * @returns {Promise<core.Health>}
   */
  status() {
    return this.call("status");
  }
}

exports.Memory = Memory;
exports.MemcoreError = MemcoreError;
