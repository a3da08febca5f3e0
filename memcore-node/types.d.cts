// Generated from the core's types by `make types`.

export type Activity = {
  /** Each day, the oldest first. */
  days: Array<Day>;
  /** The latest sessions that were told anything, the newest first. */
  sessions: Array<SessionTold>;
};

export type Answer = {
  /** The model's answer, or without one the records themselves. */
  text?: string;
  /** The records that it rests on. */
  sources?: Array<number>;
  /** Why the text is the records and not a model's answer. */
  unanswered?: string | null;
};

export type Author = ("person" | "script" | "host");

export type Block = {
  /** The text, between delimiters; empty when there is nothing to say. */
  text: string;
  /** The records in it. */
  ids: Array<number>;
  /** Why these, or why nothing. It quotes no text. */
  reason: string;
  /** One short line for the user, on what was told or learned. It is empty if nothing was. */
  receipt?: string;
  /** With `explain`: the earlier sessions that were considered, the likeliest first. */
  considered?: Array<Considered>;
};

export type Concern = {
  /** Why. */
  reason: Reason;
  /** One record, or two with the newer first. */
  records: Array<Record>;
};

export type Considered = {
  /** Its id. */
  session: string;
  /** How likely it is to bear on the prompt, from 0 to 1. */
  probability: number;
  /** What each signal added to the logarithm of the odds. */
  signals: { [name: string]: number };
  /** Whether it has a conclusion that could be told. */
  has_conclusion: boolean;
};

export type ContextRequest = {
  /** The moment: a prompt if there is a `text`, and otherwise the start. */
  moment?: (Moment | null);
  /** The prompt, path, error or command. */
  text?: string;
  /** The session. It is never told its own turns, nor the same thing twice. */
  session?: string | null;
  /** The subagent that asks. It does not know what its parent or another subagent was told. */
  agent?: string | null;
  /** The session that this one goes on from, as after `/clear`. The brief leads with its thread. */
  continues?: string | null;
  /** The folder that the session was started in, or that a command runs in, relative to the project's root. */
  subfolder?: string | null;
  /** About how many tokens the block may have: 1,500 unless given. It is never over 9,500 bytes. */
  budget?: number | null;
  /** The most memories for a prompt: 3 unless given. */
  limit?: number | null;
  /** How clearly a memory must bear on a prompt, from 0 to 1: 0.5 unless given. */
  threshold?: number | null;
  /** Files in the project's root that the agent reads anyway. What they say is left out. `CLAUDE.md` and `AGENTS.md` unless given. */
  instructions?: Array<string> | null;
  /** Milliseconds to wait for the model to load before using keywords alone: no limit unless given. */
  patience?: number | null;
  /** Whether to give the sessions that were considered for a prompt. The block then does not count as told. */
  explain?: boolean;
};

export type Day = {
  /** Its date. */
  date: string;
  /** Records from it. */
  records: number;
  /** About how many tokens were injected. */
  injected: number;
  /** What the distiller spent, over all projects. */
  distiller: Spent;
};

export type Delivery = {
  /** When. */
  at: Date | string;
  /** On what occasion. */
  moment: Moment;
  /** The records in it. */
  ids: Array<number>;
  /** About how many tokens it had. */
  tokens: number;
  /** The subagent that it went to, if it did not go to the session's main agent. */
  agent?: string | null;
};

export type Distil = {
  /** Whether to queue all history in scope that was never distilled, such as imported sessions. */
  history?: boolean;
  /** Whether only to estimate. */
  dry_run?: boolean;
};

export type DistillerHealth = {
  /** The provider's name. */
  provider: string;
  /** What was spent today. */
  today: Spent;
  /** The most calls in a day. */
  daily_calls: number;
  /** Records that wait. */
  backlog: number;
  /** Records among them that the model failed on. `distil` tries them again. */
  set_aside: number;
  /** When a call last succeeded. */
  last_success?: string | null;
  /** What last went wrong, until a call succeeds. */
  last_error?: string | null;
};

