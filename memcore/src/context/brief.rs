//! The brief that a session starts with.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::block::{Line, Page, Section};
use super::{Moment, Occasion};
use crate::engine::Catalog;
use crate::store::Row;
use crate::{Kind, Source, text};

const FOOTER: &str = "For more, use memcore's tools: search, get (by id), timeline, todo.";
/// Lines prepared for a section. No budget has room for more.
const MOST_LINES: usize = 120;
/// How far back to look for the end of the last session, and for recent work.
const REACH: usize = 600;

pub fn write(occasion: &Occasion, moment: Moment, page: &mut Page) -> String {
    let catalog = occasion.core.catalog.read();
    let brief = Brief { occasion, catalog: &catalog, page };
    let sections = if moment == Moment::Subagent {
        vec![brief.rules()]
    } else {
        let stopped = brief.last_session(moment == Moment::Compacted);
        let recent = brief.recent_work(&stopped.lines);
        let mut sections = vec![brief.rules(), brief.todos(), stopped, brief.notes(), recent];
        let facts = occasion.surroundings.facts().into_iter().map(|fact| (None, super::as_data(&fact)));
        sections.insert(3, Section { quota: 8, ..Section::whole("This project", facts.collect()) });
        sections
    };
    page.fill(&sections, (moment != Moment::Subagent).then_some(FOOTER));
    if page.ids().is_empty() { "nothing is remembered yet".into() } else { "the brief".into() }
}

struct Brief<'a> {
    occasion: &'a Occasion<'a>,
    catalog: &'a Catalog,
    page: &'a Page<'a>,
}

