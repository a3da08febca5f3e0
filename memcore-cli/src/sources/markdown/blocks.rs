//! Splitting Markdown into blocks, each with the words that lead up to it.

use memcore::Kind;
use memcore::internal::policy::{changes_its_list, introduces_a_list, negates};
use memcore::internal::text;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::PUBLISHED_HEADING;

/// Words in a heading that name the kind of what stands under it.
const TODO_WORDS: [&str; 4] = ["todo", "to do", "to-do", "待办"];
const DECISION_WORDS: [&str; 3] = ["decision", "决定", "决策"];
const RULE_WORDS: [&str; 7] = [
    "rule",
    "convention",
    "guideline",
    "preference",
    "规则",
    "规范",
    "约定",
];

/// The most words of a line that says nothing by itself, such as "Never do this:".
const MAX_BARE_LEAD_IN_WORDS: usize = 3;

/// One paragraph or top-level item, with what lies under it.
pub struct Block {
    /// The heading that it stands under.
    pub heading: String,
    /// The outermost heading above it.
    pub title: String,
    /// What leads up to it, and is part of its meaning: "Never:" before a list, or as a heading.
    pub lead_in: String,
    /// Its source, without its bullet, box or indentation.
    pub text: String,
    /// Whether its box is ticked, if it has one.
    pub ticked: Option<bool>,
}

impl Block {
    /// The kind that its box or its heading names.
    pub fn kind(&self) -> Option<Kind> {
        if self.ticked.is_some() {
            return Some(Kind::Todo);
        }
        let heading = self.heading.to_lowercase();
        let has_any = |words: &[&str]| words.iter().any(|word| heading.contains(word));
        // "What not to do" lists no todos.
        if has_any(&TODO_WORDS) && !negates(&heading) {
            Some(Kind::Todo)
        } else if has_any(&DECISION_WORDS) {
            Some(Kind::Decision)
        } else if has_any(&RULE_WORDS) {
            Some(Kind::Rule)
        } else {
            None
        }
    }
}

/// The blocks of a document that have any words.
pub fn blocks(markdown: &str) -> Vec<Block> {
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
    // A list that was pasted from a page or a word processor counts as a list too.
    let markdown = markdown.replace('\u{a0}', " ").replace("\n• ", "\n- ");
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut reader = Reader::default();
    let mut depth = 0;
    for (event, range) in Parser::new_ext(&markdown, options).into_offset_iter() {
        let source = markdown[range].trim();
        match (&event, depth) {
            (Event::Start(tag), 0) => reader.read_element(tag, source),
            // The box of an outermost item lies in the item, or in the item's first paragraph.
            (Event::TaskListMarker(ticked), 1 | 2) => reader.read_box(source, *ticked),
            _ => {}
        }
        match event {
            // The items of an outermost list count as outermost themselves.
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) if depth == 0 => {}
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let mut blocks = reader.blocks;
    blocks.retain(|block| block.text.contains(char::is_alphanumeric));
    blocks
}

struct Heading {
    level: HeadingLevel,
    text: String,
}

impl Heading {
    /// Whether it changes the meaning of what stands under it, as "Don'ts" does. The title of a
    /// document does not, whatever words it has.
    fn is_lead_in(&self) -> bool {
        let is_document_title = self.level == HeadingLevel::H1 && !is_short(&self.text);
        !is_document_title && changes_its_list(&self.text)
    }
}

/// Reads a document's blocks, one event of the parser at a time.
#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// The headings above the current position, outermost first.
    headings: Vec<Heading>,
    /// The lead-in of the list that is being read.
    list_lead_in: String,
    /// Whether that list has items. Until it has, plain paragraphs count as its items.
    list_has_items: bool,
    /// The index in `blocks` of the paragraph that a list starting here would follow.
    last_paragraph: Option<usize>,
}

impl Reader {
    fn current_heading(&self) -> &str {
        self.headings.last().map_or("", |heading| &heading.text)
    }

