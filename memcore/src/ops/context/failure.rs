//! What is shown when a command fails.

use super::ContextBuilder;
use crate::base::Result;
use crate::model::{Filter, Kind, Query, Row};
use crate::ops::search;
use crate::policy::capture::episode::{FIX_TAG, fixes};
use crate::policy::context::block::{BlockWriter, Line, Section};
use crate::policy::context::failure::{ErrorSignature, is_specific};

/// How much of a record is shown.
const LINE_BYTES: usize = 600;

/// Writes what is known of the error, and returns the reason for that, or for writing nothing.
pub async fn write(builder: &ContextBuilder<'_>, writer: &mut BlockWriter<'_>) -> Result<String> {
    let lines = lines(builder, writer).await?;
    let reason = if !lines.is_empty() {
        "this error was met before"
    } else if is_specific(&builder.request.text) {
        "nothing: no earlier fix of this error is known"
    } else {
        "nothing: the error does not say what went wrong"
    };
    writer.fill(&[Section::whole("This error was met before", lines)], None);
    Ok(reason.into())
}

/// The best earlier fix of the error, and the best note, rule or decision on it.
async fn lines(builder: &ContextBuilder<'_>, writer: &BlockWriter<'_>) -> Result<Vec<Line>> {
    let error = &builder.request.text;
    let Some(signature) = ErrorSignature::of(error) else {
        return Ok(Vec::new());
    };
    let mut filters = Vec::new();
    if is_specific(error) {
        filters.push(Filter {
            tags: vec![FIX_TAG.into()],
            ..Filter::default()
        });
    }
    filters.push(Filter::kinds(&[Kind::Note, Kind::Rule, Kind::Decision]));
    let mut lines = Vec::new();
    for filter in filters {
        let query = Query {
            text: error.clone(),
            filter,
            ..Query::default()
        };
        let hits =
            search::search_words(builder.db, builder.embedding, &builder.view, query).await?;
        let best = hits
            .iter()
            .filter(|hit| builder.may_show(&hit.row) && !builder.is_from_this_session(&hit.row))
            .find_map(|hit| Some((&hit.row, line_on_error(&hit.row, &signature, writer)?)));
        // Once the best was told, the next best would only say the same again.
        lines.extend(
            best.filter(|(row, _)| builder.is_news(row))
                .map(|(_, line)| line),
        );
    }
    lines.dedup();
    Ok(lines)
}

/// The line that shows what `row` says of the error, if it says anything. Of a captured episode,
/// that is only the fix.
fn line_on_error(row: &Row, signature: &ErrorSignature, writer: &BlockWriter) -> Option<Line> {
    let record = &row.record;
    let text = match &row.trace {
        Some(trace) if trace.is_growing() => trace.fix_of(|error| signature.is_same_as(error))?,
        _ if row.is_captured() => fixes(record).find(|fix| signature.is_in(fix))?.into(),
        _ => Some(record.content().into_owned()).filter(|text| signature.is_in(text))?,
    };
    Some(writer.line(record, &text, LINE_BYTES))
}
