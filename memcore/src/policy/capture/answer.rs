//! What an assistant's answer says, without its formatting.

use super::episode::TITLE_BYTES;
use crate::base::text;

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
    let lines = markdown
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .map(str::trim);
    lines
        .filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '|']))
        .map(|line| {
            let (mut plain, mut rest) = (String::new(), line);
            while let Some((before, after)) = rest.split_once("](").and_then(|(before, link)| {
                Some((before.rsplit_once('[')?, link.split_once(')')?.1))
            }) {
                (plain, rest) = (plain + before.0 + before.1, after);
            }
            (plain + rest).replace("**", "")
        })
}

/// The sentence near the start of an answer that best says what came of the work.
pub fn outcome(answer: &str) -> Option<String> {
    let lines: Vec<_> = prose(answer).take(10).collect();
    let sentences = lines
        .iter()
        .flat_map(|line| text::sentences(line))
        .map(|sentence| {
            let sentence = sentence.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
            ["Done — ", "Done - ", "Done, ", "Yes — "]
                .iter()
                .fold(sentence, |rest, start| {
                    rest.strip_prefix(start).unwrap_or(rest)
                })
        });
    let tells = |sentence: &&str| {
        let lowered = sentence.to_lowercase();
        text::terms(sentence).len() >= 3
            && !sentence.ends_with(['?', '？'])
            && !FILLERS.iter().any(|filler| lowered.starts_with(filler))
    };
    let telling: Vec<_> = sentences.filter(tells).take(5).collect();
    let best = telling
        .iter()
        .find(|sentence| {
            OUTCOMES
                .iter()
                .any(|word| sentence.to_lowercase().contains(word))
        })
        .or(telling.first());
    best.map(|sentence| {
        text::line(
            sentence.trim_end_matches([':', '：', '.', '。']),
            TITLE_BYTES,
        )
    })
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
    let (mut end, mut earlier) = (
        Vec::new(),
        lines
            .iter()
            .flat_map(|line| text::sentences(line))
            .collect::<Vec<_>>(),
    );
    while let Some(sentence) = earlier
        .pop()
        .filter(|sentence| end.is_empty() || end.join(" ").len() + sentence.len() < bytes * 2 / 5)
    {
        end.insert(0, sentence);
    }
    format!(
        "{} {}",
        text::line(&whole, bytes * 3 / 5),
        text::line(&end.join(" "), bytes * 2 / 5)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outcome_is_what_was_done_and_not_how_the_answer_opens() {
        let answer = "Perfect! All tests pass.\n\n## Changes\n\n1. **Added** a retry to [client.rs](src/client.rs).\n\nWant me to commit?";
        assert_eq!(outcome(answer).unwrap(), "Added a retry to client.rs");
        assert_eq!(outcome("Done."), None);
    }
}
