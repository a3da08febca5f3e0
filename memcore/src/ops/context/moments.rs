//! What is shown in the middle of a session: on a prompt, a file, or a failure.
//!
//! Each function that writes returns the reason for what it wrote, or for writing nothing.

use super::ContextBuilder;
use crate::base::Result;
use crate::model::{Filter, Kind, Query, Row};
use crate::ops::search;
use crate::policy::capture::episode::{FIX_TAG, fixes};
use crate::policy::capture::message::{is_acknowledgement, is_machine_written};
use crate::policy::context::block::{BlockWriter, Line, Section};
use crate::policy::context::failure::ErrorSignature;
use crate::policy::context::selection;
use crate::policy::context::selection::Candidate;

/// How many search results are considered for a prompt.
const MAX_CANDIDATES: usize = 24;

// How much of a record is shown at each moment.
const PROMPT_LINE_BYTES: usize = 600;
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