export type Draft = {
  /** What it says. */
  text?: string;
  /** What sort of thing it is: a note unless given. */
  kind?: (Kind | null);
  /** Whose word it is: the user's unless given. */
  source?: (Source | null);
  /** The person who said it. */
  speaker?: string | null;
  /** One line that stands for it. */
  title?: string | null;
  /** Types and concepts. */
  tags?: Array<string>;
  /** The files it is about. */
  files?: Array<string>;
  /** The session it comes from. */
  session?: string | null;
  /** The caller's own fields. */
  metadata?: { [name: string]: unknown };
  /** Writing a key again updates that record; writing it unchanged does nothing. */
  key?: string | null;
  /** When it was said or done: now unless given. */
  created_at?: Date | string | null;
  /** When it stops holding. */
  expires_at?: Date | string | null;
  /** Whether it leads the brief and never fades. */
  pinned?: boolean;
  /** The records it was drawn from. */
  derived_from?: Array<number>;
  /** Whether it holds in every project. */
  global?: boolean;
  /** The record that it supersedes. */
  replaces?: number | null;
  /** For an agent: the user's own words, which make this the user's record. */
  quote?: string | null;
  /** Its embedding, if the caller has one. */
  vector?: ArrayLike<number> | null;
};

export type Entry = {
  /** What it says. */
  text?: string;
  /** What sort of thing it is: a note unless given. */
  kind?: (Kind | null);
  /** Whose word it is: the user's unless given. */
  source?: (Source | null);
  /** The person who said it. */
  speaker?: string | null;
  /** One line that stands for it. */
  title?: string | null;
  /** Types and concepts. */
  tags?: Array<string>;
  /** The files it is about. */
  files?: Array<string>;
  /** The session it comes from. */
  session?: string | null;
  /** The caller's own fields. */
  metadata?: { [name: string]: unknown };
  /** Writing a key again updates that record; writing it unchanged does nothing. */
  key?: string | null;
  /** When it was said or done: now unless given. */
  created_at?: Date | string | null;
  /** When it stops holding. */
  expires_at?: Date | string | null;
  /** Whether it leads the brief and never fades. */
  pinned?: boolean;
  /** The records it was drawn from. */
  derived_from?: Array<number>;
  /** Whether it holds in every project. */
  global?: boolean;
  /** The record that it supersedes. */
  replaces?: number | null;
  /** For an agent: the user's own words, which make this the user's record. */
  quote?: string | null;
  /** Its embedding, if the caller has one. */
  vector?: ArrayLike<number> | null;
  id?: number | null;
  project?: string | null;
  owner?: string | null;
  updated_at?: Date | string | null;
  status?: Status;
  superseded_by?: number | null;
  repeats?: number;
  times_asked?: number;
  candidate?: boolean;
  confirmed_at?: Date | string | null;
  edited_at?: string | null;
  erase_at?: Date | string | null;
  history?: Array<Revision>;
};

export type Error = {
  /** What went wrong. */
  kind: ErrorKind;
  /** What happened, in a sentence. */
  message: string;
  /** The next step, where there is one. */
  hint?: string | null;
};

export type ErrorKind = ("invalid" | "not_found" | "denied" | "limit" | "storage" | "damaged" | "incompatible" | "model" | "unavailable");

export type Estimate = {
  /** Records to send. */
  records: number;
  /** Calls to make. */
  calls: number;
  /** About how many tokens the model would read. */
  tokens: number;
};

