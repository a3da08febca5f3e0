// The quick start, in CommonJS.
const { Memory } = require("memcore");

Memory.open("memory").then(async (memory) => {
  await memory.remember("The customer is allergic to peanuts.");
  console.log((await memory.recall("Which foods must we avoid?"))[0].text);
});
