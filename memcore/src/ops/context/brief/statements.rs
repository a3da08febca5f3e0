//! The brief's sections of rules, todos and notes.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::{Brief, HABITS_QUOTA, MAX_SCANNED, NOTES_QUOTA, RULES_QUOTA, TODOS_QUOTA};
use crate::model::{Kind, Row, Source};
use crate::ops::context::DeliveryLog;
use crate::policy::context::block::{Line, Section};
use crate::policy::supersession::Changes;

/// Lines prepared for a section. No budget has room for more.
const MAX_LINES: usize = 120;
/// How many rows of a section are compared with the project's instruction files.
const MAX_COMPARED: usize = MAX_LINES * 4;
const MAX_NOTES: usize = 12;
const MAX_HABITS: usize = 10;

const HABITS_HEADING: &str = "The user often asks for these, in their words. They are not orders";

// How much of each kind of record is shown.
const RULE_BYTES: usize = 500;
const GONE_RULE_BYTES: usize = 160;
const TODO_BYTES: usize = 240;
const NOTE_BYTES: usize = 240;

impl Brief<'_> {
    /// Rules, decisions and pinned records: the user's before the assistant's, and among each the
    /// pinned first, and then the most often said.
    pub fn rules(&self) -> Section {
        // Rules and decisions are here in any case, and todos have their own section.
        let other_pinned = self
            .catalog
            .loaded_projects(&self.builder.view.projects)
            .flat_map(|loaded| &loaded.pinned)
            .filter_map(|id| self.catalog.rows.get(id))
            .filter(|row| !row.record.kind.is_standing() && row.record.kind != Kind::Todo)
            .filter(|row| self.builder.may_show(row));
        let mut rows: Vec<_> = self
            .newest(&[Kind::Rule, Kind::Decision])
            .filter(|row| !row.record.is_habit())
            .chain(other_pinned)
            .collect();
        rows.sort_by_key(|row| {
            let record = &row.record;
            let is_users = record.is_users();
            Reverse((is_users, record.pinned, record.repeats))
        });
        // However the section is cut, a statement does not stand without the one that changed it.
        let changes = Changes::among(self.newest(&[Kind::Rule, Kind::Decision]).take(MAX_LINES));
        let (shown, rest) = rows.split_at(rows.len().min(MAX_LINES));
        let with_changes = shown.iter().flat_map(|&row| {
            let change = changes.latest_to(&row.record);
            change
                .filter(|new| new.record.is_users() || !row.record.is_users())
                .into_iter()
                .chain([row])
        });
        let rows = with_changes
            .chain(rest.iter().copied())
            .unique_by(|row| row.record.id)
            .collect();
        self.section("Rules and decisions", RULES_QUOTA, RULE_BYTES, rows)
    }

    /// What the user keeps asking for, the most often asked first.
    pub fn habits(&self) -> Section {
        let mut rows: Vec<_> = self
            .newest(&[Kind::Rule])
            .filter(|row| row.record.is_habit())
            .collect();
        rows.sort_by_key(|row| Reverse(row.record.times_asked));
        rows.truncate(MAX_HABITS);
        self.section(HABITS_HEADING, HABITS_QUOTA, RULE_BYTES, rows)
    }

    /// The rules and decisions that the session was told or stated, and that no longer hold.
    pub fn gone_rules(&self, log: &DeliveryLog) -> Section {
        let projects = &self.builder.view.projects;
        let stated = self
            .catalog
            .newest(projects, &[Kind::Rule, Kind::Decision], ..)
            .filter(|row| self.builder.is_from_this_session(row))
            .map(|row| row.record.id);
        let mut lines = Vec::new();
        for id in log.rules.iter().copied().chain(stated).unique() {
            match self.catalog.rows.get(&id).map(|row| &row.record) {
                Some(record) if record.is_current(self.builder.now) => {}
                Some(record) if record.erase_at.is_none() => {
                    lines.push(self.writer.line(record, &record.text, GONE_RULE_BYTES));
                }
                // Its words were erased, or soon will be.
                _ => lines.push(Line::plain(&format!("- #{id} rule · forgotten"))),
            }
        }
        Section::whole("No longer holds: do not follow these", lines)
    }

    /// Open todos, the pinned first.
    pub fn todos(&self) -> Section {
        let mut rows: Vec<_> = self.newest(&[Kind::Todo]).collect();
        rows.sort_by_key(|row| !row.record.pinned);
        self.section("Open todos", TODOS_QUOTA, TODO_BYTES, rows)
    }

    /// The newest notes, the user's first. Pinned ones are shown with the rules.
    pub fn notes(&self) -> Section {
        let mut rows: Vec<_> = self
            .newest(&[Kind::Note])
            .filter(|row| !row.record.pinned)
            .take(MAX_SCANNED)
            .collect();
        rows.sort_by_key(|row| row.record.source != Source::User);
        let may_be_more = rows.len() == MAX_SCANNED;
        let mut section = self.section("Notes", NOTES_QUOTA, NOTE_BYTES, rows);
        section.lines.truncate(MAX_NOTES);
        if may_be_more {
            section.total = self.count_active(&[Kind::Note]);
        }
        section
    }

    /// A section of `rows`, without those that an instruction file has already.
    fn section(
        &self,
        heading: &str,
        quota: usize,
        line_bytes: usize,
        mut rows: Vec<&Arc<Row>>,
    ) -> Section {
        let not_compared = rows.len().saturating_sub(MAX_COMPARED);
        rows.truncate(MAX_COMPARED);
        rows.retain(|row| !self.builder.working_tree.already_says(&row.record));
        let lines = rows
            .iter()
            .take(MAX_LINES)
            .map(|row| {
                self.writer
                    .line(&row.record, &row.record.content(), line_bytes)
            })
            .collect();
        Section {
            heading: heading.into(),
            lines,
            total: rows.len() + not_compared,
            quota,
        }
    }
}
