//! The Lance table, which holds every row up to the last checkpoint.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray, UInt32Array, UInt64Array};
use futures::TryStreamExt;
use lancedb::expr::{col, is_in, lit};
use lancedb::query::{ExecutableQuery, QueryBase};
use lancedb::table::{CompactionOptions, Duration, OptimizeAction};
use lancedb::{Connection, Session, Table};
use rayon::prelude::*;

use super::journal::{Checkpoint, Rows};
use crate::base::files::sync;
use crate::base::{Error, ErrorKind, Result, files};
use crate::model::{Id, ProjectId, Row};
use crate::store::encoding::{Columns, damaged};
use crate::store::{Head, encoding};

pub const NAME: &str = "records";
/// Small enough that erasing one row rewrites little.
const FRAGMENT_ROWS: usize = 20_000;
/// Rows in one Arrow batch: with texts at their limit, its 32-bit offsets still hold.
pub const BATCH_ROWS: usize = 1024;
/// Small fragments, or the percentage of rows that are deleted, that call for compaction.
const UNTIDY: usize = 8;
const CACHE_BYTES: usize = 8 << 20;

impl From<lancedb::Error> for Error {
    fn from(error: lancedb::Error) -> Self {
        let failed = ErrorKind::Storage.error(format!("the table failed: {error}"));
        failed.hint("check that the data directory is writable and its disk is not full")
    }
}

/// The table's files in a store's folder.
pub struct TableFiles {
    pub store: PathBuf,
}

impl TableFiles {
    pub fn folder(&self) -> PathBuf {
        self.store.join(format!("{NAME}.lance"))
    }

    /// A new session each time: after a recovery, a version number can mean other files.
    pub async fn connect(&self) -> Result<Connection> {
        let session = Session::new(CACHE_BYTES, CACHE_BYTES, Arc::default());
        let uri = self
            .store
            .to_str()
            .ok_or_else(|| ErrorKind::Invalid.error("the data directory's path is not UTF-8"))?;
        Ok(lancedb::connect(uri)
            .session(Arc::new(session))
            .execute()
            .await?)
    }

    async fn open(&self, at: Checkpoint) -> Result<Table> {
        let table = self
            .connect()
            .await?
            .open_table(NAME)
            .version(at.version)
            .execute()
            .await
            .map_err(damaged)?;
        let rows = table.count_rows(None).await.map_err(damaged)? as u64;
        if rows != at.rows {
            return Err(damaged(format!(
                "the table has {rows} rows, and should have {}",
                at.rows
            )));
        }
        Ok(table)
    }

    /// A project's rows at a checkpoint.
    pub async fn read(&self, at: Checkpoint, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let mut rows = Vec::new();
        if at.rows > 0 {
            let query = self
                .open(at)
                .await?
                .query()
                .only_if_expr(col("project").eq(lit(project)));
            let mut batches = query.execute().await.map_err(damaged)?;
            while let Some(batch) = batches.try_next().await.map_err(damaged)? {
                decode(&batch, &mut rows)?;
            }
        }
        Ok(rows)
    }

    /// Writes `changes` on top of the checkpoint `from`, and syncs them. With `purge`, no file of
    /// the new version holds a deleted row. Call [`recover`](Self::recover) first.
    pub async fn write(
        &self,
        from: Checkpoint,
        changes: Rows,
        head: Head,
        purge: bool,
    ) -> Result<Checkpoint> {
        let synced = self.files()?;
        let table = if from.version == 0 {
            self.connect()
                .await?
                .create_empty_table(NAME, encode(&[])?.schema())
                .execute()
                .await?
        } else {
            let table = self.open(from).await?;
            table.checkout_latest().await?;
            table
        };
        // By id alone: Lance stores the predicate, so it must hold no text.
        let stale: Vec<Id> = changes
            .range(..=from.head.last_id)
            .map(|(&id, _)| id)
            .collect();
        for ids in stale.chunks(FRAGMENT_ROWS) {
            let (first, last) = (ids[0], ids[ids.len() - 1]);
            let predicate = if (last - first) as usize + 1 == ids.len() {
                col("id").between(lit(first), lit(last))
            } else {
                is_in(col("id"), ids.iter().map(|&id| lit(id)).collect())
            };
            table.delete(&predicate).await?;
        }
        let rows: Vec<_> = changes.into_values().flatten().collect();
        for fragment in rows.chunks(FRAGMENT_ROWS) {
            let batches = fragment
                .chunks(BATCH_ROWS)
                .map(encode)
                .collect::<Result<Vec<_>>>()?;
            table.add(batches).execute().await?;
        }
        let rows = table.count_rows(None).await?;
        compact(&table, rows, purge).await?;
        // Lance never syncs what it writes.
        for path in self.files()?.difference(&synced) {
            sync(path)?;
        }
        for path in synced
            .iter()
            .filter(|path| path.is_dir())
            .chain([&self.store])
        {
            sync(path)?;
        }
        Ok(Checkpoint {
            version: table.version().await?,
            head,
            rows: rows as u64,
        })
    }

    /// Deletes every version but the newest, with the files that only they use.
    pub async fn prune(&self) -> Result<()> {
        let table = self.connect().await?.open_table(NAME).execute().await?;
        let (older_than, delete_unverified) = (Some(Duration::zero()), Some(true));
        table
            .optimize(OptimizeAction::Prune {
                older_than,
                delete_unverified,
                error_if_tagged_old_versions: None,
            })
            .await?;
        // Lance spares a file that seems newer than the version, as after the clock is set back.
        let manifest = native(&table)?.manifest().await?;
        let data = self.folder().join("data");
        let files = manifest
            .fragments
            .iter()
            .flat_map(|fragment| &fragment.files);
        let used: HashSet<_> = files.map(|file| data.join(&file.path)).collect();
        for path in self
            .files()?
            .iter()
            .filter(|path| path.parent() == Some(&data) && !used.contains(*path))
        {
            files::remove(path)?;
        }
        // Or a power loss could bring a file with erased text back.
        if data.exists() { sync(&data) } else { Ok(()) }
    }

