//! Reading what is left of a damaged store. Nothing is written to it.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;

use super::journal::Journal;
use super::table::TableFiles;
use super::{LanceStore, table};
use crate::base::Result;
use crate::model::{GLOBAL, Project, Record, Row, keys};

/// What can be read of a store.
#[derive(Debug, Default)]
pub struct Salvage {
    /// The records, with their projects' names where those survive.
    pub records: Vec<Record>,
    /// The parts that cannot be read.
    pub lost: Vec<String>,
}

impl LanceStore {
    /// Reads every record that can still be read from the store in `folder`.
    pub async fn salvage(folder: &Path) -> Result<Salvage> {
        let (path, table) = (
            folder.join("journal.db"),
            TableFiles {
                store: dunce::canonicalize(folder)?,
            },
        );
        let (mut salvage, mut rows) = (Salvage::default(), BTreeMap::new());
        let journal = path.exists().then(|| Journal::open(&path).ok()).flatten();
        let marks = journal.as_ref().and_then(|journal| journal.marks().ok());
        let pending = journal
            .as_ref()
            .zip(marks.as_ref())
            .and_then(|(journal, marks)| journal.changes(marks.trimmed).ok()?);
        let recorded = marks.map(|marks| marks.checkpoint);
        if recorded.map_or(table.folder().join("data").exists(), |recorded| {
            recorded.rows > 0
        }) {
            let (found, mut lost) = best_version(&table, recorded.map(|recorded| recorded.version))
                .await
                .unwrap_or_else(|| {
                    (
                        Vec::new(),
                        vec!["the table's list of files, and with it all older records".into()],
                    )
                });
            let due = recorded.map_or(0, |recorded| recorded.rows);
            if lost.is_empty() && (found.len() as u64) < due {
                lost.push(format!(
                    "{} records that the table no longer lists",
                    due - found.len() as u64
                ));
            }
            rows.extend(found.into_iter().map(|row| (row.record.id, Some(row))));
            salvage.lost.extend(lost);
        }
        match pending {
            Some(changes) => rows.extend(changes.rows),
            None => salvage
                .lost
                .push("the journal, with the newest changes and the projects' names".into()),
        }
        let projects = journal
            .and_then(|journal| journal.states(keys::PROJECT).ok())
            .unwrap_or_default();
        let projects = projects
            .iter()
            .filter_map(|(_, json)| serde_json::from_str::<Project>(json).ok());
        let names: HashMap<_, _> = projects
            .filter(|project| project.member.is_none())
            .map(|project| (project.id, project.name))
            .collect();
        let name = |project| {
            (project != GLOBAL).then(|| {
                names
                    .get(&project)
                    .cloned()
                    .unwrap_or(format!("project-{project}"))
            })
        };
        salvage.records = rows
            .into_values()
            .flatten()
            .map(|row| Record {
                project: name(row.project),
                ..row.record.clone()
            })
            .collect();
        Ok(salvage)
    }
}

/// The rows that can be read, and what cannot.
type Readable = (Vec<Arc<Row>>, Vec<String>);

/// Reads the table by its recorded manifest, or else by the spare one, or else by the newest.
async fn best_version(table: &TableFiles, recorded: Option<u64>) -> Option<Readable> {
    for manifest in recorded
        .map(|version| table.manifest(version))
        .into_iter()
        .chain([table.spare_manifest()])
    {
        // A manifest of zeros reads as an empty table.
        if let Some(readable) = listed_in(&manifest, table)
            .await
            .filter(|(rows, lost)| rows.len() + lost.len() > 0)
        {
            return Some(readable);
        }
    }
    newest_version(table).await
}

/// Lance reads the newest manifest first, so this shows it a table that has no other.
async fn listed_in(manifest: &Path, table: &TableFiles) -> Option<Readable> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;
    let scratch = tempfile::tempdir().ok()?;
    let view = TableFiles {
        store: scratch.path().into(),
    };
    std::fs::create_dir_all(view.manifest(1).parent()?)
        .and_then(|()| std::fs::copy(manifest, view.manifest(1)))
        .ok()?;
    for folder in ["data", "_deletions"] {
        symlink(table.folder().join(folder), view.folder().join(folder)).ok()?;
    }
    newest_version(&view).await
}

async fn newest_version(table: &TableFiles) -> Option<Readable> {
    let (mut rows, mut lost) = (Vec::new(), Vec::new());
    let opened = table
        .connect()
        .await
        .ok()?
        .open_table(table::NAME)
        .execute()
        .await
        .ok()?;
    for fragment in opened.dataset()?.get().await.ok()?.get_fragments() {
        let size = fragment.metadata().num_rows().unwrap_or_default();
        // A task of its own survives a panic over a damaged file.
        let read = tokio::spawn(async move {
            let mut batches = fragment
                .scan()
                .batch_size(table::BATCH_ROWS)
                .try_into_stream()
                .await
                .ok()?;
            let mut own = Vec::new();
            while let Some(batch) = batches.try_next().await.ok()? {
                table::decode(&batch, &mut own).ok()?;
            }
            Some(own)
        });
        match read.await.ok().flatten() {
            Some(own) => rows.extend(own),
            None => lost.push(format!("a file of the table with {size} records")),
        }
    }
    Some((rows, lost))
}
