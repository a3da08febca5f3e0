//! Importing other programs' files: agents' transcripts, claude-mem's data and Markdown notes.

pub mod claude_mem;
pub mod markdown;
pub mod transcripts;

use std::path::Path;

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
