//! Reading rows within a transaction.
//!
//! The methods whose names start with `stored` see the rows as they were when the transaction
//! began. The others see its changes too.

use std::ops::RangeBounds;
use std::sync::Arc;

use jiff::Timestamp;

use super::Transaction;
use crate::db::catalog::{TimeKey, dedup_hash, record_with_project_name};
use crate::model::{Id, Kind, ProjectId, Record, Row};
use crate::policy::capture::replacement::gist;

impl Transaction<'_> {
    pub fn get(&self, id: Id) -> Option<Arc<Row>> {
        match self.batch.rows.get(&id) {
            Some(changed) => changed.clone(),
            None => self.db.catalog().rows.get(&id).cloned(),
        }
    }

    /// A copy of the row, to be changed and [put](Self::put) back.
    pub fn get_copy(&self, id: Id) -> Option<Row> {
        self.get(id).map(Arc::unwrap_or_clone)
    }

    pub fn by_key(&self, project: ProjectId, key: &str) -> Option<Arc<Row>> {
        let id = match self.batch_by_key.get(&(project, key.to_owned())) {
            Some(&id) => id,
            None => self.stored_id_of_key(project, key)?,
        };
        self.get(id)
    }

    /// Up to `limit` stored rows whose key starts with `prefix`, and as many new ones.
    pub fn by_key_prefix(&self, project: ProjectId, prefix: &str, limit: usize) -> Vec<Arc<Row>> {
        let start = prefix.to_owned();
        let end = format!("{prefix}{}", char::MAX);
        let in_batch = self
            .batch_by_key
            .range((project, start.clone())..(project, end.clone()));
        let mut ids: Vec<Id> = in_batch.map(|(_, &id)| id).take(limit).collect();
        if let Some(loaded) = self.db.catalog().loaded_projects.get(&project) {
            let stored = loaded.keys.range(start..end);
            ids.extend(stored.map(|(_, &id)| id).take(limit));
        }
        self.get_in_id_order(ids)
    }

    /// The rules, decisions and todos of these projects that still hold.
    pub fn current_statements(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        let kinds = [Kind::Rule, Kind::Decision, Kind::Todo];
        let mut ids: Vec<_> = self.batch_by_dedup_hash.iter().map(|&(_, id)| id).collect();
        {
            let catalog = self.db.catalog();
            let stored = catalog.newest(projects, &kinds, ..);
            ids.extend(stored.map(|row| row.record.id));
        }
        let mut rows = self.get_in_id_order(ids);
        rows.retain(|row| projects.contains(&row.project) && row.record.is_current(self.now));
        rows
    }

    /// The rule, decision or todo in the project of `new` that still holds and says the same.
    pub fn find_same_statement(&self, new: &Row) -> Option<Arc<Row>> {
        let hash = dedup_hash(&new.record)?;
        let with_hash = (hash, 0)..=(hash, Id::MAX);
        let in_batch = self.batch_by_dedup_hash.range(with_hash.clone());
        let mut ids: Vec<_> = in_batch.map(|&(_, id)| id).collect();
        if let Some(loaded) = self.db.catalog().loaded_projects.get(&new.project) {
            ids.extend(loaded.by_dedup_hash.range(with_hash).map(|&(_, id)| id));
        }
        self.get_in_id_order(ids).into_iter().find(|old| {
            old.project == new.project
                && old.record.is_current(self.now)
                && says_the_same(&old.record, &new.record)
        })
    }

    /// The rows of these projects that this transaction leaves alone, and all that it has put in
    /// any project.
    pub fn current_rows(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        let mut rows = self.stored_rows(projects);
        rows.retain(|row| !self.batch.rows.contains_key(&row.record.id));
        rows.extend(self.batch.rows.values().flatten().cloned());
        rows
    }

    /// Every row of these projects, newest first.
    pub fn stored_rows(&self, projects: &[ProjectId]) -> Vec<Arc<Row>> {
        self.stored_rows_within(projects, &[], ..)
    }

    /// A project's rows of these kinds and of any status, newest first.
    pub fn stored_rows_of_kinds(&self, project: ProjectId, kinds: &[Kind]) -> Vec<Arc<Row>> {
        self.stored_rows_within(&[project], kinds, ..)
    }

    /// A project's rows that were created at exactly this time.
    pub fn stored_rows_created_at(&self, project: ProjectId, time: Timestamp) -> Vec<Arc<Row>> {
        self.stored_rows_within(&[project], &[], (time, 0)..=(time, Id::MAX))
    }

    /// The row's record as callers see it: with its project's name.
    pub fn record(&self, row: &Row) -> Record {
        record_with_project_name(row, &self.projects)
    }

    fn stored_rows_within(
        &self,
        projects: &[ProjectId],
        kinds: &[Kind],
        span: impl RangeBounds<TimeKey> + Clone,
    ) -> Vec<Arc<Row>> {
        let catalog = self.db.catalog();
        catalog.newest(projects, kinds, span).cloned().collect()
    }

    fn stored_id_of_key(&self, project: ProjectId, key: &str) -> Option<Id> {
        let catalog = self.db.catalog();
        let loaded = catalog.loaded_projects.get(&project)?;
        loaded.keys.get(key).copied()
    }

    /// The rows that have these ids, each once.
    fn get_in_id_order(&self, mut ids: Vec<Id>) -> Vec<Arc<Row>> {
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.get(id)).collect()
    }
}

/// Whether two records make the same statement. A rule and a decision count as one kind.
fn says_the_same(a: &Record, b: &Record) -> bool {
    let are_like_kinds = a.kind == b.kind || (a.kind.is_standing() && b.kind.is_standing());
    are_like_kinds && gist(&a.text) == gist(&b.text)
}
