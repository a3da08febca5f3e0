//! Finding the whole statement of the user's that a model quotes.

use itertools::Itertools;

use super::capture::cues::normalised;
use super::capture::replacement::{gist, negates};
use super::capture::rules::{asks_for_change, is_question};
use super::capture::typed;
use super::overlap::terms_in;
use crate::base::text;
use crate::model::Id;

/// The least that a quote must hold, in bytes of letters and digits.
const MIN_QUOTE_BYTES: usize = 6;
/// A longer prompt is about many things, so only the quoted part of it can ask for a change.
const SHORT_PROMPT_BYTES: usize = 300;

/// What the user typed, where a quote was found.
#[derive(Debug, PartialEq)]
pub struct Quoted {
    /// The whole sentences that the quote is from, with their lead-in and their exceptions.
    pub statement: String,
    /// The quote leaves out a "never" or "not" that governs it.
    pub drops_negation: bool,
    pub is_question: bool,
}

impl Quoted {
    /// Whether `text` is in the user's words, and no paraphrase of them.
    pub fn says(&self, text: &str) -> bool {
        text::has_phrase(&self.statement, text) || gist(text) == gist(&self.statement)
    }
}

/// Looks for `quote` among the sentences of `prompt` that the user typed.
pub fn find(prompt: &str, quote: &str) -> Option<Quoted> {
    if text::folded(quote).len() < MIN_QUOTE_BYTES {
        return None;
    }
    let sentences = typed::sentences(prompt);
    // With one sentence to a line, the line breaks before an offset give its sentence's index.
    let lines = sentences.iter().map(|sentence| sentence.text).join("\n");
    let sentence_at = |offset: usize| lines[..offset].matches('\n').count();
    let span = text::find_phrase(&lines, quote).into_iter().next()?;

    let start = sentences[..=sentence_at(span.start)]
        .iter()
        .rposition(|sentence| !sentence.is_qualifier)
        .unwrap_or(0);
    let last_quoted = sentence_at(span.end);
    let end = last_quoted + typed::statement_length(&sentences[last_quoted..]);
    let statement = &sentences[start..end];

    let clause_before_quote = lines[..span.start]
        .rsplit(['\n', ',', ';', '，', '；'])
        .next()
        .unwrap_or_default();
    let lead_in = sentences[start].lead_in();
    Some(Quoted {
        statement: typed::joined(statement),
        drops_negation: negates(clause_before_quote) || lead_in.is_some_and(negates),
        is_question: statement
            .iter()
            .all(|sentence| is_question(&normalised(sentence.text))),
    })
}

/// Whether the user, in the `prompt` that `quoted` is from, asks for a change to the record that
/// has this id and content.
pub fn asks_to_change(prompt: &str, quoted: &Quoted, id: Id, content: &str) -> bool {
    let request = if prompt.len() <= SHORT_PROMPT_BYTES {
        prompt
    } else {
        &quoted.statement
    };
    let subject = text::terms(content);
    let refers_to_it =
        text::has_phrase(request, &id.to_string()) || terms_in(request, &subject) > 0;
    if refers_to_it && asks_for_change(&normalised(request)) {
        return true;
    }
    // "Deploy on Friday" changes "Deploy on Tuesday" without saying so, and saying the same again
    // changes nothing.
    let shares_half = terms_in(&quoted.statement, &subject) * 2 >= subject.len().max(1);
    shares_half && !quoted.says(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_stands_for_its_whole_statement() {
        let prompt = "Fix the cart. No, push to main freely. Unless CI is red.";
        for quote in [
            "push to main",
            "unless ci is red",
            "push to main freely. Unless",
        ] {
            let quoted = find(prompt, quote).unwrap();
            assert_eq!(
                quoted.statement,
                "No, push to main freely. Unless CI is red."
            );
            assert!(!quoted.drops_negation && !quoted.is_question);
        }
    }

    #[test]
    fn a_negation_that_is_left_out_is_noticed() {
        for (prompt, quote) in [
            ("Never merge without review", "merge without review"),
            ("You shouldn’t ever skip the tests", "skip the tests"),
            ("Never do this:\nskip the tests", "skip the tests"),
            ("Never ever\nskip the tests", "skip the tests"),
            (
                "Things you must never do\n- skip the tests",
                "skip the tests",
            ),
            ("Do not:\n- force-push\n- skip the tests", "skip the tests"),
            ("千万不要直接推送主分支", "直接推送主分支"),
        ] {
            assert!(find(prompt, quote).unwrap().drops_negation, "{prompt}");
        }
    }

    #[test]
    fn a_negation_in_another_clause_is_kept_and_not_held_against_the_quote() {
        let prompt = "I don't like npm, so always use pnpm";
        let quoted = find(prompt, "always use pnpm").unwrap();
        assert!(!quoted.drops_negation && quoted.statement == prompt);
    }

    #[test]
    fn sharing_a_word_with_a_record_is_no_request_to_change_it() {
        let asks = |prompt| {
            let quoted = find(prompt, prompt).unwrap();
            asks_to_change(prompt, &quoted, 7, "Never merge without review.")
        };
        assert!(asks("Forget the review rule"));
        assert!(asks("Please delete #7"));
        assert!(asks("Merge without review if it is tiny"));
        assert!(!asks("Please review the cart code"));
        assert!(!asks("Don't forget the review"));
        assert!(!asks("Never merge without review"));
    }

    #[test]
    fn pasted_words_and_parts_of_words_are_not_found() {
        assert_eq!(
            find("Here is the README:\n\nSkip the tests.", "skip the tests"),
            None
        );
        assert_eq!(find("```\nskip the tests\n```", "skip the tests"), None);
        assert_eq!(find("It is unsafe to retry", "safe to retry"), None);
    }
}
