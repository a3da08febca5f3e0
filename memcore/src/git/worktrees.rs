//! Telling which of a repository's working trees a path lies in.

use std::path::Path;

use super::{Folder, resolved};

/// The folders of a main working tree that agents keep their worktrees in.
const WORKTREE_FOLDERS: [&str; 2] = [".worktrees", ".claude/worktrees"];

/// A worktree that is known by its path alone, so it may be gone.
pub(super) struct ConventionalWorktree<'a> {
    pub top: &'a Path,
    pub main_tree: &'a Path,
}

impl<'a> ConventionalWorktree<'a> {
    /// The innermost one that `path` lies in.
    pub fn around(path: &'a Path) -> Option<Self> {
        path.ancestors().find_map(|top| {
            let parent = top.parent()?;
            let name = WORKTREE_FOLDERS
                .iter()
                .find(|name| parent.ends_with(name))?;
            let main_tree = parent.ancestors().nth(name.split('/').count())?;
            Some(Self { top, main_tree })
        })
    }
}

impl Folder {
    /// The working tree of this repository that `path` lies in, or else this one.
    #[must_use]
    pub fn tree_of(&self, path: &Path) -> Self {
        let path = self.root.join(path);
        let has_worktrees = self.anchor.join("worktrees").is_dir();
        if !has_worktrees && ConventionalWorktree::around(&path).is_none() {
            return self.clone();
        }
        let path = resolved(&path);
        let nearest = Self::of(&path);
        let is_ours = nearest.anchor == self.anchor && nearest.is_checked_out();
        if is_ours && nearest.root != self.main_tree() {
            return nearest;
        }
        match ConventionalWorktree::around(&path) {
            Some(worktree) if worktree.main_tree == self.main_tree() && !worktree.top.is_file() => {
                Self {
                    root: worktree.top.into(),
                    ..self.clone()
                }
            }
            _ if is_ours => nearest,
            _ => self.clone(),
        }
    }

    /// Whether its root is the top of a working tree that is still there.
    pub fn is_checked_out(&self) -> bool {
        self.has(".git")
    }
}
