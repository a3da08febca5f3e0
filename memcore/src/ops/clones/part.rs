//! Clones whose remotes come to differ part into two projects, and divide the records.

use std::collections::HashMap;
use std::path::Path;

use super::anchors_of;
use crate::base::Result;
use crate::db::Transaction;
use crate::git::Folder;
use crate::model::{Id, Project, ProjectId, Remotes, Row, checkout};
use crate::policy::clones;

/// Handles a folder of `project` that has a remote which it did not have. Returns the project that
/// it belongs to after that.
pub async fn change_remote(
    tx: &mut Transaction<'_>,
    mut project: Project,
    folder: &Folder,
) -> Result<ProjectId> {
    let id = project.id;
    let Some(Remotes { first, last }) = earlier_remotes(&project, folder) else {
        return Ok(id);
    };
    let siblings = siblings(&project, folder, &first);
    let (own_side, other_side) = clones::split_by_remote(folder, &last, siblings);
    let folder_stays = other_side.is_empty() || keeps_project(tx, &project, &own_side, &other_side);
    let staying = if folder_stays { &own_side } else { &other_side };
    let leaving = if folder_stays { &other_side } else { &own_side };

    // A fresh clone of a starter must not find the memory of what was made from it.
    let is_old_remote_in_use = staying
        .iter()
        .any(|clone| clone.remote.as_ref() == Some(&last));
    if !is_old_remote_in_use && !clones::has_moved(folder, &last) {
        project.remotes.remove(&last);
    }
    if leaving.is_empty() {
        tx.put_project(project)?;
        return Ok(id);
    }
    let parted = part(tx, project, leaving).await?;
    Ok(if folder_stays { id } else { parted })
}

/// The remotes that `folder` has had. If the project has no notes on any clone, one of its own
/// remotes is assumed.
fn earlier_remotes(project: &Project, folder: &Folder) -> Option<Remotes> {
    if !project.clones.is_empty() {
        return project.remotes_of(folder).cloned();
    }
    let remote = project.remotes.first()?;
    Some(Remotes {
        first: remote.clone(),
        last: remote.clone(),
    })
}

/// The other clones, as they are on disk, of the repository that `folder` began as. A project can
/// also have repositories that were merged on purpose, and those stay whatever their remotes.
fn siblings(project: &Project, folder: &Folder, first_remote: &str) -> Vec<Folder> {
    let mut siblings = Vec::new();
    for anchor in project.anchors.keys() {
        if *anchor == folder.anchor {
            continue;
        }
        let is_origin = anchor == Path::new(first_remote);
        let may_share_origin = match project.clones.get(anchor) {
            Some(remotes) => remotes.first == first_remote || remotes.last == first_remote,
            None => true,
        };
        if is_origin || may_share_origin {
            siblings.extend(Folder::at_anchor(anchor));
        }
    }
    siblings
}

/// What marks the records that were made in these clones.
fn checkouts_of(project: &Project, clones: &[Folder]) -> Vec<u32> {
    let anchors = anchors_of(project, clones);
    anchors.iter().map(|anchor| checkout(anchor)).collect()
}

/// Whether `row` was made in one of these checkouts, or `None` if it does not say where.
fn is_made_in(row: &Row, checkouts: &[u32]) -> Option<bool> {
    let checkout = row.record.checkout?;
    Some(checkouts.contains(&checkout))
}

/// When the oldest of these clones was made.
fn earliest_birth(clones: &[Folder]) -> u128 {
    let births = clones.iter().filter_map(Folder::birth);
    births.min().unwrap_or(u128::MAX)
}

/// Whether `side` has made more of the project's records than `other`. The older side gets the
/// records that do not say where they were made, and wins a tie.
fn keeps_project(tx: &Transaction, project: &Project, side: &[Folder], other: &[Folder]) -> bool {
    let rows = tx.stored_rows(&[project.id]);
    let count_made_in = |clones| {
        let checkouts = checkouts_of(project, clones);
        rows.iter()
            .filter(|row| is_made_in(row, &checkouts) == Some(true))
            .count()
    };
    let by_side = count_made_in(side);
    let by_other = count_made_in(other);
    let unmarked = rows
        .iter()
        .filter(|row| row.record.checkout.is_none())
        .count();
    if earliest_birth(side) <= earliest_birth(other) {
        by_side + unmarked >= by_other
    } else {
        by_side > by_other + unmarked
    }
}

