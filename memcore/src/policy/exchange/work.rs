//! Reading what was done from the text of a captured episode.
//!
//! The text is read, and not the steps, because an edited or imported episode has no steps.

use itertools::Itertools;

use crate::model::{CHANGED, Record, Step, Trace};
use crate::policy::capture::command::purpose;
use crate::policy::capture::episode::remedy::is_utility;

const COMMITTED: &str = "Committed: ";
const FAILED: &str = "Failed: ";

/// The files that an episode changed.
pub fn changed_files(episode: &Record) -> impl Iterator<Item = &str> {
    let listed = lines_after(episode, CHANGED).next().unwrap_or_default();
    let files = episode.files.iter().map(String::as_str);
    // The changed files come first, and those that were only read follow.
    files.take_while(move |file| listed.contains(file))
}

/// Each commit's hash, if it is known, and its subject.
pub fn commits(episode: &Record) -> impl Iterator<Item = &str> {
    lines_after(episode, COMMITTED)
}

/// Each command that failed and never passed, with its error.
pub fn open_failures(episode: &Record) -> impl Iterator<Item = &str> {
    lines_after(episode, FAILED)
}

/// For each purpose, the last command that passed, the latest first. `traces` are latest first too.
/// Commands that only handle files or git are left out, since they are not run twice.
pub fn working_commands<'a>(
    traces: impl Iterator<Item = &'a Trace>,
) -> impl Iterator<Item = &'a str> {
    traces
        .flat_map(|trace| trace.steps.iter().rev())
        .filter_map(Step::passed_command)
        .filter(|command| {
            !is_utility(command) && !command.contains("<<") && !command.ends_with('…')
        })
        .unique_by(|command| purpose(command))
}

fn lines_after<'a>(episode: &'a Record, label: &'a str) -> impl Iterator<Item = &'a str> {
    episode
        .text
        .lines()
        .filter_map(move |line| line.strip_prefix(label))
}
