// The Node part of `speed.py`: `node speed.mjs FOLDER` follows the plan there, and prints each call's milliseconds as JSON.
import { readFileSync } from "node:fs";
import { Memory } from "memcore";

const folder = process.argv[2];
/**
 * @type {{
 *   home: string, batch: number, erasures: number, texts: string[], queries: string[], vectors: number[][], notes: string[],
 * }}
 */
const plan = JSON.parse(readFileSync(`${folder}/plan.json`, "utf8"));
/** @type {Record<string, number[]>} */
const times = {};

/** @type {<T>(name: string, call: () => Promise<T>) => Promise<T>} */
const timed = async (name, call) => {
  const start = performance.now();
  const result = await call();
  (times[name] ??= []).push(performance.now() - start);
  return result;
};

/** @type {<A, T>(name: string, all: A[], call: (one: A) => Promise<T>) => Promise<T[]>} */
const each = async (name, all, call) => {
  const results = [];
  for (const one of all) results.push(await timed(name, () => call(one)));
  return results;
};

const memory = await timed("open", async () => {
  const opened = await Memory.open(plan.home, { project: "bench" });
  await opened.recall("the first search");
  return opened;
});
const both = plan.queries.map((text, at) => ({
  text,
  vector: Float32Array.from(plan.vectors[at] ?? []),
}));
await each("recall", both, ({ text }) => memory.recall(text));
await each("recall, vector given", both, ({ text, vector }) => memory.recall(text, { vector }));
await each("nearest", both, ({ vector }) => memory.recall("", { vector }));
await each("context", both, ({ text }) => memory.context(text));
await each("list", both, () => memory.list({ limit: 50 }));
await each("remember, vector given", both, ({ text, vector }) => memory.remember(text, { vector }));
const written = await each("remember", plan.notes, (note) => memory.remember(note));
await memory.flush();
await each("forget", written.slice(0, plan.erasures), ({ id }) => memory.forget(id));
await timed("export", () => memory.export(`${folder}/export`));
await memory.close();

const floats = new Float32Array(readFileSync(`${folder}/vectors`).buffer);
const width = floats.length / plan.texts.length;
const again = await Memory.open(`${folder}/again`);
await timed("import, vectors given", async () => {
  for (let start = 0; start < plan.texts.length; start += plan.batch) {
    const records = plan.texts.slice(start, start + plan.batch).map((text, place) => {
      const at = start + place;
      return { text, key: String(at), vector: floats.subarray(at * width, (at + 1) * width) };
    });
    await again.import(records);
  }
  await again.recall(plan.queries[0] ?? "", { vector: both[0]?.vector });
});
await again.close();
console.log(JSON.stringify(times));
