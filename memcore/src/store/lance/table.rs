//! The Lance table, which holds every row up to the last checkpoint.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use futures::TryStreamExt;
use lancedb::expr::{col, is_in, lit};
use lancedb::query::{ExecutableQuery, QueryBase};
use lancedb::table::{CompactionOptions, Duration, NativeTable, OptimizeAction};
use lancedb::{Connection, Session, Table};
use walkdir::WalkDir;

use super::columns::{self, BATCH_ROWS};
use super::journal::ChangedRows;
use super::marks::Checkpoint;
use crate::base::{Error, ErrorKind, Result, files};
use crate::model::{Id, ProjectId, Row};
use crate::store::Head;
use crate::store::encoding::damaged;

const TABLE_NAME: &str = "records";
/// Lance's folders for the rows, and for the lists of deleted rows.
pub const DATA_FOLDER: &str = "data";
pub const DELETIONS_FOLDER: &str = "_deletions";
/// It is small enough that erasing one row rewrites little.
const FRAGMENT_ROWS: usize = 20_000;
/// The table is compacted when it has more surplus fragments, or more deleted rows, than this.
const MAX_SURPLUS_FRAGMENTS: usize = 8;
const MAX_DELETED_PERCENT: usize = 8;
const CACHE_BYTES: usize = 8 << 20;

impl From<lancedb::Error> for Error {
    fn from(error: lancedb::Error) -> Self {
        let failed = ErrorKind::Storage.error(format!("the table failed: {error}"));
        failed.hint("check that the data directory is writable and its disk is not full")
    }
}

/// When a write compacts the table.
pub enum Compaction {
    /// When it has many small fragments or many deleted rows.
    IfWorthwhile,
    /// Also when any row is deleted, so that no file of the new version holds one.
    PurgeDeleted,
}

/// The table's files in a store's folder.
pub struct TableFiles {
    pub store_folder: PathBuf,
}

impl TableFiles {
    pub fn folder(&self) -> PathBuf {
        self.store_folder.join(format!("{TABLE_NAME}.lance"))
    }

    /// The file that lists a version's other files. Lance names it by how far the version is below
    /// `u64::MAX`.
    pub fn manifest(&self, version: u64) -> PathBuf {
        self.folder()
            .join(format!("_versions/{:020}.manifest", u64::MAX - version))
    }

    /// A copy of the recorded manifest. Were both lost, salvage could read nothing of the table.
    pub fn spare_manifest(&self) -> PathBuf {
        self.store_folder.join("manifest.spare")
    }

    pub fn save_spare_manifest(&self, version: u64) -> Result<()> {
        let manifest = fs::read(self.manifest(version))?;
        files::replace(&self.spare_manifest(), &manifest)
    }

    /// It makes a new session each time: after a recovery, a version number can mean other files.
    async fn connect(&self) -> Result<Connection> {
        let session = Session::new(CACHE_BYTES, CACHE_BYTES, Arc::default());
        let uri = self
            .store_folder
            .to_str()
            .ok_or_else(|| ErrorKind::Invalid.error("the data directory's path is not UTF-8"))?;
        Ok(lancedb::connect(uri)
            .session(Arc::new(session))
            .execute()
            .await?)
    }

    pub async fn open_newest(&self) -> Result<Table> {
        let connection = self.connect().await?;
        Ok(connection.open_table(TABLE_NAME).execute().await?)
    }

    /// Opens a checkpoint's version, and checks its number of rows.
    async fn open_checkpoint(&self, checkpoint: Checkpoint) -> Result<Table> {
        let connection = self.connect().await?;
        let table = connection
            .open_table(TABLE_NAME)
            .version(checkpoint.version)
            .execute()
            .await
            .map_err(damaged)?;
        let rows = table.count_rows(None).await.map_err(damaged)? as u64;
        if rows != checkpoint.rows {
            return Err(damaged(format!(
                "the table has {rows} rows, and should have {}",
                checkpoint.rows
            )));
        }
        Ok(table)
    }

