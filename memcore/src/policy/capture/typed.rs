//! The sentences of a prompt that the user typed, each with what leads up to it and what qualifies
//! it.

use std::sync::LazyLock;

use regex::Regex;

use super::host_text::without_tagged_blocks;
use super::replacement::negates;
use super::rules::{cues, is_question, is_settled, sections};
use crate::base::text;

sections! {
    HEADING = "heading",
    PASTE_FOLLOWS = "paste follows",
    NOT_PROSE = "not prose",
    OWN_LIST = "own list",
    ANNOUNCES = "announces",
    ONLY_NEGATES = "only negates",
    CONDITION = "condition",
    EXCEPTION = "exception",
    CONTRAST = "contrast",
    NEXT_STEP = "next step",
}

/// The most sentences and items of one statement.
const MOST_SENTENCES: usize = 30;

/// A sentence that the user typed.
pub struct Sentence<'a> {
    pub text: &'a str,
    /// The heading of the list of rules that it is an item of, such as "Our conventions:".
    pub heading: Option<&'a str>,
    /// The sentence that leads up to the list that it is an item of.
    pub introduction: Option<&'a str>,
    /// It is an exception to the sentence before it, or a limit on that.
    pub is_qualifier: bool,
    /// It is in the prompt's first or last line. Around a document, that is where the user's own
    /// words are.
    pub at_edge: bool,
}

impl<'a> Sentence<'a> {
    /// Its introduction, if that changes what it means, as "Never:" or "In the billing code:" does.
    pub fn lead_in(&self) -> Option<&'a str> {
        self.introduction.filter(|words| changes_its_list(words))
    }
}

/// `sentence` as the cues expect it.
pub fn normalised(sentence: &str) -> String {
    sentence.to_lowercase().replace('’', "'")
}

/// The lines of a prompt that the user typed: no code, logs, quotations, tagged blocks or announced
/// pastes.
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
        let mut own = own.filter(|line| !line.trim().is_empty()).peekable();
        while let Some(line) = own.next() {
            let lowered = line.to_lowercase();
            let is_order = OWN_LIST.is_match(&lowered);
            let has_items = own
                .peek()
                .is_some_and(|next| item(next.trim_start()).is_some());
            let lists_own_words = HEADING.is_match(&lowered) || is_order && has_items;
            let paste = PASTE_FOLLOWS.find(&lowered).filter(|_| !lists_own_words);
            if !in_paste && !NOT_PROSE.is_match(&lowered) {
                // An order that is cut short is another order.
                let end = paste
                    .filter(|_| !is_order)
                    .map_or(line.len(), |paste| paste.start());
                lines.push(text::head(line, end).trim_end());
            }
            in_paste |= paste.is_some();
        }
    }
    lines
}

/// What `line` is without its bullet or number, if it is an item of a list.
fn item(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if rest.len() < line.len() {
        &[". ", ") ", "、", "）"]
    } else {
        &["- ", "* ", "• "]
    };
    marks
        .iter()
        .find_map(|mark| rest.strip_prefix(mark))
        .map(str::trim)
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
    let contrasts = || {
        follows_in_line
            && CONTRAST.is_match(&words)
            && is_settled(&words)
            && !NEXT_STEP.is_match(&words)
    };
    EXCEPTION.is_match(&words) && !is_question(&words) || contrasts()
}

/// Whether these words lead up to a list: "Never:", "Never do the following", or a bare "Never".
pub fn introduces_a_list(words: &str) -> bool {
    let words = normalised(words.trim_matches(['*', '_']));
    words.ends_with([':', '：']) || ANNOUNCES.is_match(&words) || ONLY_NEGATES.is_match(&words)
}

/// Whether a blank line lies between two lines of `prompt`.
fn has_gap(prompt: &str, line: &str, next: &str) -> bool {
    let offset = |part: &str| part.as_ptr().addr() - prompt.as_ptr().addr();
    prompt[offset(line) + line.len()..offset(next)]
        .matches('\n')
        .count()
        > 1
}

