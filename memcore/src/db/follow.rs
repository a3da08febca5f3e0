//! Keeping the catalog and the retriever in step with the store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::{SignedDuration, Timestamp};

use super::Db;
use super::catalog::LoadedProject;
use crate::base::Result;
use crate::model::{Id, ProjectId, Registry, Row, keys};
use crate::store::Head;

type Rows = BTreeMap<Id, Option<Arc<Row>>>;

/// A project that nobody has used for this long leaves memory.
const IDLE: SignedDuration = SignedDuration::from_mins(20);

impl Db {
    /// Takes in whatever other processes have committed.
    pub async fn catch_up(&self) -> Result<()> {
        let head = self.store.head().await?;
        if self.catalog.read().head == head {
            return Ok(());
        }
        let _following = self.following.lock().await;
        let known = self.catalog.read().head;
        if known.sequence >= head.sequence {
            return Ok(());
        }
        let nothing_loaded = self.catalog.read().loaded_projects.is_empty();
        let changes = if nothing_loaded {
            None
        } else {
            self.store.changes(known.sequence).await?
        };
        let (head, rows) = match changes {
            Some(changes) => (changes.head, changes.rows),
            None => (head, self.reload().await?),
        };
        // Read after the rows, so that it names every project among them.
        let mut projects = Registry::default();
        for (_, project) in self.states(keys::PROJECT).await? {
            projects.put(project);
        }
        self.apply(head, &rows, Some(projects)).await
    }

    /// How the loaded projects differ from the store, for when its log no longer reaches back.
    async fn reload(&self) -> Result<Rows> {
        let (projects, mut changes): (Vec<_>, Rows) = {
            let catalog = self.catalog.read();
            (
                catalog.loaded_projects.keys().copied().collect(),
                catalog.rows.keys().map(|&id| (id, None)).collect(),
            )
        };
        for project in projects {
            let rows = self.store.load(project).await?;
            let catalog = self.catalog.read();
            for row in rows {
                match catalog.rows.get(&row.record.id) {
                    Some(known) if *known == row => changes.remove(&row.record.id),
                    _ => changes.insert(row.record.id, Some(row)),
                };
            }
        }
        Ok(changes)
    }

    /// Applies changed rows. The caller holds `following`. The head moves last, so that changes
    /// which were applied only in part are applied again.
    pub async fn apply(&self, head: Head, rows: &Rows, projects: Option<Registry>) -> Result<()> {
        let (mut gone, mut fresh) = (Vec::new(), Vec::new());
        {
            let catalog = self.catalog.read();
            let indexed = |row: &&Arc<Row>| {
                catalog
                    .loaded_projects
                    .get(&row.project)
                    .is_some_and(|loaded| loaded.indexed)
            };
            for (id, row) in rows {
                let left =
                    |old: &&Arc<Row>| row.as_ref().is_none_or(|row| row.project != old.project);
                gone.extend(
                    catalog
                        .rows
                        .get(id)
                        .filter(indexed)
                        .filter(left)
                        .map(|old| (old.project, *id)),
                );
                fresh.extend(row.as_ref().filter(indexed).cloned());
            }
        }
        if !gone.is_empty() || !fresh.is_empty() {
            self.retriever.apply(gone, fresh).await?;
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

    /// Makes sure that these projects are in the catalog.
    pub async fn load(&self, projects: &[ProjectId]) -> Result<()> {
        let loaded = |project| {
            self.catalog
                .read()
                .loaded_projects
                .get(&project)
                .map(LoadedProject::touch)
                .is_some()
        };
        for &project in projects.iter().filter(|&&project| !loaded(project)) {
            let _following = self.following.lock().await;
            if loaded(project) {
                continue;
            }
            let rows = self.store.load(project).await?;
            let mut catalog = self.catalog.write();
            catalog.loaded_projects.entry(project).or_default().touch();
            rows.iter()
                .for_each(|row| catalog.set(row.record.id, Some(row)));
        }
        Ok(())
    }

    /// Makes sure that the retriever has these loaded projects.
    pub async fn index(&self, projects: &[ProjectId]) -> Result<()> {
        let waiting = |project: &ProjectId| {
            self.catalog
                .read()
                .loaded_projects
                .get(project)
                .is_some_and(|loaded| !loaded.indexed)
        };
        for project in projects.iter().filter(|project| waiting(project)) {
            let _following = self.following.lock().await;
            if waiting(project) {
                let rows = self
                    .catalog
                    .read()
                    .oldest(&[*project], (Timestamp::MIN, 0))
                    .cloned()
                    .collect();
                self.retriever.evict(*project).await?;
                self.retriever.apply(Vec::new(), rows).await?;
                self.catalog
                    .write()
                    .loaded_projects
                    .entry(*project)
                    .and_modify(|loaded| loaded.indexed = true);
            }
        }
        Ok(())
    }

    /// Lets go of the projects that are idle.
    pub async fn evict_idle(&self) -> Result<()> {
        let _following = self.following.lock().await;
        let idle: Vec<_> = {
            let (mut catalog, cutoff) =
                (self.catalog.write(), (Timestamp::now() - IDLE).as_second());
            let idle = catalog
                .loaded_projects
                .iter()
                .filter(|(_, loaded)| loaded.used.load(Ordering::Relaxed) < cutoff);
            let idle: Vec<_> = idle.map(|(&project, _)| project).collect();
            idle.iter().for_each(|&project| catalog.evict(project));
            idle
        };
        for project in idle {
            self.retriever.evict(project).await?;
        }
        Ok(())
    }
}