    async fn open_for_writing(&self, checkpoint: Checkpoint) -> Result<Table> {
        if checkpoint.has_table() {
            let table = self.open_checkpoint(checkpoint).await?;
            table.checkout_latest().await?;
            return Ok(table);
        }
        let connection = self.connect().await?;
        let schema = columns::encode(&[])?.schema();
        Ok(connection
            .create_empty_table(TABLE_NAME, schema)
            .execute()
            .await?)
    }

    /// A project's rows at a checkpoint.
    pub async fn read(&self, checkpoint: Checkpoint, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        if checkpoint.rows == 0 {
            return Ok(Vec::new());
        }
        let table = self.open_checkpoint(checkpoint).await?;
        let query = table.query().only_if_expr(col("project").eq(lit(project)));
        let mut batches = query.execute().await.map_err(damaged)?;
        let mut rows = Vec::new();
        while let Some(batch) = batches.try_next().await.map_err(damaged)? {
            rows.extend(columns::decode(&batch)?);
        }
        Ok(rows)
    }

    /// Writes `changes` on top of the checkpoint `previous`, and syncs them. Any unrecorded version
    /// must have been [rolled back](Self::roll_back) first.
    pub async fn write(
        &self,
        previous: Checkpoint,
        changes: ChangedRows,
        head: Head,
        compaction: Compaction,
    ) -> Result<Checkpoint> {
        let old_paths = self.paths()?;
        let table = self.open_for_writing(previous).await?;
        let stale_ids: Vec<Id> = changes
            .range(..=previous.head.last_id)
            .map(|(&id, _)| id)
            .collect();
        delete_rows(&table, &stale_ids).await?;
        let new_rows: Vec<_> = changes.into_values().flatten().collect();
        append_rows(&table, &new_rows).await?;
        let rows = table.count_rows(None).await?;
        compact(&table, rows, compaction).await?;
        self.sync_new_files(&old_paths)?;
        Ok(Checkpoint {
            version: table.version().await?,
            head,
            rows: rows as u64,
        })
    }

    /// Syncs whatever is not among `old_paths`, and then every folder. Lance never syncs what it
    /// writes.
    fn sync_new_files(&self, old_paths: &HashSet<PathBuf>) -> Result<()> {
        for path in self.paths()?.difference(old_paths) {
            files::sync(path)?;
        }
        for folder in old_paths.iter().filter(|path| path.is_dir()) {
            files::sync(folder)?;
        }
        files::sync(&self.store_folder)
    }

    /// Deletes every version but the newest, with the files that only they use.
    pub async fn prune(&self) -> Result<()> {
        let table = self.open_newest().await?;
        table
            .optimize(OptimizeAction::Prune {
                older_than: Some(Duration::zero()),
                delete_unverified: Some(true),
                error_if_tagged_old_versions: None,
            })
            .await?;
        // Lance spares a file that seems newer than the version, as after the clock is set back.
        let manifest = as_native(&table)?.manifest().await?;
        let data_folder = self.folder().join(DATA_FOLDER);
        let used: HashSet<_> = manifest
            .fragments
            .iter()
            .flat_map(|fragment| &fragment.files)
            .map(|file| data_folder.join(&file.path))
            .collect();
        for path in self.paths()? {
            if path.parent() == Some(&data_folder) && !used.contains(&path) {
                files::remove(&path)?;
            }
        }
        // Without this sync, a power loss could bring back a file with erased text.
        if data_folder.exists() {
            files::sync(&data_folder)?;
        }
        Ok(())
    }

    /// The files that an interrupted checkpoint left behind and that Lance would take for the
    /// table: newer manifests, or every file if no table was ever recorded.
    pub fn unrecorded_files(&self, recorded: Checkpoint) -> Result<Vec<PathBuf>> {
        let is_unrecorded = |path: &Path| {
            !recorded.has_table()
                || manifest_version(path).is_some_and(|version| version > recorded.version)
        };
        Ok(self
            .paths()?
            .into_iter()
            .filter(|path| path.is_file() && is_unrecorded(path))
            .collect())
    }

