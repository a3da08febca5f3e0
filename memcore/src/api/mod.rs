//! What callers use: the [`Memory`] trait, its operations, and their forms on the wire and in
//! files.

pub mod admin;
mod memory;
mod table;
pub mod transfer;

pub use self::memory::{Call, Envelope, Flag, Memory, OPERATIONS, Operation, Reply};
pub(crate) use self::table::with_operations;

/// The MCP tools that change nothing.
pub const READ_TOOLS: [&str; 5] = ["search", "get", "timeline", "sessions", "brief"];
