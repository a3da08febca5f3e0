//! Whether a shell command does what a rule forbids by name.
//!
//! A rule is split into `words`, in which `clause` finds what is negated. Each such clause names
//! an `action`, which is compared with each `invocation` in the command, and may limit it by a
//! `condition`. An `exception` anywhere in the rule lifts it. Wording that is not understood
//! forbids nothing.

mod action;
mod clause;
mod condition;
mod exception;
mod flags;
mod git;
mod invocation;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use std::path::Path;

use self::condition::Condition;
use self::exception::Exception;
use self::invocation::Invocation;
use crate::base::text;

/// How much of a rule is read.
const MAX_RULE_BYTES: usize = 2000;

/// Where a command is about to run.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// The top of the working tree.
    pub root: Option<&'a Path>,
    /// The shell's folder, relative to the root.
    pub subfolder: Option<&'a str>,
    pub branch: Option<&'a str>,
}

/// A parsed shell command.
pub struct Command {
    invocations: Vec<Invocation>,
    /// Its words that are no free text, and its folder, in lower case.
    names: Vec<String>,
}

impl Command {
    pub fn parse(script: &str, surroundings: Surroundings) -> Self {
        let mut invocations = invocation::find(script);
        git::follow_branch(&mut invocations, surroundings);
        let names = invocations
            .iter()
            .flat_map(Invocation::names)
            .chain(surroundings.subfolder)
            .map(str::to_lowercase)
            .collect();
        Self { invocations, names }
    }

    pub fn is_forbidden_by(&self, rule: &str) -> bool {
        let rule = text::head(rule, MAX_RULE_BYTES);
        let lower_case = rule.to_lowercase();
        let suspects: Vec<_> = self
            .invocations
            .iter()
            .filter(|invocation| invocation.may_be_forbidden_by(&lower_case))
            .collect();
        if suspects.is_empty() {
            return false;
        }
        let words = words::split(rule);
        let exceptions = Exception::find(&words);
        clause::prohibitions(&words).iter().any(|prohibition| {
            let conditions = Condition::read(prohibition);
            suspects.iter().any(|invocation| {
                let is_met = |condition: &Condition| condition.may_be_met(invocation, self);
                let applies =
                    |exception: &Exception| exception.applies(prohibition, invocation, self);
                prohibition.action.is_done_by(invocation)
                    && conditions.iter().all(is_met)
                    && !exceptions.iter().any(applies)
            })
        })
    }

    /// Whether `name` is one of its words, or a part of one: `prod` is in `--context=prod-eu`.
    fn mentions(&self, name: &str) -> bool {
        let name = name.trim_matches(['/', '*']).to_lowercase();
        !name.is_empty() && self.names.iter().any(|word| has_part(word, &name))
    }
}

/// Whether `part` is in `text`, with no letter or digit next to it.
fn has_part(text: &str, part: &str) -> bool {
    let is_inner = |c: char| c.is_ascii_alphanumeric();
    text.match_indices(part).any(|(start, _)| {
        !text[..start].ends_with(is_inner) && !text[start + part.len()..].starts_with(is_inner)
    })
}
