//! The projects of a store, and how a folder's project is found among them.

use std::collections::{BTreeMap, HashMap};

use super::project::Project;
use super::row::{GLOBAL, ProjectId};
use crate::git::Folder;

/// Every project of a store, by its number and by its name.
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
        if let Some(old) = self.projects.remove(&id)
            && self.names.get(&old.name) == Some(&id)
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

    /// The nameless projects that hold team members' global records.
    pub fn member_projects(&self) -> impl Iterator<Item = ProjectId> {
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
    pub fn find_certain(&self, folder: &Folder) -> Option<&Project> {
        let same_folder = self.same_folder(folder);
        if same_folder.is_some_and(|project| project.shares_remote_with(folder)) {
            return same_folder;
        }
        self.all()
            .find(|project| project.shares_remote_with(folder))
            .or(same_folder)
            .or_else(|| {
                self.all()
                    .find(|project| project.was_reinitialised_in(folder))
            })
    }

    /// The project that this very folder was seen in, here or before a move.
    pub fn same_folder(&self, folder: &Folder) -> Option<&Project> {
        self.all().find(|project| project.has_seen(folder))
    }

    /// The latest project that was seen at the anchor of `folder`, even where the file system gives
    /// no stamps.
    pub fn at_anchor(&self, folder: &Folder) -> Option<&Project> {
        self.all()
            .filter(|project| project.anchors.contains_key(&folder.anchor))
            .filter(|project| project.could_be_repository(folder, None))
            .last()
    }

    /// The project of a folder that is not [`known`](Self::known): one that was at this path and is
    /// not plainly another repository, one whose folder is gone and had this first commit, or one
    /// that has this name and no folder yet.
    pub fn find_likely(&self, folder: &Folder, root_commit: Option<&str>) -> Option<&Project> {
        let at_same_path = self
            .all()
            .filter(|project| project.was_at_path_of(folder))
            .filter(|project| project.could_be_repository(folder, root_commit))
            .last();
        if at_same_path.is_some() {
            return at_same_path;
        }
        let moved = self
            .all()
            .find(|project| project.has_root_commit(root_commit) && project.folders_are_gone());
        if moved.is_some() {
            return moved;
        }
        self.named(&folder.plain_name())
            .filter(|project| project.has_no_folder())
    }

    /// A name for the new project of `folder` that no other has.
    pub fn free_name(&self, folder: &Folder) -> String {
        let plain = folder.plain_name();
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        [plain.clone(), folder.qualified_name()]
            .into_iter()
            .chain(numbered)
            .find(|name| self.named(name).is_none())
            .unwrap_or_default()
    }
}
