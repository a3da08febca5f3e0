export { Memory };
export { MemcoreError };
import { BIN_FOLDER, MemcoreError, call, openHandle, parseDates, serveEmbedder, toArray, toDraft, toFilter } from "./calls.cjs";
import type * as core from "./types.cjs";
export type Scope = {
    /**
     * `default` unless named. One project for each end user keeps
     * their memories apart.
     */
    project?: string;
    includeGlobal?: boolean;
    allProjects?: boolean;
    /**
     * Whether secrets and `<private>` spans are removed before
     * storing: true unless given.
     */
    redact?: boolean;
    /**
     * The time zone of dates in queries, as an IANA name.
     */
    zone?: string;
};
export type Model = {
    /**
     * A hub name, a folder, or "none".
     */
    model?: string;
    /**
     * Takes the model's place.
     */
    embedder?: (texts: string[]) => ArrayLike<number>[] | Promise<ArrayLike<number>[]>;
    /**
     * Names the embedder's vectors; a store refuses any other's.
     */
    embedderName?: string;
};
export type Filters = Omit<core.Filter, "kinds" | "tags" | "statuses"> & {
    kind?: core.Kind | core.Kind[];
    tag?: string | string[];
    status?: core.Status | core.Status[];
};
/** A memory, bound to one project. */
declare class Memory {
    #private;
    /**
     * Use `Memory.open` or `Memory.connect`.
     * @param {{ number: number }} handle
     * @param {core.Scope} scope
     */
    constructor(handle: {
        number: number;
    }, scope: core.Scope);
    /**
     * Opens a data directory in this process: the user's own unless `folder` names one.
     * @param {string} [folder]
     * @param {Scope & Model} [options]
     */
    static open(folder?: string, { model, embedder, embedderName, ...scope }?: Scope & Model): Promise<Memory>;
    /**
     * Connects to a team server, or without a `url` to the local service. The token defaults to
     * MEMCORE_TOKEN.
     * @param {string | URL} [url]
     * @param {Scope & { token?: string, insecure?: boolean }} [options]
     */
    static connect(url?: string | URL, { token, insecure, ...scope }?: Scope & {
        token?: string;
        insecure?: boolean;
    }): Promise<Memory>;
    /**
     * A handle on another project of the same memory. It costs nothing, and closes with this one.
     * @param {string} name
     */
    project(name: string): Memory;
    /**
     * Closes the memory. What was written is durable already.
     * @returns {Promise<void>}
     */
    close(): Promise<void>;
    /**
     * Makes any call of the HTTP API, such as `review` or `pack`, with plain values.
     * @param {string} operation
     * @param {unknown} [request]
     * @returns {Promise<any>}
     */
    call(operation: string, request?: unknown): Promise<any>;
    /**
     * Stores a record, durably.
     * @param {string} text
     * @param {Omit<core.Draft, "text">} [fields]
     * @returns {Promise<core.Written>}
     */
    remember(text: string, fields?: Omit<core.Draft, "text">): Promise<core.Written>;
    /**
     * Stores several records, each a text or its fields, in one commit.
     * @param {(string | core.Draft)[]} records
     * @returns {Promise<core.Written[]>}
     */
    rememberMany(records: (string | core.Draft)[]): Promise<core.Written[]>;
    /**
     * The records that bear on a query, the best first. With an empty query and a `vector`, the
     * nearest ones.
     * @param {string} text
     * @param {Filters & Pick<core.Query, "limit" | "now" | "explain" | "vector">} [options]
     * @returns {Promise<core.Hit[]>}
     */
    recall(text: string, { limit, now, explain, vector, ...filters }?: Filters & Pick<core.Query, "limit" | "now" | "explain" | "vector">): Promise<core.Hit[]>;
    /**
     * The record with an id, or those with several.
     * @template {number | number[]} Ids
     * @param {Ids} ids
     * @returns {Promise<Ids extends number ? core.Record : core.Record[]>}
     */
    get<Ids extends number | number[]>(ids: Ids): Promise<Ids extends number ? core.Record : core.Record[]>;
    /**
     * The records that pass the filters, newest first.
     * @param {Filters & { limit?: number, offset?: number }} [options]
     * @returns {Promise<core.Record[]>}
     */
    list({ limit, offset, ...filters }?: Filters & {
        limit?: number;
        offset?: number;
    }): Promise<core.Record[]>;
    /**
     * A record with those around it, oldest first.
     * @param {number} id
     * @param {Omit<core.Timeline, "id">} [options]
     * @returns {Promise<core.Record[]>}
     */
    timeline(id: number, options?: Omit<core.Timeline, "id">): Promise<core.Record[]>;
    /**
     * The sessions, the latest first, each with its goal and its outcome.
     * @param {core.SessionListing} [options]
     * @returns {Promise<core.SessionInfo[]>}
     */
    sessions(options?: core.SessionListing): Promise<core.SessionInfo[]>;
    /**
     * One session, with its exchanges and its records.
     * @param {string} id
     * @returns {Promise<core.Session>}
     */
    session(id: string): Promise<core.Session>;
    /**
     * Changes a record. An old wording stays in its history.
     * @param {number} id
     * @param {Omit<core.Update, "id">} changes
     * @returns {Promise<core.Written>}
     */
    update(id: number, changes: Omit<core.Update, "id">): Promise<core.Written>;
    /**
     * Marks a record as replaced by another.
     * @param {number} id
     * @param {number} by
     * @returns {Promise<core.Record>}
     */
    supersede(id: number, by: number): Promise<core.Record>;
    /**
     * Erases records, with what was derived from them. Gives the ids of all that went.
     * @param {number | number[]} ids
     * @returns {Promise<number[]>}
     */
    forget(ids: number | number[]): Promise<number[]>;
    /**
     * Adds records, or a JSON Lines file of them, under new ids.
     * @param {string | core.Entry[]} source
     * @returns {Promise<core.Imported>}
     */
    import(source: string | core.Entry[]): Promise<core.Imported>;
    /**
     * Every record of any status; or, written to a JSON Lines file, their number.
     * @template {string | undefined} [File=undefined]
     * @param {File} [file]
     * @returns {Promise<File extends string ? number : core.Record[]>}
     */
    export<File extends string | undefined = undefined>(file?: File): Promise<File extends string ? number : core.Record[]>;
    /**
     * Waits until every record has its vector.
     * @returns {Promise<void>}
     */
    flush(): Promise<void>;
    /**
     * Captures events such as `{ type: "prompt", text }`, and says what came of each.
     * @param {core.Event | core.Event[]} events
     * @param {{ session?: string }} [options]
     * @returns {Promise<core.Observed[]>}
     */
    observe(events: core.Event | core.Event[], { session }?: {
        session?: string;
    }): Promise<core.Observed[]>;
    /**
     * What to put before the model for a prompt, or without one the session's brief. It may be empty.
     * @param {string} [prompt]
     * @param {Pick<core.ContextRequest, "session" | "budget" | "limit" | "threshold">} [options]
     * @returns {Promise<string>}
     */
    context(prompt?: string, options?: Pick<core.ContextRequest, "session" | "budget" | "limit" | "threshold">): Promise<string>;
    /**
     * How much is stored, and whether the model works.
     * @returns {Promise<core.Health>}
     */
    status(): Promise<core.Health>;
}
