//! A project, with the folders and remotes by which it is recognised.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::row::ProjectId;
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
    /// The project that it was split from, when the remotes of that one's clones came to differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parted_from: Option<ProjectId>,
}

/// The first and the latest remote of a clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remotes {
    pub first: String,
    pub last: String,
}

/// The hash that marks a record as made in the clone at `anchor`.
pub fn checkout(anchor: &Path) -> u32 {
    let hash = blake3::hash(anchor.as_os_str().as_encoded_bytes());
    let [a, b, c, d, ..] = *hash.as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

impl Project {
    /// Records the remote, anchor and stamp of `folder`. Returns false if they were all known.
    pub fn learn(&mut self, folder: &Folder) -> bool {
        let remote_changed = self.learn_remote(folder);
        let old_stamp = self
            .anchors
            .insert(folder.anchor.clone(), folder.stamp.clone());
        remote_changed || old_stamp.as_ref() != Some(&folder.stamp)
    }

    /// Records the remote of `folder`, if it has one. Returns whether that changed anything.
    fn learn_remote(&mut self, folder: &Folder) -> bool {
        let Some(remote) = &folder.remote else {
            return false;
        };
        let is_new_to_project = self.remotes.insert(remote.clone());
        let first = match self.remotes_of(folder) {
            Some(known) => known.first.clone(),
            None => remote.clone(),
        };
        let remotes = Remotes {
            first,
            last: remote.clone(),
        };
        let old_remotes = self.clones.insert(folder.anchor.clone(), remotes.clone());
        is_new_to_project || old_remotes != Some(remotes)
    }

    /// Those of its anchors that stand for `folder`: the present one, and then any from before a
    /// move.
    pub fn anchors_of<'a>(&'a self, folder: &'a Folder) -> impl Iterator<Item = &'a PathBuf> {
        let present = self.anchors.get_key_value(&folder.anchor);
        let earlier = self
            .anchors
            .iter()
            .filter(|&(anchor, stamp)| *anchor != folder.anchor && is_stamp_of(stamp, folder));
        present.into_iter().chain(earlier).map(|(anchor, _)| anchor)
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

    /// Whether `folder` has one of its remotes, or one of the two is a local clone of the other.
    pub(super) fn shares_remote_with(&self, folder: &Folder) -> bool {
        if let Some(remote) = &folder.remote
            && (self.remotes.contains(remote) || self.anchors.contains_key(Path::new(remote)))
        {
            return true;
        }
        self.remotes.contains(&*folder.anchor.to_string_lossy())
    }

    /// Whether this very folder was seen in it, at its present path or at one that is gone.
    pub(super) fn has_seen(&self, folder: &Folder) -> bool {
        self.anchors.iter().any(|(anchor, stamp)| {
            is_stamp_of(stamp, folder) && (*anchor == folder.anchor || !anchor.exists())
        })
    }

    /// Whether `folder` is one of its clones whose `.git` was deleted and made again, as is done
    /// with a starter template.
    pub(super) fn was_reinitialised_in(&self, folder: &Folder) -> bool {
        let Some(Some(old_stamp)) = self.anchors.get(&folder.anchor) else {
            return false;
        };
        self.clones.contains_key(&folder.anchor) && folder.root_predates(old_stamp)
    }

    /// Whether it was seen at the path of `folder`, in that folder or in an earlier one.
    pub(super) fn was_at_path_of(&self, folder: &Folder) -> bool {
        // `git init` changes a folder's anchor from its root to the `.git` in it.
        [&folder.anchor, &folder.root, &folder.root.join(".git")]
            .into_iter()
            .any(|anchor| self.anchors.contains_key(anchor))
    }

    /// Whether it could be the repository in `folder`, whose first commit is `root_commit`. It is
    /// already known that the two share no remote.
    pub(super) fn could_be_repository(&self, folder: &Folder, root_commit: Option<&str>) -> bool {
        if self.has_root_commit(root_commit) {
            return true;
        }
        let has_other_history = root_commit.is_some() && self.root_commit.is_some();
        let has_other_remote = folder.remote.is_some() && !self.remotes.is_empty();
        !has_other_history && !has_other_remote
    }

    pub(super) fn has_root_commit(&self, root_commit: Option<&str>) -> bool {
        root_commit.is_some() && self.root_commit.as_deref() == root_commit
    }

    pub(super) fn folders_are_gone(&self) -> bool {
        !self.anchors.keys().any(|anchor| anchor.exists())
    }

    pub(super) fn has_no_folder(&self) -> bool {
        self.anchors.is_empty() && self.remotes.is_empty()
    }
}

/// A missing stamp identifies no folder.
fn is_stamp_of(stamp: &Option<String>, folder: &Folder) -> bool {
    stamp.is_some() && *stamp == folder.stamp
}
