//! What is shown in the middle of a session: on a prompt, a file, or a failure.
//!
//! Each function that writes returns the reason for what it wrote, or for writing nothing.

use std::path::Path;

use super::ContextBuilder;
use crate::base::Result;
use crate::model::{Filter, Kind, Query, Record, Row};
use crate::ops::search;
use crate::policy::capture::episode::{FIX_TAG, fixes};
use crate::policy::capture::message::{is_acknowledgement, is_machine_written};
use crate::policy::context::block::{BlockWriter, Line, Section};
use crate::policy::context::failure::ErrorSignature;
use crate::policy::context::selection;
use crate::policy::context::selection::Candidate;

/// How many search results are considered for a prompt.
const MAX_CANDIDATES: usize = 24;
/// How many of the newest notes, and of the newest episodes, are looked through for a file.
const MAX_SCANNED: usize = 20_000;
const MAX_FILE_LINES: usize = 2;

// How much of a record is shown at each moment.
const PROMPT_LINE_BYTES: usize = 600;
const FILE_LINE_BYTES: usize = 500;
const FAILURE_LINE_BYTES: usize = 600;

/// Writes the records that bear on the prompt.
pub async fn write_for_prompt(
    builder: &ContextBuilder<'_>,
    writer: &mut BlockWriter<'_>,
) -> Result<String> {
    let request = builder.request;
    if is_acknowledgement(&request.text) || is_machine_written(&request.text) {
        return Ok("nothing: the prompt asks for nothing new".into());
    }
    let query = Query {
        text: request.text.clone(),
        limit: Some(MAX_CANDIDATES),
        timeout: request.timeout,
        ..Query::default()
    };
    let except_session = request.session.clone();
    let hits = search::search(
        builder.db,
        builder.embedding,
        &builder.view,
        query,
        except_session,
    )
    .await?;
    let candidates: Vec<_> = hits
        .iter()
        .map(|hit| Candidate {
            record: &hit.row.record,
            relevance: hit.relevance,
        })
        .collect();
    let is_news = |position: usize| builder.is_news(&hits[position].row);
    let chosen = selection::for_prompt(request, &candidates, is_news);
    let mut lines = Vec::new();
    for position in chosen.positions {
        let hit = &hits[position];
        let whole = hit.row.record.display_content();
        let text = hit.passage.as_deref().unwrap_or(&whole);
        lines.push(writer.line(&hit.row.record, text, PROMPT_LINE_BYTES));
    }
    writer.fill(&[Section::whole("", lines)], None);
    Ok(chosen.reason)
}

/// Writes the rules, decisions, notes and gotchas that are tied to the file.
pub fn write_for_file(builder: &ContextBuilder, writer: &mut BlockWriter) -> String {
    let path = Path::new(&builder.request.text);
    // A name without a dot could be an ordinary word, so it is not looked for in texts.
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| name.contains('.'));
    let is_tied = |record: &Record| {
        lists_file(record, path) || name.is_some_and(|name| mentions_file(&record.text, path, name))
    };

    let catalog = builder.db.catalog();
    let newest = |kinds| catalog.newest(&builder.view.projects, kinds, ..);
    let notes = newest(&[Kind::Note]).take(MAX_SCANNED);
    let gotchas = newest(&[Kind::Episode])
        .take(MAX_SCANNED)
        .filter(|row| row.trace.is_none() && row.record.has_tag("gotcha"));
    let lines: Vec<_> = newest(&[Kind::Rule, Kind::Decision])
        .chain(notes)
        .chain(gotchas)
        .filter(|row| is_tied(&row.record) && builder.is_news(row))
        .take(MAX_FILE_LINES)
        .map(|row| writer.line(&row.record, &row.record.content(), FILE_LINE_BYTES))
        .collect();
    let reason = if lines.is_empty() {
        "nothing: no new gotcha or decision is tied to the file"
    } else {
        "tied to the file"
    };
    writer.fill(&[Section::whole("About this file", lines)], None);
    reason.into()
}

/// Whether the files of `record` include `path`, or a folder that it is in.
fn lists_file(record: &Record, path: &Path) -> bool {
    record.files.iter().any(|file| {
        let is_folder = file.ends_with('/');
        Path::new(file) == path || (is_folder && path.starts_with(file))
    })
}

/// Whether `text` has `path`, whose last part is `name`, with or without its leading folders.
fn mentions_file(text: &str, path: &Path, name: &str) -> bool {
    if !text.contains(name) {
        return false;
    }
    let is_path_character = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    text.split(|c| !is_path_character(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
        .any(|word| !word.is_empty() && path.ends_with(word))
}

/// Writes what is known of the error.
pub async fn write_for_failure(
    builder: &ContextBuilder<'_>,
    writer: &mut BlockWriter<'_>,
) -> Result<String> {
    let lines = lines_on_failure(builder, writer).await?;
    let reason = if lines.is_empty() {
        "nothing: no earlier fix of this error is known"
    } else {
        "this error was met before"
    };
    writer.fill(&[Section::whole("This error was met before", lines)], None);
    Ok(reason.into())
}

/// The best earlier fix of the error, and the best note, rule or decision on it.
async fn lines_on_failure(
    builder: &ContextBuilder<'_>,
    writer: &BlockWriter<'_>,
) -> Result<Vec<Line>> {
    let error = &builder.request.text;
    let Some(signature) = ErrorSignature::of(error) else {
        return Ok(Vec::new());
    };
    let earlier_fixes = Filter {
        tags: vec![FIX_TAG.into()],
        ..Filter::default()
    };
    let statements = Filter::kinds(&[Kind::Note, Kind::Rule, Kind::Decision]);
    let mut lines = Vec::new();
    for filter in [earlier_fixes, statements] {
        let query = Query {
            text: error.clone(),
            filter,
            ..Query::default()
        };
        let hits =
            search::search_words(builder.db, builder.embedding, &builder.view, query).await?;
        let best = hits
            .iter()
            .filter(|hit| builder.is_news(&hit.row))
            .find_map(|hit| line_on_error(&hit.row, &signature, writer));
        lines.extend(best);
    }
    lines.dedup();
    Ok(lines)
}

/// The line that shows what `row` says of the error, if it says anything. Of a captured episode,
/// that is only the fix.
fn line_on_error(row: &Row, signature: &ErrorSignature, writer: &BlockWriter) -> Option<Line> {
    let record = &row.record;
    if row.trace.is_some() {
        let fix = fixes(record).find(|fix| signature.is_in(fix))?;
        return Some(writer.line(record, fix, FAILURE_LINE_BYTES));
    }
    let content = record.content();
    if !signature.is_in(&content) {
        return None;
    }
    Some(writer.line(record, &content, FAILURE_LINE_BYTES))
}
