//! LanceDB behind a journal. `docs/storage.md` gives the reasons and the order of the steps.

mod journal;
mod salvage;
mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;

use self::journal::Journal;
pub use self::salvage::Salvage;
use self::table::TableFiles;
use super::encoding::damaged;
use super::{Batch, Changes, Head, Lease, Store, Writer};
use crate::base::files::Lock;
use crate::base::{Error, Result, files};
use crate::model::{ProjectId, Row};

/// Changes in the journal that call for a checkpoint.
const CHECKPOINT_AFTER: u64 = 4096;

/// The durable [`Store`]: a folder that any number of processes may open.
#[derive(Clone)]
pub struct LanceStore(Arc<Shared>);

struct Shared {
    journal: Journal,
    table: TableFiles,
    /// Queues this process's writers in order, ahead of the lock between processes.
    queue: Arc<Mutex<()>>,
    /// Has a service that stops wait for the checkpoint that it is making.
    housekeeping: Mutex<()>,
}

impl LanceStore {
    /// Opens the store in `folder`, making it if there is none.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        files::private_folder(folder)?;
        let table = TableFiles {
            store: dunce::canonicalize(folder).map_err(Error::io(folder))?,
        };
        let path = table.store.join("journal.db");
        if !path.exists() {
            let _lock = Lock::exclusive(&table.store.join("write.lock")).await?;
            match (path.exists(), table.folder().exists()) {
                (true, _) => {}
                (false, true) => return Err(damaged(format!("{} is missing", path.display()))),
                (false, false) => {
                    check_links(&table.store).and_then(|()| Journal::create(&path))?
                }
            }
            table.store.ancestors().take(2).try_for_each(files::sync)?;
        }
        let journal = Journal::open(&path)?;
        // It shows that there was a store, should the journal go missing before the first
        // checkpoint.
        std::fs::create_dir_all(table.folder()).map_err(Error::io(folder))?;
        Ok(Self(Arc::new(Shared {
            journal,
            table,
            queue: Arc::default(),
            housekeeping: Mutex::default(),
        })))
    }

    fn lock(&self, name: &str) -> PathBuf {
        self.0.table.store.join(format!("{name}.lock"))
    }

    async fn journal<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Journal) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.0.clone();
        spawn_blocking(move || work(&shared.journal)).await?
    }

    async fn read(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let _no_pruning = Lock::shared(&self.lock("prune")).await?;
        let (marks, pending) = self
            .journal(move |journal| journal.pending(Some(project)))
            .await?;
        let mut rows = self.0.table.read(marks.checkpoint, project).await?;
        rows.retain(|row| !pending.contains_key(&row.record.id));
        rows.extend(pending.into_values().flatten());
        Ok(rows)
    }

    /// Undoes a checkpoint that was cut short. The caller holds the checkpoint lock.
    async fn recover(&self, _checkpointing: &Lock) -> Result<()> {
        let at = self.0.journal.marks()?.checkpoint;
        if !self.0.table.unrecorded(at)?.is_empty() {
            let _no_readers = Lock::exclusive(&self.lock("prune")).await?;
            self.0.table.recover(at)?;
        }
        Ok(())
    }

    /// Moves the journal's changes into the table.
    async fn checkpoint(self, checkpointing: Lock) -> Result<()> {
        self.recover(&checkpointing).await?;
        let (marks, pending) = self.journal(|journal| journal.pending(None)).await?;
        let scrub = marks.scrub_due > marks.scrubbed;
        if scrub || !pending.is_empty() {
            let checkpoint = self
                .0
                .table
                .write(marks.checkpoint, pending, marks.head, scrub)
                .await?;
            self.journal(move |journal| journal.record(checkpoint))
                .await?;
            files::replace(
                &self.0.table.spare_manifest(),
                &std::fs::read(self.0.table.manifest(checkpoint.version))?,
            )?;
            let _no_readers = Lock::exclusive(&self.lock("prune")).await?;
            self.0.table.prune().await?;
        }
        match self.0.journal.marks()? {
            _ if scrub => {
                self.journal(move |journal| journal.scrub(marks.head.sequence))
                    .await
            }
            // Writes go on and will use the space, until the next checkpoint.
            now if now.behind() >= CHECKPOINT_AFTER => Ok(()),
            _ => self.journal(Journal::tidy).await,
        }
    }
}

/// Lance commits a version by making a hard link. Without those, nothing could ever be erased.
fn check_links(folder: &Path) -> Result<()> {
    let link = folder.join("link.test");
    files::remove(&link)?;
    std::fs::hard_link(folder.join("write.lock"), &link).map_err(|error| {
        let error = Error::from(error).at(format!("no hard link can be made in {}", folder.display()));
        error.hint("keep the data directory on a disk with room and with hard links, which FAT and exFAT lack")
    })?;
    files::remove(&link)
}

#[async_trait]
impl Store for LanceStore {
    async fn head(&self) -> Result<Head> {
        Ok(self.0.journal.marks()?.head)
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let store = self.clone();
        // A task of its own turns a panic over a damaged file into an error.
        let read = tokio::spawn(async move {
            if let Ok(rows) = store.read(project).await {
                return Ok(rows);
            }
            // Lance reads the newest manifest on its way to ours, and a power loss may have torn
            // it.
            store
                .recover(&Lock::exclusive(&store.lock("checkpoint")).await?)
                .await?;
            store.read(project).await
        });
        read.await.map_err(damaged)?
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        self.journal(move |journal| journal.changes(sequence)).await
    }

    async fn state(&self, key: &str) -> Result<Option<String>> {
        self.0.journal.state(key)
    }

    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        self.0.journal.states(prefix)
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let _turn = self.0.queue.clone().lock_owned().await;
        let _lock = Lock::exclusive(&self.lock("write")).await?;
        Ok(Box::new(LanceWriter {
            store: self.clone(),
            _lock,
            _turn,
        }))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        Ok(Lock::attempt(&self.lock(&format!("job-{job}")))?.map(|lock| Box::new(lock) as Lease))
    }

    async fn maintain(&self, thorough: bool) -> Result<()> {
        let _housekeeping = self.0.housekeeping.lock().await;
        let marks = self.0.journal.marks()?;
        let lock = if thorough || marks.scrub_due > marks.scrubbed {
            Some(Lock::exclusive(&self.lock("checkpoint")).await?)
        } else if marks.behind() >= CHECKPOINT_AFTER {
            Lock::attempt(&self.lock("checkpoint"))?
        } else {
            None
        };
        // A task of its own keeps the lock until Lance has stopped writing, even if the caller
        // gives up.
        match lock {
            Some(lock) => tokio::spawn(self.clone().checkpoint(lock)).await?,
            None => Ok(()),
        }
    }
}

struct LanceWriter {
    store: LanceStore,
    _lock: Lock,
    _turn: OwnedMutexGuard<()>,
}

#[async_trait]
impl Writer for LanceWriter {
    async fn commit(self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        // The locks move with it, so they outlive the commit even if the caller gives up.
        spawn_blocking(move || {
            let writer = self;
            writer.store.0.journal.commit(&batch)
        })
        .await?
    }
}
