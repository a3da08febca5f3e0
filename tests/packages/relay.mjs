// Keeps a memory open, and makes the call on each line of its input: `[operation, ...arguments]`.
//
//     relay.mjs open
//     relay.mjs connect [URL TOKEN]
import { createInterface } from "node:readline";
import { Memory } from "memcore";

const [mode, url, token] = process.argv.slice(2);
const options = { project: "shop" };
if (token) {
  options.token = token;
}
const memory = await Memory[mode](url, options);

for await (const line of createInterface({ input: process.stdin })) {
  const [operation, ...parameters] = JSON.parse(line);
  const reply = await memory[operation](...parameters).catch((error) => ({ error: error.code }));
  console.log(JSON.stringify(reply));
}