    fn add_block(&mut self, text: String) {
        let mut lead_in: String = self
            .headings
            .iter()
            .filter(|heading| heading.is_lead_in())
            .map(|heading| as_lead_in(&heading.text))
            .collect();
        lead_in.push_str(&self.list_lead_in);
        let title = self.headings.first().map_or("", |heading| &heading.text);
        self.blocks.push(Block {
            heading: self.current_heading().into(),
            title: title.into(),
            lead_in,
            text,
            ticked: None,
        });
    }

    /// Reads an element that lies in no other, or in a list that does not.
    fn read_element(&mut self, tag: &Tag, source: &str) {
        match tag {
            Tag::Heading { level, .. } => self.read_heading(*level, source),
            Tag::List(_) => self.start_list(),
            Tag::Item => self.read_item(source),
            Tag::Paragraph => self.read_paragraph(source),
            Tag::BlockQuote(_) => self.add_block(source.into()),
            Tag::CodeBlock(_) | Tag::Table(_) => self.read_code_or_table(source),
            _ => {}
        }
    }

    fn read_heading(&mut self, level: HeadingLevel, source: &str) {
        let first_line = source.lines().next().unwrap_or_default();
        let text = first_line.trim_matches(['#', ' ']).into();
        self.headings.retain(|above| above.level < level);
        self.headings.push(Heading { level, text });
        self.list_lead_in.clear();
        self.last_paragraph = None;
    }

    /// Moves the list's lead-in out of the paragraph before it.
    fn start_list(&mut self) {
        self.list_has_items = true;
        let Some(index) = self.last_paragraph.take() else {
            return;
        };
        let paragraph = &mut self.blocks[index];
        if let Some(lead_in) = trailing_lead_in(&paragraph.text) {
            self.list_lead_in = as_lead_in(lead_in);
            let lead_in_start = paragraph.text.trim_end().len() - lead_in.len();
            paragraph.text = paragraph.text[..lead_in_start].trim_end().into();
        }
    }

    fn read_item(&mut self, source: &str) {
        let (bullet, rest) = source.split_once(char::is_whitespace).unwrap_or_default();
        let indentation = " ".repeat(bullet.len() + 1);
        let text = rest.trim_start().replace(&format!("\n{indentation}"), "\n");
        // An item with an id or a box, or in a published block, is a record however short it is.
        let is_record = text.starts_with(['#', '[']) || self.current_heading() == PUBLISHED_HEADING;
        // An item such as "Never:" with nothing under it leads up to the items after it.
        if is_bare_lead_in(&text) && !is_record {
            self.list_lead_in = as_lead_in(&text);
        } else {
            self.add_block(text);
        }
    }

    fn read_paragraph(&mut self, source: &str) {
        if self.list_has_items || trailing_lead_in(source).is_some() {
            self.list_lead_in.clear();
        }
        self.list_has_items = false;
        if is_bare_lead_in(source) && negates(source) {
            self.list_lead_in = as_lead_in(source);
            self.last_paragraph = None;
        } else {
            self.last_paragraph = Some(self.blocks.len());
            self.add_block(source.into());
        }
    }

    /// Code and tables belong to the words that lead up to them.
    fn read_code_or_table(&mut self, source: &str) {
        self.last_paragraph = None;
        let follows_lead_in = !self.list_has_items && !self.list_lead_in.is_empty();
        if follows_lead_in {
            self.add_block(source.into());
            self.list_has_items = true;
            return;
        }
        let heading = self.current_heading().to_owned();
        match self.blocks.last_mut() {
            Some(last) if last.heading == heading => last.text += &format!("\n\n{source}"),
            _ => self.add_block(source.into()),
        }
    }

    /// Takes a box such as `[x]` off the start of the item that was just read.
    fn read_box(&mut self, source: &str, ticked: bool) {
        if let Some(item) = self.blocks.last_mut()
            && item.ticked.is_none()
            && let Some(rest) = item.text.strip_prefix(source)
        {
            item.text = rest.trim_start().into();
            item.ticked = Some(ticked);
        }
    }
}

