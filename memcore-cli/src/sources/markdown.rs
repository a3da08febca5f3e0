//! Notes in Markdown: each paragraph and each item of a list becomes a record.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use memcore::internal::policy::{changes_its_list, introduces_a_list, negates};
use memcore::internal::{MARKDOWN_KEY, limits, text};
use memcore::transfer::Entry;
use memcore::{Draft, Error, Folder, Kind, Result, Source, Status};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The heading of the block that `publish` writes.
pub const PUBLISHED_HEADING: &str = "Project rules";
/// Starts the heading of each project in the log that `export` writes.
pub const LOG_HEADING: &str = "Decision log: ";
/// What that heading calls the global records.
pub const LOG_OF_GLOBALS: &str = "every project";

/// Whether `path` is named like a Markdown file.
pub fn recognises(path: &Path) -> bool {
    ["md", "markdown", "mdc"]
        .iter()
        .any(|extension| super::has_extension(path, extension))
}

/// The Markdown files in a folder and below it, outside hidden and dependency folders.
pub fn find(folder: &Path) -> Vec<PathBuf> {
    let wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with('.') || name == "node_modules")
    };
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(wanted)
        .flatten();
    entries
        .map(walkdir::DirEntry::into_path)
        .filter(|path| recognises(path) && path.is_file())
        .collect()
}

/// One paragraph or top-level item, with what lies under it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Block {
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
    /// The kind that its heading or its box names.
    pub fn kind(&self) -> Option<Kind> {
        let names: [(Kind, &[&str]); 3] = [
            (Kind::Todo, &["todo", "to do", "to-do", "待办"]),
            (Kind::Decision, &["decision", "决定", "决策"]),
            (
                Kind::Rule,
                &[
                    "rule",
                    "convention",
                    "guideline",
                    "preference",
                    "规则",
                    "规范",
                    "约定",
                ],
            ),
        ];
        let heading = self.heading.to_lowercase();
        // "What not to do" lists no todos.
        let fits = |kind: Kind| kind != Kind::Todo || !negates(&heading);
        let named = names
            .iter()
            .find(|(kind, words)| fits(*kind) && words.iter().any(|word| heading.contains(word)));
        self.ticked
            .map(|_| Kind::Todo)
            .or(named.map(|(kind, _)| *kind))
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

/// The end of a paragraph, if that leads up to a list after it.
fn list_lead_in(paragraph: &str) -> Option<&str> {
    let last = text::sentences(paragraph).last()?;
    let words = last.trim_end_matches(['*', '_']);
    let is_fragment =
        !words.ends_with(['.', '!', '?', '。', '！', '？']) && changes_its_list(words);
    (introduces_a_list(last) || is_fragment || words.ends_with("...")).then_some(last)
}

/// Whether these words are only a lead-in such as "Never:", which governs whatever follows.
fn is_bare_lead_in(words: &str) -> bool {
    words.trim_end_matches(['*', '_']).ends_with([':', '：'])
        && words.split_whitespace().count() <= 3
}

/// Reads a document's blocks, one event of the parser at a time.
#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// The headings above the present place, each with its level.
    headings: Vec<(HeadingLevel, String)>,
    /// The lead-in of the list that is being read.
    list_lead_in: String,
    /// Whether that list has items. Until it has, plain paragraphs count as its items.
    has_items: bool,
    /// Which block is the paragraph that a list would follow now.
    paragraph: Option<usize>,
}

impl Reader {
    fn heading(&self) -> &str {
        self.headings.last().map_or("", |(_, heading)| heading)
    }

    fn add(&mut self, text: String) {
        // The title of a document is no order, whatever words it has.
        let headings = self.headings.iter().filter(|(level, heading)| {
            (*level > HeadingLevel::H1 || heading.split_whitespace().count() <= 3)
                && changes_its_list(heading)
        });
        let lead_in = headings
            .map(|(_, heading)| as_lead_in(heading))
            .collect::<String>()
            + &self.list_lead_in;
        let title = self
            .headings
            .first()
            .map(|(_, title)| title.clone())
            .unwrap_or_default();
        self.blocks.push(Block {
            heading: self.heading().into(),
            title,
            lead_in,
            text,
            ticked: None,
        });
    }

