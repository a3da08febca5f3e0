export { BIN_FOLDER };
export { MemcoreError };
export { call };
export { openHandle };
export { parseDates };
export { serveEmbedder };
export { toArray };
export { toDraft };
export { toFilter };
declare const BIN_FOLDER: string;
/** What every call rejects with. */
declare class MemcoreError extends Error {
    /** What went wrong. */
    code: import("./types.cjs").ErrorKind;
    /** The next step, where there is one. */
    hint: string | undefined;
    /** @param {import("./types.cjs").Error} error */
    constructor({ kind, message, hint }: import("./types.cjs").Error);
}
/**
 * Makes a call. One in the `background` does not keep the process alive.
 * @param {number} handle
 * @param {string} operation
 * @param {unknown} body
 * @param {{ background?: boolean }} [options]
 * @returns {Promise<any>}
 */
declare function call(handle: number, operation: string, body: unknown, { background }?: {
    background?: boolean;
}): Promise<any>;
/**
 * A record to write, from its text or its fields.
 * @param {string | { text?: string, vector?: ArrayLike<number> | null }} record
 * @returns {object}
 */
declare function toDraft(record: string | {
    text?: string;
    vector?: ArrayLike<number> | null;
}): object;
/**
 * Turns the times of a record into `Date`s, in place, and returns the record.
 * @param {any} record
 */
declare function parseDates(record: any): any;
/**
 * Options as the core's filter, where one kind, tag or status is a list of one.
 * @param {{ kind?: unknown, tag?: unknown, status?: unknown }} options
 */
declare function toFilter({ kind, tag, status, ...rest }: {
    kind?: unknown;
    tag?: unknown;
    status?: unknown;
}): {
    kinds: any[];
    tags: any[];
    statuses: any[];
};
/**
 * @param {unknown} oneOrMany
 * @returns {any[]}
 */
declare function toArray(oneOrMany: unknown): any[];
/**
 * Embeds what the core asks for, until the memory is closed. Each `embed` call delivers the result
 * of one batch, and waits for the next batch.
 * @param {number} handle
 * @param {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} embedder
 */
declare function serveEmbedder(handle: number, embedder: (texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>): Promise<void>;
/**
 * Opens a memory. It stays open until nothing refers to the handle, or its worker ends.
 * @param {"open" | "connect"} operation
 * @param {object} options
 * @returns {Promise<{ number: number }>}
 */
declare function openHandle(operation: "open" | "connect", options: object): Promise<{
    number: number;
}>;
