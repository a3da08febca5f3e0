//! Reading, from a new rule's own words, which old one it replaces.
//!
//! Similarity cannot tell "replaces" from "both hold". So the new sentence must name what is
//! dropped, say that its subject changed, or give the same subject another quantity. And it must
//! not speak of anything that the old one does not.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::rules::{cues, sections};
use crate::base::text;
use crate::base::text::{Term, has_digit};

sections! {
    DROPS = "drops",
    CHANGES = "changes",
    QUANTITY = "quantity",
    ADDS = "adds",
    NEGATION = "negation",
    FILLER = "filler",
    LEAD_IN = "lead-in",
}

pub(super) type Words = BTreeSet<Term>;

/// What a rule is without its lead-in, letter case and punctuation. Equal gists are one rule.
pub fn gist(rule: &str) -> String {
    text::folded(&LEAD_IN.replace(&rule.to_lowercase(), ""))
}

/// Whether a text forbids or denies something.
pub fn negates(text: &str) -> bool {
    NEGATION.is_match(&text.to_lowercase())
}

/// The words that carry meaning. In unspaced scripts each character is one.
pub(super) fn words(text: &str) -> Words {
    let spaced = FILLER
        .replace_all(text, " ")
        .chars()
        .fold(String::new(), |mut spaced, c| {
            if text::is_unspaced(c) {
                spaced.extend([' ', c, ' '])
            } else {
                spaced.push(c)
            }
            spaced
        });
    text::terms(&spaced).into_iter().collect()
}

/// The words that a sentence in lower case affirms. "Use pnpm, not npm" affirms only what comes
/// before the negation, and with `less_dropped` what comes before anything that it drops.
pub(super) fn affirmed(sentence: &str, less_dropped: bool) -> Words {
    let drop = DROPS
        .find(sentence)
        .map(|dropped| dropped.start())
        .filter(|&start| less_dropped && start > 0);
    words(
        &sentence[..drop
            .or(NEGATION.find(sentence).map(|no| no.start()))
            .unwrap_or(sentence.len())],
    )
}

/// Whether a rule has several parts, of which one could go and another stay.
pub(super) fn says_more(rule: &str) -> bool {
    [" and ", "; ", ". ", "；", "和", "并且"]
        .iter()
        .any(|joint| rule.contains(joint))
}

/// What a sentence says about the one that it replaces.
#[derive(Default)]
pub struct Replacement {
    /// What no longer holds. The old sentence must affirm it.
    dropped: Words,
    /// What the change is about. The old sentence must be about that too.
    subject: Words,
    /// The sentence without its quantity, if that is all that can differ.
    frame: Option<String>,
    /// The subject changed to a number, so the old sentence must give it one too.
    to_number: bool,
}

/// "The timeout is 30s" without its 30, unless it forbids that one value.
fn frame(sentence: &str) -> Option<String> {
    let number = QUANTITY.captures(sentence)?.get(1)?;
    let rest = [&sentence[..number.start()], &sentence[number.end()..]].concat();
    (!NEGATION.is_match(&rest.replace("不超", ""))).then(|| gist(&rest))
}

impl Replacement {
    /// What `sentence` replaces, if it says.
    pub fn read(sentence: &str) -> Option<Self> {
        let sentence = sentence
            .to_lowercase()
            .replace('’', "'")
            .replace(". ", "; ")
            .replace(['；', '。'], "，");
        let sentence = sentence.trim_end_matches(['.', '!', '，', '！']);
        if ADDS.is_match(sentence) {
            return None;
        }
        let Some(found) = DROPS.captures(sentence) else {
            let Some(change) = CHANGES.find(sentence) else {
                return Some(Self {
                    frame: Some(frame(sentence)?),
                    ..Self::default()
                });
            };
            let subject = words(&sentence[..change.start()]);
            let to_number = has_digit(&sentence[change.end()..]);
            return (!subject.is_empty()).then_some(Self {
                subject,
                to_number,
                ..Self::default()
            });
        };
        let (whole, group) = (found.get(0)?, found.iter().flatten().last()?);
        let (dropped, scope) = split_scope(group.as_str());
        // "In the admin app, use vite instead of webpack": "vite" is the newcomer, the rest is the
        // subject.
        let before = &sentence[..whole.start()];
        let verbs = [
            "use ", "using ", "uses ", " with ", " to ", " in ", " on ", " is ", " are ", "用",
        ];
        // In "Vite replaced webpack" the newcomer leads; in "the blog replaced webpack with vite",
        // the subject.
        let is_subject = ["replaces", "replaced", "has ", "have ", "supersedes"]
            .iter()
            .any(|cue| whole.as_str().starts_with(cue))
            && ![" with ", " by "]
                .iter()
                .any(|joint| whole.as_str().contains(joint));
        let names_newcomer = [
            ", not", "instead", "rather", "in place", "代替", "取代", "替代",
        ]
        .iter()
        .any(|cue| whole.as_str().starts_with(cue));
        let newcomer = verbs
            .iter()
            .filter_map(|verb| before.rfind(verb))
            .max()
            .filter(|_| names_newcomer)
            .or(is_subject.then_some(0));
        let (before, newcomer) = before.split_at(newcomer.unwrap_or(before.len()));
        // "Moved the blog from x to y for staging": the verb is no subject, but the blog and
        // staging are.
        let between = sentence[whole.start()..group.start()]
            .split_once(' ')
            .filter(|(_, rest)| rest.ends_with("from "))
            .map_or("", |(_, rest)| rest);
        let after = split_scope(&sentence[group.end()..whole.end()]).1;
        let subject = [
            before,
            split_scope(newcomer).1,
            between.trim_end_matches("away from "),
            scope,
            after,
        ]
        .into_iter()
        .flat_map(words)
        .collect();
        Some(Self {
            dropped: words(dropped),
            subject,
            ..Self::default()
        })
        .filter(|replacement| !replacement.dropped.is_empty())
    }

