//! What lifts a rule: "unless --dry-run", "except on feature branches", "`npm audit` is fine".

use super::clause::Prohibition;
use super::condition::Branches;
use super::flags::has_flag;
use super::invocation::Invocation;
use super::vocabulary::{ASKING, Class, EXCEPTION_CUES, FILLERS, PREPOSITIONS, environment};
use super::words::{Word, until};
use super::{Command, git};

/// Words of an exception that name nothing in a command.
const GRAMMAR: Class = Class("is are be it it's i you we or and of run use fine but only first");

pub struct Exception<'a> {
    words: &'a [Word],
    /// Whether it is something to be done or checked beforehand.
    is_precondition: bool,
}

impl<'a> Exception<'a> {
    pub fn find(rule: &'a [Word]) -> Vec<Self> {
        let mut found = Vec::new();
        for clause in rule.split(|word| word.is_punctuation() || word.is("but")) {
            let has = |text| clause.iter().any(|word| word.is(text));
            if let Some(cue) = clause.iter().position(|word| word.is_in(EXCEPTION_CUES)) {
                found.push(Self {
                    words: until(&clause[cue + 1..], |word| word.is("never")),
                    is_precondition: has("unless") || has("without"),
                });
            } else if has("fine") && !has("never") && !has("not") {
                found.push(Self {
                    words: clause,
                    is_precondition: false,
                });
            }
        }
        found
    }

    pub fn applies(
        &self,
        prohibition: &Prohibition,
        invocation: &Invocation,
        command: &Command,
    ) -> bool {
        let names: Vec<_> = self
            .words
            .iter()
            .filter(|word| !prohibition.action.has_word(&word.text))
            .filter(|word| {
                !word.is_in(GRAMMAR) && !word.is_in(FILLERS) && !word.is_in(PREPOSITIONS)
            })
            .cloned()
            .collect();
        let mut flags = names.iter().filter(|word| word.is_flag()).peekable();
        if flags.peek().is_some() {
            return flags.any(|flag| has_flag(invocation, &flag.text));
        }
        if let Some(branches) = Branches::named_in(&names) {
            let targets = git::target_branches(invocation);
            return !targets.is_empty() && targets.iter().all(|name| branches.include(name));
        }
        if names.iter().any(|word| word.is_in(ASKING)) {
            return false;
        }
        // "Never commit without running the tests" would hold the commits that obey it too.
        if self.is_precondition && prohibition.is_routine() {
            return true;
        }
        names.iter().any(|word| match environment(&word.text) {
            Some(names) => names.words().any(|name| command.mentions(name)),
            None => command.mentions(&word.text),
        })
    }
}
