// The installed Node package. Its memories are left open, so the run ends only if they let it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { MemcoreError, Memory } from "memcore";

/** Puts animals on one axis, and everything else on the other. Both kinds of array must work. */
function embed(text) {
  return /cat|pet/.test(text) ? new Float32Array([1, 0]) : [0, 1];
}

async function embedder(batch) {
  return batch.map(embed);
}

function texts(records) {
  return records.map(({ text }) => text);
}

function ids(records) {
  return records.map(({ id }) => id);
}

let folderCount = 0;

function newFolder() {
  folderCount += 1;
  return `memory-${folderCount}`;
}

function open(options) {
  return Memory.open(newFolder(), { embedder, ...options });
}

function startWorker(workerData) {
  return new Worker(new URL("worker.cjs", import.meta.url), { workerData });
}

test("import and require give the same classes", () => {
  const require = createRequire(import.meta.url);
  assert.deepEqual({ ...require("memcore") }, { Memory, MemcoreError });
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
  for (const [name, value] of Object.entries(fields)) {
    assert.deepEqual(written[name], value, name);
  }
  assert.equal(written.outcome, "created");
  assert.equal(written.expires_at, null);
  assert.deepEqual((await memory.get(written.id)).created_at, created_at);

  for (const filters of [
    { kind: "decision" },
    { kind: ["rule", "decision"] },
    { tag: "billing" },
    { file: "tax.js" },
    { metadata: { ticket: 7 } },
    { until: new Date("2024-03-02") },
    { offset: 1, limit: 1 },
  ]) {
    assert.deepEqual(ids(await memory.list(filters)), [written.id]);
  }

  const [hit] = await memory.recall("发票", { tag: "billing", explain: true });
  assert.equal(hit.id, written.id);
  assert.ok(hit.score > 0);
  assert.ok(hit.signals);
});

test("changing records", async () => {
  const memory = await open();
  const written = await memory.rememberMany(["On Monday.", { text: "On Friday." }, "Pack well."]);
  const [first, second, third] = ids(written);
  const timeline = await memory.timeline(second, { before: 1, after: 0 });
  assert.deepEqual(timeline, await memory.get([first, second]));

  const updated = await memory.update(third, { text: "Pack very well." });
  assert.equal(updated.history[0].text, "Pack well.");

  assert.equal((await memory.supersede(first, second)).superseded_by, second);
  assert.deepEqual(await memory.forget(third), [third]);
  assert.deepEqual(ids(await memory.list()), [second]);
});

test("export and import", async () => {
  const memory = await open();
  await memory.rememberMany([{ text: "Ship on Monday.", tags: ["post"] }, "Pack well."]);
  assert.equal(await memory.export("all.jsonl"), 2);

  const sources = { file: "all.jsonl", records: await memory.export() };
  for (const [name, source] of Object.entries(sources)) {
    const project = memory.project(name);
    assert.equal((await project.import(source)).created, 2);
    assert.deepEqual(texts(await project.list({ tag: "post" })), ["Ship on Monday."]);
  }
});

test("observe and context", async () => {
  const memory = await open();
  const event = { type: "prompt", text: "From now on, always use pnpm." };
  await memory.observe(event, { session: "first" });
  assert.match(await memory.context(undefined, { session: "second" }), /always use pnpm/);
  await memory.remember("The cat is fed at noon.");
  assert.match(await memory.context("When is the cat fed?", { session: "second" }), /fed at noon/);
});

test("sessions and exchanges", async () => {
  const memory = await open();
  const reply = "The cat is fed at noon, by the timer.";
  await memory.observe({ type: "prompt", text: "When is the cat fed?" }, { session: "first" });
  await memory.observe({ type: "answer", text: reply }, { session: "first" });
  const [hit] = await memory.recall("timer");
  assert.equal(hit.answer, reply);
  const [session] = await memory.sessions();
  assert.equal(session.outcome, reply);
  assert.ok(session.ended_at instanceof Date);
  assert.equal((await memory.session("first")).records.length, 2);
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
  const nearest = await memory.recall("", { vector: [0, 1], limit: 1 });
  assert.deepEqual(texts(nearest), ["Taxes are due."]);
});

test("errors have a code", async () => {
  const folder = newFolder();
  const memory = await Memory.open(folder, {
    embedder: () => Promise.reject(new Error("no quota")),
  });
  await assert.rejects(memory.get(99), MemcoreError);
  await assert.rejects(memory.remember("text", { kind: "poem" }), {
    code: "invalid",
    message: /poem/,
  });
  await assert.rejects(memory.remember("long ".repeat(300_000)), { code: "limit" });

  const another = { embedder, embedderName: "another" };
  await assert.rejects(Memory.open(folder, another), {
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
  async function embedAfterATimer(batch) {
    await setTimeout();
    return embedder(batch);
  }
  const memory = await open({ embedder: embedAfterATimer });
  const notes = Array.from({ length: 40 }, (_, number) => `Parcel ${number} has left.`);
  await Promise.all(notes.map((note) => memory.remember(note)));
  await memory.flush();
  assert.equal(new Set(ids(await memory.list())).size, 40);
});

test("workers share a store", async () => {
  const workers = ["one", "two"].map((text) => startWorker({ folder: "shared", text }));
  const exits = await Promise.all(workers.map((worker) => once(worker, "exit")));
  for (const [exitCode] of exits) {
    assert.equal(exitCode, 0);
  }
  const memory = await Memory.open("shared", { embedder });
  assert.deepEqual(texts(await memory.list()).sort(), ["one", "two"]);
});

test("a worker that is ended inside a call holds nobody up", async () => {
  const stuck = startWorker({ folder: "ended", text: "The cat sleeps.", stuck: true });
  await once(stuck, "message");
  await stuck.terminate();
  const memory = await Memory.open("ended", { embedder });
  await memory.flush();
  assert.deepEqual(texts(await memory.recall("pet")), ["The cat sleeps."]);
});
