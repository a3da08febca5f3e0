//! The brief that a session starts with.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::ContextBuilder;
use crate::base::text;
use crate::base::text::some;
use crate::db::Catalog;
use crate::model::{Kind, Moment, Record, Row, Source};
use crate::policy::capture::answer::start_and_end;
use crate::policy::capture::episode::{CHANGED, file_names};
use crate::policy::context::block::{BlockWriter, Line, Section, as_data};

const FOOTER: &str = "For more, use memcore's tools: search, get (by id), timeline, todo.";
/// Lines prepared for a section. No budget has room for more.
const MOST_LINES: usize = 120;
/// How far back to look for the end of the last session, and for recent work.
const REACH: usize = 600;
/// How far ahead the clock of another machine may be.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

pub fn write(builder: &ContextBuilder, moment: Moment, writer: &mut BlockWriter) -> String {
    let catalog = builder.db.catalog();
    let brief = Brief {
        builder,
        catalog: &catalog,
        writer,
    };
    let sections = if moment == Moment::Subagent {
        vec![brief.rules()]
    } else {
        let stopped = brief.last_session(moment == Moment::Compacted);
        let recent = brief.recent_work(&stopped.lines);
        let mut sections = vec![brief.rules(), brief.todos(), stopped, brief.notes(), recent];
        let facts = builder
            .working_tree
            .facts()
            .into_iter()
            .map(|fact| (None, as_data(&fact)));
        sections.insert(
            3,
            Section {
                quota: 8,
                ..Section::whole("This project", facts.collect())
            },
        );
        sections
    };
    writer.fill(&sections, (moment != Moment::Subagent).then_some(FOOTER));
    if writer.ids().is_empty() {
        "nothing is remembered yet".into()
    } else {
        "the brief".into()
    }
}

struct Brief<'a> {
    builder: &'a ContextBuilder<'a>,
    catalog: &'a Catalog,
    writer: &'a BlockWriter<'a>,
}

