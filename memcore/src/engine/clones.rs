//! Following a clone whose remote changes: its project goes on, parts from it, or joins another.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Engine, Transaction};
use crate::policy::clones;
use crate::project::{Folder, Project, checkout};
use crate::store::{ProjectId, Row};
use crate::{Id, Memory, Result};

impl Engine {
    /// Settles the project of this handle's folder if that has a new remote. A write does this by itself.
    pub async fn follow_remote(&self) -> Result<()> {
        let Some(folder) = self.scope().folder().filter(|folder| folder.remote.is_some()) else { return Ok(()) };
        self.core.catch_up().await?;
        let registry = self.core.catalog.read().projects.clone();
        if registry.all().any(|project| project.has_new_remote(folder)) {
            self.write(async |write| write.project(&write.scope.project).await).await?;
        }
        Ok(())
    }
}

/// The anchors of `project` that are these clones, where they are now or were before a move.
fn anchors_of(project: &Project, clones: &[Folder]) -> Vec<PathBuf> {
    let is_one = |(anchor, stamp): &(&PathBuf, &Option<String>)| {
        clones.iter().any(|clone| clone.anchor == **anchor || stamp.is_some() && clone.stamp == **stamp)
    };
    project.anchors.iter().filter(is_one).map(|(anchor, _)| anchor.clone()).collect()
}

impl Transaction<'_> {
    /// Notes that `folder` was found to be of the project `id`, and returns the project that it is of now.
    pub(super) async fn follow_folder(&mut self, id: ProjectId, folder: &Folder) -> Result<ProjectId> {
        let Some(project) = self.projects.get(id).cloned() else { return Ok(id) };
        let was_here = |other: &&Project| other.id != id && other.has_new_remote(folder);
        let same_folder = self.projects.same_folder(folder).filter(|other| other.id != id);
        let earlier = same_folder.or(self.projects.all().find(was_here)).cloned();
        let id = match earlier {
            Some(earlier) => self.join(earlier, project, folder).await?,
            // A transcript's folder may be gone, and its remote long out of date.
            None if project.has_new_remote(folder) && folder.anchor.exists() => {
                self.change_remote(project, folder).await?
            }
            None => id,
        };
        self.learn(id, folder, false).await?;
        Ok(id)
    }

    /// The folder was of the project `earlier`, and now has the remote of `project`.
    async fn join(&mut self, mut earlier: Project, project: Project, folder: &Folder) -> Result<ProjectId> {
        // Clones that parted have the same remote again, so the repository had only been renamed.
        if project.parted_from == Some(earlier.id) {
            self.merge(project, earlier.id).await?;
            return Ok(earlier.id);
        }
        if earlier.remotes.is_empty() || earlier.parted_from == Some(project.id) {
            self.merge(earlier, project.id).await?;
            return Ok(project.id);
        }
        for anchor in anchors_of(&earlier, std::slice::from_ref(folder)) {
            earlier.anchors.remove(&anchor);
            earlier.last_remotes.remove(&anchor);
        }
        self.put_project(earlier)?;
        Ok(project.id)
    }

    /// The folder is of `project`, and has a remote that it did not have.
    async fn change_remote(&mut self, mut project: Project, folder: &Folder) -> Result<ProjectId> {
        let only_remote = project.remotes.first().filter(|_| project.last_remotes.is_empty());
        let Some(before) = project.last_remotes.get(&folder.anchor).or(only_remote).cloned() else {
            return Ok(project.id);
        };
        // A project with several remotes in use was merged on purpose, and only clones of `before` can part.
        let is_other_clone = |anchor: &&PathBuf| {
            let was_merged = project.last_remotes.get(*anchor).is_some_and(|last| {
                *last != before && !clones::same_name(last, &before) && !before.starts_with(&*anchor.to_string_lossy())
            });
            **anchor != folder.anchor && !was_merged
        };
        let others = project.anchors.keys().filter(is_other_clone).filter_map(|anchor| Folder::at_anchor(anchor));
        let others: Vec<_> = others.collect();
        let leaving = clones::leaving(folder, &before, others.clone());
        // A fresh clone of a starter must not find the memory of what was made from it.
        let still_has_it = |other: &Folder| other.remote.as_ref() == Some(&before) && !leaving.contains(other);
        if !others.iter().any(still_has_it) && !clones::has_moved(folder, &before) {
            project.remotes.remove(&before);
        }
        let id = project.id;
        if leaving.is_empty() {
            return self.put_project(project).map(|()| id);
        }
        let parted = self.part(project, &leaving).await?;
        Ok(if leaving.contains(folder) { parted } else { id })
    }

    /// Gives `clones` a project of their own, with the records that were made in them.
    async fn part(&mut self, mut project: Project, clones: &[Folder]) -> Result<ProjectId> {
        let mut parted = Project {
            name: self.projects.free_name(&clones[0]),
            root_commit: project.root_commit.clone(),
            parted_from: Some(project.id),
            ..Project::default()
        };
        let anchors = anchors_of(&project, clones);
        for anchor in &anchors {
            parted.anchors.extend(project.anchors.remove_entry(anchor));
            parted.last_remotes.extend(project.last_remotes.remove_entry(anchor));
        }
        // One that has a new remote too must still be seen to change, since it may part from these in turn.
        parted.remotes = parted.last_remotes.values().cloned().collect();
        parted.remotes.retain(|remote| clones.iter().any(|clone| clone.remote.as_ref() == Some(remote)));
        parted.remotes.extend(clones.iter().filter_map(|clone| clone.remote.clone()).filter(|_| clones.len() == 1));
        project.remotes.retain(|remote| !parted.remotes.contains(remote));
        let from = project.id;
        self.put_project(project)?;
        let to = self.create(parted).await?;
        self.core.load(&[from, to]).await?;
        self.move_records(from, to, &anchors.iter().map(|anchor| checkout(anchor)).collect::<Vec<_>>());
        Ok(to)
    }

    /// Moves the records that were made in these clones or drawn from them. What was said on both sides is copied.
    fn move_records(&mut self, from: ProjectId, to: ProjectId, checkouts: &[u32]) {
        let rows = self.stored(&[from]);
        let is_theirs = |row: &Row| row.record.checkout.is_some_and(|own| checkouts.contains(&own));
        let theirs: HashSet<Id> = rows.iter().filter(|row| is_theirs(row)).map(|row| row.record.id).collect();
        for row in &rows {
            let sources = row.record.derived_from.iter().filter(|&&id| self.get(id).is_some());
            let (their_sources, own_sources): (Vec<Id>, Vec<Id>) = sources.partition(|id| theirs.contains(id));
            let goes = is_theirs(row) || !their_sources.is_empty();
            let was_made_here = !is_theirs(row) && (row.record.checkout.is_some() || their_sources.is_empty());
            let stays = was_made_here || !own_sources.is_empty() || row.record.team_id.is_some();
            let mut moved = Row { project: to, ..Row::clone(row) };
            if goes && stays {
                moved.record.derived_from = their_sources;
                moved.record.team_id = None;
                self.add(moved);
            } else if goes {
                self.put(moved);
            }
        }
    }
}
