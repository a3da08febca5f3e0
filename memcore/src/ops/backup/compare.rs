//! What has happened to the store since a backup was taken.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::file::Backup;
use crate::base::Result;
use crate::db::{Transaction, tombstones};
use crate::model::{Id, Project, Row, keys};

/// The store's version of a backup's row. Another record that has its id does not count.
pub fn current_version(tx: &Transaction, old: &Row) -> Option<Arc<Row>> {
    let current = tx.get(old.record.id)?;
    let is_same = tombstones::of_record(&current.record) == tombstones::of_record(&old.record);
    is_same.then_some(current)
}

impl Backup {
    /// The records that an erasure has removed or reworded since.
    pub async fn forgotten_since(&self, tx: &Transaction<'_>) -> Result<BTreeSet<Id>> {
        let mut forgotten_projects = BTreeSet::new();
        for project in self.projects()?.values() {
            if self.is_project_forgotten(tx, project).await? {
                forgotten_projects.insert(project.id);
            }
        }
        let mut ids = BTreeSet::new();
        for row in &self.rows {
            if forgotten_projects.contains(&row.project) || self.is_row_forgotten(tx, row).await? {
                ids.insert(row.record.id);
            }
        }
        Ok(ids)
    }

    /// Whether the store has this tombstone, and did not when the backup was taken.
    pub async fn is_new_tombstone(&self, tx: &Transaction<'_>, name: &str) -> Result<bool> {
        let is_in_backup = self.state.contains_key(&tombstones::key(name));
        Ok(!is_in_backup && tx.has_tombstone(name).await?)
    }

    /// Whether the store has a model, and the backup's vectors are not from it.
    pub async fn has_another_model(&self, tx: &Transaction<'_>) -> Result<bool> {
        let store_space: Value = tx.state(keys::EMBEDDER).await?.unwrap_or_default();
        let backup_space = self.state.get(keys::EMBEDDER).unwrap_or(&Value::Null);
        let store_model = &store_space["embedder"];
        Ok(!store_model.is_null() && *store_model != backup_space["embedder"])
    }

    async fn is_row_forgotten(&self, tx: &Transaction<'_>, row: &Row) -> Result<bool> {
        for tombstone in tombstones::of_row(row) {
            if self.is_new_tombstone(tx, &tombstone).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `project` was forgotten since. If it is gone without a tombstone of its own, the
    /// tombstone of one of its events shows that.
    async fn is_project_forgotten(&self, tx: &Transaction<'_>, project: &Project) -> Result<bool> {
        let tombstone = tombstones::of_project(project);
        if self.is_new_tombstone(tx, &tombstone).await? {
            return Ok(true);
        }
        if project.member.is_some() || tx.projects().get(project.id).is_some() {
            return Ok(false);
        }
        let mut rows = self.rows.iter().filter(|row| row.project == project.id);
        if rows.clone().any(|row| current_version(tx, row).is_some()) {
            return Ok(false);
        }
        match rows.find_map(|row| tombstones::of_event(row)) {
            Some(event) => self.is_new_tombstone(tx, event).await,
            None => Ok(false),
        }
    }
}
