//! Turning what happens in a session into records, with no model calls.

mod command;
mod episode;
mod event;
mod message;
mod recorder;
mod replacement;
mod rules;
mod screen;
mod summary;

pub use episode::Trace;
pub(crate) use episode::{FIX_TAG, FIXED, some};
pub use event::{Event, Observed, What};
pub(crate) use message::{is_acknowledgement, is_machine_written};
pub(crate) use recorder::observe;
pub(crate) use replacement::{Replacement, gist, negates};
pub(crate) use rules::typed_sentences;
pub use screen::Secrecy;

/// The reason given for an event that changes nothing because it was captured before.
pub const KNOWN: &str = "already captured";
