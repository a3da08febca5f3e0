//! Importing notes in Markdown: each paragraph and each item of a list becomes a record.

mod blocks;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use memcore::internal::privacy::{self, Removed, Unclosed};
use memcore::internal::{MARKDOWN_KEY, headroom, limits, text};
use memcore::transfer::Entry;
use memcore::{Draft, Error, Folder, Kind, Result, Source, Status};
use walkdir::{DirEntry, WalkDir};

pub use self::blocks::{Block, blocks};
use super::has_extension;

/// The heading of the block that `publish` writes.
pub const PUBLISHED_HEADING: &str = "Project rules";
/// Starts the heading of each project in the log that `export` writes.
pub const LOG_HEADING: &str = "Decision log: ";
/// What that heading calls the global records.
pub const LOG_OF_GLOBALS: &str = "every project";

const MAX_TITLE_BYTES: usize = 200;

/// Whether `path` is named like a Markdown file.
pub fn recognises(path: &Path) -> bool {
    ["md", "markdown", "mdc"]
        .iter()
        .any(|extension| has_extension(path, extension))
}

/// The Markdown files in a folder and below it, outside hidden and dependency folders.
pub fn find(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden_or_dependency(entry))
        .flatten()
        .map(DirEntry::into_path)
        .filter(|path| recognises(path) && path.is_file())
        .collect()
}

fn is_hidden_or_dependency(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_str().unwrap_or_default();
    name.starts_with('.') || name == "node_modules"
}

/// Reads the records of a Markdown file. Their keys come from their words, so importing it again
/// adds only what is new.
pub fn read(path: &Path, folder: &Folder) -> Result<Vec<Entry>> {
    let Some(mut markdown) = text::read_within(path, limits::MAX_LINE_BYTES)? else {
        return Err(Error::io(path)(io::ErrorKind::NotFound.into()));
    };
    headroom::check(markdown.lines().count(), markdown.len())?;
    // The file is cleaned as a whole, because a private span can run over several paragraphs, which
    // would each lack one of its tags.
    privacy::clean(
        &mut markdown,
        Unclosed::HidesTheRest,
        &mut Removed::default(),
    );
    let file_name = folder
        .relative(&std::path::absolute(path)?)
        .or_else(|| Some(path.file_name()?.to_string_lossy().into()));
    let mut keys = Keys::default();
    let mut entries = Vec::new();
    for block in blocks(&markdown) {
        let key = keys.key_for(&block);
        entries.push(to_entry(&block, key, file_name.as_deref()));
    }
    Ok(entries)
}

/// Gives the blocks of one file their keys.
#[derive(Default)]
struct Keys {
    /// The lead-in of the first block with each hash.
    first_lead_ins: HashMap<String, String>,
}

impl Keys {
    /// The lead-in is normally no part of the key, so that a change to it rewords its items. It
    /// joins the key only where two lists have the same item.
    fn key_for(&mut self, block: &Block) -> String {
        let mut hash = text::digest(&[&block.heading.to_lowercase(), &text::folded(&block.text)]);
        let first_lead_in = self
            .first_lead_ins
            .entry(hash.clone())
            .or_insert_with(|| block.lead_in.clone());
        if *first_lead_in != block.lead_in {
            hash = text::digest(&[&hash, &text::folded(&block.lead_in)]);
        }
        format!("{MARKDOWN_KEY}{hash}")
    }
}

fn to_entry(block: &Block, key: String, file_name: Option<&str>) -> Entry {
    let log_item = parse_log_item(&block.text);
    let is_from_log = log_item.is_some();
    let (words, source) = log_item.unwrap_or((&block.text, Source::User));
    let struck_out = words
        .strip_prefix("~~")
        .and_then(|rest| rest.strip_suffix("~~"));
    let kind = block.kind().unwrap_or_default();

    let mut draft = Draft::new(
        kind,
        format!("{}{}", block.lead_in, struck_out.unwrap_or(words)),
    );
    draft.key = Some(key);
    draft.source = Some(source);
    draft
        .metadata
        .insert("imported_from".into(), file_name.into());
    // A note may need its heading to be understood, while a rule stands alone.
    if kind == Kind::Note && !block.heading.is_empty() && !is_from_log {
        draft.title = Some(text::one_line(&block.heading, MAX_TITLE_BYTES));
    }

    let mut entry = Entry::from(draft);
    if is_from_log {
        match block.title.strip_prefix(LOG_HEADING) {
            Some(LOG_OF_GLOBALS) => entry.draft.global = true,
            project => entry.past.project = project.map(Into::into),
        }
    }
    if block.ticked == Some(true) {
        entry.past.status = Status::Done;
    } else if struck_out.is_some() {
        entry.past.status = Status::Archived;
    }
    entry
}

/// The text and the source of an item of the log that `export --format markdown` writes. Such an
/// item has the form `**DATE** TEXT _(#ID, SOURCE)_`.
fn parse_log_item(item: &str) -> Option<(&str, Source)> {
    let (date, rest) = item.strip_prefix("**")?.split_once("** ")?;
    date.parse::<Date>().ok()?;
    let (text, note) = rest.strip_suffix(")_")?.rsplit_once(" _(#")?;
    let (_id, source) = note.split_once(", ")?;
    Some((text, source.parse().unwrap_or_default()))
}
