// The Node part of `speed.py`: `node speed.mjs PLAN` prints the milliseconds of each call as JSON.
import { readFileSync } from "node:fs";
import { Memory } from "memcore";

/** @type {{ home: string, queries: string[], vectors: number[][], notes: string[], erasures: number }} */
const plan = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
/** @type {Record<string, number[]>} */
const times = {};

/** @type {<T>(name: string, call: () => Promise<T>) => Promise<T>} */
const timed = async (name, call) => {
  const start = performance.now();
  const result = await call();
  (times[name] ??= []).push(performance.now() - start);
  return result;
};

const memory = await timed("open", async () => {
  const opened = await Memory.open(plan.home, { project: "bench" });
  await opened.recall("the first search");
  return opened;
});
for (const [at, text] of plan.queries.entries()) {
  const vector = Float32Array.from(plan.vectors[at] ?? []);
  await timed("recall", () => memory.recall(text));
  await timed("recall, vector given", () => memory.recall(text, { vector }));
  await timed("nearest", () => memory.recall("", { vector }));
  await timed("context", () => memory.context(`${text} again`));
  await timed("list", () => memory.list({ limit: 50 }));
}
const ids = [];
for (const note of plan.notes) ids.push((await timed("remember", () => memory.remember(note))).id);
await memory.flush();
for (const id of ids.slice(0, plan.erasures)) await timed("forget", () => memory.forget(id));
await timed("export", () => memory.export());
await memory.close();
console.log(JSON.stringify(times));