impl<'a> Brief<'a> {
    fn newest(&self, kinds: &'a [Kind]) -> impl Iterator<Item = &'a Arc<Row>> {
        // History that a wrong clock dated in the future would be the latest for good.
        let has_happened = |row: &Row| {
            !row.record.kind.is_history() || row.record.created_at <= self.builder.now + SKEW
        };
        let rows = self.catalog.newest(&self.builder.view.projects, kinds, ..);
        rows.filter(move |row| has_happened(row) && self.builder.may_tell(row))
    }

    fn section(
        &self,
        heading: &'static str,
        quota: usize,
        bytes: usize,
        mut rows: Vec<&Arc<Row>>,
    ) -> Section {
        let total = rows.len();
        rows.truncate(MOST_LINES * 4);
        let (count, working_tree) = (rows.len(), &self.builder.working_tree);
        rows.retain(|row| !working_tree.already_says(&row.record));
        let lines = rows
            .iter()
            .take(MOST_LINES)
            .map(|row| self.writer.line(&row.record, &row.record.content(), bytes));
        Section {
            heading,
            lines: lines.collect(),
            total: total - (count - rows.len()),
            quota,
        }
    }

    /// Pinned records, then the user's rules, the most often said first, then the assistant's.
    fn rules(&self) -> Section {
        let pinned = self
            .catalog
            .loaded_projects(&self.builder.view.projects)
            .flat_map(|loaded| &loaded.pinned);
        let pinned = pinned.filter_map(|id| self.catalog.rows.get(id));
        let pinned = pinned.filter(|row| {
            !row.record.kind.is_standing()
                && row.record.kind != Kind::Todo
                && self.builder.may_tell(row)
        });
        let mut rows: Vec<_> = self
            .newest(&[Kind::Rule, Kind::Decision])
            .chain(pinned)
            .collect();
        rows.sort_by_key(|row| {
            let record = &row.record;
            (
                record.source != Source::User && record.confirmed_at.is_none(),
                !record.pinned,
                Reverse(record.repeats),
            )
        });
        self.section("Rules and decisions", 42, 500, rows)
    }

    fn todos(&self) -> Section {
        let rows = self
            .newest(&[Kind::Todo])
            .sorted_by_key(|row| !row.record.pinned);
        self.section("Open todos", 12, 240, rows.collect())
    }

    fn notes(&self) -> Section {
        let rows = self
            .newest(&[Kind::Note])
            .filter(|row| !row.record.pinned)
            .take(REACH);
        let rows: Vec<_> = rows
            .sorted_by_key(|row| row.record.source != Source::User)
            .collect();
        let active = (rows.len() == REACH).then(|| {
            self.catalog
                .active(&self.builder.view.projects, &[Kind::Note])
        });
        let mut section = self.section("Notes", 12, 240, rows);
        section.lines.truncate(12);
        Section {
            total: active.unwrap_or(section.total),
            ..section
        }
    }

    /// The last request, work and answer of the latest session. After a compaction that may be this
    /// one.
    fn last_session(&self, own_too: bool) -> Section {
        let history = self
            .newest(&[Kind::Turn, Kind::Episode, Kind::Summary])
            .take(REACH);
        let mut history = history
            .filter(|row| row.record.session.is_some() && (own_too || !self.builder.is_own(row)))
            .peekable();
        let session = history.peek().and_then(|row| row.record.session.clone());
        let rows: Vec<_> = history
            .filter(|row| row.record.session == session)
            .collect();
        let last = |kind, source: Option<Source>| {
            rows.iter().find(|row| {
                row.record.kind == kind && source.is_none_or(|source| source == row.record.source)
            })
        };
        let (asked, answered) = (
            last(Kind::Turn, Some(Source::User)),
            last(Kind::Turn, Some(Source::Assistant)),
        );
        let changed = rows
            .iter()
            .find(|row| row.record.kind == Kind::Episode && !row.record.tagged("discovery"));
        let worked = changed.or(last(Kind::Episode, None));
        // A summary that capture put together repeats the others.
        let summed = last(Kind::Summary, None)
            .filter(|row| row.trace.is_none() || asked.or(worked).is_none());
        let shown = [asked, worked, answered, summed]
            .into_iter()
            .flatten()
            .sorted_by_key(|row| {
                (
                    if row.record.kind == Kind::Episode {
                        row.record.updated_at
                    } else {
                        row.record.created_at
                    },
                    row.record.id,
                )
            });
        let lines = shown.map(|row| match row.record.kind {
            Kind::Episode if row.trace.is_some() => {
                self.writer.line(&row.record, &work_done(&row.record), 480)
            }
            Kind::Turn if row.record.source == Source::User => {
                self.writer.line(&row.record, &row.record.text, 300)
            }
            _ => self
                .writer
                .line(&row.record, &start_and_end(&row.record.content(), 520), 560),
        });
        Section {
            quota: 22,
            ..Section::whole("Where the last session stopped", lines.collect())
        }
    }

    /// One line each for the latest episodes that changed something, and for the sessions before
    /// them.
    fn recent_work(&self, above: &[Line]) -> Section {
        let kinds = &[Kind::Episode, Kind::Summary];
        let rows: Vec<_> = self
            .newest(kinds)
            .take(REACH)
            .filter(|row| above.iter().all(|(id, _)| *id != Some(row.record.id)))
            .collect();
        let tells = |row: &&&Arc<Row>| {
            row.record.kind == Kind::Episode
                && (row.trace.is_none() || !row.record.tagged("discovery"))
        };
        let episodes: Vec<_> = rows.iter().filter(tells).take(8).collect();
        let covered = |row: &Row| {
            row.trace.as_ref().is_some_and(|trace| !trace.titled)
                && episodes
                    .iter()
                    .any(|episode| episode.record.session == row.record.session)
        };
        let repeats_above = |row: &Row| {
            row.trace.as_ref().is_some_and(|trace| !trace.titled)
                && above
                    .iter()
                    .any(|(id, _)| id.is_some_and(|id| row.record.derived_from.contains(&id)))
        };
        let summaries = rows.iter().filter(|row| {
            row.record.kind == Kind::Summary
                && !covered(row)
                && !repeats_above(row)
                && !row
                    .record
                    .key
                    .as_ref()
                    .is_some_and(|key| key.starts_with("compaction:"))
        });
        let shown = episodes
            .iter()
            .copied()
            .chain(summaries.take(7))
            .sorted_by_key(|row| Reverse(row.record.created_at));
        let lines = shown.unique_by(|row| row.record.headline(160)).map(|row| {
            self.writer
                .line(&row.record, &index_entry(&row.record), 200)
        });
        let total = self.catalog.active(&self.builder.view.projects, kinds);
        Section {
            heading: "Recent work",
            lines: lines.collect(),
            total,
            quota: 14,
        }
    }
}

/// The files that an episode changed.
fn changed_files(episode: &Record) -> Vec<&str> {
    let listed = episode
        .text
        .lines()
        .find_map(|line| line.strip_prefix(CHANGED))
        .unwrap_or_default();
    episode
        .files
        .iter()
        .map(String::as_str)
        .filter(|file| listed.contains(file))
        .collect()
}

/// An episode's files and its last commits and failures, or if it has none of those, what it ran
/// and read.
fn work_done(episode: &Record) -> String {
    let (aside, events): (Vec<_>, Vec<_>) = episode
        .text
        .lines()
        .filter(|line| !line.starts_with(CHANGED))
        .partition(|line| line.starts_with("Ran: ") || line.starts_with("Read: "));
    let changed = Some(changed_files(episode))
        .filter(|files| !files.is_empty())
        .map(|files| format!("{CHANGED}{}", some(&files, 4)));
    let shown = if events.is_empty() {
        &aside[..aside.len().min(if changed.is_some() { 1 } else { 2 })]
    } else {
        &events[events.len().saturating_sub(2)..]
    };
    changed
        .into_iter()
        .chain(shown.iter().map(|line| text::line(line, 160)))
        .join("; ")
}

/// A record's title, with the files that it changed if the title names none of them.
fn index_entry(record: &Record) -> String {
    let (title, changed) = (record.headline(120), changed_files(record));
    let named = changed
        .iter()
        .filter_map(|file| file.rsplit('/').next())
        .any(|name| title.contains(name));
    if named || changed.is_empty() || record.kind != Kind::Episode {
        title
    } else {
        format!("{title} ({})", file_names(&changed, 2))
    }
}
