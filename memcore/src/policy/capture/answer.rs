//! What an assistant's answer says, without its formatting.

use super::episode::TITLE_BYTES;
use crate::base::text;

/// How many of an answer's first lines and informative sentences are searched for its outcome.
const MAX_OUTCOME_LINES: usize = 10;
const MAX_OUTCOME_SENTENCES: usize = 5;
/// A sentence with fewer terms says too little to be the outcome.
const MIN_OUTCOME_TERMS: usize = 3;

/// Words that open an answer before it gets to the point.
const OPENERS: [&str; 4] = ["Done — ", "Done - ", "Done, ", "Yes — "];
/// Starts of sentences that only lead up to something, or say that work goes on.
const FILLERS: [&str; 26] = [
    "here's",
    "here is",
    "here are",
    "let me",
    "now let",
    "you're right",
    "you're absolutely",
    "good ",
    "great ",
    "perfect",
    "summary",
    "i'll ",
    "i will ",
    "sure",
    "thanks",
    "all set",
    "findings",
    "want me",
    "waiting",
    "all tests pass",
    "以下",
    "好的",
    "好问题",
    "好問題",
    "总结",
    "總結",
];
/// Words of a sentence that says what was done or found.
const OUTCOMES: [&str; 22] = [
    "added",
    "fixed",
    "changed",
    "updated",
    "removed",
    "implemented",
    "created",
    "replaced",
    "renamed",
    "moved",
    "refactored",
    " now ",
    "root cause",
    "the bug",
    "已",
    "修复",
    "修復",
    "新增",
    "添加",
    "改为",
    "原因",
    "实现",
];

/// The lines of prose in Markdown: no code, tables, headings, emphasis or link targets.
pub fn prose(markdown: &str) -> impl Iterator<Item = String> {
    let outside_fences = markdown.split("```").step_by(2);
    outside_fences
        .flat_map(str::lines)
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '|']))
        .map(|line| without_link_targets(line).replace("**", ""))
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

/// The sentence near the start of an answer that best says what came of the work.
pub fn outcome(answer: &str) -> Option<String> {
    let lines: Vec<_> = prose(answer).take(MAX_OUTCOME_LINES).collect();
    let candidates: Vec<_> = lines
        .iter()
        .flat_map(|line| text::sentences(line))
        .map(without_opener)
        .filter(|sentence| is_informative(sentence))
        .take(MAX_OUTCOME_SENTENCES)
        .collect();
    let best = candidates
        .iter()
        .find(|sentence| has_outcome_word(sentence))
        .or(candidates.first())?;
    let unpunctuated = best.trim_end_matches([':', '：', '.', '。']);
    Some(text::one_line(unpunctuated, TITLE_BYTES))
}

/// `sentence` without a leading bullet or emoji, and without [`OPENERS`].
fn without_opener(sentence: &str) -> &str {
    let mut rest = sentence.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    for opener in OPENERS {
        rest = rest.strip_prefix(opener).unwrap_or(rest);
    }
    rest
}

fn is_informative(sentence: &str) -> bool {
    let lowered = sentence.to_lowercase();
    let is_filler = FILLERS.iter().any(|filler| lowered.starts_with(filler));
    let is_question = sentence.ends_with(['?', '？']);
    !is_filler && !is_question && text::terms(sentence).len() >= MIN_OUTCOME_TERMS
}

fn has_outcome_word(sentence: &str) -> bool {
    let lowered = sentence.to_lowercase();
    OUTCOMES.iter().any(|word| lowered.contains(word))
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
