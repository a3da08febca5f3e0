// The tools, under the real AI SDK with a scripted model.
import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { Memory } from "memcore";
import { memoryTools } from "memcore/ai";

function reply(finishReason, part) {
  return {
    content: [part],
    finishReason: { unified: finishReason },
    usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } },
    warnings: [],
  };
}

function toolCall(toolName, input) {
  const part = { type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) };
  return reply("tool-calls", part);
}

test("a model saves and searches", async () => {
  const memory = await Memory.open("memory", { model: "none" });
  const text = "The bicycle is green.";
  const replies = [
    toolCall("remember", { text }),
    toolCall("searchMemory", { query: "bicycle" }),
    reply("stop", { type: "text", text: "Green." }),
  ];
  const model = new MockLanguageModelV4({ doGenerate: async () => replies.shift() });
  const result = await generateText({
    model,
    tools: memoryTools(memory),
    prompt: "Hello",
    stopWhen: stepCountIs(5),
  });

  assert.equal(result.text, "Green.");
  const [{ id, created_at }] = await memory.list();
  const lastRequest = model.doGenerateCalls.at(-1);
  const [searchResult] = lastRequest.prompt.at(-1).content;
  assert.deepEqual(searchResult.output.value, [
    { id, source: "assistant", date: created_at.toISOString(), text },
  ]);
});