export type Event = {
  /** The session's id. A subagent's events carry its parent's. */
  session?: string;
  /** The id of its turn. Without one, it belongs to the session's latest prompt. */
  turn?: string | null;
  /** Its own id, such as a tool call's. */
  id?: string | null;
  /** When it happened: now unless given. */
  at?: Date | string | null;
  /** The agent program that it happened in. */
  host?: string | null;
  /** The git branch that was checked out. */
  branch?: string | null;
  /** The folder that the session was started in, if that is below the project's root. */
  subfolder?: string | null;
  /** Whether it is read from a transcript, after the fact. */
  imported?: boolean;
  /** Who wrote it, if it is a prompt. */
  author?: Author;
} & ({
  type: "start";
} | {
  type: "prompt";
  /** The message. */
  text: string;
} | {
  type: "answer";
  /** The answer. */
  text: string;
} | {
  type: "plan";
  /** The plan. */
  text: string;
} | {
  type: "choice";
  /** A line for each: `question → answer`. */
  text: string;
} | {
  type: "refusal";
  /** The reason. */
  text: string;
} | {
  type: "report";
  /** Its final message. */
  text: string;
} | {
  type: "read";
  /** Its path. */
  path: string;
} | {
  type: "edit";
  /** Its path. */
  path: string;
} | {
  type: "command";
  /** The command line. */
  command: string;
  /** What it printed. Only the line that says why it failed is kept, or the address of the pull request or issue that it opened. */
  output?: string;
  /** Whether it failed. Without this, its output decides. */
  failed?: boolean | null;
} | {
  type: "commit";
  /** The first line of its message. */
  subject: string;
  /** Its hash. */
  hash?: string | null;
} | {
  type: "compaction";
  /** The summary. */
  text: string;
} | {
  type: "rewind";
} | {
  type: "end";
  /** The host's title for it. */
  title?: string | null;
});

export type ExchangeInfo = {
  /** Its records, oldest first. */
  ids: Array<number>;
  /** What was asked, in a line. It is empty if the prompt was not kept. */
  asked: string;
  /** The few sentences that say what came of it. After a correction, they are the last word. */
  conclusion: string;
  /** The record that the conclusion is from. */
  conclusion_id?: number | null;
  /** The files that were changed. */
  files?: Array<string>;
  /** Each commit's hash, if it is known, and its subject. */
  commits?: Array<string>;
};

export type Export = {
  /** The last id of the page before. */
  after?: number;
  /** The most to return: all unless given. */
  limit?: number | null;
};

export type Filter = {
  /** Any of these kinds. */
  kinds?: Array<Kind>;
  /** All of these tags. */
  tags?: Array<string>;
  /** Whose word it is. */
  source?: (Source | null);
  /** The person who said it. */
  speaker?: string | null;
  /** The session it comes from. */
  session?: string | null;
  /** A file that it names: the path, its end, or a folder above it. */
  file?: string | null;
  /** The caller's own name for it. */
  key?: string | null;
  /** Created at or after this time. */
  since?: Date | string | null;
  /** Created before this time. */
  until?: Date | string | null;
  /** Fields that its metadata has, with these values. */
  metadata?: { [name: string]: unknown };
  /** Any of these statuses, expired or not. Without any: active and not expired. */
  statuses?: Array<Status>;
};

export type Floats = (string | Array<number>);

export type Folder = {
  /** The top of the working tree. Files are recorded relative to it. */
  root: string;
  /** What worktrees share: git's common directory, or else the root. */
  anchor: string;
  /** The remote as `host/path`, without scheme, credentials or port. */
  remote?: string | null;
  /** The anchor's inode and time of birth, which survive a move within one disk. */
  stamp?: string | null;
};

export type Forget = {
  /** The records. */
  ids?: Array<number>;
  /** In place of ids: whatever has every word of this, in any field or earlier wording. */
  query?: string | null;
  /** In place of ids: the records that pass this, of any status unless it names some. */
  filter?: (Filter | null);
  /** Whether only to say what would go. */
  dry_run?: boolean;
  /** What a dry run answered. If the erasure would now do anything else, it is refused. */
  expected?: (Forgotten | null);
  /** For an agent that forgets the user's record: the user's words that ask for it. */
  quote?: string | null;
};

export type Forgotten = {
  /** Erased: the records that were named, and those that rest on them. */
  erased: Array<number>;
  /** Reworded: they stay, without the forgotten text. */
  scrubbed: Array<number>;
  /** Hidden now and erased in a week, because an agent asked. */
  hidden: Array<number>;
  /** Left as they are, though they have the same words as an erased rule, decision, note or todo. */
  mentions: Array<number>;
};

