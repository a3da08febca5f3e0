//! What a request is about: a known working practice, or else its very words.

use std::sync::LazyLock;

use regex::Regex;

use super::request::Request;
use crate::base::text;
use crate::policy::capture::cues::{self, normalised, sections};
use crate::policy::capture::replacement::{gist, negates};
use crate::policy::capture::wording;

sections! {
    CHORE = "request: chore",
    REMINDER = "request: reminder",
    PARTICULAR = "request: particular",
}

const SECTION_PREFIX: &str = "practice: ";
const TASK_SUFFIX: &str = " (or a task)";

/// A request with more terms asks for more than the practice itself.
const MAX_PLAIN_TERMS: usize = 4;
/// What a request of no known practice needs: this many terms, and wording this much like a rule's.
const MIN_TERMS: usize = 3;
const MIN_LOG_ODDS: f32 = 0.0;

struct Practice {
    name: &'static str,
    pattern: Regex,
    may_be_a_task: bool,
}

static PRACTICES: LazyLock<Vec<Practice>> = LazyLock::new(|| {
    let practice = |section: &'static str| {
        let heading = section.strip_prefix(SECTION_PREFIX)?;
        Some(Practice {
            name: heading.trim_end_matches(TASK_SUFFIX),
            pattern: cues::compile(section),
            may_be_a_task: heading.ends_with(TASK_SUFFIX),
        })
    };
    cues::section_names().filter_map(practice).collect()
});

/// What the requests of one habit have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// A way of working, such as small commits.
    Manner(&'static str),
    /// A step that can be a task of its own too, such as updating the docs.
    Step(&'static str),
    /// The same words, by their hash.
    Wording(String),
}

/// How a request bears on its subject.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance {
    Asks,
    /// It asks for one piece of such work, as "add the install steps to the README" does.
    AsksOnce,
    Objects,
}

/// Whether words in lower case name something of one occasion, such as a number or "this".
pub fn is_particular(words: &str) -> bool {
    PARTICULAR.is_match(words)
}

impl Practice {
    fn subject(&self) -> Subject {
        if self.may_be_a_task {
            Subject::Step(self.name)
        } else {
            Subject::Manner(self.name)
        }
    }
}

impl Subject {
    /// The subject of a habit that has this text.
    pub fn of_habit(text: &str) -> Self {
        let words = normalised(text);
        let mut practices = PRACTICES.iter();
        let practice = practices.find(|practice| practice.pattern.is_match(&words));
        practice.map_or_else(|| Self::of_wording(text), Practice::subject)
    }

    pub fn of_wording(text: &str) -> Self {
        Self::Wording(text::digest(&[&gist(text)]))
    }

    /// Every subject that a rule with this text speaks of, for or against.
    pub fn all_in(text: &str) -> Vec<Self> {
        let words = normalised(text);
        PRACTICES
            .iter()
            .filter(|practice| practice.pattern.is_match(&words))
            .map(Practice::subject)
            .chain([Self::of_wording(text)])
            .collect()
    }

    /// `None` if the request could not be a habit, however often it is made.
    pub fn of_request(request: &Request) -> Option<(Self, Stance)> {
        let words = normalised(request.words);
        let found = PRACTICES
            .iter()
            .find_map(|practice| Some((practice, practice.pattern.find(&words)?)));
        let Some((practice, cue)) = found else {
            let may_be_a_habit = text::terms(&words).len() >= MIN_TERMS
                && words.starts_with(char::is_alphabetic)
                && !CHORE.is_match(&words)
                && wording::log_odds(&words) >= MIN_LOG_ODDS;
            return may_be_a_habit.then(|| (Self::of_wording(&words), Stance::Asks));
        };
        let has_particulars =
            || text::terms(&words).len() > MAX_PLAIN_TERMS || is_particular(&words);
        // A way of working may be a "don't" itself, and a step never is.
        let negatable = if practice.may_be_a_task {
            &words[..cue.end()]
        } else {
            &words[..cue.start()]
        };
        let stance = if negates(&REMINDER.replace(negatable, "")) {
            Stance::Objects
        } else if practice.may_be_a_task && !request.is_addition && has_particulars() {
            Stance::AsksOnce
        } else {
            Stance::Asks
        };
        Some((practice.subject(), stance))
    }

    /// `words` from where they name this practice, if they do.
    pub fn named_in<'a>(&self, words: &'a str) -> Option<&'a str> {
        let practice = PRACTICES.iter().find(|each| each.name == self.name())?;
        let cue = practice.pattern.find(&words.to_ascii_lowercase())?.start();
        Some(words[cue..].trim_start())
    }

    /// A name that is the same in every project and release, and has none of the user's words.
    pub fn name(&self) -> &str {
        match self {
            Self::Manner(name) | Self::Step(name) => name,
            Self::Wording(hash) => hash,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::habit::request::requests;

    #[test]
    fn each_example_asks_for_its_own_practice() {
        let mut wrong = Vec::new();
        for section in cues::section_names().filter(|name| name.starts_with(SECTION_PREFIX)) {
            for example in cues::examples(section) {
                let asks_for_it = |request: &Request| {
                    Subject::of_request(request).is_some_and(|(subject, stance)| {
                        section.contains(subject.name()) && stance != Stance::Objects
                    })
                };
                if !requests(example).iter().any(asks_for_it) {
                    wrong.push(example);
                }
            }
        }
        assert_eq!(wrong, [""; 0]);
    }
}
