//! The sentences of an answer that say something of the work.

use itertools::Itertools;

use crate::base::text::{self, Term};
use crate::policy::capture::answer::without_markup;
use crate::policy::capture::cues::{normalised, sections};

sections! {
    OPENER = "opener",
    NARRATION = "narration",
    VERIFICATION = "verification",
    CAUSE = "cause",
    OUTCOME = "outcome",
    BACK_REFERENCE = "back reference",
}

/// How much of a text is read.
const MAX_TEXT_BYTES: usize = 12 << 10;
/// A sentence with fewer words says too little.
const MIN_WORDS: usize = 4;
/// A sentence with fewer words is short.
const SHORT_WORDS: usize = 8;
/// A word of an unspaced script has about this many characters.
const CHARACTERS_PER_WORD: usize = 2;
/// A line that ends in a colon or is all bold is a heading, if it has at most this many terms.
const MAX_HEADING_TERMS: usize = 4;
/// A longer sentence says more than that the checks pass.
const MAX_VERIFICATION_BYTES: usize = 140;

pub struct Sentence {
    pub text: String,
    /// In the form that the cues expect.
    pub words: String,
    /// Sorted and distinct.
    pub terms: Vec<Term>,
    /// About how many words it has. A span of code is one.
    length: usize,
    pub gives_a_cause: bool,
    pub tells_an_outcome: bool,
    /// It cannot be understood without the sentence before it.
    pub refers_back: bool,
    /// Its place among all sentences of the text, those that were dropped included.
    pub number: usize,
    /// The heading that it stands under, in the form that the cues expect.
    pub heading: String,
    /// How many sentences stand between that heading and it.
    pub depth: usize,
}

/// The sentences of Markdown, without code, tables, narration, offers and questions.
pub fn informative_sentences(markdown: &str) -> Vec<Sentence> {
    let mut reader = Reader::default();
    // The host gave this in the model's place.
    if markdown.starts_with("API Error") {
        return Vec::new();
    }
    for outside_fences in text::head(markdown, MAX_TEXT_BYTES).split("```").step_by(2) {
        for line in outside_fences.lines() {
            reader.read_line(line.trim());
        }
        // What follows a block of code does not go on from what led up to it.
        reader.count += 1;
    }
    reader.sentences
}

#[derive(Default)]
struct Reader {
    sentences: Vec<Sentence>,
    count: usize,
    heading: String,
    depth: usize,
}

impl Reader {
    fn read_line(&mut self, line: &str) {
        if !line.contains(char::is_alphanumeric) {
            return;
        }
        if line.starts_with('|') {
            self.count += 1;
            return;
        }
        let plain = without_markup(line);
        let is_label = plain.ends_with([':', '：']) || is_all_bold(line);
        if line.starts_with('#') || (is_label && text::terms(&plain).len() <= MAX_HEADING_TERMS) {
            self.heading = normalised(&plain);
            self.depth = 0;
            self.count += 1;
            return;
        }
        for sentence in text::sentences(without_bullet(&plain)) {
            self.read_sentence(sentence);
            self.count += 1;
        }
    }

    fn read_sentence(&mut self, sentence: &str) {
        let sentence = without_opener(sentence);
        let words = normalised(sentence);
        let length = count_words(sentence);
        if length < MIN_WORDS || says_nothing(&words) {
            return;
        }
        let terms = text::terms(sentence);
        self.sentences.push(Sentence {
            text: sentence.into(),
            gives_a_cause: CAUSE.is_match(&words),
            tells_an_outcome: OUTCOME.is_match(&words),
            refers_back: BACK_REFERENCE.is_match(&words),
            words,
            terms,
            length,
            number: self.count,
            heading: self.heading.clone(),
            depth: self.depth,
        });
        self.depth += 1;
    }
}

impl Sentence {
    pub fn is_short(&self) -> bool {
        self.length < SHORT_WORDS
    }

    /// Whether it ends in a colon or the like, and so needs what follows it.
    pub fn leads_up(&self) -> bool {
        self.text.ends_with([':', '：']) || self.text.ends_with("e.g.")
    }
}

fn count_words(sentence: &str) -> usize {
    let code_spans = sentence.matches('`').count() / 2;
    let prose = sentence.split('`').step_by(2).join(" ");
    let unspaced = prose.chars().filter(|&c| text::is_unspaced(c)).count();
    let spaced = prose
        .split(|c: char| c.is_whitespace() || text::is_unspaced(c))
        .filter(|word| word.contains(char::is_alphanumeric))
        .count();
    code_spans + spaced + unspaced / CHARACTERS_PER_WORD
}

fn says_nothing(words: &str) -> bool {
    let only_verifies = words.len() <= MAX_VERIFICATION_BYTES
        && VERIFICATION.is_match(words)
        && !CAUSE.is_match(words);
    only_verifies || words.ends_with(['?', '？']) || NARRATION.is_match(words)
}

fn is_all_bold(line: &str) -> bool {
    line.starts_with("**") && line.ends_with("**") && line.matches("**").count() == 2
}

/// `line` without the bullet, number or emoji that it starts with.
fn without_bullet(line: &str) -> &str {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = after_digits.strip_prefix(". ").unwrap_or(line);
    rest.trim_start_matches(|c: char| !c.is_alphanumeric() && !"`\"'(/.@#$「".contains(c))
}

fn without_opener(sentence: &str) -> &str {
    // Unlike `normalised`, this keeps every byte in its place.
    match OPENER.find(&sentence.to_ascii_lowercase()) {
        Some(opener) => &sentence[opener.end()..],
        None => sentence,
    }
}

/// `sentences` as one line, with an ellipsis where something between two of them is left out.
pub fn joined(sentences: &[&Sentence]) -> String {
    let mut line = String::new();
    let mut previous: Option<&Sentence> = None;
    for &sentence in sentences {
        if let Some(previous) = previous {
            let has_stop = previous.text.ends_with(['.', '!', ':', '。', '！', '：']);
            let separator = if previous.number + 1 < sentence.number {
                line.truncate(line.trim_end_matches([':', '：']).len());
                " … "
            } else if has_stop {
                " "
            } else {
                "; "
            };
            line += separator;
        }
        line += &sentence.text;
        previous = Some(sentence);
    }
    line.trim_end_matches([':', '：']).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narration_checks_and_offers_are_dropped() {
        let answer = "OK, now I have the full picture. All 12 tests pass.\n\n## Changes\n\
            1. **Added** a retry to [client.rs](src/client.rs).\n```\nretry(3, send);\n```\n\
            Want me to commit the retry change?";
        let sentences = informative_sentences(answer);
        let texts: Vec<_> = sentences.iter().map(|sentence| &sentence.text).collect();
        assert_eq!(texts, ["Added a retry to client.rs."]);
        assert_eq!(sentences[0].heading, "## changes");
    }
}