    /// Makes `recorded` the newest version again. The journal still holds whatever came after it.
    pub fn roll_back(&self, recorded: Checkpoint) -> Result<()> {
        if !recorded.has_table() {
            return fs::remove_dir_all(self.folder()).map_err(Error::io(&self.store_folder));
        }
        let version = recorded.version;
        if !self.manifest(version).exists() {
            return Err(damaged(format!(
                "version {version} of the table is missing"
            )));
        }
        for path in self.unrecorded_files(recorded)? {
            files::remove(&path)?;
        }
        Ok(())
    }

    /// The table's folder, and every file and folder in it.
    fn paths(&self) -> Result<HashSet<PathBuf>> {
        let folder = self.folder();
        let mut paths = HashSet::new();
        if folder.exists() {
            for entry in WalkDir::new(folder) {
                paths.insert(entry.map_err(io::Error::from)?.into_path());
            }
        }
        Ok(paths)
    }
}

/// The inverse of [`TableFiles::manifest`].
fn manifest_version(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    let inverted: u64 = name.strip_suffix(".manifest")?.parse().ok()?;
    Some(u64::MAX - inverted)
}

fn as_native(table: &Table) -> Result<&NativeTable> {
    table
        .as_native()
        .ok_or_else(|| ErrorKind::Storage.error("the table is not local"))
}

/// Deletes by id alone. Lance stores the predicate, so it must hold no text.
async fn delete_rows(table: &Table, sorted_ids: &[Id]) -> Result<()> {
    for ids in sorted_ids.chunks(FRAGMENT_ROWS) {
        let first = ids[0];
        let last = ids[ids.len() - 1];
        let is_contiguous = (last - first) as usize + 1 == ids.len();
        let predicate = if is_contiguous {
            col("id").between(lit(first), lit(last))
        } else {
            is_in(col("id"), ids.iter().map(|&id| lit(id)).collect())
        };
        table.delete(&predicate).await?;
    }
    Ok(())
}

async fn append_rows(table: &Table, rows: &[Arc<Row>]) -> Result<()> {
    for fragment in rows.chunks(FRAGMENT_ROWS) {
        let batches = fragment
            .chunks(BATCH_ROWS)
            .map(columns::encode)
            .collect::<Result<Vec<_>>>()?;
        table.add(batches).execute().await?;
    }
    Ok(())
}

async fn compact(table: &Table, rows: usize, compaction: Compaction) -> Result<()> {
    let native = as_native(table)?;
    // Fragments may be half full on average.
    let expected_fragments = rows / FRAGMENT_ROWS * 2;
    let surplus_fragments = native
        .count_fragments()
        .await?
        .saturating_sub(expected_fragments);
    let deleted_rows = native.count_deleted_rows().await?;
    let max_deleted_percent = match compaction {
        Compaction::IfWorthwhile => MAX_DELETED_PERCENT,
        Compaction::PurgeDeleted => 0,
    };
    let max_deleted_rows = rows * max_deleted_percent / 100;
    if surplus_fragments <= MAX_SURPLUS_FRAGMENTS && deleted_rows <= max_deleted_rows {
        return Ok(());
    }
    let options = CompactionOptions {
        target_rows_per_fragment: FRAGMENT_ROWS,
        // A fragment is rewritten from half the table's limit on.
        materialize_deletions_threshold: max_deleted_percent as f32 / 100.0 / 2.0,
        num_threads: Some(1),
        batch_size: Some(BATCH_ROWS),
        ..CompactionOptions::default()
    };
    table
        .optimize(OptimizeAction::Compact {
            options,
            remap_options: None,
        })
        .await?;
    Ok(())
}