    /// Takes the lead-in of a list that starts from the paragraph before it.
    fn start_list(&mut self) {
        self.has_items = true;
        let Some(paragraph) = self.paragraph.take().and_then(|at| self.blocks.get_mut(at)) else {
            return;
        };
        if let Some(lead_in) = list_lead_in(&paragraph.text) {
            self.list_lead_in = as_lead_in(lead_in);
            let rest = paragraph.text.trim_end().len() - lead_in.len();
            paragraph.text = paragraph.text[..rest].trim_end().into();
        }
    }

    fn read_paragraph(&mut self, source: &str) {
        if self.has_items || list_lead_in(source).is_some() {
            self.list_lead_in.clear();
        }
        self.has_items = false;
        if is_bare_lead_in(source) && negates(source) {
            self.list_lead_in = as_lead_in(source);
            self.paragraph = None;
        } else {
            self.add(source.into());
            self.paragraph = Some(self.blocks.len() - 1);
        }
    }

    /// Reads an element that lies in no other, or in a list that does not.
    fn start(&mut self, tag: &Tag, source: &str) {
        match tag {
            Tag::List(_) => self.start_list(),
            Tag::Heading { level, .. } => {
                let heading = source
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_matches(['#', ' ']);
                self.headings.retain(|(above, _)| above < level);
                self.headings.push((*level, heading.into()));
                self.list_lead_in.clear();
                self.paragraph = None;
            }
            Tag::Item => {
                let (marker, rest) = source.split_once(char::is_whitespace).unwrap_or_default();
                let text = rest
                    .trim_start()
                    .replace(&format!("\n{}", " ".repeat(marker.len() + 1)), "\n");
                // An item such as "Never:" with nothing under it leads up to the items after it.
                if is_bare_lead_in(&text)
                    && !text.starts_with(['#', '['])
                    && self.heading() != PUBLISHED_HEADING
                {
                    self.list_lead_in = as_lead_in(&text);
                } else {
                    self.add(text);
                }
            }
            Tag::Paragraph => self.read_paragraph(source),
            Tag::BlockQuote(_) => self.add(source.into()),
            // Code and tables belong to the words that lead up to them.
            Tag::CodeBlock(_) | Tag::Table(_) => {
                let heading = self.heading().to_owned();
                let follows_lead_in = !self.has_items && !self.list_lead_in.is_empty();
                match self
                    .blocks
                    .last_mut()
                    .filter(|last| last.heading == heading && !follows_lead_in)
                {
                    Some(last) => last.text += &format!("\n\n{source}"),
                    None => self.add(source.into()),
                }
                self.has_items |= follows_lead_in;
                self.paragraph = None;
            }
            _ => {}
        }
    }

    fn tick(&mut self, marker: &str, ticked: bool) {
        let unticked = self.blocks.last_mut().filter(|item| item.ticked.is_none());
        if let Some(item) = unticked.filter(|item| item.text.starts_with(marker)) {
            item.text = item.text[marker.len()..].trim_start().into();
            item.ticked = Some(ticked);
        }
    }
}