export type Health = {
  /** The handle's project, if it exists yet. */
  project?: (ProjectInfo | null);
  /** Records in every project. */
  records: number;
  /** Records that are found by keywords alone until their vectors are computed. */
  unembedded: number;
  /** The records in scope that the embedder fails on. They are found by keywords, and `flush` tries them again. */
  unembeddable?: Array<number>;
  /** The embedder's name. */
  model?: string | null;
  /** Whether it can answer, and why not. */
  embedder: ModelState;
  /** How distillation is going, if it is on. */
  distiller?: (DistillerHealth | null);
  /** The last failure of the work in the background, until that work succeeds. */
  fault?: string | null;
};

export type Hit = {
  /** Its number, shown as `#342`. */
  id: number;
  /** Its project's name. A record without one is global: its owner sees it in every project. */
  project?: string | null;
  /** The team member who wrote it. */
  owner?: string | null;
  /** What sort of thing it is. */
  kind: Kind;
  /** Whose word it is. */
  source: Source;
  /** The person who said it. */
  speaker?: string | null;
  /** What it says. */
  text: string;
  /** One line that stands for it. */
  title?: string | null;
  /** Types (`bugfix`) and concepts (`gotcha`). */
  tags: Array<string>;
  /** The files it is about, relative to the project's root. */
  files: Array<string>;
  /** The session it comes from. */
  session?: string | null;
  /** The caller's own fields. */
  metadata: { [name: string]: unknown };
  /** The caller's own name for it, unique in the project. */
  key?: string | null;
  /** When it was said or done. */
  created_at: Date;
  /** When it last changed. */
  updated_at: Date;
  /** When it stops holding. */
  expires_at?: Date | null;
  /** Whether it still holds. */
  status: Status;
  /** The record that replaced it. */
  superseded_by?: number | null;
  /** Whether it leads the brief and never fades. */
  pinned: boolean;
  /** The records it was drawn from. Forgetting one of them erases this one too. */
  derived_from: Array<number>;
  /** How many times it was said again. */
  repeats?: number;
  /** For a rule that was learned as a habit: how many times the user asked for it. */
  times_asked?: number;
  /** It may hold, but nobody has confirmed it: a rule from old history, a faded habit, or a note drawn from a prompt. It can be searched, and is never in the brief. */
  candidate?: boolean;
  /** When a person last confirmed it. */
  confirmed_at?: Date | null;
  /** When a person last edited or pinned it. */
  edited_at?: string | null;
  /** When it will be erased, after an agent forgot it. Making it active again cancels that. */
  erase_at?: Date | null;
  /** Its id on the team server that it is shared with. */
  team_id?: number | null;
  /** A hash of the clone that it was made in. It goes with that clone if the two part. */
  checkout?: number | null;
  /** Its earlier wordings, oldest first. */
  history?: Array<Revision>;
  /** Higher is better. Scores compare within one search only. */
  score: number;
  /** How clearly it bears on the query, from 0 to 1, whatever else was found. */
  relevance: number;
  /** The part of a long record that matched. */
  passage?: string | null;
  /** If the record is a user's prompt: the reply to it. After a correction, it is the last word. */
  answer?: string | null;
  /** If the record was captured in a session: the exchange that this hit stands for. */
  exchange?: (ExchangeInfo | null);
  /** With `explain`: what each signal added to the score. */
  signals?: { [name: string]: number };
  /** With `explain`: why this near miss is not among the hits. */
  left_out?: string | null;
};

export type Import = {
  /** The records, as `export` gives them. Only `text` is required. */
  records?: Array<Entry>;
  /** Whether a record goes to the project that it names, rather than to the handle's. */
  keep_projects?: boolean;
};

export type Imported = {
  /** New records. */
  created: number;
  /** Records whose key was there with other contents. */
  updated: number;
  /** Records whose key was there just so. */
  unchanged: number;
  /** Records left out because they were forgotten before. */
  forgotten: number;
  /** Records that lost a secret or a private span. */
  redacted: number;
  /** The new id for each id in the input. */
  ids: { [name: string]: number };
};

export type Kind = ("rule" | "decision" | "note" | "todo" | "turn" | "episode" | "summary");

export type Listing = {
  /** Which records. */
  filter?: Filter;
  /** The most to return: all unless given. */
  limit?: number | null;
  /** How many to skip. */
  offset?: number;
};

