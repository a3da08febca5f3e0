// JavaScript's values as the core takes them, and the one way into it.
"use strict";
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

// ONNX Runtime reads this as it loads, by when the library has threads and cannot set it safely.
process.env.ORT_DISABLE_TELEMETRY ??= "1";

const PROGRAMS = path.join(__dirname, "bin");
const TIMES = ["created_at", "updated_at", "expires_at", "confirmed_at", "edited_at", "erase_at"];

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
 * @type {(handle: number, operation: string, body: unknown, background?: boolean) => Promise<any>}
 */
const call = (handle, operation, body, background = false) =>
  new Promise((resolve, reject) => {
    addon.call(PROGRAMS, handle, operation, JSON.stringify(body), background, (succeeded, json) =>
      succeeded ? resolve(JSON.parse(json)) : reject(new MemcoreError(JSON.parse(json))),
    );
  });

/**
 * A vector in the form that is fastest to pass.
 * @param {ArrayLike<number>} vector
 */
const packed = (vector) => {
  const floats = vector instanceof Float32Array ? vector : new Float32Array(vector);
  return Buffer.from(floats.buffer, floats.byteOffset, floats.byteLength).toString("base64");
};

/** @type {(fields: string | { text?: string, vector?: ArrayLike<number> | null }) => object} */
const draft = (fields) => {
  if (typeof fields === "string") return { text: fields };
  return fields.vector ? { ...fields, vector: packed(fields.vector) } : fields;
};

/** @type {(record: any) => any} */
const dated = (record) => {
  for (const name of TIMES) record[name] &&= new Date(record[name]);
  return record;
};

/**
 * Options as the core's filter, where one kind, tag or status is a list of one.
 * @param {{ kind?: unknown, tag?: unknown, status?: unknown }} options
 */
const filter = ({ kind = [], tag = [], status = [], ...rest }) => ({
  kinds: [kind].flat(),
  tags: [tag].flat(),
  statuses: [status].flat(),
  ...rest,
});

/**
 * Embeds what the core asks for, until the memory is closed.
 * @param {number} handle
 * @param {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} embedder
 */
async function serveEmbedder(handle, embedder) {
  let done = {};
  for (let texts; (texts = await call(handle, "embed", done, true));) {
    try {
      done = { vectors: (await embedder(texts)).map(packed) };
    } catch (error) {
      done = { error: String(error) };
    }
  }
}

const abandoned = new FinalizationRegistry((/** @type {number} */ number) =>
  call(number, "close", null, true),
);

/**
 * Holds a memory open, until nothing refers to the result any more or its worker ends.
 * @param {number} number
 */
function handle(number) {
  const opened = { number };
  abandoned.register(opened, number);
  if (!isMainThread) addon.closeWithThread(PROGRAMS, number);
  return opened;
}

exports.PROGRAMS = PROGRAMS;
exports.MemcoreError = MemcoreError;
exports.call = call;
exports.dated = dated;
exports.draft = draft;
exports.filter = filter;
exports.handle = handle;
exports.serveEmbedder = serveEmbedder;
