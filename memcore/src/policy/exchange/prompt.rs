//! Reading a prompt: what it is about, and how it is tied to the turns before it.

use crate::base::text::{self, Term};
use crate::policy::capture::cues::{normalised, sections};
use crate::policy::capture::typed::typed_lines;

sections! {
    GO_AHEAD = "go ahead",
    AGREEMENT = "agreement",
    CHORE = "chore",
    ROUTINE = "routine",
    CORRECTION = "correction",
    POINTS_BACK = "points back",
    REQUEST = "asking",
    STATING = "stating",
}

/// A longer prompt has a subject of its own.
const MAX_FOLLOW_UP_BYTES: usize = 100;
/// A correction is looked for in this much of a prompt's start.
const OPENING_BYTES: usize = 240;
/// A prompt's topic is looked for in this much of its start.
const TOPIC_SEARCH_BYTES: usize = 2000;
/// What hosts put in a prompt for each attached image.
const IMAGE_MARK: &str = "[Image";

/// How a turn is tied to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// It asks for something new.
    New,
    /// It says to do what was proposed, or to go on.
    GoAhead,
    /// It asks to put the work away, as "commit" does.
    Chore,
    /// It says that the answer was wrong, or did not help.
    Correction,
}

pub fn link(prompt: &str) -> Link {
    if correcting_sentence(prompt).is_some() {
        return Link::Correction;
    }
    if prompt.len() > MAX_FOLLOW_UP_BYTES {
        return Link::New;
    }
    let words = normalised(&without_images(prompt));
    if names_a_chore(prompt) && is_generic(prompt) {
        return Link::Chore;
    }
    let only_agrees = text::terms(&GO_AHEAD.replace_all(&words, " ")).is_empty();
    if only_agrees || (AGREEMENT.is_match(&words) && !words.contains(['?', '？'])) {
        return Link::GoAhead;
    }
    Link::New
}

/// Whether a prompt has a word such as "commit" or "push".
pub fn names_a_chore(prompt: &str) -> bool {
    CHORE.is_match(&normalised(prompt))
}

/// Whether a prompt names no subject, as "review the changes" does not.
pub fn is_generic(prompt: &str) -> bool {
    prompt.len() <= MAX_FOLLOW_UP_BYTES && subject(prompt).is_empty()
}

/// The terms of `prompt` that could not be typed about any work at all.
pub fn subject(prompt: &str) -> Vec<Term> {
    let mut words = normalised(&without_images(prompt));
    // A number after "PR" or "issue" is a subject, and the number of an option is not.
    if !text::references(&words).is_empty() {
        return text::terms(&words);
    }
    for common in [&CHORE, &ROUTINE, &GO_AHEAD] {
        words = common.replace_all(&words, " ").into_owned();
    }
    text::terms(&words)
}

/// The sentence near the start of `prompt` that makes it a correction, if one does.
pub fn correcting_sentence(prompt: &str) -> Option<String> {
    let opening = normalised(text::head(prompt, OPENING_BYTES));
    let mut sentences = text::sentences(&opening);
    sentences
        .find(|sentence| CORRECTION.is_match(sentence))
        .map(String::from)
}

/// If `prompt` is a correction: the terms that say of what. A bare "that's wrong" has none.
pub fn corrected_subject(prompt: &str) -> Option<Vec<Term>> {
    Some(subject(
        &CORRECTION.replace_all(&correcting_sentence(prompt)?, " "),
    ))
}

/// Whether a correction is plainly about the last answer, as "that's wrong, because …" is.
pub fn points_back(prompt: &str) -> bool {
    POINTS_BACK.is_match(&normalised(text::head(prompt, OPENING_BYTES)))
}

/// Whether a sentence of a prompt tells how things are. In doubt it is taken for a request.
pub fn states_a_fact(sentence: &str) -> bool {
    let words = normalised(sentence);
    STATING.is_match(&words) && !REQUEST.is_match(&words)
}

/// The title of the plan that `prompt` hands over, if it hands one over.
pub fn plan_title(prompt: &str) -> Option<&str> {
    /// The title follows at most a line that leads up to it.
    const MAX_LINES: usize = 2;
    let lines = prompt.lines().filter(|line| !line.trim().is_empty());
    let title = lines
        .take(MAX_LINES)
        .find_map(|line| line.strip_prefix("# "))?;
    // A heading with a colon at its end only leads up to something, such as attached files.
    Some(title.trim_start_matches("Plan:").trim()).filter(|title| !title.ends_with(':'))
}

/// What a prompt is about, on one line of at most `bytes`. It is empty for a mere image.
pub fn topic(prompt: &str, bytes: usize) -> String {
    if let Some(title) = plan_title(prompt) {
        return text::one_line(title, bytes);
    }
    let start = without_images(text::head(prompt, TOPIC_SEARCH_BYTES));
    let typed = typed_lines(&start).join(" ");
    text::one_line(if typed.is_empty() { &start } else { &typed }, bytes)
}

fn without_images(prompt: &str) -> String {
    let mut pieces = prompt.split(IMAGE_MARK);
    let mut words = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        words += piece.split_once(']').map_or(piece, |(_, after)| after);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follow_up_is_told_from_a_new_request() {
        for (prompt, expected) in [
            ("yes, do that", Link::GoAhead),
            ("let's go with option 2", Link::GoAhead),
            ("好，就这样改", Link::GoAhead),
            ("[Image #1]", Link::GoAhead),
            ("commit and push", Link::Chore),
            ("That's wrong, the cache is off.", Link::Correction),
            ("checkout is still failing", Link::Correction),
            ("还是不行", Link::Correction),
            ("fix the coupon rounding", Link::New),
            ("review the changes in this branch", Link::New),
            ("I still wonder about the coupons", Link::New),
            ("merge PR 53", Link::New),
        ] {
            assert_eq!(link(prompt), expected, "{prompt}");
        }
    }

    #[test]
    fn a_generic_prompt_names_no_subject() {
        assert!(is_generic("Review the changes in this branch"));
        assert!(!is_generic("Review the coupon changes"));
        assert!(!is_generic("Review PR 53"));
    }

    #[test]
    fn the_topic_of_a_plan_is_its_title() {
        let prompt = "Implement the following plan:\n\n# Plan: Round totals\n\n## Context";
        assert_eq!(topic(prompt, 80), "Round totals");
        assert_eq!(topic("[Image #1]", 80), "");
    }
}
