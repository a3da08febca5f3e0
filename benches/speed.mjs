// The Node part of `speed.py`: `node speed.mjs FOLDER` follows the plan there, and prints each
// call's milliseconds as JSON.
import { readFileSync } from "node:fs";
import { Memory } from "memcore";

/**
 * The contents of `plan.json`. `speed.rs` describes the fields.
 * @typedef {object} Plan
 * @property {string} home
 * @property {number} batch
 * @property {number} erasures
 * @property {string[]} texts
 * @property {string[]} queries
 * @property {number[][]} vectors
 * @property {string[]} notes
 */

const folder = process.argv[2];
/** @type {Plan} */
const plan = JSON.parse(readFileSync(`${folder}/plan.json`, "utf8"));
const queries = plan.queries.map((text, index) => ({
  text,
  vector: Float32Array.from(plan.vectors[index] ?? []),
}));

/**
 * The milliseconds of each call, by operation.
 * @type {Record<string, number[]>}
 */
const timings = {};

/**
 * @template T
 * @param {string} operation
 * @param {() => Promise<T>} call
 */
async function measure(operation, call) {
  const start = performance.now();
  const result = await call();
  const elapsed = performance.now() - start;
  timings[operation] ??= [];
  timings[operation].push(elapsed);
  return result;
}

async function openAndSearch() {
  const memory = await Memory.open(plan.home, { project: "bench" });
  await memory.recall("the first search");
  return memory;
}

/** @param {Memory} memory */
async function timeReads(memory) {
  for (const { text } of queries) {
    await measure("recall", () => memory.recall(text));
  }
  for (const { text, vector } of queries) {
    await measure("recall, vector given", () => memory.recall(text, { vector }));
  }
  for (const { vector } of queries) {
    await measure("nearest", () => memory.recall("", { vector }));
  }
  for (const { text } of queries) {
    await measure("context", () => memory.context(text));
  }
  for (let call = 0; call < queries.length; call++) {
    await measure("list", () => memory.list({ limit: 50 }));
  }
}

/** @param {Memory} memory */
async function timeWrites(memory) {
  for (const { text, vector } of queries) {
    await measure("remember, vector given", () => memory.remember(text, { vector }));
  }
  const written = [];
  for (const note of plan.notes) {
    written.push(await measure("remember", () => memory.remember(note)));
  }
  await memory.flush();
  for (const { id } of written.slice(0, plan.erasures)) {
    await measure("forget", () => memory.forget(id));
  }
}

/**
 * @param {Memory} memory
 * @param {Float32Array} floats The vectors of all of the plan's texts, end to end.
 */
async function importAndSearch(memory, floats) {
  const dimensions = floats.length / plan.texts.length;
  for (let start = 0; start < plan.texts.length; start += plan.batch) {
    const records = plan.texts.slice(start, start + plan.batch).map((text, offset) => {
      const position = start + offset;
      const vector = floats.subarray(position * dimensions, (position + 1) * dimensions);
      return { text, key: String(position), vector };
    });
    await memory.import(records);
  }
  await memory.recall(plan.queries[0] ?? "", { vector: queries[0]?.vector });
}

const filled = await measure("open", openAndSearch);
await timeReads(filled);
await timeWrites(filled);
await measure("export", () => filled.export(`${folder}/export`));
await filled.close();

const recordVectors = new Float32Array(readFileSync(`${folder}/vectors`).buffer);
const empty = await Memory.open(`${folder}/again`);
await measure("import, vectors given", () => importAndSearch(empty, recordVectors));
await empty.close();

console.log(JSON.stringify(timings));
