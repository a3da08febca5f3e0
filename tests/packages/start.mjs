// The quick start, as an ES module.
import { Memory } from "memcore";

const memory = await Memory.open("memory");
await memory.remember("The customer is allergic to peanuts.");
console.log((await memory.recall("Which foods must we avoid?"))[0].text);
