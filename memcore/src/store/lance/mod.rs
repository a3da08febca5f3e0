//! LanceDB behind a journal. `docs/storage.md` gives the reasons and the order of the steps.

mod columns;
mod journal;
mod marks;
mod salvage;
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;

use self::journal::Journal;
pub use self::salvage::Salvage;
use self::table::{Compaction, TableFiles};
use super::encoding::damaged;
use super::{Batch, Changes, Head, Lease, Store, Writer};
use crate::base::files::{self, Lock};
use crate::base::{Error, Result};
use crate::model::{ProjectId, Row};

/// A checkpoint is due when the table lacks this many changes.
const CHECKPOINT_AFTER: u64 = 4096;

const JOURNAL_FILE: &str = "journal.db";
/// A [`Writer`] holds it, and so does the process that creates the store.
const WRITE_LOCK: &str = "write.lock";
/// It is held while a checkpoint is made or undone.
const CHECKPOINT_LOCK: &str = "checkpoint.lock";
/// Readers of the table share it. Deleting the table's files takes it exclusively.
const PRUNE_LOCK: &str = "prune.lock";

/// The durable [`Store`]: a folder that any number of processes may open.
#[derive(Clone)]
pub struct LanceStore {
    shared: Arc<Shared>,
}

struct Shared {
    journal: Journal,
    table: TableFiles,
    /// Queues this process's writers in order, ahead of the lock between processes.
    writer_queue: Arc<Mutex<()>>,
    /// Makes a service that is stopping wait for a checkpoint in progress.
    maintenance: Mutex<()>,
}

impl LanceStore {
    /// Opens the store in `folder`, making it if there is none.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        files::create_private_folder(folder)?;
        let table = TableFiles {
            store_folder: dunce::canonicalize(folder).map_err(Error::io(folder))?,
        };
        let journal_path = table.store_folder.join(JOURNAL_FILE);
        if !journal_path.exists() {
            create_journal(&journal_path, &table).await?;
        }
        let journal = Journal::open(&journal_path)?;
        // The table's folder shows that there was a store, should the journal go missing before
        // the first checkpoint.
        fs::create_dir_all(table.folder()).map_err(Error::io(folder))?;
        let shared = Arc::new(Shared {
            journal,
            table,
            writer_queue: Arc::default(),
            maintenance: Mutex::default(),
        });
        Ok(Self { shared })
    }

    fn path(&self, file: &str) -> PathBuf {
        self.shared.table.store_folder.join(file)
    }

    /// Runs `work` on a thread that may block.
    async fn with_journal<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Journal) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.shared.clone();
        spawn_blocking(move || work(&shared.journal)).await?
    }

    /// A project's rows in the table, with the journal's changes laid over them.
    async fn read(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let _no_pruning = Lock::shared(&self.path(PRUNE_LOCK)).await?;
        let (marks, pending) = self
            .with_journal(move |journal| journal.pending(Some(project)))
            .await?;
        let mut rows = self.shared.table.read(marks.checkpoint, project).await?;
        rows.retain(|row| !pending.contains_key(&row.record.id));
        rows.extend(pending.into_values().flatten());
        Ok(rows)
    }

    async fn read_or_recover(self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        if let Ok(rows) = self.read(project).await {
            return Ok(rows);
        }
        // Lance reads the newest manifest on its way to the recorded one, and a power loss may have
        // torn it.
        let checkpoint_lock = Lock::exclusive(&self.path(CHECKPOINT_LOCK)).await?;
        self.recover(&checkpoint_lock).await?;
        drop(checkpoint_lock);
        self.read(project).await
    }

    /// Undoes a checkpoint that was cut short.
    async fn recover(&self, _checkpoint_lock: &Lock) -> Result<()> {
        let Shared { journal, table, .. } = &*self.shared;
        let checkpoint = journal.marks()?.checkpoint;
        if !table.unrecorded_files(checkpoint)?.is_empty() {
            let _no_readers = Lock::exclusive(&self.path(PRUNE_LOCK)).await?;
            table.roll_back(checkpoint)?;
        }
        Ok(())
    }

    /// Moves the journal's changes into the table.
    async fn checkpoint(self, checkpoint_lock: Lock) -> Result<()> {
        let Shared { journal, table, .. } = &*self.shared;
        self.recover(&checkpoint_lock).await?;
        let (marks, pending) = self.with_journal(|journal| journal.pending(None)).await?;
        if marks.needs_scrub() || !pending.is_empty() {
            let compaction = if marks.needs_scrub() {
                Compaction::PurgeDeleted
            } else {
                Compaction::IfWorthwhile
            };
            let checkpoint = table
                .write(marks.checkpoint, pending, marks.head, compaction)
                .await?;
            self.with_journal(move |journal| journal.record_checkpoint(checkpoint))
                .await?;
            table.save_spare_manifest(checkpoint.version)?;
            let _no_readers = Lock::exclusive(&self.path(PRUNE_LOCK)).await?;
            table.prune().await?;
        }
        let new_changes = journal.marks()?.pending_changes();
        if marks.needs_scrub() {
            self.with_journal(move |journal| journal.scrub(marks.head.sequence))
                .await
        } else if new_changes >= CHECKPOINT_AFTER {
            // Writes are going on, and will use the free space until the next checkpoint.
            Ok(())
        } else {
            self.with_journal(Journal::release_space).await
        }
    }
}

