//! Turning what happens in a session into records.

mod prompts;
mod recorder;
mod summary;

pub use self::recorder::observe;
