//! The folder that is worked in, with its data directory and the settings that hold for it.

use std::path::Path;

use super::home::Home;
use super::pattern::Pattern;
use super::settings::{Config, more_exclusions, patterns};
use crate::base::env::variable;
use crate::base::{Result, text};
use crate::git::Folder;

/// Where a folder's memory is, and the settings that hold for it. Every entry point starts here.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The working tree.
    pub folder: Folder,
    /// The user's data directory, whose settings decide the rest.
    pub main: Home,
    /// The data directory of this folder.
    pub home: Home,
    /// The user's settings, with the overrides of the environment.
    pub config: Config,
    /// Whether the folder is excluded: neither recorded nor given context.
    pub excluded: bool,
}

impl Workspace {
    /// The place of the folder at `path`.
    pub fn of(path: &Path) -> Result<Self> {
        let main = Home::main()?;
        Self::new(
            main.clone(),
            main.config()?.overridden()?,
            Folder::of(path),
            path,
        )
    }

    /// The place of `folder`, for work in `path` inside it, under these settings.
    pub fn new(main: Home, config: Config, folder: Folder, path: &Path) -> Result<Self> {
        let mut home = main.clone();
        for store in config.stores.iter().rev() {
            if covers(
                &patterns("stores.folders", &store.folders)?,
                Pattern::matches,
                &folder,
                path,
            ) {
                home = store.directory(&main)?;
            }
        }
        let exclusions = patterns("capture.exclude", &config.capture.exclude)?;
        let excluded = covers(&exclusions, Pattern::excludes, &folder, path);
        Ok(Self {
            excluded,
            folder,
            main,
            home,
            config,
        })
    }

    /// The place of the folder at `path` while the settings cannot be read. It is excluded if they
    /// seem to say so.
    pub fn without_settings(path: &Path) -> Result<Self> {
        let workspace = Self::new(Home::main()?, Config::default(), Folder::of(path), path)?;
        // The service never sees this variable, so nothing can be put off until it is mended.
        let Ok(more) = more_exclusions() else {
            return Ok(Self {
                excluded: true,
                ..workspace
            });
        };
        let toml = text::read_file(&workspace.main.join("config.toml"))
            .ok()
            .flatten()
            .unwrap_or_default();
        let mut exclusions = patterns("MEMCORE_EXCLUDE", &more)?;
        if toml.to_lowercase().contains("lude") {
            exclusions.extend(Pattern::salvaged(&toml));
        }
        let excluded = covers(&exclusions, Pattern::excludes, &workspace.folder, path);
        Ok(Self {
            excluded,
            ..workspace
        })
    }

    /// Whether a file lies in an excluded folder, though the session does not.
    pub fn excludes_file(&self, file: &Path) -> bool {
        let exclusions =
            patterns("capture.exclude", &self.config.capture.exclude).unwrap_or_default();
        file.parent()
            .is_some_and(|path| covers(&exclusions, Pattern::excludes, &self.folder, path))
    }

    /// What an agent that works here sees. `MEMCORE_PROJECT` names another project.
    pub fn scope(&self) -> crate::model::Scope {
        let named = |name| crate::model::Scope {
            global: true,
            ..crate::model::Scope::named(name)
        };
        variable("MEMCORE_PROJECT")
            .map_or_else(|| crate::model::Scope::of(self.folder.clone()), named)
    }
}

/// Whether any of `patterns` covers work in `path`, which lies in `folder`.
fn covers(
    patterns: &[Pattern],
    matches: fn(&Pattern, &Path) -> bool,
    folder: &Folder,
    path: &Path,
) -> bool {
    if patterns.is_empty() {
        return false;
    }
    let inside = folder.root.join(folder.relative(path).unwrap_or_default());
    let paths = [&inside, folder.main_tree(), path];
    itertools::iproduct!(patterns, paths).any(|(pattern, path)| matches(pattern, path))
}
