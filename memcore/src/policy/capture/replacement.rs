//! Reading, from a new rule's own words, which old one it replaces.
//!
//! Similarity cannot tell "replaces" from "both hold". So the new sentence must name what is
//! dropped, say that its subject changed, or give the same subject another quantity. And it must
//! not speak of anything that the old one does not.

use regex::Match;

use super::cues::{last_group, normalised, sections};
use super::meaning::{Terms, content_terms, has_several_parts, negation_start};
pub use super::meaning::{gist, negates};
use crate::base::text::has_digit;

sections! {
    DROPS = "drops",
    CHANGES = "changes",
    QUANTITY = "quantity",
    ADDS = "adds",
}

/// Cues that follow a verb and the successor: "use vite instead of webpack".
const CUES_AFTER_VERB_AND_SUCCESSOR: [&str; 7] = [
    ", not", "instead", "rather", "in place", "代替", "取代", "替代",
];
/// The verbs and prepositions that come just before such a successor.
const WORDS_BEFORE_SUCCESSOR: [&str; 10] = [
    "use ", "using ", "uses ", " with ", " to ", " in ", " on ", " is ", " are ", "用",
];
/// Cues that can have the successor as their grammatical subject: "vite replaced webpack".
const REPLACING_VERBS: [&str; 5] = ["replaces", "replaced", "has ", "have ", "supersedes"];

/// Words after which a phrase goes on to a reason, a date or another matter.
const ASIDE_STARTS: [&str; 5] = [" because", " since", " and ", " last ", " - "];
/// Words after which a phrase says where it applies.
const SCOPE_STARTS: [&str; 8] = [
    " for ", " in ", " on ", " from ", " when ", " para ", " für ", " pour ",
];

/// How many terms a value can have. Other scripts get more, since each character may be a term.
const MAX_VALUE_TERMS_ASCII: usize = 2;
const MAX_VALUE_TERMS_OTHER: usize = 3;

/// What a sentence says about the one that it replaces.
pub enum Replacement {
    /// It names what is dropped: "Use vite instead of webpack for the admin app."
    Drops {
        /// The old sentence must affirm this.
        dropped: Terms,
        /// What the change is about. The old sentence must be about that too.
        subject: Terms,
    },
    /// It says that its subject changed: "The timeout is now 10s."
    Changes {
        subject: Terms,
        /// The subject changed to a number, so the old sentence must give it one too.
        to_number: bool,
    },
    /// It gives a quantity: "The timeout is 10s."
    Quantity {
        /// The sentence without its quantity, which is all that can differ.
        template: String,
    },
}

impl Replacement {
    /// What `sentence` replaces, if it says.
    pub fn read(sentence: &str) -> Option<Self> {
        // The patterns know clauses, so several sentences are read as the clauses of one.
        let sentence = normalised(sentence)
            .replace(". ", "; ")
            .replace(['；', '。'], "，");
        let sentence = sentence.trim_end_matches(['.', '!', '，', '！']);
        if ADDS.is_match(sentence) {
            return None;
        }
        if let Some(captures) = DROPS.captures(sentence) {
            return Self::read_drop(sentence, captures.get(0)?, last_group(&captures)?);
        }
        if let Some(cue) = CHANGES.find(sentence) {
            return Self::read_change(sentence, cue);
        }
        let template = quantity_template(sentence)?;
        Some(Self::Quantity { template })
    }

    /// `cue` is the match of [`DROPS`], and `object` is the part of it that names what is dropped.
    fn read_drop(sentence: &str, cue: Match, object: Match) -> Option<Self> {
        let (dropped, dropped_scope) = split_scope(object.as_str());
        let dropped = content_terms(dropped);
        if dropped.is_empty() {
            return None;
        }
        // In "in the admin app, use vite instead of webpack", the successor is "use vite", and the
        // rest is the subject.
        let before_cue = &sentence[..cue.start()];
        let (opening, successor) = before_cue.split_at(successor_start(before_cue, cue.as_str()));
        let (_, successor_scope) = split_scope(successor);
        // In "moved the blog from x to y for staging", the blog and staging are the subject.
        let moved = what_is_moved(&sentence[cue.start()..object.start()]);
        let (_, target_scope) = split_scope(&sentence[object.end()..cue.end()]);
        let subject = [opening, successor_scope, moved, dropped_scope, target_scope]
            .into_iter()
            .flat_map(content_terms)
            .collect();
        Some(Self::Drops { dropped, subject })
    }

    /// `cue` is the match of [`CHANGES`].
    fn read_change(sentence: &str, cue: Match) -> Option<Self> {
        let mut subject = content_terms(&sentence[..cue.start()]);
        // In "we moved to typesense for search", the subject comes last.
        if subject.is_empty() {
            let (_, scope) = split_scope(&sentence[cue.end()..]);
            subject = content_terms(scope);
        }
        if subject.is_empty() {
            return None;
        }
        let to_number = has_digit(&sentence[cue.end()..]);
        Some(Self::Changes { subject, to_number })
    }

