//! A store that lasts as long as its process.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use super::{Batch, Changes, Head, Lease, Store, Writer};
use crate::base::Result;
use crate::model::{Id, ProjectId, Row};

/// A [`Store`] in memory. Its clones are handles on the same rows.
#[derive(Clone, Default)]
pub struct MemoryStore {
    contents: Arc<Mutex<Contents>>,
    writing: Arc<AsyncMutex<()>>,
}

#[derive(Default)]
struct Contents {
    head: Head,
    /// Each row with the sequence number of its last change.
    rows: BTreeMap<Id, (u64, Option<Arc<Row>>)>,
    state: BTreeMap<String, String>,
    jobs: HashMap<String, Arc<AsyncMutex<()>>>,
}

#[async_trait]
impl Store for MemoryStore {
    async fn head(&self) -> Result<Head> {
        Ok(self.contents.lock().head)
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let contents = self.contents.lock();
        let rows = contents.rows.values().filter_map(|(_, row)| row.as_ref());
        Ok(rows.filter(|row| row.project == project).cloned().collect())
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        let contents = self.contents.lock();
        let changed = contents.rows.iter().filter(|(_, (at, _))| *at > sequence);
        let rows = changed.map(|(&id, (_, row))| (id, row.clone())).collect();
        Ok(Some(Changes {
            head: contents.head,
            rows,
        }))
    }

    async fn state(&self, key: &str) -> Result<Option<String>> {
        Ok(self.contents.lock().state.get(key).cloned())
    }

    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let contents = self.contents.lock();
        let found = contents
            .state
            .range(prefix.to_owned()..)
            .take_while(|(key, _)| key.starts_with(prefix));
        Ok(found
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect())
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let _turn = self.writing.clone().lock_owned().await;
        Ok(Box::new(MemoryWriter {
            contents: self.contents.clone(),
            _turn,
        }))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        let job = self
            .contents
            .lock()
            .jobs
            .entry(job.into())
            .or_default()
            .clone();
        Ok(job
            .try_lock_owned()
            .ok()
            .map(|guard| Box::new(guard) as Lease))
    }

    async fn maintain(&self, _thorough: bool) -> Result<()> {
        Ok(())
    }
}

struct MemoryWriter {
    contents: Arc<Mutex<Contents>>,
    _turn: OwnedMutexGuard<()>,
}

#[async_trait]
impl Writer for MemoryWriter {
    async fn commit(self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        let mut contents = self.contents.lock();
        let head = contents.head.after(&batch);
        contents.rows.extend(
            batch
                .rows
                .iter()
                .map(|(&id, row)| (id, (head.sequence, row.clone()))),
        );
        for (key, value) in &batch.state {
            match value {
                Some(value) => contents.state.insert(key.clone(), value.clone()),
                None => contents.state.remove(key),
            };
        }
        contents.head = head;
        Ok(head)
    }
}
