//! Pairing each failed command of an episode with what made it pass.

use std::collections::HashSet;

use super::remedy::Remedy;
use super::{FIXED, quoted};
use crate::model::{Step, Trace, What};
use crate::policy::capture::command::purpose;

/// Another form of a failed command is looked for among this many of the next commands.
const VARIANT_REACH: usize = 2;
/// The share of their words that two forms of one command have in common.
const VARIANT_SHARE: f32 = 0.5;

/// A command that failed.
pub struct Failure<'a> {
    step: &'a Step,
    command: &'a str,
    error: &'a str,
    /// Whether it passed later.
    has_passed: bool,
    /// What it took, if something was done that could have cured this error.
    remedy: Option<Remedy<'a>>,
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

    /// The line on the fix of an error that `is_wanted`, if one was fixed.
    pub fn fix_of(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let failures = self.failures();
        let fixed = failures
            .iter()
            .find(|failure| failure.is_fixed() && is_wanted(failure.error))?;
        Some(fixed.line())
    }

    /// The failed commands, without those that repeat an earlier one's purpose and error.
    pub(super) fn failures(&self) -> Vec<Failure<'_>> {
        let purposes: Vec<_> = self.steps.iter().map(purpose_of).collect();
        let mut seen = HashSet::new();
        let mut failures = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if let Some(command) = step.command()
                && let Some(error) = step.error()
                && seen.insert((&purposes[index], error))
            {
                let pass = self.find_pass(index, command, &purposes);
                let remedy = pass.and_then(|pass| {
                    let between = &self.steps[index + 1..pass];
                    Remedy::find(command, error, between, self.steps[pass].command())
                });
                failures.push(Failure {
                    step,
                    command,
                    error,
                    has_passed: pass.is_some(),
                    remedy,
                });
            }
        }
        failures
    }

    /// The index of the step at which `command`, which failed at the index `failed`, next passed.
    /// `purposes` has the purpose of each step.
    fn find_pass(
        &self,
        failed: usize,
        command: &str,
        purposes: &[Option<String>],
    ) -> Option<usize> {
        let mut commands_since = 0;
        for (index, step) in self.steps.iter().enumerate().skip(failed + 1) {
            let has_same_purpose = purposes[index].is_some() && purposes[index] == purposes[failed];
            let is_variant = commands_since < VARIANT_REACH
                && step
                    .command()
                    .is_some_and(|other| are_variants(command, other));
            if step.error().is_none() && (has_same_purpose || is_variant) {
                return Some(index);
            }
            commands_since += usize::from(step.command().is_some());
        }
        None
    }
}

fn purpose_of(step: &Step) -> Option<String> {
    match &step.what {
        What::Commit { .. } => purpose("git commit"),
        _ => purpose(step.command()?),
    }
}

/// Whether two commands differ only in a wrapper or some flags, or in the program that runs them.
fn are_variants(a: &str, b: &str) -> bool {
    let a: Vec<_> = a.split_whitespace().collect();
    let b: Vec<_> = b.split_whitespace().collect();
    let shared = a.iter().filter(|word| b.contains(word)).count();
    let one_has_the_other = shared >= a.len().min(b.len());
    let has_other_program = a.get(1..) == b.get(1..);
    (one_has_the_other || has_other_program)
        && shared as f32 >= VARIANT_SHARE * a.len().max(b.len()) as f32
}

impl Failure<'_> {
    pub fn is_fixed(&self) -> bool {
        self.remedy.is_some()
    }

    /// Whether it happened in this turn, and never passed.
    pub fn is_left_open(&self) -> bool {
        !self.has_passed && !self.step.carried
    }

    /// Its line in the episode's text.
    pub fn line(&self) -> String {
        let mut failure = quoted(self.command);
        if !self.error.is_empty() {
            failure += " → ";
            failure += self.error;
        }
        match &self.remedy {
            Some(remedy) => format!("{FIXED}{failure} → passed {remedy}"),
            None => format!("Failed: {failure}"),
        }
    }
}
