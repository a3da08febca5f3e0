//! The sizes past which memcore refuses input.

use super::error::{ErrorKind, Result};

/// Bytes in a record's text, or in a query.
pub const TEXT: usize = 1 << 20;
/// Bytes in a title, tag, file, key, session, speaker or project name.
pub const LABEL: usize = 4096;
/// Tags, files or sources on one record.
pub const LABELS: usize = 1000;
/// Bytes in a record's metadata, as JSON.
pub const METADATA: usize = 256 << 10;
/// Levels of nesting in a record's metadata.
pub const NESTING: usize = 32;
/// Dimensions of a vector.
pub const DIMENSIONS: usize = 8192;
/// Hits of one recall.
pub const HITS: usize = 1000;
/// Bytes in one line of an imported file, or in one hook event.
pub const LINE: usize = 64 << 20;
/// Bytes in a file of settings, ours or a host's.
pub const FILE: usize = 256 << 20;
/// Bytes in one request to the local service, and so in one imported file of records.
pub const REQUEST: usize = 2 << 30;
/// Bytes of context that a hook injects. Every host accepts this much.
pub const CONTEXT: usize = 9500;

/// Refuses `size` when it is over `limit`.
pub fn check(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit {
        return Err(ErrorKind::Limit.error(format!("{what}: {size} is over the limit of {limit}")));
    }
    Ok(())
}
