//! An episode: the tool calls of one turn, told in a few lines.

mod failures;
pub mod remedy;
mod render;

use itertools::Itertools;

use super::command::Opened;
use crate::base::text;
pub use crate::model::{CHANGED, OPENED};
use crate::model::{Record, Skipped, Step, Trace, What};

/// Starts the line of the commands that passed.
pub const RAN: &str = "Ran: ";
/// Starts the line of the files that were only read.
pub const READ: &str = "Read: ";
/// Starts a line that pairs a failure with what made it pass.
const FIXED: &str = "Fixed: ";

/// The tag of an episode that has a line on a fix.
pub const FIX_TAG: &str = "problem-solution";
/// The tag of an episode that changed, committed and fixed nothing.
pub const DISCOVERY_TAG: &str = "discovery";

pub(super) const TITLE_BYTES: usize = 120;
const QUOTED_COMMAND_BYTES: usize = 100;
const MAX_STEPS: usize = 1000;

/// Each fix that a captured episode records: the command, its error, and what made it pass.
pub fn fixes(episode: &Record) -> impl Iterator<Item = &str> {
    episode.text.lines().filter(|line| line.starts_with(FIXED))
}

/// The first `limit` of these files without their folders, and how many more there are.
pub fn file_names(paths: &[&str], limit: usize) -> String {
    let names: Vec<_> = paths
        .iter()
        .filter_map(|path| path.rsplit('/').next())
        .unique()
        .collect();
    text::list_first(&names, limit)
}

fn quoted(command: &str) -> String {
    format!("`{}`", text::one_line(command, QUOTED_COMMAND_BYTES))
}

impl Step {
    /// The file that it changed, if it is an edit.
    pub fn edited_file(&self) -> Option<&str> {
        match &self.what {
            What::Edit { path } => Some(path),
            _ => None,
        }
    }

    fn read_file(&self) -> Option<&str> {
        match &self.what {
            What::Read { path } => Some(path),
            _ => None,
        }
    }

    fn command(&self) -> Option<&str> {
        match &self.what {
            What::Command { command, .. } => Some(command),
            _ => None,
        }
    }

    /// The pull request or issue that it opened.
    fn opened(&self) -> Option<Opened<'_>> {
        match &self.what {
            What::Command { output, failed, .. } if *failed != Some(true) => Opened::at(output),
            _ => None,
        }
    }

    /// Why it failed, if it is a command that did.
    pub fn error(&self) -> Option<&str> {
        match &self.what {
            What::Command { output, failed, .. } if *failed == Some(true) => Some(output),
            _ => None,
        }
    }

    /// Its command, if it is one that did not fail.
    pub fn passed_command(&self) -> Option<&str> {
        match self.error() {
            Some(_) => None,
            None => self.command(),
        }
    }
}

impl Trace {
    /// Adds a step in the order of time. An error says why not.
    pub fn add(&mut self, step: Step, imported: bool) -> Result<(), Skipped> {
        if self.sealed {
            return Err(Skipped::EpisodeEdited);
        }
        if self.has_step(&step, imported) {
            return Err(Skipped::Known);
        }
        if self.steps.len() >= MAX_STEPS {
            return Err(Skipped::EpisodeFull);
        }
        let index = self
            .steps
            .partition_point(|existing| existing.at <= step.at);
        self.steps.insert(index, step);
        Ok(())
    }

    /// The steps of this turn, without the failures that were carried over from the one before.
    pub fn own_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| !step.carried)
    }

    fn has_step(&self, step: &Step, imported: bool) -> bool {
        if step.id.is_none() {
            let repeats_the_last = self.steps.last().is_some_and(|last| last.what == step.what);
            return repeats_the_last || self.steps.contains(step);
        }
        if self.steps.iter().any(|existing| existing.id == step.id) {
            return true;
        }
        // Without ids from the hooks, a transcript's calls cannot be told from those they saw.
        imported && !self.imported && self.own_steps().any(|existing| existing.id.is_none())
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn step(second: i64, what: What) -> Step {
        Step {
            id: None,
            at: Timestamp::from_second(second).unwrap(),
            what,
            carried: false,
        }
    }

    fn edit(path: &str) -> What {
        What::Edit { path: path.into() }
    }

    fn pytest(error: Option<&str>) -> What {
        What::Command {
            command: "pytest".into(),
            output: error.unwrap_or_default().into(),
            failed: Some(error.is_some()),
        }
    }

    fn trace_of(calls: impl IntoIterator<Item = What>) -> Trace {
        let mut trace = Trace::default();
        for (second, what) in (0..).zip(calls) {
            trace.add(step(second, what), false).unwrap();
        }
        trace
    }

    fn rendered(trace: &Trace) -> Record {
        let mut record = Record::default();
        trace.render(&mut record);
        record
    }

    #[test]
    fn a_failure_that_passes_later_is_a_fix() {
        let trace = trace_of([pytest(Some("KeyError")), edit("cart.py"), pytest(None)]);
        let episode = rendered(&trace);
        assert_eq!(
            fixes(&episode).collect::<Vec<_>>(),
            ["Fixed: `pytest` → KeyError → passed after changing cart.py"]
        );
        assert_eq!(episode.tags, ["bugfix", FIX_TAG]);
        assert_eq!(episode.title.unwrap(), "Changed cart.py");
        assert!(trace.unresolved().is_empty());
    }

    #[test]
    fn an_open_failure_is_carried_for_one_turn() {
        let first = trace_of([pytest(Some("KeyError"))]);
        assert_eq!(rendered(&first).text, "Failed: `pytest` → KeyError");
        let second = Trace {
            steps: first.unresolved(),
            ..Trace::default()
        };
        assert_eq!(second.steps.len(), 1);
        assert!(second.unresolved().is_empty());
    }

    #[test]
    fn a_repeated_call_or_an_edited_episode_adds_no_step() {
        let mut trace = trace_of([edit("a.py")]);
        assert_eq!(trace.add(step(1, edit("a.py")), false), Err(Skipped::Known));
        trace.seal();
        assert_eq!(
            trace.add(step(2, edit("b.py")), false),
            Err(Skipped::EpisodeEdited)
        );
    }
}
