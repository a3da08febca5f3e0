//! What is told in the middle of a session: on a prompt, a file, or a failure.

use std::path::Path;
use std::sync::Arc;

use super::ContextBuilder;
use crate::base::Result;
use crate::model::{Filter, Kind, Query, Row};
use crate::ops::search;
use crate::policy::capture::episode::{FIX_TAG, fixes};
use crate::policy::capture::message::{is_acknowledgement, is_machine_written};
use crate::policy::context::block::{BlockWriter, Section};
use crate::policy::context::selection;
use crate::policy::context::selection::{Candidate, signature};

const CANDIDATES: usize = 24;
/// How many of the newest notes are looked through for a file.
const NOTES_REACH: usize = 20_000;

pub async fn prompt(builder: &ContextBuilder<'_>, writer: &mut BlockWriter<'_>) -> Result<String> {
    let request = builder.request;
    if is_acknowledgement(&request.text) || is_machine_written(&request.text) {
        return Ok("nothing: the prompt asks for nothing new".into());
    }
    let query = Query {
        text: request.text.clone(),
        limit: Some(CANDIDATES),
        timeout: request.timeout,
        ..Query::default()
    };
    let found = search::search(
        builder.db,
        builder.embedding,
        &builder.view,
        query,
        request.session.clone(),
    )
    .await?;
    let candidates: Vec<_> = found
        .iter()
        .map(|found| Candidate {
            record: &found.row.record,
            relevance: found.relevance,
        })
        .collect();
    let chosen = selection::for_prompt(request, &candidates, |at| builder.is_news(&found[at].row));
    let mut lines = Vec::new();
    for at in chosen.positions {
        let record = &found[at].row.record;
        lines.push(writer.line(
            record,
            found[at].passage.as_deref().unwrap_or(&record.shown()),
            600,
        ));
    }
    writer.fill(&[Section::whole("", lines)], None);
    Ok(chosen.reason)
}

pub fn file(builder: &ContextBuilder, writer: &mut BlockWriter) -> String {
    let (path, catalog) = (Path::new(&builder.request.text), builder.db.catalog());
    let name = path
        .file_name()
        .and_then(|name| name.to_str())
        .filter(|name| name.contains('.'));
    let listed = |row: &Row| {
        row.record
            .files
            .iter()
            .any(|file| Path::new(file) == path || file.ends_with('/') && path.starts_with(file))
    };
    let mentioned = |row: &Row| {
        let in_path = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        let mut words = row
            .record
            .text
            .split(|c| !in_path(c))
            .map(|word| word.trim_end_matches('.').trim_start_matches("./"));
        name.is_some_and(|name| row.record.text.contains(name))
            && words.any(|word| !word.is_empty() && path.ends_with(word))
    };
    let newest = |kinds| catalog.newest(&builder.view.projects, kinds, ..);
    let notes = newest(&[Kind::Note]).take(NOTES_REACH);
    let gotchas = newest(&[Kind::Episode])
        .take(NOTES_REACH)
        .filter(|row| row.trace.is_none() && row.record.tagged("gotcha"));
    let tied = newest(&[Kind::Rule, Kind::Decision])
        .chain(notes)
        .chain(gotchas)
        .filter(|row| listed(row) || mentioned(row));
    let lines: Vec<_> = tied
        .filter(|row| builder.is_news(row))
        .take(2)
        .map(|row| writer.line(&row.record, &row.record.content(), 500))
        .collect();
    let reason = if lines.is_empty() {
        "nothing: no new gotcha or decision is tied to the file"
    } else {
        "tied to the file"
    };
    writer.fill(&[Section::whole("About this file", lines)], None);
    reason.into()
}

pub async fn failure(builder: &ContextBuilder<'_>, writer: &mut BlockWriter<'_>) -> Result<String> {
    let error = &builder.request.text;
    let (wanted, mut lines) = (signature(error), Vec::new());
    let share = |text: &str| {
        signature(text)
            .iter()
            .filter(|term| wanted.contains(term))
            .count() as f32
            / wanted.len() as f32
    };
    let tagged = Filter {
        tags: vec![FIX_TAG.into()],
        ..Filter::default()
    };
    for filter in [
        tagged,
        Filter::kinds(&[Kind::Note, Kind::Rule, Kind::Decision]),
    ]
    .into_iter()
    .filter(|_| wanted.len() >= 2)
    {
        let query = Query {
            text: error.clone(),
            filter,
            ..Query::default()
        };
        let found =
            search::search_words(builder.db, builder.embedding, &builder.view, query).await?;
        let same_error = |row: &Arc<Row>| {
            let content = row.record.content();
            let delivered = if row.trace.is_some() {
                fixes(&row.record).collect()
            } else {
                vec![&*content]
            };
            delivered
                .into_iter()
                .find(|text| share(text) > 0.8)
                .map(|text| writer.line(&row.record, text, 600))
        };
        lines.extend(
            found
                .iter()
                .map(|found| &found.row)
                .filter(|row| builder.is_news(row))
                .find_map(same_error),
        );
    }
    lines.dedup();
    let reason = if lines.is_empty() {
        "nothing: no earlier fix of this error is known"
    } else {
        "this error was met before"
    };
    writer.fill(&[Section::whole("This error was met before", lines)], None);
    Ok(reason.into())
}
