//! Following a clone whose remote changes: its project goes on, parts from it, or joins another.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::projects;
use crate::base::{Result, text};
use crate::db::{Db, Transaction};
use crate::git::Folder;
use crate::model::{Project, ProjectId, Remotes, Row, Scope, checkout};
use crate::policy::clones;

/// Settles the project of the scope's folder if that has a new remote. A write does this by itself.
pub async fn follow_remote(db: &Db, scope: &Scope) -> Result<()> {
    let Some(folder) = scope.folder().filter(|folder| folder.remote.is_some()) else {
        return Ok(());
    };
    db.catch_up().await?;
    let registry = db.catalog().projects.clone();
    if registry.all().any(|project| project.has_new_remote(folder)) {
        db.write(scope, async |write| {
            projects::resolve(write, &scope.project).await
        })
        .await?;
    }
    Ok(())
}

/// The anchors of `project` that are these clones, where they are now or were before a move.
fn anchors_of(project: &Project, clones: &[Folder]) -> Vec<PathBuf> {
    clones
        .iter()
        .flat_map(|clone| project.anchors_of(clone))
        .cloned()
        .collect()
}

/// What marks the records that were made in these clones.
fn checkouts_of(project: &Project, clones: &[Folder]) -> Vec<u32> {
    anchors_of(project, clones)
        .iter()
        .map(|anchor| checkout(anchor))
        .collect()
}

/// The other clones, as they are now, of the repository that `folder` began as. A project can also
/// have repositories that were merged on purpose, and those stay whatever their remotes.
fn siblings(project: &Project, folder: &Folder, first_remote: &str) -> Vec<Folder> {
    let is_sibling = |anchor: &&PathBuf| {
        let has_had_it =
            |remotes: &Remotes| remotes.first == first_remote || remotes.last == first_remote;
        let is_its_origin = Path::new(first_remote) == **anchor;
        **anchor != folder.anchor
            && (is_its_origin || project.clones.get(*anchor).is_none_or(has_had_it))
    };
    project
        .anchors
        .keys()
        .filter(is_sibling)
        .filter_map(|anchor| Folder::at_anchor(anchor))
        .collect()
}

/// Notes that `folder` was found to be of the project `id`, and returns the project that it is of
/// now.
pub async fn follow_folder(
    write: &mut Transaction<'_>,
    id: ProjectId,
    folder: &Folder,
) -> Result<ProjectId> {
    let Some(project) = write.projects().get(id).cloned() else {
        return Ok(id);
    };
    let has_remote = folder.remote.is_some() || !project.remotes.is_empty();
    let was_here = |other: &&Project| other.id != id && other.has_new_remote(folder);
    let same_folder = write
        .projects()
        .same_folder(folder)
        .filter(|other| other.id != id);
    let earlier = same_folder
        .or(write.projects().all().find(was_here))
        .cloned();
    let id = match earlier {
        Some(earlier) => join(write, earlier, project, folder).await?,
        // A transcript's folder may be gone, and its remote long out of date.
        None if project.has_new_remote(folder) && folder.anchor.exists() => {
            change_remote(write, project, folder).await?
        }
        None => id,
    };
    write.learn(id, folder, false).await?;
    write.set_checkout(has_remote.then(|| checkout(&folder.anchor)));
    Ok(id)
}

/// The folder was of the project `earlier`, and now has the remote of `project`.
async fn join(
    write: &mut Transaction<'_>,
    mut earlier: Project,
    project: Project,
    folder: &Folder,
) -> Result<ProjectId> {
    // Clones that parted have the same remote again, so the repository had only been renamed.
    if project.parted_from == Some(earlier.id) {
        return rejoin(write, project, earlier.id).await;
    }
    if earlier.parted_from == Some(project.id) {
        return rejoin(write, earlier, project.id).await;
    }
    if earlier.remotes.is_empty() {
        return projects::merge(write, earlier, project.id)
            .await
            .map(|()| project.id);
    }
    for anchor in anchors_of(&earlier, std::slice::from_ref(folder)) {
        earlier.anchors.remove(&anchor);
        earlier.clones.remove(&anchor);
    }
    write.put_project(earlier)?;
    Ok(project.id)
}

/// Merges `parted` back, without the copies that it took along.
async fn rejoin(
    write: &mut Transaction<'_>,
    parted: Project,
    into: ProjectId,
) -> Result<ProjectId> {
    write.db().load(&[parted.id, into]).await?;
    let identity = |row: &Row| {
        (
            row.record.created_at,
            row.record.kind,
            text::term(&row.record.text),
        )
    };
    let originals: HashSet<_> = write
        .stored(&[into])
        .iter()
        .map(|row| identity(row))
        .collect();
    let mut copies = write.stored(&[parted.id]);
    copies.retain(|row| originals.contains(&identity(row)));
    projects::merge(write, parted, into).await?;
    for copy in copies {
        write.erase(copy.record.id);
    }
    Ok(into)
}