pub(crate) fn blocks(markdown: &str) -> Vec<Block> {
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
    // A list that was pasted from a page or a word processor is one too.
    let markdown = markdown.replace('\u{a0}', " ").replace("\n• ", "\n- ");
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut reader = Reader::default();
    let mut depth = 0;
    for (event, range) in Parser::new_ext(&markdown, options).into_offset_iter() {
        let source = markdown[range].trim();
        match (&event, depth) {
            (Event::Start(tag), 0) => reader.start(tag, source),
            (Event::TaskListMarker(ticked), 1 | 2) => reader.tick(source, *ticked),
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
    reader
        .blocks
        .retain(|block| block.text.contains(char::is_alphanumeric));
    reader.blocks
}

/// The text and the source of an entry of the log that `export --format markdown` writes.
fn log_entry(item: &str) -> Option<(&str, Source)> {
    let (date, rest) = item.strip_prefix("**")?.split_once("** ")?;
    date.parse::<jiff::civil::Date>().ok()?;
    let (text, note) = rest.strip_suffix(")_")?.rsplit_once(" _(#")?;
    Some((text, note.split_once(", ")?.1.parse().unwrap_or_default()))
}

fn entry(block: &Block, key: String, file: Option<&str>) -> Entry {
    let logged = log_entry(&block.text);
    let (text, source) = logged.unwrap_or((&block.text, Source::User));
    let struck_out = text
        .strip_prefix("~~")
        .and_then(|text| text.strip_suffix("~~"));
    let kind = block.kind().unwrap_or_default();
    // A note may need its heading to be understood; a rule stands alone.
    let needs_title = kind == Kind::Note && !block.heading.is_empty() && logged.is_none();
    let mut entry = Entry::from(Draft {
        title: needs_title.then(|| text::line(&block.heading, 200)),
        key: Some(key),
        source: Some(source),
        metadata: [("imported_from".to_owned(), file.into())]
            .into_iter()
            .collect(),
        ..Draft::new(
            kind,
            format!("{}{}", block.lead_in, struck_out.unwrap_or(text)),
        )
    });
    match block
        .title
        .strip_prefix(LOG_HEADING)
        .filter(|_| logged.is_some())
    {
        Some(LOG_OF_GLOBALS) => entry.draft.global = true,
        project => entry.past.project = project.map(Into::into),
    }
    if block.ticked == Some(true) {
        entry.past.status = Status::Done;
    } else if struck_out.is_some() {
        entry.past.status = Status::Archived;
    }
    entry
}

/// The records of a Markdown file. Their keys come from their words, so importing it again adds
/// only what is new.
pub fn read(path: &Path, folder: &Folder) -> Result<Vec<Entry>> {
    let missing = || Error::io(path)(std::io::ErrorKind::NotFound.into());
    let mut markdown = text::read_within(path, limits::LINE)?.ok_or_else(missing)?;
    memcore::internal::headroom::check(markdown.lines().count(), markdown.len())?;
    // A span can run over several paragraphs, which would each lack one of its tags.
    memcore::internal::privacy::clean(
        &mut markdown,
        memcore::internal::privacy::Unclosed::HidesTheRest,
        &mut Default::default(),
    );
    let name = folder
        .relative(&std::path::absolute(path)?)
        .or_else(|| Some(path.file_name()?.to_string_lossy().into()));
    let mut lead_ins = HashMap::new();
    let mut entries = Vec::new();
    for block in blocks(&markdown) {
        // A changed lead-in rewords its items. It joins the key only where two lists have the same
        // item.
        let mut hash = text::digest(&[&block.heading.to_lowercase(), &text::folded(&block.text)]);
        if *lead_ins
            .entry(hash.clone())
            .or_insert_with(|| block.lead_in.clone())
            != block.lead_in
        {
            hash = text::digest(&[&hash, &text::folded(&block.lead_in)]);
        }
        entries.push(entry(
            &block,
            format!("{MARKDOWN_KEY}{hash}"),
            name.as_deref(),
        ));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_keeps_its_lead_in() {
        for (markdown, expected) in [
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
        ] {
            let texts: Vec<_> = blocks(markdown)
                .into_iter()
                .map(|block| block.lead_in + &block.text)
                .collect();
            assert_eq!(texts, expected);
        }
    }

    #[test]
    fn items_and_paragraphs_become_blocks_of_their_heading() {
        let markdown = "---\ntitle: x\n---\n# Conventions\r\n\r\n- Use tabs\r\n  - even in YAML\r\n* Small commits\n\nSetup\n-----\nRun this:\n\n```\nmake\n```\n\n- [x] ship it\n<!-- aside -->\n";
        let found: Vec<_> = blocks(markdown)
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
            found,
            expected.map(|(kind, text, ticked)| (kind, text.to_owned(), ticked))
        );
    }
}
