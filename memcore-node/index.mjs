export { Memory, MemcoreError } from "./index.cjs";
