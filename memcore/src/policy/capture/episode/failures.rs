//! Pairing each failed command of an episode with what made it pass.

use std::collections::HashSet;

use itertools::Itertools;

use super::{FIXED, quoted};
use crate::base::text;
use crate::model::{Step, Trace};
use crate::policy::capture::command::purpose;

/// How many files and commands the line on a fix names.
const MAX_FILES_NAMED: usize = 4;
const MAX_COMMANDS_NAMED: usize = 2;

/// A command that failed.
pub struct Failure<'a> {
    step: &'a Step,
    command: &'a str,
    error: &'a str,
    fix: Option<Fix<'a>>,
}

/// How a failed command came to pass.
struct Fix<'a> {
    /// The steps between the failure and the next time that it passed.
    steps: &'a [Step],
    /// The command that passed, which has the same purpose but may have other flags.
    passed_command: &'a str,
}

impl Trace {
    /// The failures that this turn left, for the next to fix.
    pub fn unresolved(&self) -> Vec<Step> {
        self.failures()
            .into_iter()
            .filter(Failure::is_left_open)
            .map(|failure| Step {
                carried: true,
                ..failure.step.clone()
            })
            .collect()
    }

    /// The failed commands, without those that repeat an earlier one's purpose and error.
    pub(super) fn failures(&self) -> Vec<Failure<'_>> {
        let purposes: Vec<_> = self
            .steps
            .iter()
            .map(|step| step.command().and_then(purpose))
            .collect();
        let mut seen = HashSet::new();
        let mut failures = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(command) = step.command()
                && let Some(error) = step.error()
                && seen.insert((&purposes[index], error))
            {
                let fix = self.find_fix(index, &purposes);
                failures.push(Failure {
                    step,
                    command,
                    error,
                    fix,
                });
            }
        }
        failures
    }

    /// The fix of the step at the index `failed`. `purposes` has the purpose of each step.
    fn find_fix(&self, failed: usize, purposes: &[Option<String>]) -> Option<Fix<'_>> {
        let wanted = purposes[failed].as_ref()?;
        for (later, purpose) in purposes.iter().enumerate().skip(failed + 1) {
            if purpose.as_ref() == Some(wanted)
                && let Some(passed_command) = self.steps[later].passed_command()
            {
                let steps = &self.steps[failed + 1..later];
                return Some(Fix {
                    steps,
                    passed_command,
                });
            }
        }
        None
    }
}

impl Failure<'_> {
    pub fn is_fixed(&self) -> bool {
        self.fix.is_some()
    }

    /// Whether it happened in this turn, and was not fixed.
    pub fn is_left_open(&self) -> bool {
        !self.is_fixed() && !self.step.carried
    }

    /// Its line in the episode's text.
    pub fn line(&self) -> String {
        let mut failure = quoted(self.command);
        if !self.error.is_empty() {
            failure += " → ";
            failure += self.error;
        }
        match &self.fix {
            Some(fix) => format!("{FIXED}{failure} → passed {}", fix.describe(self.command)),
            None => format!("Failed: {failure}"),
        }
    }
}

impl Fix<'_> {
    /// What it took, in words that follow "passed".
    fn describe(&self, failed_command: &str) -> String {
        let changed: Vec<_> = self
            .steps
            .iter()
            .filter_map(Step::edited_file)
            .unique()
            .collect();
        let ran: Vec<_> = self
            .steps
            .iter()
            .filter_map(Step::passed_command)
            .filter(|command| purpose(command).is_some())
            .map(quoted)
            .unique()
            .collect();
        let mut parts = Vec::new();
        if !changed.is_empty() {
            let files = text::list_first(&changed, MAX_FILES_NAMED);
            parts.push(format!("after changing {files}"));
        }
        if !ran.is_empty() {
            let commands = text::list_first(&ran, MAX_COMMANDS_NAMED);
            parts.push(format!("after running {commands}"));
        }
        if self.passed_command != failed_command && changed.is_empty() {
            parts.push(format!("as {}", quoted(self.passed_command)));
        }
        if parts.is_empty() {
            return "when run again".into();
        }
        parts.join(" and ")
    }
}
