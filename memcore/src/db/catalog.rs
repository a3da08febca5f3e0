//! The rows of the projects in use, held in memory in the orders that calls need.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Id, Kind, ProjectId, Record, Registry, Row, Source, Status};
use crate::store::Head;

/// A row's place in time. The id breaks ties.
pub type TimeKey = (Timestamp, Id);

pub fn time_key(row: &Row) -> TimeKey {
    (row.record.created_at, row.record.id)
}

/// For a rule, decision or todo: a number that every way of typing it has.
pub fn dedup_hash(record: &Record) -> Option<u64> {
    (record.kind.is_standing() || record.kind == Kind::Todo)
        .then(|| crate::base::text::term(&crate::policy::capture::replacement::gist(&record.text)))
}

/// Counts that are stored for each project, so that nobody loads one just to ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub records: isize,
    pub unembedded: isize,
    /// Waiting to be erased.
    pub hidden: isize,
    /// The store's sequence number before the last change.
    pub changed: u64,
    /// The time of the last change. A store that is restored from a copy gives its sequence
    /// numbers again.
    pub changed_at: Timestamp,
}

impl Tally {
    /// Counts `row` in, or with a `sign` of -1 out.
    pub fn count(&mut self, row: &Row, sign: isize) {
        self.records += sign;
        self.unembedded += sign * isize::from(row.vectors.is_empty());
        self.hidden += sign * isize::from(row.record.erase_at.is_some());
    }
}

/// One project's rows.
#[derive(Default)]
pub struct LoadedProject {
    kinds: [BTreeMap<TimeKey, Arc<Row>>; Kind::ALL.len()],
    /// How many of each kind are active.
    active: [usize; Kind::ALL.len()],
    pub keys: BTreeMap<String, Id>,
    pub pinned: BTreeSet<Id>,
    /// The rules, decisions and todos, by their [`dedup_hash`].
    pub by_dedup_hash: BTreeSet<(u64, Id)>,
    /// The rows without vectors. The last is the most urgent: the user's words, then the newest.
    pub backlog: BTreeSet<(bool, TimeKey)>,
    pub tally: Tally,
    /// Whether the retriever has it.
    pub indexed: bool,
    /// When it was last used, in seconds since 1970.
    pub used: AtomicI64,
}

impl LoadedProject {
    pub fn touch(&self) {
        self.used
            .store(Timestamp::now().as_second(), Ordering::Relaxed);
    }

    pub fn of_kind(&self, kind: Kind) -> &BTreeMap<TimeKey, Arc<Row>> {
        &self.kinds[kind as usize]
    }

    fn insert(&mut self, row: &Arc<Row>) {
        let record = &row.record;
        self.kinds[record.kind as usize].insert(time_key(row), row.clone());
        self.active[record.kind as usize] += usize::from(record.status == Status::Active);
        self.keys
            .extend(record.key.clone().map(|key| (key, record.id)));
        self.by_dedup_hash
            .extend(dedup_hash(record).map(|dedup_hash| (dedup_hash, record.id)));
        self.pinned.extend(record.pinned.then_some(record.id));
        self.backlog
            .extend(row.vectors.is_empty().then(|| urgency(row)));
        self.tally.count(row, 1);
    }

    fn remove(&mut self, row: &Row) {
        let record = &row.record;
        self.kinds[record.kind as usize].remove(&time_key(row));
        self.active[record.kind as usize] -= usize::from(record.status == Status::Active);
        if let Some(key) = record
            .key
            .as_ref()
            .filter(|key| self.keys.get(*key) == Some(&record.id))
        {
            self.keys.remove(key);
        }
        if let Some(dedup_hash) = dedup_hash(record) {
            self.by_dedup_hash.remove(&(dedup_hash, record.id));
        }
        self.pinned.remove(&record.id);
        self.backlog.remove(&urgency(row));
        self.tally.count(row, -1);
    }
}

fn urgency(row: &Row) -> (bool, TimeKey) {
    (
        row.record.source == Source::User || !row.record.kind.is_history(),
        time_key(row),
    )
}

/// What this process knows of the store, as of `head`.
#[derive(Default)]
pub struct Catalog {
    pub head: Head,
    pub projects: Arc<Registry>,
    pub loaded_projects: FxHashMap<ProjectId, LoadedProject>,
    /// The rows of all shelves.
    pub rows: BTreeMap<Id, Arc<Row>>,
}

impl Catalog {
    /// Puts `row` in the place of whatever had `id`. A row of a project that is not loaded is
    /// dropped.
    pub fn set(&mut self, id: Id, row: Option<&Arc<Row>>) {
        if let Some(old) = self.rows.remove(&id) {
            self.loaded_projects
                .entry(old.project)
                .and_modify(|loaded| loaded.remove(&old));
        }
        if let Some((row, loaded)) =
            row.and_then(|row| Some((row, self.loaded_projects.get_mut(&row.project)?)))
        {
            loaded.insert(row);
            self.rows.insert(id, row.clone());
        }
    }

    pub fn evict(&mut self, project: ProjectId) {
        self.loaded_projects.remove(&project);
        self.rows.retain(|_, row| row.project != project);
    }

    pub fn loaded_projects<'a>(
        &'a self,
        projects: &'a [ProjectId],
    ) -> impl Iterator<Item = &'a LoadedProject> {
        projects
            .iter()
            .filter_map(|project| self.loaded_projects.get(project))
    }

    /// Rows of these kinds, or of all if none is given, within a span of time, newest first.
    pub fn newest<'a>(
        &'a self,
        projects: &'a [ProjectId],
        kinds: &'a [Kind],
        span: impl RangeBounds<TimeKey> + Clone + 'a,
    ) -> impl Iterator<Item = &'a Arc<Row>> {
        let runs = self
            .maps(projects, kinds)
            .map(move |rows| rows.range(span.clone()).rev());
        runs.kmerge_by(|a, b| a.0 > b.0).map(|(_, row)| row)
    }

    /// Rows of every kind from `start` on, oldest first.
    pub fn oldest<'a>(
        &'a self,
        projects: &'a [ProjectId],
        start: TimeKey,
    ) -> impl Iterator<Item = &'a Arc<Row>> {
        self.maps(projects, &[])
            .map(move |rows| rows.range(start..))
            .kmerge_by(|a, b| a.0 < b.0)
            .map(|(_, row)| row)
    }

    fn maps<'a>(
        &'a self,
        projects: &'a [ProjectId],
        kinds: &'a [Kind],
    ) -> impl Iterator<Item = &'a BTreeMap<TimeKey, Arc<Row>>> {
        let wanted = move |kind: &&Kind| kinds.is_empty() || kinds.contains(kind);
        self.loaded_projects(projects).flat_map(move |loaded| {
            Kind::ALL
                .iter()
                .filter(wanted)
                .map(|&kind| loaded.of_kind(kind))
        })
    }

    /// How many records of these kinds are active.
    pub fn active(&self, projects: &[ProjectId], kinds: &[Kind]) -> usize {
        self.loaded_projects(projects)
            .flat_map(|loaded| kinds.iter().map(|&kind| loaded.active[kind as usize]))
            .sum()
    }

    /// The row's record as callers see it: with its project's name.
    pub fn record(&self, row: &Row) -> Record {
        Record {
            project: self
                .projects
                .get(row.project)
                .map(|project| project.name.clone()),
            ..row.record.clone()
        }
    }
}
