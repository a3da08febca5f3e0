// An agent loop with memory: `node agent.mjs FOLDER SESSION`, one message a line.
import { createInterface } from "node:readline";
import { Memory } from "memcore";

/**
 * Stands in for a model. It shows what one would be given.
 * @type {(context: string, message: string) => string}
 */
const model = (context, message) => {
  console.log(`${context}\nuser: ${message}`);
  return "Noted.";
};

const [folder, session] = process.argv.slice(2);
const memory = await Memory.open(folder);
let brief = await memory.context(undefined, { session });
for await (const message of createInterface({ input: process.stdin })) {
  const answer = model(brief + (await memory.context(message, { session })), message);
  await memory.observe(
    [
      { type: "prompt", text: message },
      { type: "answer", text: answer },
    ],
    { session },
  );
  brief = "";
}
await memory.close();
