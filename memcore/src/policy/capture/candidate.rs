//! Finding a sentence that may last though it gives no order: a choice with its reason, or a fact
//! about the user's surroundings. Many are wrong, so it is kept only as a candidate.

use std::sync::LazyLock;

use regex::Regex;

use super::cues::{self, normalised};
use super::rules::{MAX_SENTENCE_BYTES, is_complaint, is_for_now, is_question};
use super::typed;
use crate::base::text;

/// How many weak signs stand in for a cue.
const MIN_SIGNS: usize = 3;
/// A sentence with fewer terms says too little by itself.
const MIN_TERMS: usize = 3;

static CUES: LazyLock<Vec<Regex>> = LazyLock::new(|| compile_all("candidate: "));
static SIGNS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile_all("sign: "));

fn compile_all(prefix: &str) -> Vec<Regex> {
    let sections = cues::section_names().filter(|name| name.starts_with(prefix));
    sections.map(cues::compile).collect()
}

/// The sentence of `prompt` that is likeliest to last, if any may.
pub fn find(prompt: &str) -> Option<&str> {
    let scored = typed::own_sentences(prompt)
        .into_iter()
        .filter_map(|sentence| Some((sentence, score(sentence)?)));
    let (best, _) = scored.rev().max_by_key(|&(_, score)| score)?;
    Some(best)
}

fn score(sentence: &str) -> Option<usize> {
    if sentence.len() > MAX_SENTENCE_BYTES {
        return None;
    }
    let words = normalised(sentence);
    let signs = SIGNS.iter().filter(|sign| sign.is_match(&words)).count();
    let has_cue = CUES.iter().any(|cue| cue.is_match(&words));
    let may_last = (has_cue || (signs >= MIN_SIGNS && !is_complaint(&words)))
        && !is_question(&words)
        && !is_for_now(&words)
        && text::terms(sentence).len() >= MIN_TERMS;
    may_last.then_some(signs + if has_cue { MIN_SIGNS } else { 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_or_a_choice_is_found_among_the_tasks() {
        assert_eq!(
            find("Speed it up. Our build server has two cores. Is that enough?"),
            Some("Our build server has two cores.")
        );
        assert!(find("I think we should keep the queue in Postgres, since it is there").is_some());
    }

    #[test]
    fn tasks_questions_and_pastes_are_none() {
        for prompt in [
            "Add a footer to the cart page",
            "Should we not use a queue because of the users?",
            "For now I'd rather keep the old parser",
            "Here is the ticket:\nOur build server has two cores.",
        ] {
            assert_eq!(find(prompt), None, "{prompt}");
        }
    }
}
