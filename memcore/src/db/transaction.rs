//! A write in the making: reads that see it, and one commit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Db;
use super::catalog::{Tally, dedup_hash};
use crate::base::{ErrorKind, Result, time};
use crate::model::{Id, Kind, Project, ProjectId, Record, Registry, Row, Scope, Vectors, keys};
use crate::policy::capture::replacement::gist;
use crate::policy::clock::TrustedClock;
use crate::store::{Batch, Head, Writer};

/// Holds the store's one writer, so the catalog is current and stays so until the commit.
/// Rows can be read and written only in projects that are loaded.
pub struct Transaction<'a> {
    pub(super) db: &'a Db,
    pub(super) scope: &'a Scope,
    pub(super) now: Timestamp,
    pub(super) projects: Arc<Registry>,
    /// The length of vectors, once this write has checked it against the store.
    pub(super) dimensions: Option<usize>,
    /// The clone that new rows are made in.
    checkout: Option<u32>,
    writer: Box<dyn Writer>,
    head: Head,
    last_id: Id,
    batch: Batch,
    keys: BTreeMap<(ProjectId, String), Id>,
    /// The rules, decisions and todos among the batch's rows, by their saying.
    lasting: BTreeSet<(u64, Id)>,
}

impl<'a> Transaction<'a> {
    /// Starts a write for `scope`, with the projects in it loaded.
    pub async fn begin(db: &'a Db, scope: &'a Scope) -> Result<Self> {
        if scope.member.as_ref().is_some_and(|member| !member.write) {
            return Err(ErrorKind::Denied.error("this token may only read"));
        }
        // Loading can be slow, so it comes before other writers are shut out.
        db.view(scope).await?;
        Self::begin_unchecked(db, scope).await
    }

    /// Starts a write of the engine's own, which loads nothing and is not checked against the
    /// scope.
    pub async fn begin_unchecked(db: &'a Db, scope: &'a Scope) -> Result<Self> {
        let writer = db.store.writer().await?;
        db.catch_up().await?;
        let catalog = db.catalog.read();
        let (head, projects) = (catalog.head, catalog.projects.clone());
        let (batch, keys, lasting) = Default::default();
        Ok(Self {
            db,
            scope,
            now: time::now(),
            projects,
            dimensions: None,
            checkout: None,
            writer,
            head,
            last_id: head.last_id,
            batch,
            keys,
            lasting,
        })
    }

