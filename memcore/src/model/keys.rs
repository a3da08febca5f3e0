//! The keys of the engine's state in a store. Their values are JSON, and never hold a record's
//! text.

use std::fmt::Display;

use super::row::ProjectId;
use crate::base::text;

/// `project:<project number>` holds the project's name and aliases.
pub const PROJECT: &str = "project:";
/// Holds the highest project number that was ever given.
pub const LAST_PROJECT: &str = "last-project";
/// `tally:<project number>` holds the project's counts.
pub const TALLY: &str = "tally:";
/// Holds the embedder's name, and the length of its vectors.
pub const EMBEDDER: &str = "embedder";
/// `gone:<hash>` marks that what has this hash was forgotten.
pub const TOMBSTONE: &str = "gone:";
/// Holds the time that erasure by age goes by.
pub const CLOCK: &str = "clock";
/// `session:<session hash>` holds the state of the session's capture.
pub const SESSION: &str = "session:";
/// `prompt:<hash of an imported prompt>` holds the turn that the prompt began.
pub const PROMPT: &str = "prompt:";
/// `reread:<project number>` holds the version of capture that last judged the project's rules.
pub const REREAD: &str = "reread:";
/// `conventions:<project number>` holds a name or a hash for each of the project's conventions.
pub const CONVENTIONS: &str = "conventions:";
/// `told:<session hash>` holds what the session was told, and when.
pub const DELIVERED: &str = "told:";

/// `job:<session hash>` holds the session's records that wait for the distiller.
pub const JOB: &str = "job:";
/// Holds what the distiller has spent, and how its last calls went.
pub const SPENDING: &str = "spending";
/// `topic:`, a project's number and a hash of a topic's name make the key that holds the topic.
pub const TOPIC: &str = "topic:";
/// `token:<token hash>` holds whose token it is, and what it allows.
pub const TOKEN: &str = "token:";
/// `remote:<project number>` holds the project's link to a team server.
pub const REMOTE: &str = "remote:";

/// The key for `name` under `prefix`.
pub fn of(prefix: &str, name: impl Display) -> String {
    format!("{prefix}{name}")
}

/// The key for a project's session under `prefix`.
pub fn session(prefix: &str, project: ProjectId, session: &str) -> String {
    of(prefix, text::digest(&[&project.to_string(), session]))
}
