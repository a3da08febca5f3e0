//! Turning what happens in a session into records, with no model calls.

mod answer;
mod command;
mod episode;
mod event;
mod host_text;
mod message;
mod prompts;
mod recorder;
mod replacement;
mod reversal;
mod rules;
mod screen;
mod summary;
pub(crate) mod typed;
mod wording;

pub(crate) use answer::{prose, start_and_end};
pub use episode::Trace;
pub(crate) use episode::{CHANGED, FIX_TAG, FIXED, file_names, some};
pub use event::{Author, Event, Observed, What};
pub(crate) use message::{is_acknowledgement, is_machine_written};
pub(crate) use recorder::observe;
pub(crate) use replacement::{Replacement, gist, negates};
pub(crate) use rules::{asks_for_change, is_explicit, is_question};
pub use screen::Secrecy;

/// The reason given for an event that changes nothing because it was captured before.
pub const KNOWN: &str = "already captured";
