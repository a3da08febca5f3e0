//! The rows of the projects in use, held in memory in the orders that calls need.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::model::{Id, Kind, ProjectId, Record, Registry, Row, Source, Status};
use crate::policy::capture::replacement::gist;
use crate::store::Head;

/// A row's place in time. The id breaks ties.
pub type TimeKey = (Timestamp, Id);

/// The history of one session. It is never empty.
pub type SessionRows = BTreeMap<TimeKey, Arc<Row>>;

pub fn time_key(row: &Row) -> TimeKey {
    (row.record.created_at, row.record.id)
}

/// For a rule, decision or todo: a hash that is the same for every way of typing it.
pub fn dedup_hash(record: &Record) -> Option<u64> {
    let is_statement = record.kind.is_standing() || record.kind == Kind::Todo;
    is_statement.then(|| text::term(&gist(&record.text)))
}

/// The row's record as callers see it: with its project's name.
pub(super) fn record_with_project_name(row: &Row, projects: &Registry) -> Record {
    Record {
        project: projects
            .get(row.project)
            .map(|project| project.name.clone()),
        ..row.record.clone()
    }
}

/// Counts that are stored for each project, so that nobody loads one just to ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub records: isize,
    pub unembedded: isize,
    /// The records that wait to be erased.
    pub hidden: isize,
    /// The store's sequence number before the last change.
    pub changed: u64,
    /// The time of the last change. It tells changes apart where a store that was restored from a
    /// copy repeats its sequence numbers.
    pub changed_at: Timestamp,
}

impl Tally {
    pub fn add(&mut self, row: &Row) {
        self.adjust(row, 1);
    }

    pub fn remove(&mut self, row: &Row) {
        self.adjust(row, -1);
    }

    fn adjust(&mut self, row: &Row, change: isize) {
        self.records += change;
        if row.vectors.is_empty() {
            self.unembedded += change;
        }
        if row.record.erase_at.is_some() {
            self.hidden += change;
        }
    }
}

/// A row that waits for its vectors. The fields are in the order that ranks it: the greater entry
/// is the more urgent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct BacklogEntry {
    /// Whether it is the user's words, or anything but history.
    has_priority: bool,
    created_at: Timestamp,
    pub id: Id,
}

impl BacklogEntry {
    fn of(record: &Record) -> Self {
        Self {
            has_priority: record.source == Source::User || !record.kind.is_history(),
            created_at: record.created_at,
            id: record.id,
        }
    }
}

/// One project's rows.
#[derive(Default)]
pub struct LoadedProject {
    /// The rows of each kind, oldest first.
    by_kind: [BTreeMap<TimeKey, Arc<Row>>; Kind::ALL.len()],
    /// How many of each kind are active.
    active: [usize; Kind::ALL.len()],
    /// The turns, episodes and summaries of each session, oldest first.
    pub sessions: FxHashMap<String, SessionRows>,
    /// The rows that have a key.
    pub keys: BTreeMap<String, Id>,
    pub pinned: BTreeSet<Id>,
    /// The rules, decisions and todos, by their [`dedup_hash`].
    pub by_dedup_hash: BTreeSet<(u64, Id)>,
    /// The rows without vectors. The last is the most urgent.
    pub backlog: BTreeSet<BacklogEntry>,
    pub tally: Tally,
    /// Whether the retriever has it.
    pub indexed: bool,
    /// When it was last used, in seconds since 1970.
    last_used: AtomicI64,
}

impl LoadedProject {
    /// Marks it as used, which puts off its eviction.
    pub(super) fn touch(&self) {
        let now = Timestamp::now().as_second();
        self.last_used.store(now, Ordering::Relaxed);
    }

    fn insert(&mut self, row: &Arc<Row>) {
        let record = &row.record;
        self.by_kind[record.kind as usize].insert(time_key(row), row.clone());
        if record.status == Status::Active {
            self.active[record.kind as usize] += 1;
        }
        if let Some(session) = &record.session
            && record.kind.is_history()
        {
            let rows = self.sessions.entry(session.clone()).or_default();
            rows.insert(time_key(row), row.clone());
        }
        if let Some(key) = &record.key {
            self.keys.insert(key.clone(), record.id);
        }
        if let Some(hash) = dedup_hash(record) {
            self.by_dedup_hash.insert((hash, record.id));
        }
        if record.pinned {
            self.pinned.insert(record.id);
        }
        if row.vectors.is_empty() {
            self.backlog.insert(BacklogEntry::of(record));
        }
        self.tally.add(row);
    }

