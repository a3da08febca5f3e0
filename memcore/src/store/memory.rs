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
    write_lock: Arc<AsyncMutex<()>>,
}

#[derive(Default)]
struct Contents {
    head: Head,
    rows: BTreeMap<Id, LastChange>,
    state: BTreeMap<String, String>,
    jobs: HashMap<String, Arc<AsyncMutex<()>>>,
}

struct LastChange {
    sequence: u64,
    /// `None` if the change erased it.
    row: Option<Arc<Row>>,
}

#[async_trait]
impl Store for MemoryStore {
    async fn head(&self) -> Result<Head> {
        Ok(self.contents.lock().head)
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let contents = self.contents.lock();
        let rows = contents
            .rows
            .values()
            .filter_map(|change| change.row.as_ref());
        Ok(rows.filter(|row| row.project == project).cloned().collect())
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        let contents = self.contents.lock();
        let rows = contents
            .rows
            .iter()
            .filter(|(_, change)| change.sequence > sequence)
            .map(|(&id, change)| (id, change.row.clone()))
            .collect();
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
        let entries = contents
            .state
            .range(prefix.to_owned()..)
            .take_while(|(key, _)| key.starts_with(prefix));
        Ok(entries
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect())
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let guard = self.write_lock.clone().lock_owned().await;
        Ok(Box::new(MemoryWriter {
            contents: self.contents.clone(),
            _guard: guard,
        }))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        let lock = self
            .contents
            .lock()
            .jobs
            .entry(job.into())
            .or_default()
            .clone();
        match lock.try_lock_owned() {
            Ok(guard) => Ok(Some(Box::new(guard))),
            Err(_) => Ok(None),
        }
    }

    async fn maintain(&self, _thorough: bool) -> Result<()> {
        Ok(())
    }
}

struct MemoryWriter {
    contents: Arc<Mutex<Contents>>,
    _guard: OwnedMutexGuard<()>,
}

#[async_trait]
impl Writer for MemoryWriter {
    async fn commit(self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        let mut contents = self.contents.lock();
        let head = contents.head.after(&batch);
        for (&id, row) in &batch.rows {
            let change = LastChange {
                sequence: head.sequence,
                row: row.clone(),
            };
            contents.rows.insert(id, change);
        }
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
