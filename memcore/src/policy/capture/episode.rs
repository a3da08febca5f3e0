//! An episode: the tool calls of one turn, told in a few lines.

use itertools::Itertools;

use super::command;
use crate::base::text;
use crate::base::text::some;
use crate::model::{Record, Skipped, Step, Trace, What};

/// Starts the line that pairs a failure with what made it pass.
const FIXED: &str = "Fixed: ";
/// Starts the line of the files that were changed.
pub const CHANGED: &str = "Changed: ";
/// The tag of an episode that has such a line.
pub const FIX_TAG: &str = "problem-solution";

const MOST_STEPS: usize = 1000;
pub(super) const TITLE_BYTES: usize = 120;

/// Each fix that a captured episode records: the command, its error, and what made it pass.
pub fn fixes(episode: &Record) -> impl Iterator<Item = &str> {
    episode.text.lines().filter(|line| line.starts_with(FIXED))
}

impl Step {
    fn path(&self, edited: bool) -> Option<&str> {
        match (&self.what, edited) {
            (What::Edit { path }, true) | (What::Read { path }, false) => Some(path),
            _ => None,
        }
    }

    /// The command, and if it failed, why.
    fn command(&self) -> Option<(&str, Option<&str>)> {
        let What::Command {
            command,
            output,
            failed,
        } = &self.what
        else {
            return None;
        };
        Some((command, (*failed == Some(true)).then_some(output)))
    }
}

/// A failed command, and the steps between it and the next time that it passed.
struct Failure<'a> {
    step: &'a Step,
    remedy: Option<&'a [Step]>,
}

impl Trace {
    /// Adds a step in the order of time. An error says why not.
    pub fn add(&mut self, step: Step, imported: bool) -> Result<(), Skipped> {
        let known = match &step.id {
            // Without ids from the hooks, a transcript's calls cannot be told from those they saw.
            Some(_) => self.steps.iter().any(|own| {
                own.id == step.id || imported && !self.imported && own.id.is_none() && !own.carried
            }),
            None => {
                self.steps.last().is_some_and(|last| last.what == step.what)
                    || self.steps.contains(&step)
            }
        };
        match () {
            () if self.sealed => Err(Skipped::EpisodeEdited),
            () if known => Err(Skipped::Known),
            () if self.steps.len() >= MOST_STEPS => Err(Skipped::EpisodeFull),
            () => {
                self.steps
                    .insert(self.steps.partition_point(|own| own.at <= step.at), step);
                Ok(())
            }
        }
    }

