//! Importing from other programs' files: agents' transcripts, claude-mem's data, and Markdown notes.

pub mod claude_mem;
pub mod markdown;
pub mod transcripts;
