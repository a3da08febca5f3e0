// JavaScript's values as the core takes them, and the one way into it.
"use strict";
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

// ONNX Runtime reads this as it loads. By then the library has threads, and cannot set it safely.
process.env.ORT_DISABLE_TELEMETRY ??= "1";

const BIN_FOLDER = path.join(__dirname, "bin");
/** The handle for `open` and `connect`, which act on no memory. */
const NO_HANDLE = 0;
const TIME_FIELDS = [
  "created_at",
  "updated_at",
  "expires_at",
  "confirmed_at",
  "edited_at",
  "erase_at", "started_at", "ended_at",
];

/**
 * @type {{
 *   call(folder: string, handle: number, operation: string, body: string, background: boolean,
 *     done: (succeeded: boolean, json: string) => void): void,
 *   closeWithThread(folder: string, handle: number): void,
 * }}
 */
const addon = require(path.join(__dirname, "memcore.node"));

/** What every call rejects with. */
class MemcoreError extends Error {
  /** @param {import("./types.cjs").Error} error */
  constructor({ kind, message, hint }) {
    super(hint ? `${message} (${hint})` : message);
    this.name = "MemcoreError";
    /** What went wrong. */
    this.code = kind;
    /** The next step, where there is one. */
    this.hint = hint ?? undefined;
  }
}

/**
 * Makes a call. One in the `background` does not keep the process alive.
 * @param {number} handle
 * @param {string} operation
 * @param {unknown} body
 * @param {{ background?: boolean }} [options]
 * @returns {Promise<any>}
 */
function call(handle, operation, body, { background = false } = {}) {
  return new Promise((resolve, reject) => {
    const request = JSON.stringify(body);
    addon.call(BIN_FOLDER, handle, operation, request, background, (succeeded, json) => {
      const reply = JSON.parse(json);
      if (succeeded) {
        resolve(reply);
      } else {
        reject(new MemcoreError(reply));
      }
    });
  });
}

/**
 * A vector in the form that is fastest to pass.
 * @param {ArrayLike<number>} vector
 */
function packVector(vector) {
  const floats = vector instanceof Float32Array ? vector : new Float32Array(vector);
  return Buffer.from(floats.buffer, floats.byteOffset, floats.byteLength).toString("base64");
}

/**
 * A record to write, from its text or its fields.
 * @param {string | { text?: string, vector?: ArrayLike<number> | null }} record
 * @returns {object}
 */
function toDraft(record) {
  if (typeof record === "string") return { text: record };
  return record.vector ? { ...record, vector: packVector(record.vector) } : record;
}

/**
 * Turns the times of a record into `Date`s, in place, and returns the record.
 * @param {any} record
 */
function parseDates(record) {
  for (const name of TIME_FIELDS) {
    if (record[name]) record[name] = new Date(record[name]);
  }
  return record;
}

/**
 * Options as the core's filter, where one kind, tag or status is a list of one.
 * @param {{ kind?: unknown, tag?: unknown, status?: unknown }} options
 */
function toFilter({ kind = [], tag = [], status = [], ...rest }) {
  return { kinds: toArray(kind), tags: toArray(tag), statuses: toArray(status), ...rest };
}

/**
 * @param {unknown} oneOrMany
 * @returns {any[]}
 */
function toArray(oneOrMany) {
  return [oneOrMany].flat();
}

/**
 * Embeds what the core asks for, until the memory is closed. Each `embed` call delivers the result
 * of one batch, and waits for the next batch.
 * @param {number} handle
 * @param {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} embedder
 */
async function serveEmbedder(handle, embedder) {
  let result = {};
  while (true) {
    const texts = await call(handle, "embed", result, { background: true });
    if (!texts) return;
    try {
      const vectors = await embedder(texts);
      result = { vectors: vectors.map(packVector) };
    } catch (error) {
      result = { error: String(error) };
    }
  }
}

const closeWhenCollected = new FinalizationRegistry((/** @type {number} */ number) =>
  call(number, "close", null, { background: true }),
);

/**
 * Opens a memory. It stays open until nothing refers to the handle, or its worker ends.
 * @param {"open" | "connect"} operation
 * @param {object} options
 * @returns {Promise<{ number: number }>}
 */
async function openHandle(operation, options) {
  const number = await call(NO_HANDLE, operation, options);
  const handle = { number };
  closeWhenCollected.register(handle, number);
  if (!isMainThread) addon.closeWithThread(BIN_FOLDER, number);
  return handle;
}

exports.BIN_FOLDER = BIN_FOLDER;
exports.MemcoreError = MemcoreError;
exports.call = call;
exports.openHandle = openHandle;
exports.parseDates = parseDates;
exports.serveEmbedder = serveEmbedder;
exports.toArray = toArray;
exports.toDraft = toDraft;
exports.toFilter = toFilter;
