//! Reading what is left of a damaged store. Nothing is written.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::LanceStore;
use super::journal::Journal;
use super::table::TableFiles;
use crate::engine::keys;
use crate::project::Project;
use crate::store::GLOBAL;
use crate::{Record, Result};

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
        let (path, table) = (folder.join("journal.db"), TableFiles { store: dunce::canonicalize(folder)? });
        let (mut salvage, mut rows) = (Salvage::default(), BTreeMap::new());
        let journal = path.exists().then(|| Journal::open(&path).ok()).flatten();
        let pending = journal.as_ref().and_then(|journal| journal.changes(journal.marks().ok()?.trimmed).ok()?);
        if table.folder().exists() {
            let (found, mut lost) = table.readable_rows().await;
            let due =
                journal.as_ref().and_then(|journal| journal.marks().ok()).map_or(0, |marks| marks.checkpoint.rows);
            if lost.is_empty() && (found.len() as u64) < due {
                lost.push(format!("{} records that the table no longer lists", due - found.len() as u64));
            }
            rows.extend(found.into_iter().map(|row| (row.record.id, Some(row))));
            salvage.lost.extend(lost);
        }
        match pending {
            Some(changes) => rows.extend(changes.rows),
            None => salvage.lost.push("the journal, with the newest changes and the projects' names".into()),
        }
        let projects = journal.and_then(|journal| journal.states(keys::PROJECT).ok()).unwrap_or_default();
        let projects = projects.iter().filter_map(|(_, json)| serde_json::from_str::<Project>(json).ok());
        let names: HashMap<_, _> =
            projects.filter(|project| project.member.is_none()).map(|project| (project.id, project.name)).collect();
        let name =
            |project| (project != GLOBAL).then(|| names.get(&project).cloned().unwrap_or(format!("project-{project}")));
        salvage.records = rows
            .into_values()
            .flatten()
            .map(|row| Record { project: name(row.project), ..row.record.clone() })
            .collect();
        Ok(salvage)
    }
}
