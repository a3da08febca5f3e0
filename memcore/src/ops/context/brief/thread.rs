//! The brief's section on this thread: its goal, its state, and what is left.

use std::sync::Arc;

use itertools::Itertools;

use super::{Brief, THREAD_QUOTA};
use crate::base::text;
use crate::db::SessionRows;
use crate::model::{Kind, Moment, Role, Row};
use crate::ops::exchanges::ExchangeReader;
use crate::policy::capture::answer::start_and_end;
use crate::policy::context::block::{Line, Section};
use crate::policy::exchange::conclusion::Reader;
use crate::policy::exchange::session::History;
use crate::policy::exchange::{thread, work};

/// How many records back, and through how many sessions on the branch, the thread is looked for.
const MAX_SCANNED: usize = 20_000;
const MAX_CONSIDERED_SESSIONS: usize = 30;
/// The most sessions of one thread.
const MAX_SESSIONS: usize = 4;

// How much is shown.
const GOAL_BYTES: usize = 200;
pub const STATE_BYTES: usize = 280;
const LEFT_BYTES: usize = 260;
const SUMMARY_BYTES: usize = 480;
const COMMIT_BYTES: usize = 90;
const BRANCH_BYTES: usize = 80;
const LINE_BYTES: usize = 700;
const MAX_FILES: usize = 3;
/// After a compaction, the agent has lost its own working set, so more of that is shown.
const MAX_OWN_FILES: usize = 15;
const MAX_OWN_COMMANDS: usize = 5;

/// The sessions of the piece of work that this session is likely to go on with, the latest first.
pub type Thread = Vec<History>;

impl<'a> Brief<'a> {
    pub fn find_thread(&self, moment: Moment) -> Thread {
        let builder = self.builder;
        let own = builder.own_session(self.catalog);
        if moment == Moment::Compacted
            && let Some(history) = own.and_then(|rows| self.history(rows))
        {
            return vec![history];
        }
        let continued = builder.view.own.zip(builder.request.continues.as_ref());
        if let Some((project, session)) = continued
            && let Some(history) = self
                .catalog
                .session(project, session)
                .and_then(|rows| self.history(rows))
        {
            return vec![history];
        }
        let mut thread = self.latest_on_branch();
        // A resumed session has its own history, and needs only what came after it.
        if let Some((&(left_at, _), _)) = own.and_then(SessionRows::last_key_value)
            && own.is_some_and(|rows| rows.values().any(|row| row.role() == Some(Role::Answer)))
        {
            thread.retain(|history| history.last_row().record.created_at > left_at);
        }
        thread
    }

    pub fn history(&self, rows: &SessionRows) -> Option<History> {
        ExchangeReader::new(self.catalog, |row| self.may_show(row)).history(rows)
    }

    /// The latest session that a person had on this branch and in this folder, and those that it
    /// went on from.
    fn latest_on_branch(&self) -> Thread {
        let mut sessions = self.sessions_on_branch();
        let mut headless = None;
        let mut thread: Thread = Vec::new();
        while thread.len() < MAX_SESSIONS
            && let Some(history) = sessions.next()
        {
            if history.is_headless() {
                headless.get_or_insert(history);
            } else if thread
                .last()
                .is_none_or(|later| thread::continues(later, &history))
            {
                thread.push(history);
            } else {
                break;
            }
        }
        if thread.is_empty() {
            thread.extend(headless);
        }
        thread
    }

    /// What other sessions did on this branch and in this folder, the latest first. A record from
    /// before branches were kept counts for any.
    fn sessions_on_branch(&self) -> impl Iterator<Item = History> {
        let builder = self.builder;
        let branch = builder.branch.as_deref();
        let is_here = move |row: &Row| {
            let other = row.record.branch();
            (branch.is_none() || other.is_none() || other == branch) && self.may_show(row)
        };
        let subfolder = builder.request.subfolder.as_deref();
        self.catalog
            .newest(
                builder.view.own.as_slice(),
                &[Kind::Turn, Kind::Episode, Kind::Summary],
                ..,
            )
            .take(MAX_SCANNED)
            .filter(move |row| is_here(row) && !row.is_assembled_summary())
            .filter(|row| row.record.session.is_some() && !builder.is_from_this_session(row))
            .unique_by(|row| &row.record.session)
            .take(MAX_CONSIDERED_SESSIONS)
            .filter_map(move |row| {
                let rows = self.catalog.session_of(row)?;
                ExchangeReader::new(self.catalog, is_here).history(rows)
            })
            .filter(History::has_substance)
            .filter(move |history| {
                subfolder.is_none_or(|folder| thread::worked_in(history, folder))
            })
    }

