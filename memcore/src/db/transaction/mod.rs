//! A transaction: changes that are collected in memory, and committed together.

mod commit;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Db;
use super::catalog::dedup_hash;
use crate::base::{ErrorKind, Result, time};
use crate::model::{Id, Project, ProjectId, Registry, Row, Scope, Vectors, keys};
use crate::policy::clock::TrustedClock;
use crate::store::{Batch, Head, Writer};

/// A rule that was stated longer ago than this does not hold until the user confirms it.
const MAX_UNCONFIRMED_DAYS: i64 = 30;

/// Holds the store's one writer, so the catalog is current and stays so until the commit.
/// Rows can be read and written only in projects that are loaded. Dropping it writes nothing.
pub struct Transaction<'a> {
    db: &'a Db,
    scope: &'a Scope,
    now: Timestamp,
    projects: Arc<Registry>,
    /// The length of vectors, once this transaction has checked it against the store.
    pub(super) checked_dimensions: Option<usize>,
    /// The clone that new rows are made in.
    checkout: Option<u32>,
    writer: Box<dyn Writer>,
    /// Where the store was when this transaction began.
    head: Head,
    last_id: Id,
    batch: Batch,
    /// The batch's rows that have a key.
    batch_by_key: BTreeMap<(ProjectId, String), Id>,
    /// The batch's rules, decisions and todos, by their [`dedup_hash`].
    batch_by_dedup_hash: BTreeSet<(u64, Id)>,
}

impl<'a> Transaction<'a> {
    /// Starts a transaction for `scope`, with the projects in it loaded.
    pub async fn begin(db: &'a Db, scope: &'a Scope) -> Result<Self> {
        if scope.member.as_ref().is_some_and(|member| !member.write) {
            return Err(ErrorKind::Denied.error("this token may only read"));
        }
        // Loading can be slow, so it comes before other writers are shut out.
        db.view(scope).await?;
        Self::begin_unchecked(db, scope).await
    }

    /// Starts a transaction for the engine's own work. It loads nothing, and does not check that
    /// the scope may write.
    pub async fn begin_unchecked(db: &'a Db, scope: &'a Scope) -> Result<Self> {
        let writer = db.store.writer().await?;
        db.catch_up().await?;
        let catalog = db.catalog();
        Ok(Self {
            db,
            scope,
            now: time::now(),
            projects: catalog.projects.clone(),
            checked_dimensions: None,
            checkout: None,
            writer,
            head: catalog.head,
            last_id: catalog.head.last_id,
            batch: Batch::default(),
            batch_by_key: BTreeMap::new(),
            batch_by_dedup_hash: BTreeSet::new(),
        })
    }

    pub fn db(&self) -> &'a Db {
        self.db
    }

    pub fn scope(&self) -> &'a Scope {
        self.scope
    }

    /// When the transaction began.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Whether a rule that was stated at this time is too old to hold until the user confirms it.
    pub fn needs_confirming(&self, stated_at: Timestamp) -> bool {
        stated_at < self.now - time::days(MAX_UNCONFIRMED_DAYS)
    }

    /// Advances the stored clock, and returns the time that erasure by age may go by.
    pub async fn trusted_time(&mut self) -> Result<Timestamp> {
        let clock = match self.state::<TrustedClock>(keys::CLOCK).await? {
            Some(stored) => stored.advanced(self.now),
            None => TrustedClock::starting_at(self.now),
        };
        self.set(keys::CLOCK.into(), &clock)?;
        Ok(clock.time)
    }

    /// Sets the clone that the rows which are added after this call are made in.
    pub fn set_checkout(&mut self, checkout: Option<u32>) {
        self.checkout = checkout;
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
        let id = row.record.id;
        if let Some(key) = &row.record.key {
            self.batch_by_key.insert((row.project, key.clone()), id);
        }
        if let Some(hash) = dedup_hash(&row.record) {
            self.batch_by_dedup_hash.insert((hash, id));
        }
        let row = Arc::new(row);
        self.batch.rows.insert(id, Some(row.clone()));
        row
    }

    /// Writes a changed copy of `old`, or returns `old` itself if nothing changes. A row whose
    /// content changes loses its vectors, unless `change` gives it new ones.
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

    /// Makes every earlier version of what this transaction changes leave the disk.
    pub fn scrub(&mut self) {
        self.batch.scrub = true;
    }

    /// One value of the engine's state, as this transaction has left it so far.
    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.batch.state.get(key) {
            Some(Some(json)) => Ok(Some(serde_json::from_str(json)?)),
            Some(None) => Ok(None),
            None => self.db.state(key).await,
        }
    }

    /// Writes one value of the engine's state.
    pub fn set(&mut self, key: String, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(value)?;
        self.batch.state.insert(key, Some(json));
        Ok(())
    }

    /// Removes one value of the engine's state.
    pub fn unset(&mut self, key: String) {
        self.batch.state.insert(key, None);
    }

    /// The projects, as this transaction has left them so far.
    pub fn projects(&self) -> &Arc<Registry> {
        &self.projects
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

    /// Empties the list of projects, for a restore that puts its own. The stored entries are the
    /// caller's to unset.
    pub fn clear_projects(&mut self) {
        self.projects = Arc::default();
    }
}