/// Gives the `leaving` clones a project of their own, with their records, and returns it.
async fn part(
    tx: &mut Transaction<'_>,
    mut project: Project,
    leaving: &[Folder],
) -> Result<ProjectId> {
    let mut parted = Project {
        name: tx.projects().free_name(&leaving[0]),
        remotes: leaving
            .iter()
            .filter_map(|clone| clone.remote.clone())
            .collect(),
        root_commit: project.root_commit.clone(),
        parted_from: Some(project.id),
        ..Project::default()
    };
    let checkouts = checkouts_of(&project, leaving);
    for anchor in anchors_of(&project, leaving) {
        parted.anchors.extend(project.anchors.remove_entry(&anchor));
        parted.clones.extend(project.clones.remove_entry(&anchor));
    }
    project
        .remotes
        .retain(|remote| !parted.remotes.contains(remote));

    let from = project.id;
    tx.put_project(project)?;
    let to = tx.create_project(parted).await?;
    tx.db().load(&[from, to]).await?;
    divide_records(tx, from, to, &checkouts);
    Ok(to)
}

/// Where a record ends up when its project parts.
enum Destination {
    OldProject,
    NewProject,
    Both,
}

/// A record follows the clones that it and its sources were made in. Both projects keep what both
/// sides have said, what a team shares, and what does not say where it was made.
fn destination(tx: &Transaction, row: &Row, leaving_checkouts: &[u32]) -> Destination {
    let mut is_from_leaving = false;
    let mut is_from_staying = false;
    let sources = row.record.derived_from.iter().filter_map(|&id| tx.get(id));
    let of_sources = sources.filter_map(|source| is_made_in(&source, leaving_checkouts));
    for is_leaving in of_sources.chain(is_made_in(row, leaving_checkouts)) {
        if is_leaving {
            is_from_leaving = true;
        } else {
            is_from_staying = true;
        }
    }
    let is_shared = row.record.team_id.is_some();
    if is_from_staying && !is_from_leaving {
        Destination::OldProject
    } else if is_from_leaving && !is_from_staying && !is_shared {
        Destination::NewProject
    } else {
        Destination::Both
    }
}

/// Moves or copies to the project `to` the records of `from` that the leaving clones have a part
/// in.
fn divide_records(tx: &mut Transaction, from: ProjectId, to: ProjectId, leaving_checkouts: &[u32]) {
    let mut rows = tx.stored_rows(&[from]);
    rows.sort_by_key(|row| row.record.id);
    let mut new_ids = HashMap::new();
    for row in &rows {
        let new_row = match destination(tx, row, leaving_checkouts) {
            Destination::OldProject => continue,
            Destination::NewProject => tx.put(unshared_copy(row, to)),
            Destination::Both => {
                tx.set_checkout(row.record.checkout);
                tx.add(unshared_copy(row, to))
            }
        };
        new_ids.insert(row.record.id, new_row.record.id);
    }
    remap_references(tx, &new_ids);
}

fn unshared_copy(row: &Row, project: ProjectId) -> Row {
    let mut copy = row.clone();
    copy.project = project;
    copy.record.team_id = None;
    copy
}

/// Makes the new project's records refer to each other, and drops their references to records that
/// stayed behind. `new_ids` has the id in the new project for each id in the old one.
fn remap_references(tx: &mut Transaction, new_ids: &HashMap<Id, Id>) {
    let new_id_of = |old_id: &Id| new_ids.get(old_id).copied();
    for &id in new_ids.values() {
        let Some(mut row) = tx.get_copy(id) else {
            continue;
        };
        let record = &mut row.record;
        record.derived_from = record.derived_from.iter().filter_map(new_id_of).collect();
        record.superseded_by = record.superseded_by.as_ref().and_then(new_id_of);
        tx.put(row);
    }
}
