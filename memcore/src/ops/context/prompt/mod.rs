//! What is shown at a prompt: the saved records that bear on it, and what earlier sessions found.

mod sessions;
mod teller;

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use self::sessions::Selection;
use super::ContextBuilder;
use crate::base::Result;
use crate::db::Catalog;
use crate::model::{Considered, DEFAULT_LIMIT, DEFAULT_THRESHOLD, Id, Kind, Query, Record, Row};
use crate::ops::search;
use crate::policy::capture::message::{is_acknowledgement, is_machine_written};
use crate::policy::context::block::{BlockWriter, Line, Section};
use crate::policy::context::selection::{self, Candidate};
use crate::policy::exchange::prompt::{self, Link};
use crate::policy::exchange::turns;
use crate::policy::supersession::Changes;
use crate::retrieve::{Match, Situation};

/// How many search results are considered.
const MAX_CANDIDATES: usize = 24;
/// How many of the newest statements are read for a change to one that is shown.
const MAX_CHANGES_READ: usize = 200;
/// How much of a saved record is shown.
const SAVED_LINE_BYTES: usize = 600;
/// How many of the session's last turns say what it is about, and how many rows are read for them.
const CONVERSATION_TURNS: usize = 4;
const CONVERSATION_ROWS: usize = 40;

/// What came of a prompt, beside the lines that were written.
#[derive(Default)]
pub struct Outcome {
    /// Why these lines, or why none.
    pub reason: String,
    /// The earlier sessions that were brought up.
    pub sessions: Vec<String>,
    pub considered: Vec<Considered>,
}

impl From<String> for Outcome {
    fn from(reason: String) -> Self {
        Self {
            reason,
            ..Self::default()
        }
    }
}

pub async fn write(builder: &ContextBuilder<'_>, writer: &mut BlockWriter<'_>) -> Result<Outcome> {
    let request = builder.request;
    // The user typed a bare slash command, though its words are the host's.
    let is_command = request.text.starts_with('/') && is_machine_written(&request.text);
    if is_acknowledgement(&request.text) || (is_machine_written(&request.text) && !is_command) {
        return Ok("nothing: the prompt asks for nothing new".to_owned().into());
    }
    let query = Query {
        text: request.text.clone(),
        limit: Some(MAX_CANDIDATES),
        timeout: request.timeout,
        ..Query::default()
    };
    let Some(mut search) =
        search::prepare(builder.db, builder.embedding, &builder.view, &query).await?
    else {
        return Ok("nothing: no record matches".to_owned().into());
    };
    search.except_session = request.session.clone();
    let mut hits = Vec::new();
    if !is_command {
        hits = search::run(builder.db, &builder.view, search.clone()).await?;
    }

    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    let threshold = request.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let saved = saved_records(builder, &hits, threshold, limit);
    let mut lines = saved_lines(builder, saved.as_deref().unwrap_or_default(), writer);
    lines.truncate(limit);

    search.explain = request.explain;
    let own_rows = last_rows(builder, &builder.db.catalog());
    let situation = situation(builder, &own_rows, &hits, is_command);
    let related = builder
        .db
        .retriever()
        .related_sessions(search, situation)
        .await?;
    let told = sessions::tell(builder, writer, related, limit - lines.len());
    let has_room = lines.len() + told.lines.len() < limit;
    let candidate = candidate_note(builder, &hits, threshold, &told).filter(|_| has_room);
    lines.extend(told.files);
    lines.extend(told.lines);
    lines.extend(candidate.map(|note| writer.line(note, &note.text, SAVED_LINE_BYTES)));
    writer.fill(&[Section::whole("", lines)], None);

    let reason = match saved {
        Ok(saved) => format!("{}; {}", relevance_of(&saved), told.reason),
        Err(why) if told.sessions.is_empty() => format!("nothing: {why}; {}", told.reason),
        Err(_) => told.reason,
    };
    Ok(Outcome {
        reason,
        sessions: told.sessions,
        considered: told.considered,
    })
}