    pub fn db(&self) -> &'a Db {
        self.db
    }

    pub fn scope(&self) -> &'a Scope {
        self.scope
    }

    /// When it began.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The projects, as this write has left them so far.
    pub fn projects(&self) -> &Arc<Registry> {
        &self.projects
    }

    /// Says which clone the rows that are added from now on are made in.
    pub fn set_checkout(&mut self, checkout: Option<u32>) {
        self.checkout = checkout;
    }

    /// Forgets every project, for a restore that puts its own.
    pub fn clear_projects(&mut self) {
        self.projects = Arc::default();
    }

    pub fn get(&self, id: Id) -> Option<Arc<Row>> {
        self.batch
            .rows
            .get(&id)
            .cloned()
            .unwrap_or_else(|| self.db.catalog.read().rows.get(&id).cloned())
    }

    pub fn by_key(&self, project: ProjectId, key: &str) -> Option<Arc<Row>> {
        let stored = || {
            self.db
                .catalog
                .read()
                .loaded_projects
                .get(&project)?
                .keys
                .get(key)
                .copied()
        };
        self.get(
            self.keys
                .get(&(project, key.to_owned()))
                .copied()
                .or_else(stored)?,
        )
    }

    /// Up to `most` stored rows whose key starts with `prefix`, and as many new ones.
    pub fn by_key_prefix(&self, project: ProjectId, prefix: &str, most: usize) -> Vec<Arc<Row>> {
        let (first, last) = (prefix.to_owned(), format!("{prefix}{}", char::MAX));
        let new = self
            .keys
            .range((project, first.clone())..(project, last.clone()));
        let mut ids: Vec<Id> = new.map(|(_, &id)| id).take(most).collect();
        if let Some(loaded) = self.db.catalog.read().loaded_projects.get(&project) {
            ids.extend(loaded.keys.range(first..last).map(|(_, &id)| id).take(most));
        }
        self.rows(ids)
    }

    /// The rules, decisions and todos of these projects that hold.
    pub fn lasting(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        let mut ids: Vec<_> = self.lasting.iter().map(|&(_, id)| id).collect();
        let kinds = [Kind::Rule, Kind::Decision, Kind::Todo];
        ids.extend(
            self.db
                .catalog
                .read()
                .newest(projects, &kinds, ..)
                .map(|row| row.record.id),
        );
        let mut rows = self.rows(ids);
        rows.retain(|row| projects.contains(&row.project) && row.record.is_current(self.now));
        rows
    }

    /// The rule, decision or todo of its project that holds, and says what `row` does.
    pub fn said_before(&self, row: &Row) -> Option<Arc<Row>> {
        let (dedup_hash, new) = (dedup_hash(&row.record)?, &row.record);
        let alike = |set: &BTreeSet<(u64, Id)>| {
            set.range((dedup_hash, 0)..=(dedup_hash, Id::MAX))
                .map(|&(_, id)| id)
                .collect()
        };
        let mut ids: Vec<_> = alike(&self.lasting);
        ids.extend(
            self.db
                .catalog
                .read()
                .loaded_projects
                .get(&row.project)
                .into_iter()
                .flat_map(|loaded| alike(&loaded.by_dedup_hash)),
        );
        self.rows(ids).into_iter().find(|old| {
            old.project == row.project
                && old.record.is_current(self.now)
                && (old.record.kind == new.kind
                    || old.record.kind.is_standing() && new.kind.is_standing())
                && gist(&old.record.text) == gist(&new.text)
        })
    }

    /// Whether a rule that was stated at this time is too old to hold until the user confirms it.
    pub fn needs_confirming(&self, stated_at: Timestamp) -> bool {
        stated_at < self.now - time::days(30)
    }

    /// The rows of a project that were created at this very time, as they were before this write.
    pub fn created_at(&self, project: ProjectId, time: Timestamp) -> Vec<Arc<Row>> {
        self.db
            .catalog
            .read()
            .newest(&[project], &[], (time, 0)..=(time, Id::MAX))
            .cloned()
            .collect()
    }

    /// A project's rows of these kinds, of any status, as they were before this write.
    pub fn of_kinds(&self, project: ProjectId, kinds: &[Kind]) -> Vec<Arc<Row>> {
        self.db
            .catalog
            .read()
            .newest(&[project], kinds, ..)
            .cloned()
            .collect()
    }

    /// Reads the clock, and returns the time that erasure by age may go by.
    pub async fn trusted_time(&mut self) -> Result<Timestamp> {
        let stored: Option<TrustedClock> = self.state(keys::CLOCK).await?;
        let clock = stored.map_or(TrustedClock::starting_at(self.now), |clock| {
            clock.advanced(self.now)
        });
        self.set(keys::CLOCK.into(), &clock)?;
        Ok(clock.time)
    }

    /// Every row of these projects, as they were before this write.
    pub fn stored(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        self.db
            .catalog
            .read()
            .newest(projects, &[], ..)
            .cloned()
            .collect()
    }

    /// The rows of these projects that this write leaves alone, and all that it has put.
    pub fn current(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        let untouched = self
            .stored(projects)
            .into_iter()
            .filter(|row| !self.batch.rows.contains_key(&row.record.id));
        untouched
            .chain(self.batch.rows.values().flatten().cloned())
            .collect()
    }

    fn rows(&self, mut ids: Vec<Id>) -> Vec<Arc<Row>> {
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.get(id)).collect()
    }

    /// Adds a row under the next id.
    pub fn add(&mut self, mut row: Row) -> Arc<Row> {
        self.last_id += 1;
        row.record.id = self.last_id;
        row.record.checkout = self.checkout;
        if let Some(member) = self.scope.owner() {
            row.record.owner = Some(member.into());
        }
        self.put(row)
    }

    /// Writes a row under the id that it has.
    pub fn put(&mut self, row: Row) -> Arc<Row> {
        let (id, row) = (row.record.id, Arc::new(row));
        self.keys
            .extend(row.record.key.clone().map(|key| ((row.project, key), id)));
        self.lasting
            .extend(dedup_hash(&row.record).map(|dedup_hash| (dedup_hash, id)));
        self.batch.rows.insert(id, Some(row.clone()));
        row
    }

    /// Writes a changed copy of `old`, unless nothing changes. New contents need new vectors.
    pub fn edit(&mut self, old: &Arc<Row>, change: impl FnOnce(&mut Row)) -> Arc<Row> {
        let mut row = Row::clone(old);
        change(&mut row);
        if row == **old {
            return old.clone();
        }
        if row.vectors == old.vectors && row.record.content() != old.record.content() {
            row.vectors = Vectors::default();
        }
        if row.record.updated_at == old.record.updated_at {
            row.record.updated_at = self.now.max(old.record.updated_at);
        }
        self.put(row)
    }

    /// Erases a row, and [scrubs](Self::scrub).
    pub fn erase(&mut self, id: Id) {
        self.batch.rows.insert(id, None);
        self.scrub();
    }

    /// Makes every earlier version of what this write changes leave the disk.
    pub fn scrub(&mut self) {
        self.batch.scrub = true;
    }

    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.batch.state.get(key) {
            Some(value) => Ok(value.as_deref().map(serde_json::from_str).transpose()?),
            None => self.db.state(key).await,
        }
    }

    pub fn set(&mut self, key: String, value: &impl Serialize) -> Result<()> {
        self.batch
            .state
            .insert(key, Some(serde_json::to_string(value)?));
        Ok(())
    }

    pub fn unset(&mut self, key: String) {
        self.batch.state.insert(key, None);
    }

    pub fn put_project(&mut self, project: Project) -> Result<()> {
        self.set(keys::of(keys::PROJECT, project.id), &project)?;
        Arc::make_mut(&mut self.projects).put(project);
        Ok(())
    }

    pub fn remove_project(&mut self, id: ProjectId) {
        self.unset(keys::of(keys::PROJECT, id));
        Arc::make_mut(&mut self.projects).remove(id);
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

    pub async fn commit(mut self) -> Result<()> {
        if self.batch.rows.is_empty() && self.batch.state.is_empty() {
            return Ok(());
        }
        for (project, tally) in self.tallies() {
            let key = keys::of(keys::TALLY, project);
            if tally.records == 0 {
                self.unset(key)
            } else {
                self.set(
                    key,
                    &Tally {
                        changed: self.head.sequence,
                        changed_at: self.now,
                        ..tally
                    },
                )?
            }
        }
        let (db, batch) = (self.db, Arc::new(self.batch));
        let head = self.writer.commit(batch.clone()).await?;
        {
            let _following = db.following.lock().await;
            // Otherwise a reader has already fetched this commit from the store.
            if db.catalog.read().head == self.head {
                let renamed = batch.state.keys().any(|key| key.starts_with(keys::PROJECT));
                db.apply(
                    head,
                    &batch.rows,
                    renamed.then(|| Arc::unwrap_or_clone(self.projects)),
                )
                .await?;
            }
        }
        db.changed.notify_one();
        if batch.scrub {
            db.store.maintain(false).await
        } else {
            Ok(())
        }
    }

    /// The counts of each project that this write touches, as they will be.
    fn tallies(&self) -> BTreeMap<ProjectId, Tally> {
        let (catalog, mut tallies) = (self.db.catalog.read(), BTreeMap::new());
        for (id, new) in &self.batch.rows {
            for (row, sign) in [(catalog.rows.get(id), -1), (new.as_ref(), 1)] {
                let Some(row) = row else { continue };
                let now = || {
                    catalog
                        .loaded_projects
                        .get(&row.project)
                        .map(|loaded| loaded.tally)
                        .unwrap_or_default()
                };
                tallies
                    .entry(row.project)
                    .or_insert_with(now)
                    .count(row, sign);
            }
        }
        tallies
    }
}
