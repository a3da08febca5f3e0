// Long-term memory for agents.
"use strict";
const path = require("node:path");
const {
  PROGRAMS,
  MemcoreError,
  call,
  dated,
  draft,
  filter,
  handle,
  serveEmbedder,
} = require("./calls.cjs");

/** @import * as core from "./types.cjs" */

/**
 * What a handle is bound to.
 * @typedef {object} Scope
 * @property {string} [project] `default` unless named. One project for each end user keeps their memories apart.
 * @property {boolean} [includeGlobal]
 * @property {boolean} [allProjects]
 * @property {boolean} [redact] Whether secrets and `<private>` spans are removed before storing: true unless given.
 * @property {string} [zone] The time zone of dates in queries, as an IANA name.
 */

/**
 * @typedef {object} Model
 * @property {string} [model] A hub name, a folder, or "none".
 * @property {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} [embedder] Takes the model's place.
 * @property {string} [embedderName] Names the embedder's vectors; a store refuses any other's.
 */

/**
 * What a record must meet. `kind` and `status` take any of several, and `tag` all of them.
 * @typedef {Omit<core.Filter, "kinds" | "tags" | "statuses"> & {
 *   kind?: core.Kind | core.Kind[], tag?: string | string[], status?: core.Status | core.Status[],
 * }} Filters
 */

/** @type {(scope: Scope) => core.Scope} */
const scoped = ({
  project = "default",
  includeGlobal,
  allProjects,
  redact = true,
  zone,
  ...others
}) => {
  // A misspelt `project` would otherwise put every user in one.
  for (const name in others)
    throw new MemcoreError({ kind: "invalid", message: `there is no option "${name}"` });
  return { project, global: includeGlobal, all: allProjects, unredacted: !redact, zone };
};

/** A memory, bound to one project. */
class Memory {
  #handle;
  #scope;

  /**
   * Use `Memory.open` or `Memory.connect`.
   * @param {{ number: number }} opened
   * @param {core.Scope} scope
   */
  constructor(opened, scope) {
    this.#handle = opened;
    this.#scope = scope;
  }

  /**
   * Opens a data directory in this process: the user's own unless `folder` names one.
   * @param {string} [folder]
   * @param {Scope & Model} [options]
   */
  static async open(folder, { model, embedder, embedderName = "custom", ...scope } = {}) {
    const bound = scoped(scope);
    const options = {
      path: folder && path.resolve(folder),
      model,
      embedder: embedder && embedderName,
    };
    const opened = handle(await call(0, "open", options));
    if (embedder) void serveEmbedder(opened.number, embedder);
    return new Memory(opened, bound);
  }

  /**
   * Connects to a team server, or without a `url` to the local service. The token defaults to MEMCORE_TOKEN.
   * @param {string | URL} [url]
   * @param {Scope & { token?: string, insecure?: boolean }} [options]
   */
  static async connect(url, { token, insecure, ...scope } = {}) {
    const bound = scoped(scope);
    const options = { url, token, insecure, server: path.join(PROGRAMS, "memcore-mcp") };
    return new Memory(handle(await call(0, "connect", options)), bound);
  }

  /**
   * A handle on another project of the same memory. It costs nothing, and closes with this one.
   * @param {string} name
   */
  project(name) {
    if (typeof name !== "string")
      throw new MemcoreError({ kind: "invalid", message: "a project needs a name" });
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
    return dated(await this.call("remember", draft({ ...fields, text })));
  }

  /**
   * Stores several records, each a text or its fields, in one commit.
   * @param {(string | core.Draft)[]} records
   * @returns {Promise<core.Written[]>}
   */
  async rememberMany(records) {
    return (await this.call("remember_many", records.map(draft))).map(dated);
  }

  /**
   * The records that bear on a query, the best first. With an empty query and a `vector`, the nearest ones.
   * @param {string} text
   * @param {Filters & Pick<core.Query, "limit" | "now" | "explain" | "vector">} [options]
   * @returns {Promise<core.Hit[]>}
   */
  async recall(text, { limit, now, explain, vector, ...filters } = {}) {
    const query = draft({ text, vector });
    return (
      await this.call("recall", { ...query, limit, now, explain, filter: filter(filters) })
    ).map(dated);
  }

  /**
   * The record with an id, or those with several.
   * @template {number | number[]} Ids
   * @param {Ids} ids
   * @returns {Promise<Ids extends number ? core.Record : core.Record[]>}
   */
  async get(ids) {
    const records = (await this.call("get", [ids].flat())).map(dated);
    return Array.isArray(ids) ? records : records[0];
  }

  /**
   * The records that pass the filters, newest first.
   * @param {Filters & { limit?: number, offset?: number }} [options]
   * @returns {Promise<core.Record[]>}
   */
  async list({ limit, offset, ...filters } = {}) {
    return (await this.call("list", { limit, offset, filter: filter(filters) })).map(dated);
  }

  /**
   * A record with those around it, oldest first.
   * @param {number} id
   * @param {Omit<core.Timeline, "id">} [options]
   * @returns {Promise<core.Record[]>}
   */
  async timeline(id, options) {
    return (await this.call("timeline", { id, ...options })).map(dated);
  }

  /**
   * Changes a record. An old wording stays in its history.
   * @param {number} id
   * @param {Omit<core.Update, "id">} changes
   * @returns {Promise<core.Written>}
   */
  async update(id, changes) {
    return dated(await this.call("update", { id, ...changes }));
  }

  /**
   * Marks a record as replaced by another.
   * @param {number} id
   * @param {number} by
   * @returns {Promise<core.Record>}
   */
  async supersede(id, by) {
    return dated(await this.call("supersede", { id, by }));
  }

  /**
   * Erases records, with what was derived from them. Gives the ids of all that went.
   * @param {number | number[]} ids
   * @returns {Promise<number[]>}
   */
  async forget(ids) {
    return (await this.call("forget", { ids: [ids].flat() })).erased;
  }

  /**
   * Adds records, or a JSON Lines file of them, under new ids.
   * @param {string | core.Entry[]} source
   * @returns {Promise<core.Imported>}
   */
  async import(source) {
    if (typeof source === "string") return this.call("import_file", path.resolve(source));
    return this.call("import", { records: source.map(draft), keep_projects: this.#scope.all });
  }

  /**
   * Every record of any status; or, written to a JSON Lines file, their number.
   * @template {string | undefined} [File=undefined]
   * @param {File} [file]
   * @returns {Promise<File extends string ? number : core.Record[]>}
   */
  async export(file) {
    return file
      ? this.call("export_file", path.resolve(file))
      : (await this.call("export")).map(dated);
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
    return this.call(
      "observe",
      [events].flat().map((event) => ({ session, ...event })),
    );
  }

  /**
   * What to put before the model for a prompt, or without one the session's brief. It may be empty.
   * @param {string} [prompt]
   * @param {Pick<core.ContextRequest, "session" | "budget" | "limit" | "threshold">} [options]
   * @returns {Promise<string>}
   */
  async context(prompt, options) {
    const moment = prompt === undefined ? "start" : "prompt";
    return (await this.call("context", { moment, text: prompt, ...options })).text;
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