/// These words without their emphasis, and ending in a colon.
fn as_lead_in(words: &str) -> String {
    let words = words.replace("**", "").replace("__", "");
    let words = words.trim().trim_end_matches([':', '：', '.', '…']);
    if words.ends_with(text::is_unspaced) {
        format!("{words}：")
    } else {
        format!("{words}: ")
    }
}

/// The last sentence of a paragraph, if that leads up to a list after it.
fn trailing_lead_in(paragraph: &str) -> Option<&str> {
    let sentence = text::sentences(paragraph).last()?;
    let words = sentence.trim_end_matches(['*', '_']);
    let is_complete = words.ends_with(['.', '!', '?', '。', '！', '？']);
    let continues_in_list = !is_complete && changes_its_list(words);
    if introduces_a_list(sentence) || continues_in_list || words.ends_with("...") {
        Some(sentence)
    } else {
        None
    }
}

/// Whether these words are only a lead-in such as "Never:", which governs whatever follows.
fn is_bare_lead_in(words: &str) -> bool {
    words.trim_end_matches(['*', '_']).ends_with([':', '：']) && is_short(words)
}

fn is_short(words: &str) -> bool {
    words.split_whitespace().count() <= MAX_BARE_LEAD_IN_WORDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_keeps_its_lead_in() {
        let cases = [
            (
                "Never:\n- push\n* merge\n\nThen:\n1. test",
                &["Never: push", "Never: merge", "Then: test"][..],
            ),
            (
                "Be careful. **Do not**\n\n- push\n\nOther.\n- test",
                &["Be careful.", "Do not: push", "Other.", "test"],
            ),
            (
                "## Don'ts\n### Git\n- push\n## Tips\n- test",
                &["Don'ts: push", "test"],
            ),
            (
                "- Never:\n- push\n- Always:\n- test",
                &["Never: push", "Always: test"],
            ),
            (
                "Never:\n\n•\u{a0}push\n\nDo not:\n\nmerge",
                &["Never: push", "Do not: merge"],
            ),
            (
                "Never do the following.\n\n- push",
                &["Never do the following: push"],
            ),
            (
                "The following are off limits.\n- pushing",
                &["The following are off limits: pushing"],
            ),
            (
                "Never:\n\n> ever\n\n- push\n\n```\nx\n```\n\n- merge",
                &[
                    "Never: > ever",
                    "Never: push\n\n```\nx\n```",
                    "Never: merge",
                ],
            ),
            ("Never:\n\npush\n\nmerge", &["Never: push", "Never: merge"]),
            ("禁止：\n- 推送", &["禁止：推送"]),
        ];
        for (markdown, expected) in cases {
            let texts: Vec<_> = blocks(markdown)
                .into_iter()
                .map(|block| block.lead_in + &block.text)
                .collect();
            assert_eq!(texts, expected);
        }
    }

    #[test]
    fn items_and_paragraphs_become_blocks_of_their_heading() {
        let markdown = "---\ntitle: x\n---\n# Conventions\r\n\r\n\
            - Use tabs\r\n  - even in YAML\r\n* Small commits\n\n\
            Setup\n-----\nRun this:\n\n```\nmake\n```\n\n- [x] ship it\n<!-- aside -->\n";
        let actual: Vec<_> = blocks(markdown)
            .into_iter()
            .map(|block| (block.kind(), block.text, block.ticked))
            .collect();
        let expected = [
            (Some(Kind::Rule), "Use tabs\n- even in YAML", None),
            (Some(Kind::Rule), "Small commits", None),
            (None, "Run this:\n\n```\nmake\n```", None),
            (Some(Kind::Todo), "ship it", Some(true)),
        ];
        assert_eq!(
            actual,
            expected.map(|(kind, text, ticked)| (kind, text.to_owned(), ticked))
        );
    }
}