/// A list that is being read.
#[derive(Clone, Copy)]
struct List<'a> {
    introduction: &'a str,
    /// The least indentation of its items.
    indentation: usize,
    /// Whether its items have bullets, once it has any. One without them ends at a blank line.
    has_bullets: Option<bool>,
}

impl<'a> List<'a> {
    fn after(introduction: &'a str, indentation: usize) -> Self {
        Self {
            introduction,
            indentation,
            has_bullets: None,
        }
    }

    /// The list with one more line, unless that line is not of it.
    fn continued(self, has_bullet: bool, indentation: usize, after_gap: bool) -> Option<Self> {
        let has_bullets = self.has_bullets.unwrap_or(has_bullet);
        let belongs = has_bullet == has_bullets
            && indentation >= self.indentation
            && (has_bullet || !after_gap);
        belongs.then_some(Self {
            has_bullets: Some(has_bullets),
            ..self
        })
    }
}

/// The sentences of a prompt that the user typed, other than those inside quotation marks.
pub fn sentences(prompt: &str) -> Vec<Sentence<'_>> {
    let lines = typed_lines(prompt);
    let mut sentences = Vec::new();
    let mut rules: Option<List> = None;
    let mut list: Option<List> = None;
    for (number, line) in lines.iter().enumerate() {
        let indentation = line.len() - line.trim_start().len();
        let item = item(line.trim_start());
        let after_gap = number > 0 && has_gap(prompt, lines[number - 1], line);
        rules = rules.and_then(|rules| rules.continued(item.is_some(), indentation, after_gap));
        list = list.and_then(|list| list.continued(item.is_some(), indentation, after_gap));
        let mut in_quotation = false;
        let mut own = text::sentences(item.unwrap_or(line)).enumerate().peekable();
        while let Some((position, text)) = own.next() {
            let began_in_quotation = in_quotation;
            in_quotation ^= text.matches(['"', '“', '”']).count() % 2 == 1;
            if HEADING.is_match(&normalised(text)) {
                rules = Some(List::after(text, 0));
                continue;
            }
            if began_in_quotation || in_quotation {
                continue;
            }
            sentences.push(Sentence {
                text,
                heading: rules.map(|rules| rules.introduction),
                introduction: list.map(|list| list.introduction),
                is_qualifier: is_qualifier(text, position > 0),
                at_edge: number == 0 || number + 1 == lines.len(),
            });
            if own.peek().is_none() && introduces_a_list(text) {
                let least = if item.is_some() { indentation + 1 } else { 0 };
                let mut introduced = List::after(text, least);
                // Only a colon or a bare "never" makes a list of plain lines.
                if !text.ends_with([':', '：']) && !ONLY_NEGATES.is_match(&normalised(text)) {
                    introduced.has_bullets = Some(true);
                }
                // An item inside a list that changes its meaning starts no list of its own.
                if !list.is_some_and(|list| item.is_some() && changes_its_list(list.introduction)) {
                    list = Some(introduced);
                }
            }
        }
    }
    sentences
}

/// How many sentences the statement has that `sentences` start with: the first, its qualifiers, and
/// the items of a list that those lead up to.
pub fn statement_length(sentences: &[Sentence]) -> usize {
    let mut length = 1;
    while let Some(next) = sentences.get(length) {
        let is_item = sentences[..length]
            .iter()
            .any(|own| next.introduction == Some(own.text));
        if !next.is_qualifier && !is_item || length == MOST_SENTENCES {
            break;
        }
        length += 1;
    }
    length
}

/// These sentences as one text, after their lead-in.
pub fn joined(sentences: &[Sentence]) -> String {
    let mut text = sentences
        .first()
        .and_then(Sentence::lead_in)
        .unwrap_or_default()
        .to_owned();
    for sentence in sentences {
        let ends_item =
            !text.ends_with(['.', '!', '?', ':', ',', ';']) && sentence.introduction.is_some();
        if text.is_empty() || text.ends_with(['。', '！', '：', '；', '，']) {
            text += sentence.text;
        } else if ends_item
            && !sentence
                .introduction
                .is_some_and(|words| text.ends_with(words))
        {
            text += &format!("; {}", sentence.text);
        } else {
            text += &format!(" {}", sentence.text);
        }
    }
    text
}
