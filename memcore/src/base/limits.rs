//! The sizes past which memcore refuses input.

use super::error::{ErrorKind, Result};

/// Bytes in a record's text, or in a query.
pub const MAX_TEXT_BYTES: usize = 1 << 20;
/// Bytes in a title, tag, file, key, session, speaker or project name.
pub const MAX_LABEL_BYTES: usize = 4096;
/// Tags, files or sources on one record.
pub const MAX_LABELS: usize = 1000;
/// Bytes in a record's metadata, as JSON.
pub const MAX_METADATA_BYTES: usize = 256 << 10;
/// Levels of nesting in a record's metadata.
pub const MAX_NESTING: usize = 32;
/// Dimensions of a vector.
pub const MAX_DIMENSIONS: usize = 8192;
/// Hits of one recall.
pub const MAX_HITS: usize = 1000;
/// Bytes in one line of an imported file, or in one hook event.
pub const MAX_LINE_BYTES: usize = 64 << 20;
/// Bytes in a file of settings, ours or a host's.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// Bytes in one request to the local service, and so in one imported file of records.
pub const MAX_REQUEST_BYTES: usize = 2 << 30;
/// Bytes of context that a hook injects. Every host accepts this much.
pub const MAX_CONTEXT_BYTES: usize = 9500;

/// Refuses `size` when it is over `limit`.
pub fn check(what: &str, size: usize, limit: usize) -> Result<()> {
    if size > limit {
        return Err(ErrorKind::Limit.error(format!("{what}: {size} is over the limit of {limit}")));
    }
    Ok(())
}
