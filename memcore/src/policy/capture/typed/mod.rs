//! The sentences of a prompt that the user typed, each with what leads up to it and what qualifies
//! it.

mod lines;
mod lists;

use self::lines::is_heading;
pub use self::lines::typed_lines;
use self::lists::{Layout, List, list_item};
pub use self::lists::{changes_its_list, introduces_a_list, opens_with_condition};
use super::cues::{normalised, sections};
use super::rules::{is_question, is_settled};
use crate::base::text;

sections! {
    EXCEPTION = "exception",
    CONTRAST = "contrast",
    NEXT_STEP = "next step",
}

/// A longer prompt is mostly a document.
pub const DOCUMENT_BYTES: usize = 1500;
/// The most sentences and items of one statement.
const MAX_STATEMENT_SENTENCES: usize = 30;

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

/// The sentences of a prompt that the user typed, other than those inside quotation marks.
pub fn sentences(prompt: &str) -> Vec<Sentence<'_>> {
    let lines = typed_lines(prompt);
    let mut reader = Reader::default();
    for (index, line) in lines.iter().enumerate() {
        let item = list_item(line);
        let layout = Layout {
            has_bullet: item.is_some(),
            indentation: line.len() - line.trim_start().len(),
            follows_blank_line: index > 0 && has_blank_line_between(prompt, lines[index - 1], line),
        };
        let at_edge = index == 0 || index + 1 == lines.len();
        reader.read_line(item.unwrap_or(line), layout, at_edge);
    }
    reader.sentences
}

/// The texts of those [`sentences`] that are not inside a document, and can be read without a
/// lead-in such as "Do not:".
pub fn own_sentences(prompt: &str) -> Vec<&str> {
    let is_document = prompt.len() > DOCUMENT_BYTES;
    let first_line = prompt.lines().next().unwrap_or_default().trim_end();
    // A document that the first line leads up to runs to the end.
    let leads_up_to_it = is_document && first_line.ends_with([':', '：']);
    sentences(if leads_up_to_it { first_line } else { prompt })
        .into_iter()
        .filter(|sentence| sentence.at_edge || !is_document)
        .filter(|sentence| sentence.lead_in().is_none())
        .map(|sentence| sentence.text)
        .collect()
}

/// Whether a blank line lies between `line` and `next`, which are slices of `prompt`.
fn has_blank_line_between(prompt: &str, line: &str, next: &str) -> bool {
    let offset = |slice: &str| slice.as_ptr().addr() - prompt.as_ptr().addr();
    let between = &prompt[offset(line) + line.len()..offset(next)];
    between.matches('\n').count() > 1
}

/// Collects sentences line by line, and keeps track of the lists that they are in.
#[derive(Default)]
struct Reader<'a> {
    sentences: Vec<Sentence<'a>>,
    /// The open list under a heading such as "Our conventions:".
    rule_list: Option<List<'a>>,
    /// The open list that another sentence leads up to.
    list: Option<List<'a>>,
}

impl<'a> Reader<'a> {
    /// Reads `line`, which is given without its bullet.
    fn read_line(&mut self, line: &'a str, layout: Layout, at_edge: bool) {
        self.rule_list = self.rule_list.and_then(|list| list.continued(layout));
        self.list = self.list.and_then(|list| list.continued(layout));
        let mut in_quotation = false;
        let mut sentences = text::sentences(line).enumerate().peekable();
        while let Some((position, text)) = sentences.next() {
            let began_in_quotation = in_quotation;
            if text.matches(['"', '“', '”']).count() % 2 == 1 {
                in_quotation = !in_quotation;
            }
            let words = normalised(text);
            if is_heading(&words) {
                self.rule_list = Some(List::under_heading(text));
                continue;
            }
            if began_in_quotation || in_quotation {
                continue;
            }
            let is_first_in_line = position == 0;
            self.sentences.push(Sentence {
                text,
                heading: self.rule_list.map(|list| list.introduction),
                introduction: self.list.map(|list| list.introduction),
                is_qualifier: is_exception(&words) || (!is_first_in_line && is_contrast(&words)),
                at_edge,
            });
            let is_last_in_line = sentences.peek().is_none();
            if is_last_in_line && introduces_a_list(text) {
                self.open_list(text, layout);
            }
        }
    }

    fn open_list(&mut self, introduction: &'a str, layout: Layout) {
        // An item inside a list that changes its meaning starts no list of its own.
        if let Some(outer) = self.list
            && layout.has_bullet
            && changes_its_list(outer.introduction)
        {
            return;
        }
        self.list = Some(List::introduced_by(introduction, layout));
    }
}

/// Whether a normalised sentence states an exception: "unless it is a hotfix."
fn is_exception(words: &str) -> bool {
    EXCEPTION.is_match(words) && !is_question(words)
}

/// Whether a normalised sentence limits the one before it by contrast: "in tests it's fine."
fn is_contrast(words: &str) -> bool {
    CONTRAST.is_match(words) && is_settled(words) && !NEXT_STEP.is_match(words)
}

/// How many sentences the statement has that `sentences` start with: the first, its qualifiers, and
/// the items of a list that those lead up to.
pub fn statement_length(sentences: &[Sentence]) -> usize {
    let mut length = 1;
    while length < sentences.len().min(MAX_STATEMENT_SENTENCES) {
        let next = &sentences[length];
        let is_item = sentences[..length]
            .iter()
            .any(|earlier| next.introduction == Some(earlier.text));
        if !next.is_qualifier && !is_item {
            break;
        }
        length += 1;
    }
    length
}

/// These sentences as one text, after their lead-in.
pub fn joined(sentences: &[Sentence]) -> String {
    let lead_in = sentences.first().and_then(Sentence::lead_in);
    let mut text = lead_in.unwrap_or_default().to_owned();
    for sentence in sentences {
        text += separator(&text, sentence);
        text += sentence.text;
    }
    text
}

/// What goes between `text` and the `next` sentence.
fn separator(text: &str, next: &Sentence) -> &'static str {
    if text.is_empty() || text.ends_with(['。', '！', '：', '；', '，']) {
        return "";
    }
    let is_punctuated = text.ends_with(['.', '!', '?', ':', ',', ';']);
    let follows_an_item = next
        .introduction
        .is_some_and(|introduction| !text.ends_with(introduction));
    if follows_an_item && !is_punctuated {
        "; "
    } else {
        " "
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_statement(prompt: &str) -> String {
        let sentences = sentences(prompt);
        joined(&sentences[..statement_length(&sentences)])
    }

    #[test]
    fn a_statement_takes_in_its_exceptions_and_its_items() {
        assert_eq!(
            first_statement("Use tabs. Except in YAML. Fix the cart."),
            "Use tabs. Except in YAML."
        );
        assert_eq!(
            first_statement("Never:\n- rebase\n- force-push\n\nFix the cart."),
            "Never: rebase; force-push"
        );
    }

    #[test]
    fn a_heading_is_no_sentence_and_covers_only_its_list() {
        let sentences = sentences("Our rules:\n- small commits\n\nFix the cart.");
        let headings: Vec<_> = sentences.iter().map(|sentence| sentence.heading).collect();
        assert_eq!(headings, [Some("Our rules:"), None]);
    }
}
