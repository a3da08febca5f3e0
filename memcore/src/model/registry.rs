//! The projects of a store, and how a folder finds its own.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::row::{GLOBAL, ProjectId};
use crate::git::Folder;

/// A project as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    pub id: ProjectId,
    /// Unique, and for display. Empty for the holder of a team member's global records.
    pub name: String,
    /// The team member whose global records it holds.
    pub member: Option<String>,
    pub remotes: BTreeSet<String>,
    /// Each anchor that it was seen at, with its stamp then.
    pub anchors: BTreeMap<PathBuf, Option<String>>,
    pub root_commit: Option<String>,
    /// The remotes that each anchor has had.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub clones: BTreeMap<PathBuf, Remotes>,
    /// The project that its clones left when their remotes came to differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parted_from: Option<ProjectId>,
}

/// The first and the latest remote of a clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remotes {
    pub first: String,
    pub last: String,
}

/// What marks a record as made in the clone at `anchor`.
pub fn checkout(anchor: &Path) -> u32 {
    let hash = blake3::hash(anchor.as_os_str().as_encoded_bytes());
    let [a, b, c, d, ..] = *hash.as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

impl Project {
    /// Notes the marks of `folder`. False if they were all known.
    pub fn learn(&mut self, folder: &Folder) -> bool {
        let new_remote = folder
            .remote
            .as_ref()
            .is_some_and(|remote| self.remotes.insert(remote.clone()));
        let remotes = folder.remote.clone().map(|last| {
            let first = self
                .remotes_of(folder)
                .map_or(last.clone(), |known| known.first.clone());
            Remotes { first, last }
        });
        let changed = remotes
            .is_some_and(|new| self.clones.insert(folder.anchor.clone(), new.clone()) != Some(new));
        let old_stamp = self
            .anchors
            .insert(folder.anchor.clone(), folder.stamp.clone());
        new_remote || changed || old_stamp.as_ref() != Some(&folder.stamp)
    }

    /// The anchors that are `folder`: where it is, and then where it was before a move.
    pub fn anchors_of<'a>(&'a self, folder: &'a Folder) -> impl Iterator<Item = &'a PathBuf> {
        let earlier = self.anchors.iter().filter(|(anchor, stamp)| {
            **anchor != folder.anchor && stamp.is_some() && **stamp == folder.stamp
        });
        self.anchors
            .get_key_value(&folder.anchor)
            .into_iter()
            .chain(earlier)
            .map(|(anchor, _)| anchor)
    }

    /// The remotes that `folder` has had as one of its clones.
    pub fn remotes_of<'a>(&'a self, folder: &'a Folder) -> Option<&'a Remotes> {
        self.anchors_of(folder)
            .find_map(|anchor| self.clones.get(anchor))
    }

    /// Whether `folder` is one of its clones, and has a remote that it did not have.
    pub fn has_new_remote(&self, folder: &Folder) -> bool {
        let Some(remote) = &folder.remote else {
            return false;
        };
        match self.remotes_of(folder) {
            Some(known) => known.last != *remote,
            None => self.anchors_of(folder).next().is_some() && !self.remotes.contains(remote),
        }
    }

    fn has_no_folder(&self) -> bool {
        self.anchors.is_empty() && self.remotes.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Registry {
    projects: BTreeMap<ProjectId, Project>,
    names: HashMap<String, ProjectId>,
}

impl Registry {
    pub fn put(&mut self, project: Project) {
        self.remove(project.id);
        if project.member.is_none() {
            self.names.insert(project.name.clone(), project.id);
        }
        self.projects.insert(project.id, project);
    }

    pub fn remove(&mut self, id: ProjectId) {
        if let Some(old) = self
            .projects
            .remove(&id)
            .filter(|old| self.names.get(&old.name) == Some(&id))
        {
            self.names.remove(&old.name);
        }
    }

    pub fn get(&self, id: ProjectId) -> Option<&Project> {
        self.projects
            .get(&id)
            .filter(|project| project.member.is_none())
    }

    /// Every project that has a name.
    pub fn all(&self) -> impl Iterator<Item = &Project> {
        self.projects
            .values()
            .filter(|project| project.member.is_none())
    }

    /// The holders of team members' global records.
    pub fn holders(&self) -> impl Iterator<Item = ProjectId> {
        self.projects
            .values()
            .filter(|project| project.member.is_some())
            .map(|project| project.id)
    }

    pub fn named(&self, name: &str) -> Option<&Project> {
        self.projects.get(self.names.get(name)?)
    }

    /// Where the global records of a team member, or of the one local user, are.
    pub fn globals(&self, member: Option<&str>) -> Option<ProjectId> {
        let Some(member) = member else {
            return Some(GLOBAL);
        };
        self.projects
            .values()
            .find(|project| project.member.as_deref() == Some(member))
            .map(|project| project.id)
    }

    /// The project that `folder` surely belongs to: by its remote, or by being the very same
    /// folder.
    pub fn known(&self, folder: &Folder) -> Option<&Project> {
        let by_remote = |project: &&Project| {
            let cloned = |remote: &String| project.anchors.contains_key(Path::new(remote));
            folder
                .remote
                .as_ref()
                .is_some_and(|remote| project.remotes.contains(remote) || cloned(remote))
                || project.remotes.contains(&*folder.anchor.to_string_lossy())
        };
        self.same_folder(folder)
            .filter(by_remote)
            .or_else(|| self.all().find(by_remote))
            .or_else(|| self.same_folder(folder))
            .or_else(|| self.started_anew(folder))
    }

    /// The project of a clone whose `.git` was deleted and made again, as is done with a starter.
    fn started_anew(&self, folder: &Folder) -> Option<&Project> {
        let was_cloned_here = |project: &&Project| {
            let stamp = project
                .anchors
                .get(&folder.anchor)
                .and_then(Option::as_deref);
            project.clones.contains_key(&folder.anchor)
                && stamp.is_some_and(|stamp| folder.root_predates(stamp))
        };
        self.all().find(was_cloned_here)
    }

    /// The project that this very folder was seen in, here or before a move.
    pub fn same_folder(&self, folder: &Folder) -> Option<&Project> {
        let same = |(anchor, stamp): (&PathBuf, &Option<String>)| {
            stamp.is_some()
                && *stamp == folder.stamp
                && (*anchor == folder.anchor || !anchor.exists())
        };
        self.all().find(|project| project.anchors.iter().any(same))
    }

    /// The project of a folder that is not [`known`](Self::known): one that was at this path and is
    /// not plainly another repository, one whose folder is gone and had this first commit, or one
    /// that has this name and no folder yet.
    pub fn likely(&self, folder: &Folder, root_commit: Option<&str>) -> Option<&Project> {
        let same_history = |project: &Project| {
            root_commit.is_some() && project.root_commit.as_deref() == root_commit
        };
        let was_here = |project: &&Project| {
            let other_history = root_commit.is_some() && project.root_commit.is_some();
            let other_remote = folder.remote.is_some() && !project.remotes.is_empty();
            // `git init` moves the anchor from the root into it.
            let anchors = [&folder.anchor, &folder.root, &folder.root.join(".git")];
            anchors
                .iter()
                .any(|anchor| project.anchors.contains_key(*anchor))
                && (same_history(project) || !other_history && !other_remote)
        };
        let moved = |project: &&Project| {
            same_history(project) && !project.anchors.keys().any(|anchor| anchor.exists())
        };
        let namesake = || {
            self.named(&folder.names()[0])
                .filter(|project| project.has_no_folder())
        };
        self.all()
            .filter(was_here)
            .last()
            .or_else(|| self.all().find(moved))
            .or_else(namesake)
    }

    /// A name for the new project of `folder` that no other has.
    pub fn free_name(&self, folder: &Folder) -> String {
        let [plain, qualified] = folder.names();
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        [plain.clone(), qualified]
            .into_iter()
            .chain(numbered)
            .find(|name| self.named(name).is_none())
            .unwrap_or_default()
    }
}
