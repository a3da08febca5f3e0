//! The sentences of a prompt that the user typed, each with what leads up to it and what qualifies it.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::host_text::without_tagged_blocks;
use super::negates;
use super::rules::{cues, is_question, is_settled, sections};
use crate::text;

sections! {
    HEADING = "heading",
    PASTE_FOLLOWS = "paste follows",
    NOT_PROSE = "not prose",
    CONDITION = "condition",
    EXCEPTION = "exception",
    CONTRAST = "contrast",
    NEXT_STEP = "next step",
}

/// A sentence that the user typed.
pub struct Sentence<'a> {
    pub text: &'a str,
    /// The heading of the list of rules that it is an item of, such as "Our conventions:".
    pub heading: Option<&'a str>,
    /// The words before its list that change what it means, such as "Never:" or "In the billing code:".
    pub lead_in: Option<&'a str>,
    /// It is an exception to the sentence before it, or a limit on that.
    pub is_qualifier: bool,
    /// It is in the prompt's first or last line. Around a document, that is where the user's own words are.
    pub at_edge: bool,
}

/// `sentence` as the cues expect it.
pub fn normalised(sentence: &str) -> String {
    sentence.to_lowercase().replace('’', "'")
}

/// The lines of a prompt that the user typed: no code, logs, quotations, tagged blocks or announced pastes.
pub fn typed_lines(prompt: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut in_paste = false;
    for (at, part) in prompt.split("```").enumerate() {
        // A fence holds the paste that was announced, and the user's words go on after it.
        if at % 2 == 1 {
            in_paste = false;
            continue;
        }
        let own = without_tagged_blocks(part).into_iter().flat_map(str::lines);
        for line in own.filter(|line| !line.trim().is_empty()) {
            let lowered = line.to_lowercase();
            let paste = PASTE_FOLLOWS.find(&lowered).filter(|_| !HEADING.is_match(&lowered));
            if !in_paste && !NOT_PROSE.is_match(&lowered) {
                lines.push(paste.map_or(line, |paste| text::head(line, paste.start())).trim_end());
            }
            in_paste |= paste.is_some();
        }
    }
    lines
}

/// What `line` is without its bullet or number, if it is an item of a list.
fn item(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if rest.len() < line.len() { &[". ", ") ", "、", "）"] } else { &["- ", "* ", "• "] };
    marks.iter().find_map(|mark| rest.strip_prefix(mark)).map(str::trim)
}

/// Whether a list that follows these words would mean something else without them.
pub fn changes_its_list(words: &str) -> bool {
    let words = normalised(words);
    negates(&words) || CONDITION.is_match(words.trim_start_matches(['*', '_', ' ']))
}

/// Whether `sentence` opens with the case that it holds in.
pub fn opens_with_condition(sentence: &str) -> bool {
    CONDITION.is_match(&normalised(sentence))
}

fn is_qualifier(sentence: &str, follows_in_line: bool) -> bool {
    let words = normalised(sentence);
    let contrasts =
        || follows_in_line && CONTRAST.is_match(&words) && is_settled(&words) && !NEXT_STEP.is_match(&words);
    EXCEPTION.is_match(&words) && !is_question(&words) || contrasts()
}

/// The sentences of a prompt that the user typed, other than those inside quotation marks.
pub fn sentences(prompt: &str) -> Vec<Sentence<'_>> {
    let lines = typed_lines(prompt);
    let mut sentences = Vec::new();
    let mut heading = None;
    // With it goes the least indentation of the items that it leads up to.
    let mut lead_in: Option<(&str, usize)> = None;
    for (number, line) in lines.iter().enumerate() {
        let indentation = line.len() - line.trim_start().len();
        let item = item(line.trim_start());
        heading = heading.filter(|_| item.is_some());
        lead_in = lead_in.filter(|&(_, least)| item.is_some() && indentation >= least);
        let mut in_quotation = false;
        for (position, text) in text::sentences(item.unwrap_or(line)).enumerate() {
            let began_in_quotation = in_quotation;
            in_quotation ^= text.matches(['"', '“', '”']).count() % 2 == 1;
            if HEADING.is_match(&normalised(text)) {
                heading = Some(text);
                continue;
            }
            if began_in_quotation || in_quotation {
                continue;
            }
            let is_lead_in = text.trim_end_matches('*').ends_with([':', '：']) && changes_its_list(text);
            sentences.push(Sentence {
                text,
                heading: heading.filter(|_| !is_lead_in),
                lead_in: lead_in.map(|(words, _)| words).filter(|_| !is_lead_in),
                is_qualifier: is_qualifier(text, position > 0),
                at_edge: number == 0 || number + 1 == lines.len(),
            });
            if is_lead_in {
                lead_in = Some((text, if item.is_some() { indentation + 1 } else { 0 }));
            }
        }
    }
    sentences
}

/// How many sentences the statement has that `sentences` start with: the first, and its qualifiers.
pub fn statement_length(sentences: &[Sentence]) -> usize {
    1 + sentences.iter().skip(1).take_while(|sentence| sentence.is_qualifier).count()
}

/// These sentences as one text, after their lead-in.
pub fn joined(sentences: &[Sentence]) -> String {
    let lead_in = sentences.first().and_then(|first| first.lead_in);
    let mut parts = lead_in.into_iter().chain(sentences.iter().map(|sentence| sentence.text));
    parts.join(" ").replace("。 ", "。").replace("： ", "：")
}
