//! Committing a transaction to the store, and applying it to the catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Transaction;
use crate::base::Result;
use crate::db::catalog::Tally;
use crate::model::{ProjectId, keys};

impl Transaction<'_> {
    pub async fn commit(mut self) -> Result<()> {
        if self.batch.rows.is_empty() && self.batch.state.is_empty() {
            return Ok(());
        }
        self.write_tallies()?;

        let db = self.db;
        let batch = Arc::new(self.batch);
        let new_head = self.writer.commit(batch.clone()).await?;
        {
            let _following = db.following.lock().await;
            // If the catalog has moved, a reader has already fetched this commit from the store.
            if db.catalog().head == self.head {
                let changes_projects = batch.state.keys().any(|key| key.starts_with(keys::PROJECT));
                let projects = changes_projects.then(|| Arc::unwrap_or_clone(self.projects));
                db.apply(new_head, &batch.rows, projects).await?;
            }
        }
        db.changed.notify_one();

        if batch.scrub {
            db.store.maintain(false).await?;
        }
        Ok(())
    }

    fn write_tallies(&mut self) -> Result<()> {
        for (project, mut tally) in self.tallies_after_commit() {
            let key = keys::of(keys::TALLY, project);
            if tally.records == 0 {
                self.unset(key);
            } else {
                tally.changed = self.head.sequence;
                tally.changed_at = self.now;
                self.set(key, &tally)?;
            }
        }
        Ok(())
    }

    /// The counts of each project that this transaction touches, as they will be.
    fn tallies_after_commit(&self) -> BTreeMap<ProjectId, Tally> {
        let catalog = self.db.catalog();
        let stored_tally = |project: &ProjectId| match catalog.loaded_projects.get(project) {
            Some(loaded) => loaded.tally,
            None => Tally::default(),
        };
        let mut tallies = BTreeMap::new();
        for (id, new) in &self.batch.rows {
            if let Some(old) = catalog.rows.get(id) {
                let tally = tallies.entry(old.project).or_insert_with_key(stored_tally);
                tally.remove(old);
            }
            if let Some(new) = new {
                let tally = tallies.entry(new.project).or_insert_with_key(stored_tally);
                tally.add(new);
            }
        }
        tallies
    }
}
