//! What an assistant's answer says, without its formatting.

use super::episode::TITLE_BYTES;
use crate::base::text;
use crate::policy::exchange::conclusion;

/// The lines of prose in Markdown: no code, tables, headings, emphasis or link targets.
pub fn prose(markdown: &str) -> impl Iterator<Item = String> {
    let outside_fences = markdown.split("```").step_by(2);
    outside_fences
        .flat_map(str::lines)
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '|']))
        .map(without_markup)
}

/// A line of Markdown without its emphasis and link targets.
pub fn without_markup(line: &str) -> String {
    without_link_targets(line).replace("**", "")
}

/// `line` with each `[label](target)` reduced to its label.
fn without_link_targets(line: &str) -> String {
    let mut plain = String::new();
    let mut rest = line;
    while let Some((up_to_label_end, from_target)) = rest.split_once("](")
        && let Some((before, label)) = up_to_label_end.rsplit_once('[')
        && let Some((_target, after)) = from_target.split_once(')')
    {
        plain += before;
        plain += label;
        rest = after;
    }
    plain + rest
}

/// The sentence of an answer that best says what came of the work.
pub fn outcome(answer: &str) -> Option<String> {
    conclusion::title(answer, TITLE_BYTES)
}

/// An answer in about `bytes`: it says what was done at its start, and what is left at its end.
pub fn start_and_end(answer: &str, bytes: usize) -> String {
    let lines: Vec<_> = prose(answer).collect();
    let whole = if lines.is_empty() {
        answer.to_owned()
    } else {
        lines.join(" ")
    };
    if whole.len() <= bytes {
        return whole;
    }
    let start_bytes = bytes * 3 / 5;
    let end_bytes = bytes * 2 / 5;
    let start = text::one_line(&whole, start_bytes);
    let end = text::one_line(&last_sentences(&lines, end_bytes), end_bytes);
    format!("{start} {end}")
}

/// As many of the last sentences of `lines` as fit in `bytes`, and at least one.
fn last_sentences(lines: &[String], bytes: usize) -> String {
    let mut sentences: Vec<_> = lines
        .iter()
        .flat_map(|line| text::sentences(line))
        .collect();
    let mut end = sentences.pop().unwrap_or_default().to_owned();
    while let Some(sentence) = sentences.pop()
        && sentence.len() + end.len() < bytes
    {
        end = format!("{sentence} {end}");
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outcome_is_what_was_done_and_not_how_the_answer_opens() {
        let answer = "Perfect! All tests pass.\n\n## Changes\n\n\
            1. **Added** a retry to [client.rs](src/client.rs).\n\nWant me to commit?";
        assert_eq!(outcome(answer).unwrap(), "Added a retry to client.rs");
        assert_eq!(outcome("Done."), None);
    }
}