    fn failures(&self) -> Vec<Failure<'_>> {
        let purposes: Vec<_> = self
            .steps
            .iter()
            .map(|step| command::purpose(step.command()?.0))
            .collect();
        let failed = self
            .steps
            .iter()
            .enumerate()
            .filter_map(|(at, step)| Some((at, step, step.command()?.1?)));
        let failures = failed
            .unique_by(|(at, _, error)| (&purposes[*at], *error))
            .map(|(at, step, _)| {
                let again =
                    |&later: &usize| purposes[at].is_some() && purposes[later] == purposes[at];
                let passed = (at + 1..self.steps.len())
                    .filter(again)
                    .find(|&later| matches!(self.steps[later].command(), Some((_, None))));
                Failure {
                    step,
                    remedy: passed.map(|passed| &self.steps[at + 1..=passed]),
                }
            });
        failures.collect()
    }

    /// The failures that this turn left, for the next to fix.
    pub fn unresolved(&self) -> Vec<Step> {
        let open = self
            .failures()
            .into_iter()
            .filter(|failure| failure.remedy.is_none() && !failure.step.carried);
        open.map(|failure| Step {
            carried: true,
            ..failure.step.clone()
        })
        .collect()
    }

    /// Writes the episode's text, title, files and tags from its steps.
    pub fn render(&self, record: &mut Record) {
        let own = || self.steps.iter().filter(|step| !step.carried);
        let changed: Vec<_> = own().filter_map(|step| step.path(true)).unique().collect();
        let read: Vec<_> = own()
            .filter_map(|step| step.path(false))
            .unique()
            .filter(|path| !changed.contains(path))
            .collect();
        let passed: Vec<_> = own()
            .filter_map(Step::command)
            .filter(|(_, error)| error.is_none())
            .map(|(command, _)| command)
            .collect();
        let doing: Vec<_> = passed
            .iter()
            .filter_map(|&command| Some((command::purpose(command)?, command)))
            .unique_by(|(purpose, _)| purpose.clone())
            .collect();
        let ran: Vec<_> = if doing.is_empty() {
            passed
                .iter()
                .take(3)
                .map(|command| quoted(command))
                .collect()
        } else {
            doing.iter().map(|(_, command)| quoted(command)).collect()
        };
        let commits = own().filter_map(|step| match &step.what {
            What::Commit { subject, hash } => Some((subject, hash)),
            _ => None,
        });
        let commits: Vec<_> = commits.unique_by(|(subject, _)| *subject).collect();
        let (fixed, open): (Vec<_>, Vec<_>) = self
            .failures()
            .into_iter()
            .partition(|failure| failure.remedy.is_some());
        let fixed: Vec<_> = fixed.iter().filter_map(Failure::line).take(5).collect();

        let mut lines: Vec<String> = (!changed.is_empty())
            .then(|| format!("{CHANGED}{}", some(&changed, 25)))
            .into_iter()
            .collect();
        lines.extend(commits.iter().take(30).map(|(subject, hash)| {
            format!("Committed: {}", hash.iter().chain([*subject]).join(" "))
        }));
        lines.extend(fixed.iter().cloned());
        lines.extend(
            open.iter()
                .filter(|failure| !failure.step.carried)
                .filter_map(Failure::line)
                .take(3),
        );
        lines.extend((!ran.is_empty()).then(|| format!("Ran: {}", some(&ran, 8))));
        lines.extend((!read.is_empty()).then(|| format!("Read: {}", some(&read, 12))));
        record.text = lines.join("\n");
        record.files = changed
            .iter()
            .chain(&read)
            .take(100)
            .map(ToString::to_string)
            .collect();
        let kind = if !fixed.is_empty() {
            "bugfix"
        } else if changed.is_empty() && commits.is_empty() {
            "discovery"
        } else {
            "change"
        };
        record.tags = [kind]
            .into_iter()
            .chain((!fixed.is_empty()).then_some(FIX_TAG))
            .map(Into::into)
            .collect();
        let title = match &commits[..] {
            [(subject, _)] => subject.to_string(),
            [.., (subject, _)] => format!(
                "{subject} (and {} more)",
                text::counted(commits.len() - 1, "commit")
            ),
            [] if self.titled => return,
            [] if !changed.is_empty() => format!("Changed {}", file_names(&changed, 4)),
            [] => lines
                .first()
                .map_or(String::new(), |line| line.replacen(':', "", 1)),
        };
        record.title = Some(text::line(&title, TITLE_BYTES));
    }
}

impl Failure<'_> {
    fn line(&self) -> Option<String> {
        let (command, error) = self.step.command()?;
        let failure = [quoted(command), error?.to_owned()]
            .into_iter()
            .filter(|part| !part.is_empty())
            .join(" → ");
        let Some([between @ .., passing]) = self.remedy else {
            return Some(format!("Failed: {failure}"));
        };
        let changed: Vec<_> = between
            .iter()
            .filter_map(|step| step.path(true))
            .unique()
            .collect();
        let helped = |&(other, error): &(&str, Option<&str>)| {
            error.is_none() && command::purpose(other).is_some()
        };
        let ran: Vec<_> = between
            .iter()
            .filter_map(Step::command)
            .filter(helped)
            .map(|(other, _)| quoted(other))
            .unique()
            .collect();
        let passing = passing.command()?.0;
        let remedies = [
            (!changed.is_empty()).then(|| format!("after changing {}", some(&changed, 4))),
            (!ran.is_empty()).then(|| format!("after running {}", some(&ran, 2))),
            (passing != command && changed.is_empty()).then(|| format!("as {}", quoted(passing))),
        ];
        let remedy = remedies.into_iter().flatten().join(" and ");
        Some(format!(
            "{FIXED}{failure} → passed {}",
            if remedy.is_empty() {
                "when run again"
            } else {
                &remedy
            }
        ))
    }
}

fn quoted(command: &str) -> String {
    format!("`{}`", text::line(command, 100))
}

/// The first `most` of these files without their folders, and how many more there are.
pub fn file_names(paths: &[&str], most: usize) -> String {
    some(
        &paths
            .iter()
            .filter_map(|path| path.rsplit('/').next())
            .unique()
            .collect::<Vec<_>>(),
        most,
    )
}
