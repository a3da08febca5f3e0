//! The folder that is worked in, with its data directory and the settings that hold for it.

use std::path::Path;

use super::home::{CONFIG_FILE, Home};
use super::pattern::Pattern;
use super::settings::{Config, EXCLUDE_VARIABLE, exclusions_from_environment, parse_patterns};
use crate::base::env::variable;
use crate::base::{Result, text};
use crate::git::Folder;
use crate::model::Scope;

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
    /// The workspace of the folder at `path`.
    pub fn of(path: &Path) -> Result<Self> {
        let main = Home::main()?;
        let config = main.config()?.overridden()?;
        Self::new(main, config, Folder::of(path), path)
    }

    /// The workspace of `folder`, for work in `path` inside it, under these settings.
    pub fn new(main: Home, config: Config, folder: Folder, path: &Path) -> Result<Self> {
        let mut home = main.clone();
        // In reverse, so that the first store that matches wins.
        for store in config.stores.iter().rev() {
            if covers(&store.patterns()?, Pattern::matches, &folder, path) {
                home = store.directory(&main)?;
            }
        }
        let exclusions = config.capture.exclusions()?;
        let excluded = covers(&exclusions, Pattern::excludes, &folder, path);
        Ok(Self {
            folder,
            main,
            home,
            config,
            excluded,
        })
    }

    /// The workspace of the folder at `path` while the settings cannot be read. It is excluded if
    /// they seem to say so.
    pub fn without_settings(path: &Path) -> Result<Self> {
        let mut workspace = Self::new(Home::main()?, Config::default(), Folder::of(path), path)?;
        let Ok(from_environment) = exclusions_from_environment() else {
            // The service never sees the variable, so it could not check the folder later, as it
            // does once the file of settings is corrected.
            workspace.excluded = true;
            return Ok(workspace);
        };
        let mut exclusions = parse_patterns(EXCLUDE_VARIABLE, &from_environment)?;
        // This part of "exclude" is also in its usual misspellings.
        if let Ok(Some(toml)) = text::read_file(&workspace.main.join(CONFIG_FILE))
            && toml.to_lowercase().contains("lude")
        {
            exclusions.extend(Pattern::salvage_all(&toml));
        }
        workspace.excluded = covers(&exclusions, Pattern::excludes, &workspace.folder, path);
        Ok(workspace)
    }

    /// Whether a file lies in an excluded folder, though the session does not.
    pub fn excludes_file(&self, file: &Path) -> bool {
        let exclusions = self.config.capture.exclusions().unwrap_or_default();
        file.parent()
            .is_some_and(|path| covers(&exclusions, Pattern::excludes, &self.folder, path))
    }

    /// What an agent that works here sees. `MEMCORE_PROJECT` names another project.
    pub fn scope(&self) -> Scope {
        match variable("MEMCORE_PROJECT") {
            Some(name) => Scope {
                global: true,
                ..Scope::named(name)
            },
            None => Scope::of(self.folder.clone()),
        }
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
    let resolved = folder.root.join(folder.relative(path).unwrap_or_default());
    let paths = [&resolved, folder.main_tree(), path];
    patterns
        .iter()
        .any(|pattern| paths.iter().any(|path| matches(pattern, path)))
}
