// Compiled, as a module of each kind, and never run.
import { MemcoreError, Memory, type Filters } from "memcore";

export async function newest(filters: Filters): Promise<Date[]> {
  const memory = await Memory.open("memory", {
    project: "shop",
    embedder: (texts) => texts.map(() => [1, 0]),
  });
  const { id } = await memory.remember("text", { kind: "rule", expires_at: new Date() });
  // @ts-expect-error There is no such kind.
  await memory.remember("text", { kind: "poem" });
  const records = [
    await memory.get(id),
    ...(await memory.get([id])),
    ...(await memory.recall("query", filters)),
  ];
  return records.map((record) => record.created_at);
}

export const isMissing = (error: MemcoreError): boolean =>
  error instanceof MemcoreError && error.code === "not_found";
