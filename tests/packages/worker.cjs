// Writes one record. If `stuck`, its embedder says that it was called and never answers.
const { parentPort, workerData } = require("node:worker_threads");
const { Memory } = require("memcore");

const { folder, text, stuck } = workerData;

function embedder(batch) {
  if (stuck) {
    parentPort.postMessage("embedding");
    return new Promise(() => {});
  }
  return batch.map(() => [0, 1]);
}

Memory.open(folder, { embedder }).then(async (memory) => {
  await memory.remember(text);
  await memory.flush();
});
