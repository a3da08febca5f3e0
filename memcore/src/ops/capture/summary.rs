//! Summaries that cost nothing: one put together from a session's records, and the host's own.

use itertools::Itertools;

use super::recorder::Session;
use crate::base::text;
use crate::base::text::some;
use crate::db::Transaction;
use crate::model::{Id, Observed, Row, Skipped, What};
use crate::policy::capture::answer::start_and_end;
use crate::policy::capture::episode::CHANGED;

/// Writes or renews the summary of `session`. `row` has its key, and no contents yet.
pub(super) fn write(
    write: &mut Transaction,
    session: &Session,
    mut row: Row,
    title: Option<&str>,
) -> Observed {
    let rows = |ids: &[Id]| {
        ids.iter()
            .filter_map(|&id| write.get(id))
            .collect::<Vec<_>>()
    };
    let (prompts, episodes, answer) = (
        rows(&session.prompts),
        rows(&session.episodes),
        rows(session.answer.as_slice()),
    );
    if episodes.is_empty() && prompts.len() < 2 && (title.is_none() || prompts.is_empty()) {
        return Observed::new([], "no summary: too little happened");
    }
    let (first, latest) = (
        &prompts[..prompts.len().min(1)],
        &episodes[episodes.len().saturating_sub(8)..],
    );
    let changed = episodes
        .iter()
        .filter_map(|episode| episode.trace.as_ref())
        .flat_map(|trace| &trace.steps);
    let changed = changed.filter_map(|step| {
        if let What::Edit { path } = &step.what {
            Some(path.clone())
        } else {
            None
        }
    });
    let changed: Vec<_> = changed.unique().take(100).collect();

    let mut lines: Vec<_> = first
        .iter()
        .map(|prompt| format!("Asked: {}", text::line(&prompt.record.text, 300)))
        .collect();
    lines.extend(
        latest
            .iter()
            .map(|episode| format!("- {}", episode.record.headline(160)))
            .unique(),
    );
    lines.extend((!changed.is_empty()).then(|| format!("{CHANGED}{}", some(&changed, 15))));
    lines.extend(
        answer
            .iter()
            .map(|answer| format!("Last answer: {}", start_and_end(&answer.record.text, 400))),
    );
    let sources = || {
        first
            .iter()
            .chain(latest)
            .chain(&answer)
            .map(|source| &source.record)
    };

    let old = row
        .record
        .key
        .as_deref()
        .and_then(|key| write.by_key(row.project, key));
    let old_title = old
        .as_ref()
        .filter(|old| old.trace.as_ref().is_some_and(|trace| trace.titled))
        .and_then(|old| old.record.title.clone());
    let given = title
        .map(Into::into)
        .or(old_title)
        .filter(|title: &String| !title.is_empty());
    row.trace.get_or_insert_default().titled = given.is_some();
    let record = &mut row.record;
    record.title = given.or_else(|| sources().next().map(|source| source.headline(100)));
    (record.text, record.files) = (lines.join("\n"), changed);
    record.derived_from = sources().map(|source| source.id).collect();
    let ended = sources()
        .chain(prompts.last().map(|prompt| &prompt.record))
        .map(|source| source.created_at)
        .max();
    (record.created_at, record.updated_at) = (
        ended.unwrap_or(record.created_at),
        ended.unwrap_or(record.created_at),
    );

    match old {
        None => Observed::new([write.add(row).record.id], "summarised"),
        Some(old)
            if old.record.content() == row.record.content()
                || old.trace.as_ref().is_none_or(|trace| trace.sealed) =>
        {
            Skipped::Known.into()
        }
        Some(old) => {
            (row.record.id, row.record.status, row.record.pinned) =
                (old.record.id, old.record.status, old.record.pinned);
            row.record.erase_at = old.record.erase_at;
            row.record.checkout = old.record.checkout;
            Observed::new([write.put(row).record.id], "summarised again")
        }
    }
}

/// A host's summary of a conversation, without its scratch work, its wrapping and any code that it
/// quotes.
pub(super) fn of_compaction(text: &str) -> String {
    let text = text
        .rsplit_once("<summary>")
        .or_else(|| text.split_once("Summary:\n"))
        .map_or(text, |(_, summary)| summary);
    let ends = [
        "</summary>",
        "If you need specific details from before compaction",
        "Please continue the conversation from",
    ];
    let text = ends.iter().fold(text, |text, end| {
        text.split_once(end).map_or(text, |(before, _)| before)
    });
    text.split("```")
        .step_by(2)
        .collect::<String>()
        .trim()
        .into()
}