export type ModelState = ({
  state: "idle";
} | {
  state: "fetching";
  /** Which one. */
  file: string;
  /** Bytes so far. */
  done: number;
  /** Bytes in all, or 0 if that is not known. */
  total: number;
} | {
  state: "loading";
} | {
  state: "ready";
} | {
  state: "unavailable";
  /** Why. */
  reason: string;
});

export type Moment = ("start" | "compacted" | "subagent" | "prompt" | "brief_and_prompt" | "file" | "failure" | "command");

export type Observed = {
  /** The records that it made or changed. */
  ids: Array<number>;
  /** What was kept, or why nothing was. It never quotes the event. */
  reason: string;
};

export type Outcome = ("created" | "updated" | "unchanged" | "strengthened");

export type Pack = {
  /** A topic's name. */
  topic?: string | null;
  /** A question. */
  question?: string;
  /** About how many tokens: 3,000 unless given. */
  budget?: number | null;
};

export type ProjectChange = ({
  action: "rename";
  /** Its name now. */
  name: string;
  /** Its new name. */
  to: string;
} | {
  action: "merge";
  /** The project that ends. */
  name: string;
  /** The project that stays. */
  into: string;
} | {
  action: "forget";
  /** Its name. */
  name: string;
});

export type ProjectInfo = {
  /** Its name. */
  name: string;
  /** How many records it has. */
  records: number;
  /** Changes whenever one of its records does. */
  revision: string;
  /** The folders that it was seen in. */
  folders: Array<string>;
  /** Its remotes, as `host/path`. */
  remotes: Array<string>;
};

export type ProjectRef = (string | Folder);

export type Query = {
  /** What to look for. It may be empty when there is a `vector`. */
  text?: string;
  /** The most hits to return: 10 unless given. */
  limit?: number | null;
  /** Applied before ranking, so a narrow filter still fills the limit. */
  filter?: Filter;
  /** The moment that "last week" and ages count from. It filters nothing. */
  now?: Date | string | null;
  /** Whether to give each hit's signals, and to add near misses with why they were left out. */
  explain?: boolean;
  /** The query's embedding, if the caller has one. */
  vector?: ArrayLike<number> | null;
  /** Milliseconds to wait for the model to load before using keywords alone: no limit unless given. */
  patience?: number | null;
};

export type Reason = ("conflict" | "copy" | "file_gone" | "unconfirmed" | "new" | "recurring" | "candidate");

export type Record = {
  /** Its number, shown as `#342`. */
  id: number;
  /** Its project's name. A record without one is global: its owner sees it in every project. */
  project?: string | null;
  /** The team member who wrote it. */
  owner?: string | null;
  /** What sort of thing it is. */
  kind: Kind;
  /** Whose word it is. */
  source: Source;
  /** The person who said it. */
  speaker?: string | null;
  /** What it says. */
  text: string;
  /** One line that stands for it. */
  title?: string | null;
  /** Types (`bugfix`) and concepts (`gotcha`). */
  tags: Array<string>;
  /** The files it is about, relative to the project's root. */
  files: Array<string>;
  /** The session it comes from. */
  session?: string | null;
  /** The caller's own fields. */
  metadata: { [name: string]: unknown };
  /** The caller's own name for it, unique in the project. */
  key?: string | null;
  /** When it was said or done. */
  created_at: Date;
  /** When it last changed. */
  updated_at: Date;
  /** When it stops holding. */
  expires_at?: Date | null;
  /** Whether it still holds. */
  status: Status;
  /** The record that replaced it. */
  superseded_by?: number | null;
  /** Whether it leads the brief and never fades. */
  pinned: boolean;
  /** The records it was drawn from. Forgetting one of them erases this one too. */
  derived_from: Array<number>;
  /** How many times it was said again. */
  repeats?: number;
  /** For a rule that was learned as a habit: how many times the user asked for it. */
  times_asked?: number;
  /** It may hold, but nobody has confirmed it: a rule from old history, a faded habit, or a note drawn from a prompt. It can be searched, and is never in the brief. */
  candidate?: boolean;
  /** When a person last confirmed it. */
  confirmed_at?: Date | null;
  /** When a person last edited or pinned it. */
  edited_at?: string | null;
  /** When it will be erased, after an agent forgot it. Making it active again cancels that. */
  erase_at?: Date | null;
  /** Its id on the team server that it is shared with. */
  team_id?: number | null;
  /** A hash of the clone that it was made in. It goes with that clone if the two part. */
  checkout?: number | null;
  /** Its earlier wordings, oldest first. */
  history?: Array<Revision>;
};

