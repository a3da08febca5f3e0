//! The keys of the engine's state in a store. Their values are JSON, and never hold a record's
//! text.

/// Prefix; then a project's number. Its name and aliases.
pub const PROJECT: &str = "project:";
/// The highest project number that was ever given.
pub const LAST_PROJECT: &str = "last-project";
/// Prefix; then a project's number. Its counts.
pub const TALLY: &str = "tally:";
/// The embedder's name, and the length of its vectors.
pub const EMBEDDER: &str = "embedder";
/// Prefix; then a hash of something that was forgotten.
pub const TOMBSTONE: &str = "gone:";
/// The time that erasure by age goes by.
pub const CLOCK: &str = "clock";
/// Prefix; then a hash of a session. Where its capture stands.
pub const SESSION: &str = "session:";
/// Prefix; then a hash of an imported prompt. The turn that it began.
pub const PROMPT: &str = "prompt:";
/// Prefix; then a hash of a session. What it was told, and when.
pub const DELIVERED: &str = "told:";

/// Prefix; then a hash of a session. Its records that wait for the distiller.
pub const JOB: &str = "job:";
/// What the distiller has spent, and how its last calls went.
pub const SPENDING: &str = "spending";
/// Prefix; then a project's number, and a hash of a topic's name. The topic.
pub const TOPIC: &str = "topic:";
/// Prefix; then a token's hash. Whose it is, and what it allows.
pub const TOKEN: &str = "token:";
/// Prefix; then a project's number. Its link to a team server.
pub const REMOTE: &str = "remote:";

/// The key for `name` under `prefix`.
pub fn of(prefix: &str, name: impl std::fmt::Display) -> String {
    format!("{prefix}{name}")
}

/// The key for a project's session under `prefix`.
pub fn session(prefix: &str, project: super::row::ProjectId, session: &str) -> String {
    of(
        prefix,
        crate::base::text::digest(&[&project.to_string(), session]),
    )
}
