// `relay.mjs open` or `relay.mjs connect [URL TOKEN]`: keeps a memory open, and makes the call on each line.
import { createInterface } from "node:readline";
import { Memory } from "memcore";

const [how, url, token] = process.argv.slice(2);
const memory = await Memory[how](url, { project: "shop", ...(token && { token }) });
for await (const line of createInterface({ input: process.stdin })) {
  const [operation, ...parameters] = JSON.parse(line);
  console.log(
    JSON.stringify(await memory[operation](...parameters).catch(({ code }) => ({ error: code }))),
  );
}