    fn remove(&mut self, row: &Row) {
        let record = &row.record;
        self.by_kind[record.kind as usize].remove(&time_key(row));
        if record.status == Status::Active {
            self.active[record.kind as usize] -= 1;
        }
        if let Some(session) = &record.session
            && let Some(rows) = self.sessions.get_mut(session)
        {
            rows.remove(&time_key(row));
            if rows.is_empty() {
                self.sessions.remove(session);
            }
        }
        // Another row may already have taken over the key.
        if let Some(key) = &record.key
            && self.keys.get(key) == Some(&record.id)
        {
            self.keys.remove(key);
        }
        if let Some(hash) = dedup_hash(record) {
            self.by_dedup_hash.remove(&(hash, record.id));
        }
        self.pinned.remove(&record.id);
        self.backlog.remove(&BacklogEntry::of(record));
        self.tally.remove(row);
    }
}

/// What this process knows of the store, as of `head`.
#[derive(Default)]
pub struct Catalog {
    pub head: Head,
    pub projects: Arc<Registry>,
    pub loaded_projects: FxHashMap<ProjectId, LoadedProject>,
    /// The rows of all loaded projects.
    pub rows: BTreeMap<Id, Arc<Row>>,
}

impl Catalog {
    /// Puts `row` in the place of whatever had `id`. A row of a project that is not loaded is
    /// dropped.
    pub(super) fn set(&mut self, id: Id, row: Option<&Arc<Row>>) {
        if let Some(old) = self.rows.remove(&id)
            && let Some(loaded) = self.loaded_projects.get_mut(&old.project)
        {
            loaded.remove(&old);
        }
        if let Some(row) = row
            && let Some(loaded) = self.loaded_projects.get_mut(&row.project)
        {
            loaded.insert(row);
            self.rows.insert(id, row.clone());
        }
    }

    /// Drops the projects that were last used before `cutoff`, and returns them.
    pub(super) fn evict_unused_since(&mut self, cutoff: Timestamp) -> Vec<ProjectId> {
        let unused: Vec<_> = self
            .loaded_projects
            .iter()
            .filter(|(_, loaded)| loaded.last_used.load(Ordering::Relaxed) < cutoff.as_second())
            .map(|(&project, _)| project)
            .collect();
        for &project in &unused {
            self.loaded_projects.remove(&project);
            self.rows.retain(|_, row| row.project != project);
        }
        unused
    }

    /// Whether the project is loaded, and the retriever has it.
    pub fn is_indexed(&self, project: ProjectId) -> bool {
        self.loaded_projects
            .get(&project)
            .is_some_and(|loaded| loaded.indexed)
    }

    /// Those of `projects` that are loaded.
    pub fn loaded_projects<'a>(
        &'a self,
        projects: &'a [ProjectId],
    ) -> impl Iterator<Item = &'a LoadedProject> {
        projects
            .iter()
            .filter_map(|project| self.loaded_projects.get(project))
    }

    /// Rows of these kinds, or of every kind if none is given, within a span of time, newest first.
    pub fn newest<'a>(
        &'a self,
        projects: &'a [ProjectId],
        kinds: &'a [Kind],
        span: impl RangeBounds<TimeKey> + Clone + 'a,
    ) -> impl Iterator<Item = &'a Arc<Row>> {
        self.rows_by_kind(projects, kinds)
            .map(move |rows| rows.range(span.clone()).rev())
            .kmerge_by(|(a, _), (b, _)| a > b)
            .map(|(_, row)| row)
    }

    /// Rows of every kind from `start` on, oldest first.
    pub fn oldest<'a>(
        &'a self,
        projects: &'a [ProjectId],
        start: TimeKey,
    ) -> impl Iterator<Item = &'a Arc<Row>> {
        self.rows_by_kind(projects, &[])
            .map(move |rows| rows.range(start..))
            .kmerge_by(|(a, _), (b, _)| a < b)
            .map(|(_, row)| row)
    }

    /// One sorted map for each project and kind. No `kinds` means every kind.
    fn rows_by_kind<'a>(
        &'a self,
        projects: &'a [ProjectId],
        kinds: &'a [Kind],
    ) -> impl Iterator<Item = &'a BTreeMap<TimeKey, Arc<Row>>> {
        let is_wanted = move |kind: &&Kind| kinds.is_empty() || kinds.contains(kind);
        self.loaded_projects(projects).flat_map(move |loaded| {
            Kind::ALL
                .iter()
                .filter(is_wanted)
                .map(|&kind| &loaded.by_kind[kind as usize])
        })
    }

    /// The history of a project's session, if it has any.
    pub fn session(&self, project: ProjectId, session: &str) -> Option<&SessionRows> {
        self.loaded_projects.get(&project)?.sessions.get(session)
    }

    /// The history of the session that `row` is from.
    pub fn session_of(&self, row: &Row) -> Option<&SessionRows> {
        self.session(row.project, row.record.session.as_ref()?)
    }

    /// How many records of these kinds are active.
    pub fn active(&self, projects: &[ProjectId], kinds: &[Kind]) -> usize {
        self.loaded_projects(projects)
            .flat_map(|loaded| kinds.iter().map(|&kind| loaded.active[kind as usize]))
            .sum()
    }

    /// The row's record as callers see it: with its project's name.
    pub fn record(&self, row: &Row) -> Record {
        record_with_project_name(row, &self.projects)
    }
}