    /// Whether `old` is about what changed, even if it may hold beside the new sentence.
    pub fn bears_on(&self, old: &str) -> bool {
        let old = old.to_lowercase();
        match self {
            Self::Quantity { .. } => self.replaces(&old),
            Self::Drops { dropped, .. } => dropped.is_subset(&affirmed_terms(&old)),
            Self::Changes { subject, .. } => subject.is_subset(&content_terms(&old)),
        }
    }

    /// Whether `old` is the sentence that is replaced.
    pub fn replaces(&self, old: &str) -> bool {
        let old = old.to_lowercase();
        match self {
            Self::Quantity { template } => quantity_template(&old).as_ref() == Some(template),
            _ if has_several_parts(&old) => false,
            Self::Drops { dropped, subject } => {
                subject.is_subset(&content_terms(&old)) && dropped.is_subset(&affirmed_terms(&old))
            }
            Self::Changes { subject, to_number } => {
                let lacks_number = *to_number && !has_digit(&old);
                !lacks_number && only_gives_a_value(&old, subject)
            }
        }
    }
}

/// The terms that a sentence in lower case affirms: those before anything that it drops, or else
/// before its negation. "Use pnpm, not npm" affirms only pnpm.
pub(super) fn affirmed_terms(sentence: &str) -> Terms {
    let end = match DROPS.find(sentence) {
        Some(cue) if cue.start() > 0 => cue.start(),
        _ => negation_start(sentence).unwrap_or(sentence.len()),
    };
    content_terms(&sentence[..end])
}

/// Whether `sentence` names `subject`, and says no more beside it than a value takes.
fn only_gives_a_value(sentence: &str, subject: &Terms) -> bool {
    let terms = content_terms(sentence);
    let max_value_terms = if sentence.is_ascii() {
        MAX_VALUE_TERMS_ASCII
    } else {
        MAX_VALUE_TERMS_OTHER
    };
    subject.is_subset(&terms) && terms.difference(subject).count() <= max_value_terms
}

/// "The timeout is 30s" without its 30. `None` if the sentence only forbids that one value.
fn quantity_template(sentence: &str) -> Option<String> {
    let number = QUANTITY.captures(sentence)?.get(1)?;
    let rest = [&sentence[..number.start()], &sentence[number.end()..]].concat();
    // 不超过 means "at most", and negates nothing.
    if negation_start(&rest.replace("不超", "")).is_some() {
        return None;
    }
    Some(gist(&rest))
}

/// Where in `before_cue` the successor of what is dropped is named, or its end if it is not there.
fn successor_start(before_cue: &str, cue: &str) -> usize {
    let cue_is_one_of = |starts: &[&str]| starts.iter().any(|start| cue.starts_with(start));
    if cue_is_one_of(&CUES_AFTER_VERB_AND_SUCCESSOR) {
        let starts = WORDS_BEFORE_SUCCESSOR
            .iter()
            .filter_map(|word| before_cue.rfind(word));
        return starts.max().unwrap_or(before_cue.len());
    }
    // "Vite replaced webpack" opens with the successor, but "the blog replaced webpack with vite"
    // opens with the subject.
    let successor_follows = cue.contains(" with ") || cue.contains(" by ");
    if cue_is_one_of(&REPLACING_VERBS) && !successor_follows {
        return 0;
    }
    before_cue.len()
}

/// The words after the verb in "moved the blog from ". Empty for a phrase of another form.
fn what_is_moved(phrase: &str) -> &str {
    match phrase.split_once(' ') {
        Some((_verb, rest)) if rest.ends_with("from ") => rest.trim_end_matches("away from "),
        _ => "",
    }
}

/// "jest for the unit tests" as the thing, and where it applies. A reason after them is left out.
fn split_scope(phrase: &str) -> (&str, &str) {
    let phrase = &phrase[..length_before(phrase, &ASIDE_STARTS)];
    phrase.split_at(length_before(phrase, &SCOPE_STARTS))
}

/// The length of `phrase` up to the first of `markers` that follows the start of its first word.
fn length_before(phrase: &str, markers: &[&str]) -> usize {
    let skipped = phrase.ceil_char_boundary(phrase.len() - phrase.trim_start().len() + 1);
    let rest = &phrase[skipped..];
    match markers.iter().filter_map(|marker| rest.find(marker)).min() {
        Some(offset) => skipped + offset,
        None => phrase.len(),
    }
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
            ("We use Solr for search", "We moved to Typesense for search"),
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
            (
                "We use Solr for search",
                "We moved to Typesense for log search",
            ),
            ("We use Solr for search", "We moved to Typesense"),
            ("Search runs on Solr", "Solr was upgraded to 9"),
            ("Never use npm", "Use pnpm instead of npm"),
            ("We use jest and eslint", "We dropped jest"),
            ("后台用 Vue", "官网从 Vue 换成 Astro 了"),
        ] {
            assert!(!replaces(old, new), "{new}");
        }
    }
}
