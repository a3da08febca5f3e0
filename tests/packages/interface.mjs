// The installed Node package. Its memories are left open, so the run ends only if they let it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { MemcoreError, Memory } from "memcore";

/** Puts animals on one axis, and everything else on the other. */
const embedder = async (given) =>
  given.map((text) => (/cat|pet/.test(text) ? new Float32Array([1, 0]) : [0, 1]));
const texts = (records) => records.map(({ text }) => text);
const ids = (records) => records.map(({ id }) => id);
let opened = 0;
const open = (options) => Memory.open(`memory-${++opened}`, { embedder, ...options });
const worker = (workerData) => new Worker(new URL("worker.cjs", import.meta.url), { workerData });

test("import and require give the same classes", () => {
  assert.deepEqual({ ...createRequire(import.meta.url)("memcore") }, { Memory, MemcoreError });
});

test("fields and filters", async () => {
  const memory = await open();
  const created_at = new Date("2024-03-01T12:00:00Z");
  const fields = {
    kind: "decision",
    tags: ["billing"],
    files: ["src/tax.js"],
    metadata: { ticket: 7 },
    created_at,
  };
  const written = await memory.remember("发票 are numbered by quarter.", fields);
  await memory.remember("Parcels leave at noon.");
  assert.deepEqual(written, { ...written, ...fields, outcome: "created", expires_at: null });
  assert.deepEqual((await memory.get(written.id)).created_at, created_at);
  for (const wanted of [
    { kind: "decision" },
    { kind: ["rule", "decision"] },
    { tag: "billing" },
    { file: "tax.js" },
    { metadata: { ticket: 7 } },
    { until: new Date("2024-03-02") },
    { offset: 1, limit: 1 },
  ]) {
    assert.deepEqual(ids(await memory.list(wanted)), [written.id]);
  }
  const [hit] = await memory.recall("发票", { tag: "billing", explain: true });
  assert.ok(hit.id === written.id && hit.score > 0 && hit.signals);
});

test("changing records", async () => {
  const memory = await open();
  const [first, second, third] = ids(
    await memory.rememberMany(["On Monday.", { text: "On Friday." }, "Pack well."]),
  );
  assert.deepEqual(
    await memory.timeline(second, { before: 1, after: 0 }),
    await memory.get([first, second]),
  );
  assert.equal(
    (await memory.update(third, { text: "Pack very well." })).history[0].text,
    "Pack well.",
  );
  assert.equal((await memory.supersede(first, second)).superseded_by, second);
  assert.deepEqual(await memory.forget(third), [third]);
  assert.deepEqual(ids(await memory.list()), [second]);
});

test("export and import", async () => {
  const memory = await open();
  await memory.rememberMany([{ text: "Ship on Monday.", tags: ["post"] }, "Pack well."]);
  assert.equal(await memory.export("all.jsonl"), 2);
  for (const [name, source] of Object.entries({
    file: "all.jsonl",
    records: await memory.export(),
  })) {
    assert.equal((await memory.project(name).import(source)).created, 2);
    assert.deepEqual(texts(await memory.project(name).list({ tag: "post" })), ["Ship on Monday."]);
  }
});

test("observe and context", async () => {
  const memory = await open();
  await memory.observe(
    { type: "prompt", text: "From now on, always use pnpm." },
    { session: "first" },
  );
  assert.match(await memory.context(undefined, { session: "second" }), /always use pnpm/);
  await memory.remember("The cat is fed at noon.");
  assert.match(await memory.context("When is the cat fed?", { session: "second" }), /fed at noon/);
});

test("projects are apart", async () => {
  const memory = await open({ project: "user-1", allProjects: true });
  const { id } = await memory.remember("The cat is fed at noon.");
  assert.deepEqual(await memory.project("user-2").recall("cat"), []);
  await assert.rejects(memory.project("user-2").get(id), { code: "not_found" });
  assert.throws(() => memory.project(undefined), { code: "invalid" });
  await assert.rejects(open({ projects: "user-2" }), { code: "invalid" });
});

test("a function is the embedder", async () => {
  const memory = await open();
  await memory.rememberMany(["The cat sleeps.", "Taxes are due."]);
  await memory.flush();
  assert.equal((await memory.status()).unembedded, 0);
  assert.deepEqual(texts(await memory.recall("pet")), ["The cat sleeps."]);
  assert.deepEqual(texts(await memory.recall("", { vector: [0, 1], limit: 1 })), [
    "Taxes are due.",
  ]);
});

test("errors have a code", async () => {
  const memory = await open({ embedder: () => Promise.reject(new Error("no quota")) });
  await assert.rejects(memory.get(99), MemcoreError);
  await assert.rejects(memory.remember("text", { kind: "poem" }), {
    code: "invalid",
    message: /poem/,
  });
  await assert.rejects(memory.remember("long ".repeat(300_000)), { code: "limit" });
  const another = { embedder, embedderName: "another" };
  await assert.rejects(Memory.open(`memory-${opened}`, another), {
    code: "incompatible",
    hint: /reindex/,
  });
  await memory.remember("The cat sleeps.");
  await assert.rejects(memory.flush(), { code: "model", message: /no quota/ });
  assert.deepEqual(texts(await memory.recall("cat")), ["The cat sleeps."]);
  await memory.close();
  await assert.rejects(memory.list(), { code: "invalid", message: /closed/ });
});

test("a panic rejects its call and ends nothing else", async () => {
  const memory = await open();
  await assert.rejects(memory.call("panic"), { code: "unavailable", message: /failed inside/ });
  assert.equal((await memory.remember("Still here.")).id, 1);
});

test("the event loop turns during a call", async () => {
  const turned = () => new Promise((resolve) => setTimeout(resolve));
  const memory = await open({ embedder: (given) => turned().then(() => embedder(given)) });
  await Promise.all(
    Array.from({ length: 40 }, (_, number) => memory.remember(`Parcel ${number} has left.`)),
  );
  await memory.flush();
  assert.equal(new Set(ids(await memory.list())).size, 40);
});

test("workers share a store", async () => {
  const codes = await Promise.all(
    ["one", "two"].map((text) => once(worker({ folder: "shared", text }), "exit")),
  );
  assert.deepEqual(codes, [[0], [0]]);
  assert.deepEqual(texts(await (await Memory.open("shared", { embedder })).list()).sort(), [
    "one",
    "two",
  ]);
});

test("a worker that is ended inside a call holds nobody up", async () => {
  const stuck = worker({ folder: "ended", text: "The cat sleeps.", stuck: true });
  await once(stuck, "message");
  await stuck.terminate();
  const memory = await Memory.open("ended", { embedder });
  await memory.flush();
  assert.deepEqual(texts(await memory.recall("pet")), ["The cat sleeps."]);
});