    pub fn thread_section(&self, thread: &Thread, moment: Moment) -> Section {
        let mut lines = Vec::new();
        let mut heading = "This thread".to_owned();
        if let Some(latest) = thread.first() {
            if let Some(branch) = latest.branch() {
                heading += &format!(", on branch {}", text::one_line(branch, BRANCH_BYTES));
            }
            lines.extend(self.goal_and_state(thread));
            lines.extend(self.summary_line(latest));
            if moment == Moment::Compacted {
                lines.extend(self.work_line(latest, MAX_OWN_FILES));
                lines.extend(working_commands(latest));
            } else {
                let with_work = thread
                    .iter()
                    .find_map(|history| self.work_line(history, MAX_FILES));
                lines.extend(with_work);
            }
        }
        Section {
            quota: THREAD_QUOTA,
            ..Section::whole(&heading, lines)
        }
    }

    /// The lines on the goal, on the last request, on the state and on what is left.
    fn goal_and_state(&self, thread: &Thread) -> Vec<Line> {
        let latest = &thread[0];
        let goals = || thread.iter().rev().filter_map(History::goal);
        let goal = goals()
            .find(|goal| goal.has_subject())
            .or_else(|| goals().next());
        let state = thread
            .iter()
            .find_map(|history| history.outcome(&Reader::default(), STATE_BYTES));
        let unanswered = latest.unanswered_request();

        let mut parts: Vec<(&Arc<Row>, String)> = Vec::new();
        let requests = [
            ("Goal", goal),
            ("Then asked", state.as_ref().map(|(exchange, _)| *exchange)),
        ];
        for (label, exchange) in requests {
            if let Some(exchange) = exchange
                && let Some(prompt) = exchange.prompt()
                && (parts.is_empty() || exchange.has_subject())
                && parts
                    .iter()
                    .all(|(row, _)| row.record.id != prompt.record.id)
            {
                parts.push((prompt, format!("{label}: {}", exchange.topic(GOAL_BYTES))));
            }
        }
        if let Some((_, state)) = &state {
            let label = if state.is_planned() { "Plan" } else { "State" };
            parts.push((&state.row, format!("{label}: {}", state.text)));
        }
        let left = latest.left(LEFT_BYTES);
        if let Some(left) = &left {
            let is_in_state = state
                .as_ref()
                .is_some_and(|(_, state)| state.text.contains(&left.text));
            if !is_in_state {
                parts.push((&left.row, format!("Left: {}", left.text)));
            }
        } else if let Some(exchange) = unanswered
            && let Some(prompt) = exchange.prompt()
            && parts
                .iter()
                .all(|(row, _)| row.record.id != prompt.record.id)
        {
            parts.push((
                prompt,
                format!("Unfinished: {}", exchange.topic(GOAL_BYTES)),
            ));
        }

        let of_one_row = parts.chunk_by(|(a, _), (b, _)| a.record.id == b.record.id);
        of_one_row
            .map(|parts| {
                let text = parts.iter().map(|(_, text)| text).join(" · ");
                self.writer.line(&parts[0].0.record, &text, LINE_BYTES)
            })
            .collect()
    }

    fn summary_line(&self, history: &History) -> Option<Line> {
        let summary = &history.written_summary()?.record;
        let text = start_and_end(&summary.content(), SUMMARY_BYTES);
        Some(self.writer.line(summary, &text, LINE_BYTES))
    }

    /// The files that a session changed, its last commit, and its pull requests.
    fn work_line(&self, history: &History, max_files: usize) -> Option<Line> {
        let mut parts = Vec::new();
        let files = history.changed_files();
        if !files.is_empty() {
            parts.push(format!("Changed: {}", text::list_first(&files, max_files)));
        }
        if let Some(commit) = history.commits().last() {
            parts.push(format!(
                "Committed: {}",
                text::one_line(commit, COMMIT_BYTES)
            ));
        }
        if let Some(number) = history.pull_requests().last() {
            parts.push(format!("PR {number}"));
        }
        let episodes = || history.with_role(Role::Work).rev();
        let has_changes =
            |episode: &&Arc<Row>| work::changed_files(&episode.record).next().is_some();
        let episode = episodes().find(has_changes).or_else(|| episodes().next())?;
        if parts.is_empty() {
            return None;
        }
        Some(
            self.writer
                .line(&episode.record, &parts.join("; "), usize::MAX),
        )
    }
}

/// The latest form of each command that last passed in a session.
fn working_commands(history: &History) -> Option<Line> {
    let traces = history
        .with_role(Role::Work)
        .rev()
        .filter_map(|episode| episode.trace.as_deref());
    let commands = work::working_commands(traces)
        .take(MAX_OWN_COMMANDS)
        .map(|command| format!("`{command}`"))
        .join(", ");
    if commands.is_empty() {
        return None;
    }
    Some(Line::plain(&format!("- Commands that worked: {commands}")))
}