    /// The file that lists a version's other files. Lance names it by how far the version is below
    /// `u64::MAX`.
    pub fn manifest(&self, version: u64) -> PathBuf {
        self.folder()
            .join(format!("_versions/{:020}.manifest", u64::MAX - version))
    }

    /// A copy of the recorded manifest, without which salvage could read nothing of the table.
    pub fn spare_manifest(&self) -> PathBuf {
        self.store.join("manifest.spare")
    }

    /// What a checkpoint that was cut short left behind, and that Lance would take for the table.
    pub fn unrecorded(&self, at: Checkpoint) -> Result<Vec<PathBuf>> {
        let newer = |path: &PathBuf| {
            at.version == 0 || manifest_version(path).is_some_and(|own| own > at.version)
        };
        Ok(self
            .files()?
            .into_iter()
            .filter(|path| path.is_file() && newer(path))
            .collect())
    }

    /// Makes `at` the newest version again. The journal still holds whatever came after it.
    pub fn recover(&self, at: Checkpoint) -> Result<()> {
        if at.version == 0 {
            return fs::remove_dir_all(self.folder()).map_err(Error::io(&self.store));
        }
        if !self.manifest(at.version).exists() {
            return Err(damaged(format!(
                "version {} of the table is missing",
                at.version
            )));
        }
        self.unrecorded(at)?
            .iter()
            .try_for_each(|path| files::remove(path))
    }

    fn files(&self) -> Result<HashSet<PathBuf>> {
        let entries = self
            .folder()
            .exists()
            .then(|| walkdir::WalkDir::new(self.folder()))
            .into_iter()
            .flatten();
        entries
            .map(|entry| Ok(entry.map_err(std::io::Error::from)?.into_path()))
            .collect()
    }
}

fn manifest_version(path: &Path) -> Option<u64> {
    let inverted: u64 = path
        .file_name()?
        .to_str()?
        .strip_suffix(".manifest")?
        .parse()
        .ok()?;
    Some(u64::MAX - inverted)
}

fn native(table: &Table) -> Result<&lancedb::table::NativeTable> {
    table
        .as_native()
        .ok_or_else(|| ErrorKind::Storage.error("the table is not local"))
}

async fn compact(table: &Table, rows: usize, purge: bool) -> Result<()> {
    let native = native(table)?;
    let small = native
        .count_fragments()
        .await?
        .saturating_sub(rows / FRAGMENT_ROWS * 2);
    let deleted = native.count_deleted_rows().await?;
    if small > UNTIDY || deleted > if purge { 0 } else { rows * UNTIDY / 100 } {
        let options = CompactionOptions {
            target_rows_per_fragment: FRAGMENT_ROWS,
            materialize_deletions_threshold: if purge { 0.0 } else { UNTIDY as f32 / 200.0 },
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
    }
    Ok(())
}

fn encode(rows: &[Arc<Row>]) -> Result<RecordBatch> {
    let json = |of: fn(&Row) -> Result<String>| -> Result<ArrayRef> {
        let values = rows.iter().map(|row| of(row)).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(StringArray::from(values)))
    };
    let columns: [(&str, ArrayRef); 6] = [
        (
            "id",
            Arc::new(UInt64Array::from_iter_values(
                rows.iter().map(|row| row.record.id),
            )),
        ),
        (
            "project",
            Arc::new(UInt32Array::from_iter_values(
                rows.iter().map(|row| row.project),
            )),
        ),
        (
            "text",
            Arc::new(StringArray::from_iter_values(
                rows.iter().map(|row| &row.record.text),
            )),
        ),
        ("fields", json(|row| encoding::fields(&row.record))?),
        ("trace", json(encoding::trace)?),
        (
            "vectors",
            Arc::new(BinaryArray::from_iter_values(
                rows.iter().map(|row| row.vectors.as_bytes()),
            )),
        ),
    ];
    RecordBatch::try_from_iter(columns).map_err(|error| ErrorKind::Storage.error(error))
}

pub fn decode(batch: &RecordBatch, rows: &mut Vec<Arc<Row>>) -> Result<()> {
    let columns = || {
        let text = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
        Some((
            batch
                .column_by_name("id")?
                .as_primitive_opt::<UInt64Type>()?,
            batch
                .column_by_name("project")?
                .as_primitive_opt::<UInt32Type>()?,
            [text("text")?, text("fields")?, text("trace")?],
            batch.column_by_name("vectors")?.as_binary_opt::<i32>()?,
        ))
    };
    let (ids, projects, texts, vectors) =
        columns().ok_or_else(|| damaged("the table has other columns"))?;
    let row = |at| {
        let [text, fields, trace] = texts.map(|column| column.value(at));
        let (id, project, vectors) = (ids.value(at), projects.value(at), vectors.value(at));
        Columns {
            id,
            project,
            text,
            fields,
            trace,
            vectors,
        }
        .decode()
    };
    rows.extend(
        (0..batch.num_rows())
            .into_par_iter()
            .with_min_len(256)
            .map(row)
            .collect::<Result<Vec<_>>>()?,
    );
    Ok(())
}
