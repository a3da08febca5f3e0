//! A clone that gets the remote of another project joins that project.

use std::collections::HashSet;
use std::slice;

use jiff::Timestamp;

use super::anchors_of;
use crate::base::{Result, text};
use crate::db::Transaction;
use crate::git::Folder;
use crate::model::{Kind, Project, ProjectId, Row};
use crate::ops::projects;

/// What a record has in common with the copy that was made of it when its project parted.
#[derive(PartialEq, Eq, Hash)]
struct Fingerprint {
    created_at: Timestamp,
    kind: Kind,
    text_hash: text::Term,
}

impl Fingerprint {
    fn of(row: &Row) -> Self {
        Self {
            created_at: row.record.created_at,
            kind: row.record.kind,
            text_hash: text::term(&row.record.text),
        }
    }
}

/// Handles a folder that belonged to `earlier` and has got the remote of `project`. Returns the
/// project that it belongs to after that.
pub async fn join(
    tx: &mut Transaction<'_>,
    mut earlier: Project,
    project: Project,
    folder: &Folder,
) -> Result<ProjectId> {
    // Clones that parted have the same remote again, so the repository had only been renamed.
    if project.parted_from == Some(earlier.id) {
        return rejoin(tx, project, earlier.id).await;
    }
    if earlier.parted_from == Some(project.id) {
        return rejoin(tx, earlier, project.id).await;
    }
    if earlier.remotes.is_empty() {
        projects::merge(tx, earlier, project.id).await?;
        return Ok(project.id);
    }
    // The earlier project is another repository's, so it loses the folder and keeps its records.
    for anchor in anchors_of(&earlier, slice::from_ref(folder)) {
        earlier.anchors.remove(&anchor);
        earlier.clones.remove(&anchor);
    }
    tx.put_project(earlier)?;
    Ok(project.id)
}

/// Merges `parted` back, without the copies that it took along.
async fn rejoin(tx: &mut Transaction<'_>, parted: Project, into: ProjectId) -> Result<ProjectId> {
    tx.db().load(&[parted.id, into]).await?;
    let originals = tx.stored_rows(&[into]);
    let fingerprints: HashSet<_> = originals.iter().map(|row| Fingerprint::of(row)).collect();
    let mut copies = tx.stored_rows(&[parted.id]);
    copies.retain(|row| fingerprints.contains(&Fingerprint::of(row)));

    projects::merge(tx, parted, into).await?;
    for copy in copies {
        tx.erase(copy.record.id);
    }
    Ok(into)
}
