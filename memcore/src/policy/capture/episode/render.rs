//! Writing an episode's text, title, files and tags from its steps.

use itertools::Itertools;

use super::failures::Failure;
use super::{CHANGED, DISCOVERY_TAG, FIX_TAG, OPENED, RAN, READ, TITLE_BYTES, file_names, quoted};
use crate::base::text;
use crate::model::{Record, Step, Trace, What};
use crate::policy::capture::command::purpose;

// How many of each the text names.
const MAX_CHANGED_FILES: usize = 25;
const MAX_READ_FILES: usize = 12;
const MAX_COMMITS: usize = 30;
const MAX_OPENED: usize = 20;
const MAX_FIXES: usize = 5;
const MAX_OPEN_FAILURES: usize = 3;
const MAX_COMMANDS: usize = 8;
const MAX_READ_ONLY_COMMANDS: usize = 3;

/// How many files the record is tied to.
const MAX_RECORD_FILES: usize = 100;
const MAX_TITLE_FILES: usize = 4;

impl Trace {
    /// Writes the episode's text, title, files and tags from its steps.
    pub fn render(&self, record: &mut Record) {
        let work = Work::of(self);
        let lines = work.lines();
        record.text = lines.join("\n");
        record.files = work.files();
        record.tags = work.tags();
        // A commit's subject is a better title than the one from the turn's answer.
        if !self.titled || !work.commits.is_empty() {
            record.title = Some(text::one_line(&work.title(&lines), TITLE_BYTES));
        }
    }
}

/// The steps of an episode by kind, without repeats.
struct Work<'a> {
    changed: Vec<&'a str>,
    /// The files that were read and not changed.
    read: Vec<&'a str>,
    /// The commands that are worth naming, in backticks.
    ran: Vec<String>,
    commits: Vec<Commit<'a>>,
    /// A line for each pull request and issue.
    opened: Vec<String>,
    failures: Vec<Failure<'a>>,
}

struct Commit<'a> {
    subject: &'a str,
    hash: Option<&'a str>,
}

impl<'a> Commit<'a> {
    fn of(step: &'a Step) -> Option<Self> {
        let What::Commit { subject, hash } = &step.what else {
            return None;
        };
        let hash = hash.as_deref();
        Some(Self { subject, hash })
    }

    fn line(&self) -> String {
        match self.hash {
            Some(hash) => format!("Committed: {hash} {}", self.subject),
            None => format!("Committed: {}", self.subject),
        }
    }
}

impl<'a> Work<'a> {
    fn of(trace: &'a Trace) -> Self {
        let changed: Vec<_> = trace
            .own_steps()
            .filter_map(Step::edited_file)
            .unique()
            .collect();
        let read = trace
            .own_steps()
            .filter_map(Step::read_file)
            .unique()
            .filter(|path| !changed.contains(path))
            .collect();
        let commits = trace
            .own_steps()
            .filter_map(Commit::of)
            .unique_by(|commit| commit.subject)
            .collect();
        Self {
            changed,
            read,
            ran: commands_worth_naming(trace),
            commits,
            opened: opened_lines(trace),
            failures: trace.failures(),
        }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(list_line(CHANGED, &self.changed, MAX_CHANGED_FILES));
        lines.extend(self.commits.iter().take(MAX_COMMITS).map(Commit::line));
        lines.extend(self.opened.iter().take(MAX_OPENED).cloned());
        let fixed = self.failures.iter().filter(|failure| failure.is_fixed());
        lines.extend(fixed.take(MAX_FIXES).map(Failure::line));
        let open = self
            .failures
            .iter()
            .filter(|failure| failure.is_left_open());
        lines.extend(open.take(MAX_OPEN_FAILURES).map(Failure::line));
        lines.extend(list_line(RAN, &self.ran, MAX_COMMANDS));
        lines.extend(list_line(READ, &self.read, MAX_READ_FILES));
        lines
    }

    fn files(&self) -> Vec<String> {
        let files = self.changed.iter().chain(&self.read);
        files
            .take(MAX_RECORD_FILES)
            .map(ToString::to_string)
            .collect()
    }

    fn tags(&self) -> Vec<String> {
        if self.failures.iter().any(Failure::is_fixed) {
            vec!["bugfix".into(), FIX_TAG.into()]
        } else if self.changed.is_empty() && self.commits.is_empty() && self.opened.is_empty() {
            vec![DISCOVERY_TAG.into()]
        } else {
            vec!["change".into()]
        }
    }

    /// The last commit's subject, or else the changed files, or else the first of its `lines`.
    fn title(&self, lines: &[String]) -> String {
        if let Some((last, earlier)) = self.commits.split_last() {
            if earlier.is_empty() {
                return last.subject.to_owned();
            }
            let others = text::counted(earlier.len(), "commit");
            return format!("{} (and {others} more)", last.subject);
        }
        if !self.changed.is_empty() {
            return format!("Changed {}", file_names(&self.changed, MAX_TITLE_FILES));
        }
        match lines.first() {
            Some(line) => line.replacen(':', "", 1),
            None => String::new(),
        }
    }
}

fn opened_lines(trace: &Trace) -> Vec<String> {
    trace
        .own_steps()
        .filter_map(|step| Some((step.opened()?, step.command()?)))
        .unique_by(|(opened, _)| opened.url)
        .map(|(opened, command)| format!("{OPENED}{}", opened.describe(command)))
        .collect()
}

/// The first command that passed for each purpose. If they all only read, the first few of those.
fn commands_worth_naming(trace: &Trace) -> Vec<String> {
    let passed = || {
        let steps = trace.own_steps().filter(|step| step.opened().is_none());
        steps.filter_map(Step::passed_command)
    };
    let commands: Vec<_> = passed()
        .filter_map(|command| Some((purpose(command)?, command)))
        .unique_by(|(purpose, _)| purpose.clone())
        .map(|(_, command)| quoted(command))
        .collect();
    if commands.is_empty() {
        return passed().take(MAX_READ_ONLY_COMMANDS).map(quoted).collect();
    }
    commands
}

/// The line that names the first `limit` of `items` after `label`. `None` if there are no items.
fn list_line(label: &str, items: &[impl AsRef<str>], limit: usize) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    Some(format!("{label}{}", text::list_first(items, limit)))
}
