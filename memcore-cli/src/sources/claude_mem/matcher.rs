//! Matching claude-mem's projects, which it knows by a bare name, to folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use memcore::{Folder, ProjectRef};

use super::records::Origin;

/// Where records go.
pub struct Destination {
    pub project: ProjectRef,
    /// If the name is ambiguous, the folders that the records might belong to.
    pub candidates: Vec<PathBuf>,
}

impl Destination {
    fn folder(folder: &Path) -> Self {
        Self {
            project: ProjectRef::Folder(Folder::of(folder)),
            candidates: Vec::new(),
        }
    }

    fn named(name: String, candidates: Vec<PathBuf>) -> Self {
        Self {
            project: ProjectRef::Name(name),
            candidates,
        }
    }
}

pub struct Matcher {
    /// The names and folders that claude-mem recorded.
    pub origins: BTreeSet<Origin>,
    /// The folders that the user is known to have.
    pub existing_folders: BTreeSet<PathBuf>,
}

impl Matcher {
    pub fn destination(&self, origin: &Origin) -> Destination {
        // A worktree is named `repository/worktree`.
        let repository = origin.project.split('/').next().unwrap_or_default();
        let is_worktree = repository != origin.project;
        let recorded = self.recorded_folders(repository);
        if let Some(folder) = &origin.folder {
            if folder.exists() && (!is_worktree || Folder::of(folder).is_marked()) {
                return Destination::folder(folder);
            }
            // Two repositories of one name stay apart, even when neither is on this machine.
            if recorded.len() > 1 {
                return Destination::folder(repository_near(folder, &recorded).unwrap_or(folder));
            }
        }
        let existing = self.existing_repositories(repository, &recorded);
        if recorded.len() > 1 || existing.len() > 1 {
            let recorded = recorded.into_iter().map(PathBuf::from);
            let candidates = existing.into_iter().chain(recorded).unique().collect();
            return Destination::named(format!("{repository}-from-claude-mem"), candidates);
        }
        match existing.first() {
            Some(folder) => Destination::folder(folder),
            None => Destination::named(repository.into(), Vec::new()),
        }
    }

    /// The folders that claude-mem recorded under this name.
    fn recorded_folders(&self, name: &str) -> Vec<&Path> {
        self.origins
            .iter()
            .filter(|origin| origin.project == name)
            .filter_map(|origin| origin.folder.as_deref())
            .collect()
    }

    /// The main working tree of each repository on this machine that has this name or was recorded
    /// under it. Clones of one remote count as one repository.
    fn existing_repositories(&self, name: &str, recorded: &[&Path]) -> Vec<PathBuf> {
        let with_name = self
            .existing_folders
            .iter()
            .map(PathBuf::as_path)
            .filter(|folder| folder.ends_with(name));
        let still_there = recorded.iter().copied().filter(|folder| folder.exists());
        with_name
            .chain(still_there)
            .map(Folder::of)
            .unique_by(RepositoryId::of)
            .map(|folder| folder.main_tree().to_owned())
            .collect()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum RepositoryId {
    Remote(String),
    Local(PathBuf),
}

impl RepositoryId {
    fn of(folder: &Folder) -> Self {
        match &folder.remote {
            Some(remote) => Self::Remote(remote.clone()),
            None => Self::Local(folder.anchor.clone()),
        }
    }
}

/// The one of `repositories` that `folder` lies in or beside, if there is exactly one.
fn repository_near<'a>(folder: &Path, repositories: &[&'a Path]) -> Option<&'a Path> {
    repositories
        .iter()
        .copied()
        .filter(|repository| {
            folder.starts_with(repository) || folder.parent() == repository.parent()
        })
        .exactly_one()
        .ok()
}
