//! Where or when an action is forbidden: "to main", "in production", "in scripts".

use super::clause::Prohibition;
use super::invocation::Invocation;
use super::vocabulary::{
    ASKING, BRANCH, Class, ENVIRONMENTS, EVERYWHERE, OWN_BRANCH, PREPOSITIONS, SHARED_BRANCH,
    TRUNKS, WRITTEN_THINGS, environment,
};
use super::words::Word;
use super::{Command, git};

const INSIDE: Class = Class("in inside within");
const TOWARDS: Class = Class("to into onto");
const FOLDER: Class = Class("folder directory dir package");

pub enum Condition {
    Branch(Branches),
    /// The command names no environment but these, if it names one.
    Environment(Vec<Class>),
    /// The command, or its folder, has one of these names.
    Named(Vec<String>),
    /// It is about something other than running a command.
    Never,
}

impl Condition {
    pub fn read(prohibition: &Prohibition) -> Vec<Self> {
        let phrases = prohibition
            .qualifier
            .chunk_by(|_, next| !next.is_in(PREPOSITIONS));
        phrases
            .filter_map(|phrase| Self::of_phrase(phrase, prohibition))
            .collect()
    }

    /// It is `None` if no command could show whether the phrase is true.
    fn of_phrase(phrase: &[Word], prohibition: &Prohibition) -> Option<Self> {
        let (lead, objects) = phrase.split_first()?;
        let has = |class| phrase.iter().any(|word| word.is_in(class));
        if let Some(branches) = Branches::named_in(objects) {
            return Some(Self::Branch(branches));
        }
        let is_everywhere = objects.iter().all(|word| word.is_in(EVERYWHERE));
        if prohibition.action.is_verb && lead.is_in(TOWARDS) && !is_everywhere {
            return Some(Self::Branch(Branches::Named(texts(objects))));
        }
        let environments: Vec<_> = phrase
            .iter()
            .filter_map(|word| environment(&word.text))
            .collect();
        if !environments.is_empty() {
            return Some(Self::Environment(environments));
        }
        if has(WRITTEN_THINGS) && !lead.is_in(TOWARDS) {
            return Some(Self::Never);
        }
        if is_everywhere || has(ASKING) {
            return None;
        }
        let has_path = objects.iter().any(|word| word.text.contains('/'));
        if lead.is_in(INSIDE) || has_path {
            return Some(Self::Named(texts(objects)));
        }
        prohibition.is_routine().then_some(Self::Never)
    }

    pub fn may_be_met(&self, invocation: &Invocation, command: &Command) -> bool {
        let is_named = |names: &Class| names.words().any(|name| command.mentions(name));
        match self {
            Self::Branch(branches) => {
                let targets = git::target_branches(invocation).into_iter();
                let remote = git::remote(invocation).filter(|_| !branches.is_own());
                targets.chain(remote).any(|name| branches.include(name))
            }
            Self::Environment(environments) => {
                environments.iter().any(is_named) || !ENVIRONMENTS.iter().any(is_named)
            }
            Self::Named(names) => names.iter().any(|name| command.mentions(name)),
            Self::Never => false,
        }
    }
}

/// The texts of those words that could be names.
fn texts(words: &[Word]) -> Vec<String> {
    let names = words
        .iter()
        .filter(|word| !word.is_in(BRANCH) && !word.is_in(FOLDER));
    names.map(|word| word.text.clone()).collect()
}

pub enum Branches {
    /// Every branch but a trunk.
    Own,
    Named(Vec<String>),
}

impl Branches {
    pub fn named_in(words: &[Word]) -> Option<Self> {
        let has = |class| words.iter().any(|word| word.is_in(class));
        let trunks: Vec<_> = words
            .iter()
            .map(|word| word.text.trim_start_matches("origin/"))
            .filter(|name| TRUNKS.has(name))
            .map(String::from)
            .collect();
        if !trunks.is_empty() {
            let mut names = texts(words);
            names.retain(|name| name != "origin");
            names.extend(trunks);
            return Some(Self::Named(names));
        }
        if !has(BRANCH) {
            return None;
        }
        if has(SHARED_BRANCH) {
            return Some(Self::Named(TRUNKS.words().map(String::from).collect()));
        }
        let names = texts(words);
        if has(OWN_BRANCH) || names.is_empty() {
            return Some(Self::Own);
        }
        Some(Self::Named(names))
    }

    fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }

    /// "release" and `release/*` include `release/1.2`.
    pub fn include(&self, branch: &str) -> bool {
        let Self::Named(names) = self else {
            return !TRUNKS.has(branch);
        };
        let family = branch.split('/').next().unwrap_or_default();
        names
            .iter()
            .map(|name| name.trim_end_matches(['*', '/']))
            .any(|name| name == branch || name == family)
    }
}
