//! The folders around a project whose memory it inherits.

use std::env::temp_dir;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Folder, resolved};
use crate::base::env::user_home;

const TEMP_FOLDERS: [&str; 2] = ["/tmp", "/var/tmp"];

impl Folder {
    /// The roots of the projects that it may be part of, nearest first: the folders above a plain
    /// folder, or the repositories around a submodule.
    pub(crate) fn outer_roots(&self) -> Vec<PathBuf> {
        let mut roots = Vec::new();
        if self.is_marked() {
            let mut inner = self.clone();
            while let Some(outer) = inner.superproject() {
                roots.push(outer.root.clone());
                inner = outer;
            }
        } else {
            roots.extend(self.root.ancestors().skip(1).map(PathBuf::from));
        }
        if !roots.is_empty() {
            let shared = shared_folders();
            roots.retain(|root| !shared.iter().any(|folder| folder.starts_with(root)));
        }
        roots
    }

    /// The repository that has this one as a submodule.
    fn superproject(&self) -> Option<Self> {
        let mut above = self.root.ancestors().skip(1);
        let outer = Self::of(above.find(|folder| folder.join(".git").exists())?);
        let keeps_its_history =
            self.anchor != outer.anchor && self.anchor.starts_with(&outer.anchor);
        (keeps_its_history || outer.lists_submodule(&self.root)).then_some(outer)
    }

    fn lists_submodule(&self, path: &Path) -> bool {
        let modules = fs::read_to_string(self.root.join(".gitmodules")).unwrap_or_default();
        modules
            .lines()
            .filter_map(|line| line.split_once('='))
            .any(|(name, value)| name.trim() == "path" && self.root.join(value.trim()) == path)
    }
}

/// The folders that hold unrelated things, as do all those above them.
fn shared_folders() -> Vec<PathBuf> {
    let mut folders = vec![user_home(), temp_dir()];
    folders.extend(TEMP_FOLDERS.map(PathBuf::from));
    folders.iter().map(|folder| resolved(folder)).collect()
}
