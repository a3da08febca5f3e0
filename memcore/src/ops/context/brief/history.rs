//! The brief's sections on earlier sessions: where the last one stopped, and recent work.

use std::cmp::Reverse;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Brief, LAST_SESSION_QUOTA, MAX_SCANNED, RECENT_WORK_QUOTA};
use crate::model::{Id, Kind, Moment, Record, Row, Source};
use crate::policy::capture::answer::start_and_end;
use crate::policy::capture::compaction;
use crate::policy::capture::episode::DISCOVERY_TAG;
use crate::policy::context::block::{Line, Section};
use crate::policy::context::episodes::{index_entry, work_done};

// How much of each record of the last session is shown.
const PROMPT_BYTES: usize = 300;
const EPISODE_BYTES: usize = 480;
/// An answer or a summary is shortened to about this size. Its line has room to spare, so that the
/// end is not cut again.
const ANSWER_BYTES: usize = 520;
const ANSWER_LINE_BYTES: usize = 560;

// What recent work lists.
const MAX_EPISODES: usize = 8;
const MAX_SUMMARIES: usize = 7;
const INDEX_LINE_BYTES: usize = 200;
/// Records whose headlines agree in this many bytes are listed once.
const HEADLINE_BYTES: usize = 160;

impl Brief<'_> {
    /// The last request, work and answer of the latest session.
    pub fn last_session(&self, moment: Moment) -> Section {
        let rows = self.rows_of_last_session(moment);
        let latest = |kind| rows.iter().filter(move |row| row.record.kind == kind);
        let prompt = latest(Kind::Turn).find(|row| row.record.source == Source::User);
        let answer = latest(Kind::Turn).find(|row| row.record.source == Source::Assistant);
        let episode = latest(Kind::Episode)
            .find(|row| !row.record.has_tag(DISCOVERY_TAG))
            .or_else(|| latest(Kind::Episode).next());
        // A summary that capture put together repeats the others.
        let has_others = prompt.is_some() || episode.is_some();
        let summary = latest(Kind::Summary)
            .next()
            .filter(|row| row.trace.is_none() || !has_others);

        let lines = [prompt, episode, answer, summary]
            .into_iter()
            .flatten()
            .sorted_by_key(|row| (finished_at(&row.record), row.record.id))
            .map(|row| self.last_session_line(row))
            .collect();
        Section {
            quota: LAST_SESSION_QUOTA,
            ..Section::whole("Where the last session stopped", lines)
        }
    }

    /// The history of the latest other session, newest first. After a compaction, this session
    /// counts too.
    fn rows_of_last_session(&self, moment: Moment) -> Vec<&Row> {
        let mut history = self
            .newest(&[Kind::Turn, Kind::Episode, Kind::Summary])
            .take(MAX_SCANNED)
            .map(|row| &**row)
            .filter(|row| row.record.session.is_some())
            .filter(|row| moment == Moment::Compacted || !self.builder.is_from_this_session(row))
            .peekable();
        let Some(&latest) = history.peek() else {
            return Vec::new();
        };
        history
            .filter(|row| row.record.session == latest.record.session)
            .collect()
    }

    fn last_session_line(&self, row: &Row) -> Line {
        let record = &row.record;
        match record.kind {
            Kind::Episode if row.trace.is_some() => {
                self.writer.line(record, &work_done(record), EPISODE_BYTES)
            }
            Kind::Turn if record.source == Source::User => {
                self.writer.line(record, &record.text, PROMPT_BYTES)
            }
            _ => {
                let text = start_and_end(&record.content(), ANSWER_BYTES);
                self.writer.line(record, &text, ANSWER_LINE_BYTES)
            }
        }
    }

    /// One line each for the latest episodes that changed something, and for the sessions before
    /// them. It repeats nothing of the lines `above`.
    pub fn recent_work(&self, above: &[Line]) -> Section {
        let kinds = &[Kind::Episode, Kind::Summary];
        let is_above = |id: &Id| above.iter().any(|line| line.id == Some(*id));
        let rows: Vec<&Row> = self
            .newest(kinds)
            .take(MAX_SCANNED)
            .map(|row| &**row)
            .filter(|row| !is_above(&row.record.id))
            .collect();
        let episodes: Vec<_> = rows
            .iter()
            .filter(|row| is_notable_episode(row))
            .take(MAX_EPISODES)
            .collect();

        let repeats_other_lines = |summary: &Row| {
            let record = &summary.record;
            let is_untitled = summary.trace.as_ref().is_some_and(|trace| !trace.titled);
            let session_is_listed = episodes
                .iter()
                .any(|episode| episode.record.session == record.session);
            is_untitled && (session_is_listed || record.derived_from.iter().any(is_above))
        };
        let summaries = rows
            .iter()
            .filter(|row| is_session_summary(&row.record) && !repeats_other_lines(row))
            .take(MAX_SUMMARIES);

        let lines = episodes
            .iter()
            .copied()
            .chain(summaries)
            .map(|row| &row.record)
            .sorted_by_key(|record| Reverse(record.created_at))
            .unique_by(|record| record.headline(HEADLINE_BYTES))
            .map(|record| {
                self.writer
                    .line(record, &index_entry(record), INDEX_LINE_BYTES)
            })
            .collect();
        Section {
            heading: "Recent work",
            lines,
            total: self.count_active(kinds),
            quota: RECENT_WORK_QUOTA,
        }
    }
}

/// The time of an episode's last step, or of any other record's creation.
fn finished_at(record: &Record) -> Timestamp {
    if record.kind == Kind::Episode {
        record.updated_at
    } else {
        record.created_at
    }
}

/// Whether it is an episode, other than a captured one in which nothing changed.
fn is_notable_episode(row: &Row) -> bool {
    let is_captured_discovery = row.trace.is_some() && row.record.has_tag(DISCOVERY_TAG);
    row.record.kind == Kind::Episode && !is_captured_discovery
}

/// Whether it is a summary, other than one that a host wrote at a compaction.
fn is_session_summary(record: &Record) -> bool {
    let key = record.key.as_deref().unwrap_or_default();
    record.kind == Kind::Summary && !key.starts_with(compaction::KEY_PREFIX)
}
