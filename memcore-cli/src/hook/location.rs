//! Where a hook runs, and the settings that apply there.

use std::path::{Path, PathBuf};

use memcore::internal::client::{log, working_path};
use memcore::{Error, Result, Scope, Workspace};

use super::visit::Visit;
use crate::hosts::Hook;

pub struct Location {
    /// The folder that the session was started in, or the repository that it entered from there.
    pub folder: PathBuf,
    /// The folder that the agent is in now.
    pub cwd: PathBuf,
    pub workspace: Workspace,
    pub scope: Scope,
    /// The scope to ask for context in, whose folder is the worktree that the hook is about.
    pub context_scope: Scope,
    /// Why the settings could not be read.
    pub settings_error: Option<Error>,
    /// Its visit to a repository, if the session was started above one and has entered it.
    pub visit: Option<Visit>,
}

impl Location {
    pub fn of(hook: &Hook) -> Result<Self> {
        let mut folder = match &hook.folder {
            Some(folder) => folder.clone(),
            None => std::env::current_dir()?,
        };
        let cwd = hook.cwd.clone().unwrap_or_else(|| folder.clone());
        let (mut workspace, settings_error) = match Workspace::of(&folder) {
            Ok(workspace) => (workspace, None),
            Err(error) => (Workspace::without_settings(&folder)?, Some(error)),
        };
        let open = |path: &Path| Workspace::of(path).or_else(|_| Workspace::without_settings(path));
        let visit = Visit::follow(hook, &cwd, &workspace, &open)?;
        if let Some(visit) = &visit {
            workspace = visit.route.workspace(&workspace, &open)?;
            folder = workspace.folder.root.clone();
        }
        Ok(Self {
            scope: workspace.scope(),
            context_scope: context_scope(hook, &cwd, &workspace),
            folder,
            cwd,
            workspace,
            settings_error,
            visit,
        })
    }

    /// The folder that the session was started in, relative to the project's root.
    pub fn subfolder(&self) -> Option<String> {
        self.workspace.folder.subfolder(&self.folder)
    }

    pub fn log_entry(&self, session: &str, event: &str, outcome: &str) -> log::Entry {
        log::Entry::new(&self.scope, session, event, outcome)
    }
}

fn context_scope(hook: &Hook, cwd: &Path, workspace: &Workspace) -> Scope {
    let path = match hook.events.first() {
        Some(event) => working_path(event, cwd),
        None => cwd.into(),
    };
    let mut workspace = workspace.clone();
    let tree = workspace.folder.tree_of(&path);
    if tree.is_checked_out() {
        workspace.folder = tree;
    }
    workspace.scope()
}
