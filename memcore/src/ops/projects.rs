//! Finding or making the project to write to, and changing whole projects.

use super::{clones, topics};
use crate::base::{ErrorKind, Result, limits};
use crate::db::{Transaction, tombstones};
use crate::model::{Link, Project, ProjectChange, ProjectId, ProjectRef, Row, keys};

/// The scope's own project, loaded. It is made if it is new.
pub async fn resolve_own(tx: &mut Transaction<'_>) -> Result<ProjectId> {
    resolve(tx, &tx.scope().project).await
}

/// The loaded project to write to, which is made if it is new.
pub async fn resolve(tx: &mut Transaction<'_>, wanted: &ProjectRef) -> Result<ProjectId> {
    let id = match tx.find_project(wanted).await? {
        Some(id) => id,
        None => create(tx, wanted).await?,
    };
    tx.db().load(&[id]).await?;
    match wanted {
        ProjectRef::Folder(folder) => clones::follow_folder(tx, id, folder).await,
        ProjectRef::Name(_) => Ok(id),
    }
}

async fn create(tx: &mut Transaction<'_>, wanted: &ProjectRef) -> Result<ProjectId> {
    let name = match wanted {
        ProjectRef::Name(name) => {
            check_name(name)?;
            name.clone()
        }
        ProjectRef::Folder(folder) => tx.projects().free_name(folder),
    };
    let project = Project {
        name,
        ..Project::default()
    };
    tx.create_project(project).await
}

fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(ErrorKind::Invalid.error(format!("{name:?} cannot be a project's name")));
    }
    limits::check(
        "bytes in a project's name",
        name.len(),
        limits::MAX_LABEL_BYTES,
    )
}

pub async fn change_project(tx: &mut Transaction<'_>, change: ProjectChange) -> Result<()> {
    let scope = tx.scope();
    if scope.agent || scope.member.is_some() {
        return Err(ErrorKind::Denied
            .error("only the store's own user can change a project")
            .hint("run it in a terminal of your own"));
    }
    let own = tx.find_project(&scope.project).await?;
    match change {
        ProjectChange::Rename { name, to } => {
            check_name(&to)?;
            if tx.projects().named(&to).is_some() {
                return Err(ErrorKind::Invalid
                    .error(format!("there is already a project {to:?}"))
                    .hint("`memcore project merge` joins two projects"));
            }
            let mut project = find_in_scope(tx, own, &name)?;
            project.name = to;
            tx.put_project(project)
        }
        ProjectChange::Merge { name, into } => {
            if name == into {
                return Err(ErrorKind::Invalid.error("a project cannot be merged into itself"));
            }
            let from = find_in_scope(tx, own, &name)?;
            let into = find_in_scope(tx, own, &into)?;
            merge(tx, from, into.id).await
        }
        ProjectChange::Forget { name } => {
            let project = find_in_scope(tx, own, &name)?;
            forget(tx, &project).await
        }
    }
}

/// The project of this name. It must be the scope's `own`, unless the scope is of all projects.
fn find_in_scope(tx: &Transaction, own: Option<ProjectId>, name: &str) -> Result<Project> {
    match tx.projects().named(name) {
        Some(project) if tx.scope().all || Some(project.id) == own => Ok(project.clone()),
        _ => Err(ErrorKind::NotFound
            .error(format!("there is no project {name:?}"))
            .hint("see `memcore project list`")),
    }
}

/// Moves everything that `from` has to the project `into`, and removes `from`.
pub async fn merge(tx: &mut Transaction<'_>, from: Project, into: ProjectId) -> Result<()> {
    tx.db().load(&[from.id, into]).await?;
    for row in tx.stored_rows(&[from.id]) {
        let mut row = Row {
            project: into,
            ..Row::clone(&row)
        };
        // Both records stay, so the one that moves gives up a key that is taken.
        let taken_key = row.record.key.take_if(|key| tx.by_key(into, key).is_some());
        if let Some(key) = taken_key {
            row.record.metadata.insert("former_key".into(), key.into());
        }
        tx.put(row);
    }
    let mut project = tx.projects().get(into).cloned().unwrap_or_default();
    project.remotes.extend(from.remotes);
    project.anchors.extend(from.anchors);
    project.clones.extend(from.clones);
    project.root_commit = project.root_commit.or(from.root_commit);
    remove_project_state(tx, from.id, Some(into)).await?;
    tx.put_project(project)
}

/// Erases a project with all of its records.
async fn forget(tx: &mut Transaction<'_>, project: &Project) -> Result<()> {
    tx.db().load(&[project.id]).await?;
    // Its wordings get no tombstones, so a team's members keep their copies.
    for row in tx.stored_rows(&[project.id]) {
        tx.add_tombstone(&tombstones::of_record(&row.record))?;
        tx.add_event_tombstone(&row)?;
        tx.erase(row.record.id);
    }
    tx.add_tombstone(&tombstones::of_project(project))?;
    tx.scrub();
    remove_project_state(tx, project.id, None).await
}

/// Removes a project's entry. Its topics and its link to a team server go to its `successor`, or
/// are removed if it has none.
async fn remove_project_state(
    tx: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    tx.remove_project(project);
    tx.unset(keys::of(keys::REREAD, project));
    tx.unset(keys::of(keys::CONVENTIONS, project));
    topics::move_topics(tx, project, successor).await?;
    move_link(tx, project, successor).await
}

/// Takes a project's link from it, and gives it to `successor` unless that has one.
pub async fn move_link(
    tx: &mut Transaction<'_>,
    project: ProjectId,
    successor: Option<ProjectId>,
) -> Result<()> {
    let key = keys::of(keys::REMOTE, project);
    let Some(mut link) = tx.state::<Link>(&key).await? else {
        return Ok(());
    };
    tx.unset(key);

    let Some(successor) = successor else {
        return Ok(());
    };
    let successor_key = keys::of(keys::REMOTE, successor);
    if tx.state::<Link>(&successor_key).await?.is_some() {
        return Ok(());
    }
    // What the successor already had was never meant for the team.
    link.since = tx.now();
    link.remote.existing = false;
    tx.set(successor_key, &link)
}