    /// Whether `old` is the sentence that is replaced.
    pub fn replaces(&self, old: &str) -> bool {
        let old = old.to_lowercase();
        if self.frame.is_some() {
            return self.frame == frame(&old);
        }
        let all = words(&old);
        let only_a_value =
            || all.difference(&self.subject).count() <= if old.is_ascii() { 2 } else { 3 };
        !says_more(&old)
            && (!self.to_number || has_digit(&old))
            && self.subject.is_subset(&all)
            && self
                .dropped
                .is_subset(&affirmed(&old, !self.dropped.is_empty()))
            && (!self.dropped.is_empty() || only_a_value())
    }
}

/// "jest for the unit tests" as the thing, and where it applies.
fn split_scope(phrase: &str) -> (&str, &str) {
    let first_word = phrase.len() - phrase.trim_start().len() + 1;
    let later = |joint: &&str| {
        phrase
            .get(first_word..)?
            .find(joint)
            .map(|at| at + first_word)
    };
    let reason = [" because", " since", " and ", " last ", " - "]
        .iter()
        .filter_map(later)
        .min();
    let phrase = &phrase[..reason.unwrap_or(phrase.len())];
    let scope = [
        " for ", " in ", " on ", " from ", " when ", " para ", " für ", " pour ",
    ]
    .iter()
    .filter_map(later)
    .min();
    phrase.split_at(scope.unwrap_or(phrase.len()).min(phrase.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replaces(old: &str, new: &str) -> bool {
        Replacement::read(new).is_some_and(|replacement| replacement.replaces(old))
    }

    #[test]
    fn a_sentence_replaces_what_it_names() {
        for (old, new) in [
            ("Always use npm.", "From now on, use pnpm instead of npm."),
            ("Use npm, not yarn.", "Use yarn, not npm."),
            ("Logs go to Splunk", "We moved from Splunk to Loki"),
            ("缓存用 Memcached", "缓存从 Memcached 换成 Redis 了"),
            (
                "The request timeout is 30s",
                "The request timeout is now 10s",
            ),
            (
                "A line is at most 80 characters.",
                "A line is at most 120 characters",
            ),
        ] {
            assert!(replaces(old, new), "{new}");
        }
    }

    #[test]
    fn another_scope_or_an_agreement_replaces_nothing() {
        for (old, new) in [
            (
                "The shop is built with webpack",
                "Use vite instead of webpack for the admin app",
            ),
            (
                "The shop is hosted on Heroku",
                "We moved the wiki from Heroku to Fly",
            ),
            (
                "The shop is built with webpack",
                "The blog replaced webpack with vite",
            ),
            (
                "Old branches are locked",
                "Old branches are removed after a month",
            ),
            ("The read timeout is 30s", "The write timeout is 10s"),
            ("Search runs on Solr", "Solr was upgraded to 9"),
            ("Never use npm", "Use pnpm instead of npm"),
            ("We use jest and eslint", "We dropped jest"),
            ("后台用 Vue", "官网从 Vue 换成 Astro 了"),
        ] {
            assert!(!replaces(old, new), "{new}");
        }
    }

    #[test]
    fn a_gist_ignores_the_lead_in_but_not_the_order() {
        assert_eq!(gist("Again: always use pnpm!"), gist("Use pnpm."));
        assert_ne!(gist("Use pnpm, not npm"), gist("Use npm, not pnpm"));
    }
}
