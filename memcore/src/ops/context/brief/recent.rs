//! The brief's lines on other recent work, and on the files that were changed lately.

use itertools::Itertools;

use super::thread::Thread;
use super::{Brief, MAX_SCANNED, RECENT_WORK_QUOTA};
use crate::base::text;
use crate::model::{Kind, Role, Row};
use crate::policy::context::block::{Line, Section};
use crate::policy::context::files;
use crate::policy::exchange::conclusion::Reader;
use crate::policy::exchange::session::History;

const MAX_LINES: usize = 4;
const MAX_FILES: usize = 10;
const MAX_COMMITS: usize = 2;
/// How many sessions are read for those lines.
const MAX_SESSIONS: usize = 12;

// How much a line shows.
const TOPIC_BYTES: usize = 70;
const OUTCOME_BYTES: usize = 130;
const BRANCH_BYTES: usize = 40;
const LINE_BYTES: usize = 260;

impl Brief<'_> {
    /// One line each for the latest sessions outside `thread`, and for episodes and summaries that
    /// a model or a person wrote.
    pub fn recent_work(&self, thread: &Thread) -> Section {
        let is_in_thread = |row: &Row| {
            thread
                .iter()
                .any(|history| history.last_row().record.session == row.record.session)
        };
        let is_written = |row: &Row| !row.is_captured() && row.role().is_none();
        let lines = self
            .newest(&[Kind::Turn, Kind::Episode, Kind::Summary])
            .take(MAX_SCANNED)
            .filter(|row| !self.builder.is_from_this_session(row))
            .filter(|row| {
                !is_in_thread(row) || (is_written(row) && row.record.kind == Kind::Episode)
            })
            .unique_by(|row| match &row.record.session {
                Some(session) if !is_written(row) || row.record.kind == Kind::Summary => {
                    Ok(session)
                }
                _ => Err(row.record.id),
            })
            .take(MAX_SESSIONS)
            .filter_map(|row| {
                if is_written(row) {
                    let headline = row.record.headline(LINE_BYTES);
                    return Some(self.writer.line(&row.record, &headline, LINE_BYTES));
                }
                self.session_line(&self.history(self.catalog.session_of(row)?)?)
            })
            .take(MAX_LINES)
            .collect();
        Section {
            quota: RECENT_WORK_QUOTA,
            ..Section::whole("Recent work", lines)
        }
    }

    /// What a session was for and what came of it. `None` if nothing did.
    fn session_line(&self, history: &History) -> Option<Line> {
        if history.is_headless() && history.changed_files().is_empty() {
            return None;
        }
        let (exchange, outcome) = history.main_work(&Reader::default(), OUTCOME_BYTES)?;
        let mut line = String::new();
        if let Some(branch) = history.branch()
            && Some(branch) != self.builder.branch.as_deref()
        {
            line += &format!("[{}] ", text::one_line(branch, BRANCH_BYTES));
        }
        let commits = exchange.commits();
        if let Some(title) = history.title() {
            line += &format!("{} → ", text::one_line(title, TOPIC_BYTES));
        } else if exchange.has_subject() && commits.is_empty() {
            line += &format!("{} → ", exchange.topic(TOPIC_BYTES));
        }
        // A commit's subject says what was done better than any part of an answer.
        let mut row = exchange.first_row();
        if commits.is_empty() {
            line += &outcome;
        } else {
            line += &format!("Committed: {}", text::list_first(&commits, MAX_COMMITS));
            row = exchange.with_role(Role::Work).next_back().unwrap_or(row);
        }
        Some(self.writer.line(&row.record, &line, LINE_BYTES))
    }

    /// The line that names the files where work has been going on.
    pub fn changed_lately(&self) -> Option<Line> {
        let episodes: Vec<_> = self
            .newest(&[Kind::Episode])
            .take(MAX_SCANNED)
            .filter(|row| {
                row.role() == Some(Role::Work) && Some(row.project) == self.builder.view.own
            })
            .map(|row| &row.record)
            .collect();
        let subfolder = self
            .builder
            .request
            .subfolder
            .as_deref()
            .unwrap_or_default();
        let files = files::changed_lately(&episodes, self.builder.branch.as_deref())
            .into_iter()
            .filter(|file| file.starts_with(subfolder) && self.builder.working_tree.still_has(file))
            .take(MAX_FILES)
            .join(", ");
        // With a single session, the thread has named them already.
        if files.is_empty() || episodes.iter().map(|episode| &episode.session).all_equal() {
            return None;
        }
        Some(Line::plain(&format!("- Changed lately: {files}")))
    }
}
