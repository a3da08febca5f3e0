//! Reading what is left of a damaged store. Nothing is written to it.

use std::collections::HashMap;
use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_dir as symlink;
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;

use super::journal::{ChangedRows, Journal};
use super::marks::Checkpoint;
use super::table::{DATA_FOLDER, DELETIONS_FOLDER, TableFiles};
use super::{JOURNAL_FILE, LanceStore, columns};
use crate::base::Result;
use crate::model::{GLOBAL, Project, ProjectId, Record, Row, keys};

/// What can be read of a store.
#[derive(Debug, Default)]
pub struct Salvage {
    /// The records, with their projects' names where those survive.
    pub records: Vec<Record>,
    /// The parts that cannot be read.
    pub lost: Vec<String>,
}

/// What can be read of the table.
#[derive(Default)]
struct TableSalvage {
    rows: Vec<Arc<Row>>,
    lost: Vec<String>,
}

impl LanceStore {
    /// Reads every record that can still be read from the store in `folder`.
    pub async fn salvage(folder: &Path) -> Result<Salvage> {
        let table = TableFiles {
            store_folder: dunce::canonicalize(folder)?,
        };
        let journal = open_journal(&folder.join(JOURNAL_FILE));
        let mut checkpoint = None;
        let mut changes = None;
        if let Some(journal) = &journal
            && let Ok(marks) = journal.marks()
        {
            checkpoint = Some(marks.checkpoint);
            changes = journal.changes(marks.trimmed).unwrap_or(None);
        }

        let TableSalvage { rows, mut lost } = salvage_table(&table, checkpoint).await;
        let mut rows: ChangedRows = rows
            .into_iter()
            .map(|row| (row.record.id, Some(row)))
            .collect();
        match changes {
            Some(changes) => rows.extend(changes.rows),
            None => {
                lost.push("the journal, with the newest changes and the projects' names".into());
            }
        }

        let names = journal.as_ref().map(project_names).unwrap_or_default();
        let records = rows
            .into_values()
            .flatten()
            .map(|row| Record {
                project: project_name(row.project, &names),
                ..row.record.clone()
            })
            .collect();
        Ok(Salvage { records, lost })
    }
}

fn open_journal(path: &Path) -> Option<Journal> {
    // Opening a missing file would create it.
    if !path.exists() {
        return None;
    }
    Journal::open(path).ok()
}

/// The project names that can be read. A team member's global records are no named project.
fn project_names(journal: &Journal) -> HashMap<ProjectId, String> {
    let entries = journal.states(keys::PROJECT).unwrap_or_default();
    entries
        .iter()
        .filter_map(|(_, json)| serde_json::from_str::<Project>(json).ok())
        .filter(|project| project.member.is_none())
        .map(|project| (project.id, project.name))
        .collect()
}

fn project_name(project: ProjectId, names: &HashMap<ProjectId, String>) -> Option<String> {
    if project == GLOBAL {
        return None;
    }
    match names.get(&project) {
        Some(name) => Some(name.clone()),
        None => Some(format!("project-{project}")),
    }
}

/// `recorded` is the journal's checkpoint, if that can be read.
async fn salvage_table(table: &TableFiles, recorded: Option<Checkpoint>) -> TableSalvage {
    let has_rows = match recorded {
        Some(checkpoint) => checkpoint.rows > 0,
        None => table.folder().join(DATA_FOLDER).exists(),
    };
    if !has_rows {
        return TableSalvage::default();
    }
    let Some(mut salvage) = read_best_version(table, recorded).await else {
        return TableSalvage {
            rows: Vec::new(),
            lost: vec!["the table's list of files, and with it all older records".into()],
        };
    };
    let expected_rows = recorded.map_or(0, |checkpoint| checkpoint.rows);
    let missing = expected_rows.saturating_sub(salvage.rows.len() as u64);
    if salvage.lost.is_empty() && missing > 0 {
        let loss = format!("{missing} records that the table no longer lists");
        salvage.lost.push(loss);
    }
    salvage
}

/// Reads the table by its recorded manifest, or else by the spare one, or else by the newest.
async fn read_best_version(
    table: &TableFiles,
    recorded: Option<Checkpoint>,
) -> Option<TableSalvage> {
    let manifests = [
        recorded.map(|checkpoint| table.manifest(checkpoint.version)),
        Some(table.spare_manifest()),
    ];
    for manifest in manifests.into_iter().flatten() {
        let Some(salvage) = read_by_manifest(table, &manifest).await else {
            continue;
        };
        // A manifest of zeros reads as an empty table.
        if !salvage.rows.is_empty() || !salvage.lost.is_empty() {
            return Some(salvage);
        }
    }
    read_newest_version(table).await
}

/// Lance always reads the newest manifest first. So this makes a temporary table that has only
/// `manifest`, with links to the real table's files.
async fn read_by_manifest(table: &TableFiles, manifest: &Path) -> Option<TableSalvage> {
    let scratch = tempfile::tempdir().ok()?;
    let view = TableFiles {
        store_folder: scratch.path().into(),
    };
    let manifest_copy = view.manifest(1);
    fs::create_dir_all(manifest_copy.parent()?).ok()?;
    fs::copy(manifest, manifest_copy).ok()?;
    for folder in [DATA_FOLDER, DELETIONS_FOLDER] {
        symlink(table.folder().join(folder), view.folder().join(folder)).ok()?;
    }
    read_newest_version(&view).await
}

/// Reads each fragment on its own, so that a damaged one loses only its own rows.
async fn read_newest_version(files: &TableFiles) -> Option<TableSalvage> {
    let table = files.open_newest().await.ok()?;
    let dataset = table.dataset()?.get().await.ok()?;
    let mut salvage = TableSalvage::default();
    for fragment in dataset.get_fragments() {
        let size = fragment.metadata().num_rows().unwrap_or_default();
        // A task of its own contains a panic over a damaged file.
        let task = tokio::spawn(async move {
            let mut scanner = fragment.scan();
            scanner.batch_size(columns::BATCH_ROWS);
            let mut batches = scanner.try_into_stream().await.ok()?;
            let mut rows = Vec::new();
            while let Some(batch) = batches.try_next().await.ok()? {
                rows.extend(columns::decode(&batch).ok()?);
            }
            Some(rows)
        });
        if let Ok(Some(rows)) = task.await {
            salvage.rows.extend(rows);
        } else {
            let loss = format!("a file of the table with {size} records");
            salvage.lost.push(loss);
        }
    }
    Some(salvage)
}
