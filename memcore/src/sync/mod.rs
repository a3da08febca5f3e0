//! Exchanging a project's changes with a team server.
//!
//! Everything reads and writes the local store, so nothing waits for the server. A sync compares
//! both sides with what they last agreed on: local changes are pushed, and then the server's are
//! pulled. Only a tombstone erases. A record that one side merely lacks is sent to it again.
//!
//! As in Git, `ours` is the local side and `theirs` is the server's.

mod exchange;
mod link;
mod pull;
mod push;
mod remote;

#[cfg(feature = "http")]
pub use self::remote::over_http;
pub use self::remote::{Connect, Links};
