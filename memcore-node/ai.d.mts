/**
 * Tools with which a model searches and adds to `memory`. What it saves is marked as the
 * assistant's word.
 * @param {import("./index.cjs").Memory} memory
 * @returns {import("ai").ToolSet}
 */
export declare function memoryTools(memory: import("./index.cjs").Memory): import("ai").ToolSet;
