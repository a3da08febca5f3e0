//! The requests in a prompt: its short clauses that ask for something.

use std::ops::Range;

use crate::base::text;
use crate::policy::capture::cues::sections;
use crate::policy::capture::{rules, typed};

sections! {
    BREAK = "request: break",
    OPENING = "request: opening",
    POLITE = "request: polite",
    REMARK = "request: remark",
    OBLIGATION = "request: obligation",
    OUTPUT = "request: output",
    ADDITION = "request: addition",
}

/// A longer clause describes a task.
const MAX_REQUEST_BYTES: usize = 130;
/// A request that follows another in its sentence is an addition to it, if it is this short.
const MAX_ADDITION_BYTES: usize = 32;
/// A slash command with up to this many words is one request. With more, its arguments are read.
const MAX_COMMAND_WORDS: usize = 6;

const END_MARKS: [char; 10] = [' ', '.', '!', '?', ':', '\\', '。', '！', '？', '：'];

/// A clause that asks for something.
#[derive(Debug)]
pub struct Request<'a> {
    /// As it was typed, without "ok" or "can you" before it.
    pub words: &'a str,
    /// It comes on top of the task, as "also" or its place shows.
    pub is_addition: bool,
}

pub fn requests(prompt: &str) -> Vec<Request<'_>> {
    let sentences = typed::own_sentences(prompt);
    sentences.into_iter().flat_map(requests_in).collect()
}

fn requests_in(sentence: &str) -> Vec<Request<'_>> {
    if rules::is_slash_command(sentence) && sentence.split(' ').count() <= MAX_COMMAND_WORDS {
        return vec![Request {
            words: sentence,
            is_addition: false,
        }];
    }
    // In ASCII lower case, every offset is the same as in the sentence.
    let lowered = sentence.to_ascii_lowercase();
    if lowered.ends_with(['?', '？']) && !POLITE.is_match(&lowered) {
        return Vec::new();
    }
    let read = |span: Range<usize>| read_clause(sentence[span].trim());
    let mut requests: Vec<_> = clauses(&lowered).into_iter().filter_map(read).collect();
    for request in requests.iter_mut().skip(1) {
        request.is_addition |= request.words.len() <= MAX_ADDITION_BYTES;
    }
    requests
}

/// Where the clauses of a sentence in lower case are. None ends inside parentheses.
fn clauses(sentence: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    for captures in BREAK.captures_iter(sentence) {
        let gap = captures.get_match();
        let clause = &sentence[start..gap.start()];
        if clause.rfind('(') > clause.rfind(')') {
            continue;
        }
        spans.push(start..gap.start());
        start = captures.get(1).map_or(gap.end(), |verb| verb.start());
    }
    spans.push(start..sentence.len());
    spans
}

fn read_clause(clause: &str) -> Option<Request<'_>> {
    let lowered = clause.to_ascii_lowercase();
    let start = OPENING.find(&lowered).map_or(0, |opening| opening.end());
    let words = clause[start..].trim_matches(END_MARKS);
    let body = lowered[start..].trim_matches(END_MARKS);
    let is_remark = REMARK.is_match(body) && !OBLIGATION.is_match(body);
    let is_request = !is_remark
        && !OUTPUT.is_match(body)
        && words.len() <= MAX_REQUEST_BYTES
        && !text::terms(words).is_empty();
    is_request.then(|| Request {
        words,
        is_addition: ADDITION.is_match(&lowered),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(prompt: &str) -> Vec<&str> {
        let requests = requests(prompt);
        requests.iter().map(|request| request.words).collect()
    }

    #[test]
    fn a_prompt_is_split_into_its_requests() {
        assert_eq!(
            words("OK, fix the cart and update the docs. Can you use agents (two, at most)?"),
            [
                "fix the cart",
                "update the docs",
                "use agents (two, at most)"
            ]
        );
        assert_eq!(
            words("修一下购物车，记得更新文档"),
            ["修一下购物车", "更新文档"]
        );
    }

    #[test]
    fn questions_remarks_and_pastes_request_nothing() {
        for prompt in [
            "Why did you make a new branch?",
            "I made a new branch",
            "the linter is still failing",
            "```\nupdate the changelog\n```",
            "Here is the ticket:\nUpdate the changelog",
        ] {
            assert_eq!(words(prompt), [""; 0], "{prompt}");
        }
    }
}