/// The folder is of `project`, and has a remote that it did not have.
async fn change_remote(
    write: &mut Transaction<'_>,
    mut project: Project,
    folder: &Folder,
) -> Result<ProjectId> {
    let id = project.id;
    let oldest_known = project
        .remotes
        .first()
        .filter(|_| project.clones.is_empty());
    let assumed = oldest_known.map(|remote| Remotes {
        first: remote.clone(),
        last: remote.clone(),
    });
    let Some(Remotes { first, last }) = project.remotes_of(folder).cloned().or(assumed) else {
        return Ok(id);
    };
    let (own_side, other_side) = clones::sides(folder, &last, siblings(&project, folder, &first));
    let stays = other_side.is_empty() || keeps_project(write, &project, &own_side, &other_side);
    let (staying, leaving) = if stays {
        (own_side, other_side)
    } else {
        (other_side, own_side)
    };
    // A fresh clone of a starter must not find the memory of what was made from it.
    if staying
        .iter()
        .all(|clone| clone.remote.as_ref() != Some(&last))
        && !clones::has_moved(folder, &last)
    {
        project.remotes.remove(&last);
    }
    if leaving.is_empty() {
        return write.put_project(project).map(|()| id);
    }
    let parted = part(write, project, &leaving).await?;
    Ok(if stays { id } else { parted })
}

/// Whether `side` has made more of the project's records than `other`. Those that do not say count
/// for the older.
fn keeps_project(
    write: &Transaction<'_>,
    project: &Project,
    side: &[Folder],
    other: &[Folder],
) -> bool {
    let rows = write.stored(&[project.id]);
    let made_in = |clones| {
        let checkouts = checkouts_of(project, clones);
        rows.iter()
            .filter(|row| {
                row.record
                    .checkout
                    .is_some_and(|own| checkouts.contains(&own))
            })
            .count()
    };
    let unmarked = rows
        .iter()
        .filter(|row| row.record.checkout.is_none())
        .count();
    let birth = |clones: &[Folder]| {
        clones
            .iter()
            .filter_map(Folder::birth)
            .min()
            .unwrap_or(u128::MAX)
    };
    if birth(side) <= birth(other) {
        made_in(side) + unmarked >= made_in(other)
    } else {
        made_in(side) > made_in(other) + unmarked
    }
}

/// Gives `clones` a project of their own, with their records.
async fn part(
    write: &mut Transaction<'_>,
    mut project: Project,
    clones: &[Folder],
) -> Result<ProjectId> {
    let mut parted = Project {
        name: write.projects().free_name(&clones[0]),
        root_commit: project.root_commit.clone(),
        parted_from: Some(project.id),
        ..Project::default()
    };
    let checkouts = checkouts_of(&project, clones);
    for anchor in anchors_of(&project, clones) {
        parted.anchors.extend(project.anchors.remove_entry(&anchor));
        parted.clones.extend(project.clones.remove_entry(&anchor));
    }
    parted
        .remotes
        .extend(clones.iter().filter_map(|clone| clone.remote.clone()));
    project
        .remotes
        .retain(|remote| !parted.remotes.contains(remote));
    let from = project.id;
    write.put_project(project)?;
    let to = write.create(parted).await?;
    write.db().load(&[from, to]).await?;
    divide_records(write, from, to, &checkouts);
    Ok(to)
}

/// Moves the records that were made in these clones or drawn from them. Both sides keep what both
/// have said, what a team shares, and what does not say where it was made.
fn divide_records(write: &mut Transaction<'_>, from: ProjectId, to: ProjectId, checkouts: &[u32]) {
    let mut rows = write.stored(&[from]);
    rows.sort_by_key(|row| row.record.id);
    let is_theirs = |row: &Row| row.record.checkout.map(|own| checkouts.contains(&own));
    let mut new_ids = HashMap::new();
    for row in &rows {
        let sources = row
            .record
            .derived_from
            .iter()
            .filter_map(|&id| write.get(id));
        let sides: Vec<bool> = sources
            .filter_map(|source| is_theirs(&source))
            .chain(is_theirs(row))
            .collect();
        let goes = sides.is_empty() || sides.contains(&true);
        let stays = sides.is_empty() || sides.contains(&false) || row.record.team_id.is_some();
        let mut moved = Row {
            project: to,
            ..Row::clone(row)
        };
        moved.record.team_id = None;
        if goes && stays {
            write.set_checkout(row.record.checkout);
            new_ids.insert(row.record.id, write.add(moved).record.id);
        } else if goes {
            new_ids.insert(row.record.id, write.put(moved).record.id);
        }
    }
    for mut row in new_ids
        .values()
        .filter_map(|&id| write.get(id))
        .map(Arc::unwrap_or_clone)
        .collect::<Vec<_>>()
    {
        let record = &mut row.record;
        record.derived_from = record
            .derived_from
            .iter()
            .filter_map(|id| new_ids.get(id).copied())
            .collect();
        record.superseded_by = record
            .superseded_by
            .and_then(|id| new_ids.get(&id).copied());
        write.put(row);
    }
}