impl<'a> Brief<'a> {
    fn newest(&self, kinds: &'a [Kind]) -> impl Iterator<Item = &'a Arc<Row>> {
        self.catalog.newest(&self.occasion.view.projects, kinds, ..).filter(|row| self.occasion.may_tell(row))
    }

    fn section(&self, heading: &'static str, quota: usize, bytes: usize, mut rows: Vec<&Arc<Row>>) -> Section {
        let total = rows.len();
        rows.truncate(MOST_LINES * 4);
        let (count, surroundings) = (rows.len(), &self.occasion.surroundings);
        rows.retain(|row| !surroundings.already_says(&row.record));
        let lines = rows.iter().take(MOST_LINES).map(|row| self.page.line(&row.record, &row.record.content(), bytes));
        Section { heading, lines: lines.collect(), total: total - (count - rows.len()), quota }
    }

    /// Pinned records, then the user's rules, the most often said first, then the assistant's.
    fn rules(&self) -> Section {
        let pinned = self.catalog.shelves(&self.occasion.view.projects).flat_map(|shelf| &shelf.pinned);
        let pinned = pinned.filter_map(|id| self.catalog.rows.get(id));
        let pinned = pinned
            .filter(|row| !row.record.kind.stands() && row.record.kind != Kind::Todo && self.occasion.may_tell(row));
        let mut rows: Vec<_> = self.newest(&[Kind::Rule, Kind::Decision]).chain(pinned).collect();
        rows.sort_by_key(|row| {
            let record = &row.record;
            (record.source != Source::User && record.confirmed_at.is_none(), !record.pinned, Reverse(record.repeats))
        });
        self.section("Rules and decisions", 42, 500, rows)
    }

    fn todos(&self) -> Section {
        let rows = self.newest(&[Kind::Todo]).sorted_by_key(|row| !row.record.pinned);
        self.section("Open todos", 12, 240, rows.collect())
    }

    fn notes(&self) -> Section {
        let rows = self.newest(&[Kind::Note]).filter(|row| !row.record.pinned).take(REACH);
        let rows: Vec<_> = rows.sorted_by_key(|row| row.record.source != Source::User).collect();
        let active = (rows.len() == REACH).then(|| self.catalog.active(&self.occasion.view.projects, &[Kind::Note]));
        let mut section = self.section("Notes", 12, 240, rows);
        section.lines.truncate(12);
        Section { total: active.unwrap_or(section.total), ..section }
    }

    /// The last request, work and answer of the latest session. After a compaction that may be this one.
    fn last_session(&self, own_too: bool) -> Section {
        let history = self.newest(&[Kind::Turn, Kind::Episode, Kind::Summary]).take(REACH);
        let mut history =
            history.filter(|row| row.record.session.is_some() && (own_too || !self.occasion.is_own(row))).peekable();
        let session = history.peek().and_then(|row| row.record.session.clone());
        let rows: Vec<_> = history.filter(|row| row.record.session == session).collect();
        let last = |kind, source: Option<Source>| {
            rows.iter().find(|row| row.record.kind == kind && source.is_none_or(|source| source == row.record.source))
        };
        let (asked, answered) = (last(Kind::Turn, Some(Source::User)), last(Kind::Turn, Some(Source::Assistant)));
        let changed = rows.iter().find(|row| row.record.kind == Kind::Episode && !row.record.tagged("discovery"));
        let worked = changed.or(last(Kind::Episode, None));
        // A summary that capture put together repeats the others.
        let summed = last(Kind::Summary, None).filter(|row| row.trace.is_none() || asked.or(worked).is_none());
        let shown = [asked, worked, answered, summed]
            .into_iter()
            .flatten()
            .sorted_by_key(|row| (row.record.created_at, row.record.id));
        let lines = shown.map(|row| match row.record.kind {
            Kind::Episode => self.page.line(
                &row.record,
                &row.record.text.lines().filter(|line| !line.starts_with("Read: ") || changed.is_none()).join("; "),
                300,
            ),
            Kind::Turn if row.record.source == Source::User => self.page.line(&row.record, &row.record.text, 300),
            _ => self.page.line(&row.record, &start_and_end(&row.record.content()), 560),
        });
        Section { quota: 22, ..Section::whole("Where the last session stopped", lines.collect()) }
    }

    /// One line each for the latest episodes that changed something, and for the sessions before them.
    fn recent_work(&self, above: &[Line]) -> Section {
        let kinds = &[Kind::Episode, Kind::Summary];
        let rows: Vec<_> = self
            .newest(kinds)
            .take(REACH)
            .filter(|row| above.iter().all(|(id, _)| *id != Some(row.record.id)))
            .collect();
        let tells = |row: &&&Arc<Row>| {
            row.record.kind == Kind::Episode && (row.trace.is_none() || !row.record.tagged("discovery"))
        };
        let episodes: Vec<_> = rows.iter().filter(tells).take(8).collect();
        let covered = |row: &Row| {
            row.trace.is_some() && episodes.iter().any(|episode| episode.record.session == row.record.session)
        };
        let repeats_above = |row: &Row| {
            row.trace.is_some()
                && above.iter().any(|(id, _)| id.is_some_and(|id| row.record.derived_from.contains(&id)))
        };
        let summaries = rows.iter().filter(|row| {
            row.record.kind == Kind::Summary
                && !covered(row)
                && !repeats_above(row)
                && !row.record.key.as_ref().is_some_and(|key| key.starts_with("compaction:"))
        });
        let shown =
            episodes.iter().copied().chain(summaries.take(7)).sorted_by_key(|row| Reverse(row.record.created_at));
        let lines = shown
            .unique_by(|row| row.record.headline(160))
            .map(|row| self.page.line(&row.record, &row.record.headline(160), 160));
        let total = self.catalog.active(&self.occasion.view.projects, kinds);
        Section { heading: "Recent work", lines: lines.collect(), total, quota: 14 }
    }
}

/// An answer says what was done at its start, and what is left at its end.
fn start_and_end(answer: &str) -> String {
    let prose = answer.split("```").step_by(2).join(" ").replace("**", "");
    let whole = text::line(&prose, usize::MAX);
    if whole.len() <= 520 {
        return whole;
    }
    let end = text::tail(&prose, 220);
    let end = text::sentences(end).nth(1).and_then(|sentence| end.find(sentence)).map_or(end, |start| &end[start..]);
    format!("{} {end}", text::line(&whole, 300))
}