export type Revision = {
  /** What it said. */
  text: string;
  /** When it was reworded. */
  until: string;
};

export type Scope = {
  /** The project that is read and written. */
  project?: ProjectRef;
  /** Whether global records are read too. */
  global?: boolean;
  /** Whether every project is read, and global records. */
  all?: boolean;
  /** Whether the caller is an agent, which speaks as the user only by quoting the user. */
  agent?: boolean;
  /** Whether to store text as given, with its secrets and `<private>` spans. */
  unredacted?: boolean;
  /** The time zone that dates in queries are read in, as an IANA name or an offset: the caller's unless given. */
  zone?: string | null;
};

export type Session = {
  /** The host's id for it. */
  id: string;
  /** Its project's name. */
  project?: string | null;
  /** The agent program that it ran in. */
  host?: string | null;
  /** The time of its first record. */
  started_at: Date | string;
  /** The time of its last record. */
  ended_at: Date | string;
  /** The host's title for it. */
  title?: string | null;
  /** What it was started for. */
  goal: string;
  /** What came of its last piece of work. */
  outcome: string;
  /** What was left to do at its end. It is empty if nothing was said to be. */
  left: string;
  /** The git branch that it ended on. */
  branch?: string | null;
  /** The files that it changed. */
  files: Array<string>;
  /** Each commit's hash, if it is known, and its subject. */
  commits: Array<string>;
  /** The numbers of the pull requests that it opened, or that its prompts name. */
  pull_requests: Array<number>;
  /** Whether a script ran it, and not a person. */
  headless: boolean;
  /** Its exchanges, oldest first. */
  exchanges: Array<ExchangeInfo>;
  /** Its turns, episodes and summaries, oldest first. */
  records: Array<Record>;
};

export type SessionInfo = {
  /** The host's id for it. */
  id: string;
  /** Its project's name. */
  project?: string | null;
  /** The agent program that it ran in. */
  host?: string | null;
  /** The time of its first record. */
  started_at: Date | string;
  /** The time of its last record. */
  ended_at: Date | string;
  /** The host's title for it. */
  title?: string | null;
  /** What it was started for. */
  goal: string;
  /** What came of its last piece of work. */
  outcome: string;
  /** What was left to do at its end. It is empty if nothing was said to be. */
  left: string;
  /** The git branch that it ended on. */
  branch?: string | null;
  /** The files that it changed. */
  files: Array<string>;
  /** Each commit's hash, if it is known, and its subject. */
  commits: Array<string>;
  /** The numbers of the pull requests that it opened, or that its prompts name. */
  pull_requests: Array<number>;
  /** Whether a script ran it, and not a person. */
  headless: boolean;
};

export type SessionListing = {
  /** Only those that were on this branch at some time. */
  branch?: string | null;
  /** Only those that went on until this time or later. */
  since?: Date | string | null;
  /** The most to return: 20 unless given. */
  limit?: number | null;
  /** How many to skip. */
  offset?: number;
};

export type SessionTold = {
  /** The session's id. */
  session: string;
  /** Each block, in order. */
  deliveries: Array<Delivery>;
};

export type Source = ("user" | "assistant" | "tool");

export type Spent = {
  /** Calls made, whether or not they succeeded. */
  calls: number;
  /** Tokens read and written. */
  tokens: number;
};

export type Status = ("active" | "superseded" | "archived" | "done");

export type Supersede = {
  /** The record that no longer holds. */
  id: number;
  /** The record that replaces it. */
  by: number;
  /** For an agent that supersedes the user's record: the user's words that ask for it. */
  quote?: string | null;
};

