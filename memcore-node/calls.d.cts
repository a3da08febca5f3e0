export { PROGRAMS };
export { MemcoreError };
export { call };
export { dated };
export { draft };
export { filter };
export { handle };
export { serveEmbedder };
declare const PROGRAMS: string;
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
 * @type {(handle: number, operation: string, body: unknown, background?: boolean) => Promise<any>}
 */
declare const call: (handle: number, operation: string, body: unknown, background?: boolean) => Promise<any>;
/** @type {(fields: string | { text?: string, vector?: ArrayLike<number> | null }) => object} */
declare const draft: (fields: string | {
    text?: string;
    vector?: ArrayLike<number> | null;
}) => object;
/** @type {(record: any) => any} */
declare const dated: (record: any) => any;
/**
 * Options as the core's filter, where one kind, tag or status is a list of one.
 * @param {{ kind?: unknown, tag?: unknown, status?: unknown }} options
 */
declare const filter: ({ kind, tag, status, ...rest }: {
    kind?: unknown;
    tag?: unknown;
    status?: unknown;
}) => {
    kinds: unknown[];
    tags: unknown[];
    statuses: unknown[];
};
/**
 * Embeds what the core asks for, until the memory is closed.
 * @param {number} handle
 * @param {(texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>} embedder
 */
declare function serveEmbedder(handle: number, embedder: (texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>): Promise<void>;
/**
 * Holds a memory open, until nothing refers to the result any more or its worker ends.
 * @param {number} number
 */
declare function handle(number: number): {
    number: number;
};
