//! Reducing a rule to what it means, so that two rules can be compared.

use std::collections::BTreeSet;

use super::cues::sections;
use crate::base::text;
use crate::base::text::Term;

sections! {
    NEGATION = "negation",
    FILLER = "filler",
    LEAD_IN = "lead-in",
}

/// What joins the parts of a rule that says several things.
const CONJUNCTIONS: [&str; 6] = [" and ", "; ", ". ", "；", "和", "并且"];

pub type Terms = BTreeSet<Term>;

/// What a rule is without its lead-in, letter case and punctuation. Equal gists are one rule.
pub fn gist(rule: &str) -> String {
    text::folded(&LEAD_IN.replace(&rule.to_lowercase(), ""))
}

/// Whether a text forbids or denies something.
pub fn negates(text: &str) -> bool {
    negation_start(&text.to_lowercase()).is_some()
}

/// Where the first negation of a text in lower case starts.
pub fn negation_start(text: &str) -> Option<usize> {
    NEGATION.find(text).map(|negation| negation.start())
}

/// The words that carry meaning in a text in lower case. In unspaced scripts each character is one.
pub fn content_terms(text: &str) -> Terms {
    let mut spaced = String::new();
    for c in FILLER.replace_all(text, " ").chars() {
        if text::is_unspaced(c) {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    text::terms(&spaced).into_iter().collect()
}

/// Whether a rule has several parts, of which one could go and another stay.
pub fn has_several_parts(rule: &str) -> bool {
    CONJUNCTIONS
        .iter()
        .any(|conjunction| rule.contains(conjunction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gist_ignores_the_lead_in_but_not_the_order() {
        assert_eq!(gist("Again: always use pnpm!"), gist("Use pnpm."));
        assert_ne!(gist("Use pnpm, not npm"), gist("Use npm, not pnpm"));
    }

    #[test]
    fn filler_words_carry_no_meaning() {
        assert_eq!(
            content_terms("we finally switched to vite"),
            content_terms("vite")
        );
    }
}
