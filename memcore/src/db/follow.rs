//! Keeping the catalog and the retriever in step with the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::Db;
use super::catalog::Catalog;
use crate::base::Result;
use crate::model::{Id, ProjectId, Registry, Row, keys};
use crate::store::{Changes, Head};

/// The new row for each id that changed, or `None` for one that was erased.
type ChangedRows = BTreeMap<Id, Option<Arc<Row>>>;

/// A project that nobody has used for this long leaves memory.
const MAX_IDLE: SignedDuration = SignedDuration::from_mins(20);

/// What the retriever must be told of some changed rows.
#[derive(Default)]
struct IndexChanges {
    /// The rows that were erased from an indexed project, or moved out of it.
    removed: Vec<(ProjectId, Id)>,
    /// The new and changed rows of indexed projects.
    added: Vec<Arc<Row>>,
}

impl IndexChanges {
    fn new(catalog: &Catalog, rows: &ChangedRows) -> Self {
        let mut changes = Self::default();
        for (&id, new) in rows {
            if let Some(old) = catalog.rows.get(&id)
                && catalog.is_indexed(old.project)
                && new.as_ref().is_none_or(|new| new.project != old.project)
            {
                changes.removed.push((old.project, id));
            }
            if let Some(new) = new
                && catalog.is_indexed(new.project)
            {
                changes.added.push(new.clone());
            }
        }
        changes
    }
}

impl Db {
    /// Takes in whatever other processes have committed.
    pub async fn catch_up(&self) -> Result<()> {
        let head = self.store.head().await?;
        if self.catalog().head == head {
            return Ok(());
        }
        let _following = self.following.lock().await;
        let known = self.catalog().head;
        if known.sequence >= head.sequence {
            return Ok(());
        }
        let changes = self.fetch_changes(known, head).await?;
        // The projects are read after the rows, so that they include the project of every row.
        let mut projects = Registry::default();
        for project in self.state_values(keys::PROJECT).await? {
            projects.put(project);
        }
        self.apply(changes.head, &changes.rows, Some(projects))
            .await
    }

    /// What changed after `known`, from the store's log if that reaches back far enough. The store
    /// has come at least as far as `head`.
    async fn fetch_changes(&self, known: Head, head: Head) -> Result<Changes> {
        let is_any_loaded = !self.catalog().loaded_projects.is_empty();
        if is_any_loaded && let Some(changes) = self.store.changes(known.sequence).await? {
            return Ok(changes);
        }
        let rows = self.compare_with_store().await?;
        Ok(Changes { head, rows })
    }

    /// Reads the loaded projects again, and returns how they differ from the catalog.
    async fn compare_with_store(&self) -> Result<ChangedRows> {
        let projects: Vec<ProjectId>;
        let mut changes: ChangedRows;
        {
            let catalog = self.catalog();
            projects = catalog.loaded_projects.keys().copied().collect();
            // Every row counts as erased until it is found in the store.
            changes = catalog.rows.keys().map(|&id| (id, None)).collect();
        }
        for project in projects {
            let rows = self.store.load(project).await?;
            let catalog = self.catalog();
            for row in rows {
                let id = row.record.id;
                if catalog.rows.get(&id) == Some(&row) {
                    changes.remove(&id);
                } else {
                    changes.insert(id, Some(row));
                }
            }
        }
        Ok(changes)
    }

    /// Applies changed rows. The caller holds `following`. The head moves last, so that changes
    /// which were applied only in part are applied again.
    pub(super) async fn apply(
        &self,
        head: Head,
        rows: &ChangedRows,
        projects: Option<Registry>,
    ) -> Result<()> {
        let IndexChanges { removed, added } = IndexChanges::new(&self.catalog(), rows);
        if !removed.is_empty() || !added.is_empty() {
            self.retriever.apply(removed, added).await?;
        }
        let mut catalog = self.catalog.write();
        for (&id, row) in rows {
            catalog.set(id, row.as_ref());
        }
        if let Some(projects) = projects {
            catalog.projects = Arc::new(projects);
        }
        catalog.head = head;
        Ok(())
    }

    /// Makes sure that these projects are in the catalog, and marks them as used.
    pub async fn load(&self, projects: &[ProjectId]) -> Result<()> {
        for &project in projects {
            if self.touch_if_loaded(project) {
                continue;
            }
            let _following = self.following.lock().await;
            // Another task may have loaded it while this one waited for the lock.
            if self.touch_if_loaded(project) {
                continue;
            }
            let rows = self.store.load(project).await?;
            let mut catalog = self.catalog.write();
            catalog.loaded_projects.entry(project).or_default().touch();
            for row in &rows {
                catalog.set(row.record.id, Some(row));
            }
        }
        Ok(())
    }

    /// Marks the project as used. Returns false if it is not loaded.
    fn touch_if_loaded(&self, project: ProjectId) -> bool {
        let catalog = self.catalog();
        let Some(loaded) = catalog.loaded_projects.get(&project) else {
            return false;
        };
        loaded.touch();
        true
    }

    /// Makes sure that the retriever has these loaded projects.
    pub async fn index(&self, projects: &[ProjectId]) -> Result<()> {
        for &project in projects {
            if !self.needs_indexing(project) {
                continue;
            }
            let _following = self.following.lock().await;
            // Another task may have indexed it while this one waited for the lock.
            if !self.needs_indexing(project) {
                continue;
            }
            let start = (Timestamp::MIN, 0);
            let rows = self.catalog().oldest(&[project], start).cloned().collect();
            self.retriever.evict(project).await?;
            self.retriever.apply(Vec::new(), rows).await?;
            if let Some(loaded) = self.catalog.write().loaded_projects.get_mut(&project) {
                loaded.indexed = true;
            }
        }
        Ok(())
    }

    fn needs_indexing(&self, project: ProjectId) -> bool {
        let catalog = self.catalog();
        let loaded = catalog.loaded_projects.get(&project);
        loaded.is_some_and(|loaded| !loaded.indexed)
    }

    /// Drops the idle projects from the catalog and the retriever.
    pub async fn evict_idle(&self) -> Result<()> {
        let _following = self.following.lock().await;
        let evicted = self
            .catalog
            .write()
            .evict_unused_since(Timestamp::now() - MAX_IDLE);
        for project in evicted {
            self.retriever.evict(project).await?;
        }
        Ok(())
    }
}