export type Timeline = {
  /** The record in the middle. */
  id: number;
  /** How many earlier ones: 5 unless given. */
  before?: number | null;
  /** How many later ones: 5 unless given. */
  after?: number | null;
};

export type Topic = {
  /** Its name in the project. */
  name?: string;
  /** What to search for. Without it, the newest records that pass the filter are taken. */
  query?: string;
  /** What a record must meet. */
  filter?: Filter;
};

export type TopicChange = ({
  save: Topic;
} | {
  remove: string;
});

export type Update = {
  /** The record. */
  id?: number;
  /** A new wording. The old one goes to its history. */
  text?: string | null;
  /** A new title; an empty one removes it. */
  title?: string | null;
  /** A new kind. */
  kind?: (Kind | null);
  /** Whose word it is. An agent cannot set this. */
  source?: (Source | null);
  /** All of its tags. */
  tags?: Array<string> | null;
  /** All of its files. */
  files?: Array<string> | null;
  /** Fields to set in its metadata; `null` removes one. */
  metadata?: { [name: string]: unknown } | null;
  /** Whether it leads the brief and never fades. */
  pinned?: boolean | null;
  /** A new status. `active` undoes superseding, archiving and an agent's forgetting. */
  status?: (Status | null);
  /** When it stops holding. */
  expires_at?: Date | string | null;
  /** Whether to remove its expiry. */
  never_expires?: boolean;
  /** Whether a person has looked at it and says that it holds. */
  confirm?: boolean;
  /** For an agent that changes the user's record: the user's words that ask for it. */
  quote?: string | null;
};

export type Wording = {
  /** The text. */
  text: string;
  /** When its record was created. Without this, it stands for any record of the project. */
  created_at?: Date | string | null;
};

export type Written = {
  /** Its number, shown as `#342`. */
  id: number;
  /** Its project's name. A record without one is global: its owner sees it in every project. */
  project?: string | null;
  /** The team member who wrote it. */
  owner?: string | null;
  /** What sort of thing it is. */
  kind: Kind;
  /** Whose word it is. */
  source: Source;
  /** The person who said it. */
  speaker?: string | null;
  /** What it says. */
  text: string;
  /** One line that stands for it. */
  title?: string | null;
  /** Types (`bugfix`) and concepts (`gotcha`). */
  tags: Array<string>;
  /** The files it is about, relative to the project's root. */
  files: Array<string>;
  /** The session it comes from. */
  session?: string | null;
  /** The caller's own fields. */
  metadata: { [name: string]: unknown };
  /** The caller's own name for it, unique in the project. */
  key?: string | null;
  /** When it was said or done. */
  created_at: Date;
  /** When it last changed. */
  updated_at: Date;
  /** When it stops holding. */
  expires_at?: Date | null;
  /** Whether it still holds. */
  status: Status;
  /** The record that replaced it. */
  superseded_by?: number | null;
  /** Whether it leads the brief and never fades. */
  pinned: boolean;
  /** The records it was drawn from. Forgetting one of them erases this one too. */
  derived_from: Array<number>;
  /** How many times it was said again. */
  repeats?: number;
  /** For a rule that was learned as a habit: how many times the user asked for it. */
  times_asked?: number;
  /** It may hold, but nobody has confirmed it: a rule from old history, a faded habit, or a note drawn from a prompt. It can be searched, and is never in the brief. */
  candidate?: boolean;
  /** When a person last confirmed it. */
  confirmed_at?: Date | null;
  /** When a person last edited or pinned it. */
  edited_at?: string | null;
  /** When it will be erased, after an agent forgot it. Making it active again cancels that. */
  erase_at?: Date | null;
  /** Its id on the team server that it is shared with. */
  team_id?: number | null;
  /** A hash of the clone that it was made in. It goes with that clone if the two part. */
  checkout?: number | null;
  /** Its earlier wordings, oldest first. */
  history?: Array<Revision>;
  /** What the write did. */
  outcome: Outcome;
  /** The records that it superseded. */
  superseded: Array<number>;
  /** The kinds of private text that were removed from it. */
  redacted: Array<string>;
};