/// Makes the journal of a new store, unless another process does so first.
async fn create_journal(path: &Path, table: &TableFiles) -> Result<()> {
    let folder = &table.store_folder;
    let _write_lock = Lock::exclusive(&folder.join(WRITE_LOCK)).await?;
    if !path.exists() {
        if table.folder().exists() {
            return Err(damaged(format!("{} is missing", path.display())));
        }
        check_hard_links(folder)?;
        Journal::create(path)?;
    }
    files::sync(folder)?;
    if let Some(parent) = folder.parent() {
        files::sync(parent)?;
    }
    Ok(())
}

/// Lance commits a version by making a hard link. Without those, nothing could ever be erased.
fn check_hard_links(folder: &Path) -> Result<()> {
    const HINT: &str =
        "keep the data directory on a disk with room and with hard links, which FAT and exFAT lack";
    let link = folder.join("link.test");
    files::remove(&link)?;
    if let Err(error) = fs::hard_link(folder.join(WRITE_LOCK), &link) {
        let context = format!("no hard link can be made in {}", folder.display());
        return Err(Error::from(error).at(context).hint(HINT));
    }
    files::remove(&link)
}

#[async_trait]
impl Store for LanceStore {
    async fn head(&self) -> Result<Head> {
        Ok(self.shared.journal.marks()?.head)
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        // A task of its own turns a panic over a damaged file into an error.
        let task = tokio::spawn(self.clone().read_or_recover(project));
        task.await.map_err(damaged)?
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        self.with_journal(move |journal| journal.changes(sequence))
            .await
    }

    async fn state(&self, key: &str) -> Result<Option<String>> {
        self.shared.journal.state(key)
    }

    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.shared.journal.states(prefix)
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let queue_guard = self.shared.writer_queue.clone().lock_owned().await;
        let write_lock = Lock::exclusive(&self.path(WRITE_LOCK)).await?;
        Ok(Box::new(LanceWriter {
            shared: self.shared.clone(),
            _write_lock: write_lock,
            _queue_guard: queue_guard,
        }))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        let lock = Lock::try_exclusive(&self.path(&format!("job-{job}.lock")))?;
        Ok(lock.map(|lock| Box::new(lock) as Lease))
    }

    async fn maintain(&self, thorough: bool) -> Result<()> {
        let _maintenance = self.shared.maintenance.lock().await;
        let marks = self.shared.journal.marks()?;
        let lock = if thorough || marks.needs_scrub() {
            Some(Lock::exclusive(&self.path(CHECKPOINT_LOCK)).await?)
        } else if marks.pending_changes() >= CHECKPOINT_AFTER {
            Lock::try_exclusive(&self.path(CHECKPOINT_LOCK))?
        } else {
            None
        };
        let Some(lock) = lock else {
            return Ok(());
        };
        // A task of its own keeps the lock until Lance has stopped writing, even if the caller
        // gives up.
        tokio::spawn(self.clone().checkpoint(lock)).await?
    }
}

struct LanceWriter {
    shared: Arc<Shared>,
    _write_lock: Lock,
    _queue_guard: OwnedMutexGuard<()>,
}

#[async_trait]
impl Writer for LanceWriter {
    async fn commit(self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        spawn_blocking(move || {
            // The whole writer moves here, so its locks outlive the commit even if the caller
            // gives up.
            let writer = self;
            writer.shared.journal.commit(&batch)
        })
        .await?
    }
}
