//! Following a session that was started above repositories into the one that it works in. Hooks and
//! imports share this, so that both put an event in the same project.

use std::path::{Path, PathBuf};

use memcore::capture::{Event, What};
use memcore::internal::client::working_path;
use memcore::{Folder, Result, Workspace};
use serde::{Deserialize, Serialize};

/// Gives the workspace of a folder.
pub type OpenWorkspace<'a> = &'a dyn Fn(&Path) -> Result<Workspace>;

/// Where the events of a session go.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// To the project of the folder that it was started in.
    #[default]
    Launch,
    /// To the repository that it last worked in.
    Repository(PathBuf),
    /// To a repository that has its own data directory. The agent goes on knowing what it saw
    /// there, so the session never leaves it.
    OwnStore(PathBuf),
    /// Nowhere, from now on: it has worked in an excluded repository.
    Excluded,
}

impl Route {
    /// Whether a session that was started in `launch` can enter a repository.
    pub fn can_leave(launch: &Workspace) -> bool {
        !launch.excluded && !launch.folder.is_marked()
    }

    pub fn repository(&self) -> Option<&Path> {
        match self {
            Self::Repository(root) | Self::OwnStore(root) => Some(root),
            Self::Launch | Self::Excluded => None,
        }
    }

    /// The route from `event` on, if that enters another repository.
    pub fn after(
        &self,
        event: &Event,
        cwd: &Path,
        launch: &Workspace,
        open: OpenWorkspace,
    ) -> Result<Option<Self>> {
        let is_final = matches!(self, Self::OwnStore(_) | Self::Excluded);
        let is_step = matches!(
            event.what,
            What::Read { .. } | What::Edit { .. } | What::Command { .. }
        );
        if is_final || !is_step || !Self::can_leave(launch) {
            return Ok(None);
        }
        let Some(root) = repository_below(launch, &working_path(event, cwd)) else {
            return Ok(None);
        };
        if self.repository() == Some(&root) {
            return Ok(None);
        }
        let entered = open(&root)?;
        Ok(Some(if entered.excluded {
            Self::Excluded
        } else if entered.home == launch.home {
            Self::Repository(root)
        } else {
            Self::OwnStore(root)
        }))
    }

    /// The workspace that it leads to.
    pub fn workspace(&self, launch: &Workspace, open: OpenWorkspace) -> Result<Workspace> {
        match self.repository() {
            Some(root) => open(root),
            None => Ok(Workspace {
                excluded: launch.excluded || *self == Self::Excluded,
                ..launch.clone()
            }),
        }
    }
}

/// The root of the outermost repository that lies below `launch` and holds `path`. Those in hidden
/// or ignored folders are tools and dependencies, and not the user's work.
fn repository_below(launch: &Workspace, path: &Path) -> Option<PathBuf> {
    let relative = launch.folder.relative(path)?;
    if launch.config.capture.ignores(&relative) {
        return None;
    }
    let mut folder = launch.folder.root.clone();
    for name in relative.split('/') {
        if name.starts_with('.') {
            return None;
        }
        folder.push(name);
        if Folder::is_root(&folder) {
            return Some(folder);
        }
    }
    None
}
