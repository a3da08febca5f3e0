//! What is kept of a session, and which of the user's words are rules. No model is called.

pub mod answer;
pub mod candidate;
pub mod command;
pub mod compaction;
pub(super) mod cues;
pub mod episode;
mod host_text;
mod meaning;
pub mod message;
pub mod replacement;
pub mod reversal;
pub mod rules;
pub mod screen;
pub mod typed;
pub mod wording;
