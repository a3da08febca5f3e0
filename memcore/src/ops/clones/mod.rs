//! Following a clone whose remote changes: its project goes on, parts from it, or joins another.

mod join;
mod part;

use std::path::PathBuf;

use super::projects;
use crate::base::Result;
use crate::db::{Db, Transaction};
use crate::git::Folder;
use crate::model::{Project, ProjectId, Registry, Scope, checkout};

/// Settles the project of the scope's folder if that has a new remote. A write does this by itself.
pub async fn follow_remote(db: &Db, scope: &Scope) -> Result<()> {
    let Some(folder) = scope.folder().filter(|folder| folder.remote.is_some()) else {
        return Ok(());
    };
    db.catch_up().await?;
    let registry = db.registry();
    if registry.all().any(|project| project.has_new_remote(folder)) {
        db.write(scope, async |tx| projects::resolve_own(tx).await)
            .await?;
    }
    Ok(())
}

/// Notes that `folder` was matched to the project `id`, and follows any change of its remote.
/// Returns the project that the folder belongs to after that.
pub async fn follow_folder(
    tx: &mut Transaction<'_>,
    id: ProjectId,
    folder: &Folder,
) -> Result<ProjectId> {
    let Some(project) = tx.projects().get(id).cloned() else {
        return Ok(id);
    };
    let has_remote = folder.remote.is_some() || !project.remotes.is_empty();
    let id = match earlier_project(tx.projects(), id, folder).cloned() {
        Some(earlier) => join::join(tx, earlier, project, folder).await?,
        // A transcript's folder may be gone, and its remote long out of date.
        None if project.has_new_remote(folder) && folder.anchor.exists() => {
            part::change_remote(tx, project, folder).await?
        }
        None => id,
    };
    let recheck_first_commit = false;
    tx.note_folder(id, folder, recheck_first_commit).await?;
    tx.set_checkout(has_remote.then(|| checkout(&folder.anchor)));
    Ok(id)
}

/// The project other than `current` that `folder` has belonged to.
fn earlier_project<'a>(
    registry: &'a Registry,
    current: ProjectId,
    folder: &Folder,
) -> Option<&'a Project> {
    if let Some(project) = registry.same_folder(folder)
        && project.id != current
    {
        return Some(project);
    }
    registry
        .all()
        .find(|project| project.id != current && project.has_new_remote(folder))
}

/// The anchors of `project` that are these clones, where they are or were before a move.
fn anchors_of(project: &Project, clones: &[Folder]) -> Vec<PathBuf> {
    clones
        .iter()
        .flat_map(|clone| project.anchors_of(clone))
        .cloned()
        .collect()
}