/// The hits that are shown for their own relevance. An error says why none is.
fn saved_records<'a>(
    builder: &ContextBuilder,
    hits: &'a [Match],
    threshold: f32,
    limit: usize,
) -> Result<Vec<&'a Match>, String> {
    let candidates: Vec<_> = hits
        .iter()
        .map(|hit| Candidate {
            record: &hit.row.record,
            relevance: hit.relevance,
            is_news: hit.relevance >= threshold && builder.is_news(&hit.row),
        })
        .collect();
    let positions = selection::saved_records(&candidates, threshold, limit)?;
    Ok(positions
        .into_iter()
        .map(|position| &hits[position])
        .collect())
}

/// The best candidate that bears on the prompt. Its own relevance is too often chance, so its
/// session must be one that is told too.
fn candidate_note<'a>(
    builder: &ContextBuilder,
    hits: &'a [Match],
    threshold: f32,
    told: &Selection,
) -> Option<&'a Record> {
    let is_told = |id: &Id| told.lines.iter().any(|line| line.id == Some(*id));
    hits.iter()
        .filter(|hit| hit.relevance >= threshold && builder.is_unknown(&hit.row))
        .map(|hit| &hit.row.record)
        .filter(|note| note.is_candidate_note() && note.is_current(builder.now))
        .filter(|note| !note.derived_from.iter().any(is_told))
        .find(|note| note.session.iter().any(|own| told.sessions.contains(own)))
}

/// The lines of these hits, and of any later statement that changes one of them, the newest first.
fn saved_lines(builder: &ContextBuilder, saved: &[&Match], writer: &BlockWriter) -> Vec<Line> {
    if saved.is_empty() {
        return Vec::new();
    }
    let catalog = builder.db.catalog();
    let statements = catalog
        .newest(
            &builder.view.projects,
            &[Kind::Rule, Kind::Decision, Kind::Note],
            ..,
        )
        .take(MAX_CHANGES_READ)
        .filter(|row| builder.may_show(row));
    let changes = Changes::among(statements);
    let changed_by = saved
        .iter()
        .filter_map(|hit| changes.latest_to(&hit.row.record))
        .filter(|row| builder.is_news(row));
    let hits = saved
        .iter()
        .map(|hit| (&hit.row.record, hit.passage.as_deref()));
    hits.chain(changed_by.map(|row| (&row.record, None)))
        .unique_by(|(record, _)| record.id)
        .sorted_by_key(|(record, _)| Reverse(record.created_at))
        .map(|(record, passage)| {
            let whole = record.display_content();
            writer.line(record, passage.unwrap_or(&whole), SAVED_LINE_BYTES)
        })
        .collect()
}

fn relevance_of(saved: &[&Match]) -> String {
    let least = saved.iter().map(|hit| hit.relevance).fold(1.0, f32::min);
    format!("saved records bear on the prompt, the least by {least:.2}")
}

/// The last rows of the asking session, oldest first, without the prompt that is being answered.
fn last_rows(builder: &ContextBuilder, catalog: &Catalog) -> Vec<Arc<Row>> {
    let Some(session) = builder.own_session(catalog) else {
        return Vec::new();
    };
    let latest_first = session
        .values()
        .rev()
        .skip_while(|row| row.record.text == builder.request.text)
        .take(CONVERSATION_ROWS);
    let mut rows: Vec<_> = latest_first.cloned().collect();
    rows.reverse();
    rows
}

fn situation(
    builder: &ContextBuilder,
    own_rows: &[Arc<Row>],
    hits: &[Match],
    is_command: bool,
) -> Situation {
    let request = builder.request;
    let turns: Vec<String> = turns(own_rows)
        .iter()
        .rev()
        .take(CONVERSATION_TURNS)
        .map(|turn| turn.gist())
        .collect();
    let is_generic = is_command || prompt::is_generic(&request.text);
    let goes_on = matches!(prompt::link(&request.text), Link::GoAhead | Link::Chore);
    let mut gated_hits = Vec::new();
    if !is_generic {
        gated_hits.extend(
            hits.iter()
                .filter(|hit| selection::is_gated(&hit.row.record))
                .cloned(),
        );
    }
    Situation {
        is_generic,
        is_follow_up: !turns.is_empty() && (goes_on || is_generic),
        turns,
        branch: builder.branch.clone(),
        hits: gated_hits,
        brought_up: builder.brought_up.into(),
        threshold: request.threshold.unwrap_or(DEFAULT_THRESHOLD),
    }
}
