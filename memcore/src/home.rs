//! The data directory, and where things are in it.

use std::path::{Path, PathBuf};

use crate::config::{more_exclusions, patterns};
use crate::pattern::Pattern;
use crate::project::Folder;
use crate::{Config, Error, ErrorKind, Result, files, text};

/// The value of an environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The user's home folder.
pub fn user_home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// `path` with a leading `~` or `$HOME` as the user's home folder.
pub(crate) fn expanded(path: &str) -> PathBuf {
    const SPELLINGS: [&str; 5] = ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];
    let below_home = SPELLINGS.iter().find_map(|home| Path::new(path).strip_prefix(home).ok());
    below_home.map_or_else(|| path.into(), |rest| user_home().join(rest))
}

/// Where models and the ONNX Runtime are kept: `MEMCORE_CACHE`, or `~/.cache/memcore`.
pub fn cache() -> PathBuf {
    let folder = expanded(variable("MEMCORE_CACHE").as_deref().unwrap_or("~/.cache/memcore"));
    std::path::absolute(&folder).unwrap_or(folder)
}

/// A data directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Home(PathBuf);

impl Home {
    /// The data directory at `path`. It need not exist.
    pub fn at(path: &Path) -> Result<Self> {
        let path = path.to_str().map_or_else(|| path.to_owned(), expanded);
        Ok(Self(std::path::absolute(&path).map_err(Error::io(&path))?.components().collect()))
    }

    /// The user's data directory: `MEMCORE_HOME`, or `~/.memcore`.
    pub fn main() -> Result<Self> {
        match variable("MEMCORE_HOME") {
            Some(path) => Self::at(path.as_ref()),
            None if user_home().is_absolute() => Ok(Self::usual()),
            None => Err(ErrorKind::Invalid.error("there is no home folder to keep data in").hint("set MEMCORE_HOME")),
        }
    }

    pub(crate) fn usual() -> Self {
        Self(user_home().join(".memcore"))
    }

    /// Makes the directory, private to its owner.
    pub fn prepare(&self) -> Result<&Self> {
        files::private_folder(&self.0).map(|()| self)
    }

    /// The directory.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A file or folder in it.
    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The store's folder.
    pub fn store(&self) -> PathBuf {
        self.join("store")
    }

    /// Its settings: the defaults if it has no `config.toml`.
    pub fn config(&self) -> Result<Config> {
        let path = self.join("config.toml");
        let toml = text::read_file(&path)?;
        // The defaults would exclude nothing.
        if toml.is_none() && path.is_symlink() {
            let error = ErrorKind::Invalid.error("it is a link to a file that is not there");
            return Err(error.at(path.display()).hint("mend or remove the link"));
        }
        Config::parse(&toml.unwrap_or_default()).map_err(|error| error.at(path.display()))
    }

    /// The data directories that its settings give to chosen folders, if those can be read, and then itself.
    pub fn with_others(&self) -> Result<Vec<Self>> {
        let others = self.config().map(|config| config.stores).unwrap_or_default();
        others.iter().map(|store| store.directory(self)).chain([Ok(self.clone())]).collect()
    }

    /// Sets one setting in `config.toml`, such as `["context", "budget"]`. Comments stay.
    pub fn set(&self, name: &[&str], value: serde_json::Value) -> Result<()> {
        let path = self.prepare()?.join("config.toml");
        let edited = crate::install::edited(
            &text::read_file(&path)?.unwrap_or_default(),
            &[&crate::install::Edit::key(&path, name, value)],
            true,
        )?;
        Config::parse(&edited)?;
        files::replace(&path, edited.as_bytes())
    }

    /// A key or token that is kept in the `keys` folder. A file that others can read is refused.
    pub fn key(&self, name: &str) -> Result<Option<String>> {
        let path = self.join("keys").join(name);
        #[cfg(unix)]
        if path.metadata().is_ok_and(|file| std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o077 != 0) {
            return Err(ErrorKind::Denied
                .error(format!("others can read {}", path.display()))
                .hint("run chmod 600 on it"));
        }
        Ok(text::read_file(&path)?.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()))
    }

    /// Keeps a key or token in a private file.
    pub fn set_key(&self, name: &str, key: &str) -> Result<()> {
        files::replace(&self.prepare()?.join("keys").join(name), key.trim().as_bytes())
    }

    /// Erases everything that memcore keeps in it, and then the directory if nothing else is there.
    pub fn purge(&self) -> Result<()> {
        const OWN: [&str; 11] = [
            "store",
            "inbox",
            "private",
            "bin",
            "keys",
            "config.toml",
            "paused",
            "imported.json",
            "events.log",
            "service.",
            "hook.fault",
        ];
        for entry in self.0.read_dir().into_iter().flatten() {
            let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
            let is_own = |own: &&str| name == *own || own.contains('.') && name.starts_with(own);
            if OWN.iter().any(is_own)
                && (name != "bin"
                    || path.join("memcore-mcp").with_extension(std::env::consts::EXE_EXTENSION).exists()
                        && path.read_dir()?.flatten().all(|file| {
                            ["memcore", "onnxruntime"]
                                .iter()
                                .any(|own| file.file_name().to_string_lossy().contains(own))
                        }))
            {
                if path.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
                    .map_err(Error::io(&path))?;
            }
        }
        let _ = std::fs::remove_dir(&self.0);
        Ok(())
    }

    /// Whether `memcore pause` is in force.
    pub fn is_paused(&self) -> bool {
        self.join("paused").exists()
    }

    /// Stops or resumes capture and context.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        let marker = self.prepare()?.join("paused");
        if paused { files::replace(&marker, b"") } else { files::remove(&marker) }
    }
}

/// Where a folder's memory is, and the settings that hold for it. Every entry point starts here.
#[derive(Clone, Debug)]
pub struct Place {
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

impl Place {
    /// The place of the folder at `path`.
    pub fn of(path: &Path) -> Result<Self> {
        let main = Home::main()?;
        Self::new(main.clone(), main.config()?.overridden()?, Folder::of(path), path)
    }

    /// The place of `folder`, for work in `path` inside it, under these settings.
    pub fn new(main: Home, config: Config, folder: Folder, path: &Path) -> Result<Self> {
        let mut home = main.clone();
        for store in config.stores.iter().rev() {
            if covers(&patterns("stores.folders", &store.folders)?, Pattern::matches, &folder, path) {
                home = store.directory(&main)?;
            }
        }
        let exclusions = patterns("capture.exclude", &config.capture.exclude)?;
        let excluded = covers(&exclusions, Pattern::excludes, &folder, path);
        Ok(Self { excluded, folder, main, home, config })
    }

    /// The place of the folder at `path` while the settings cannot be read. It is excluded if they seem to say so.
    pub(crate) fn without_settings(path: &Path) -> Result<Self> {
        let place = Self::new(Home::main()?, Config::default(), Folder::of(path), path)?;
        // The service never sees this variable, so nothing can be put off until it is mended.
        let Ok(more) = more_exclusions() else { return Ok(Self { excluded: true, ..place }) };
        let toml = text::read_file(&place.main.join("config.toml")).ok().flatten().unwrap_or_default();
        let mut exclusions = patterns("MEMCORE_EXCLUDE", &more)?;
        if toml.to_lowercase().contains("lude") {
            exclusions.extend(Pattern::salvaged(&toml));
        }
        let excluded = covers(&exclusions, Pattern::excludes, &place.folder, path);
        Ok(Self { excluded, ..place })
    }

    /// Whether a file lies in an excluded folder, though the session does not.
    pub(crate) fn excludes_file(&self, file: &Path) -> bool {
        let exclusions = patterns("capture.exclude", &self.config.capture.exclude).unwrap_or_default();
        file.parent().is_some_and(|path| covers(&exclusions, Pattern::excludes, &self.folder, path))
    }

    /// What an agent that works here sees. `MEMCORE_PROJECT` names another project.
    pub fn scope(&self) -> crate::Scope {
        let named = |name| crate::Scope { global: true, ..crate::Scope::named(name) };
        variable("MEMCORE_PROJECT").map_or_else(|| crate::Scope::of(self.folder.clone()), named)
    }
}

/// Whether any of `patterns` covers work in `path`, which lies in `folder`.
fn covers(patterns: &[Pattern], matches: fn(&Pattern, &Path) -> bool, folder: &Folder, path: &Path) -> bool {
    if patterns.is_empty() {
        return false;
    }
    let inside = folder.root.join(folder.relative(path).unwrap_or_default());
    let paths = [&inside, folder.main_tree(), path];
    itertools::iproduct!(patterns, paths).any(|(pattern, path)| matches(pattern, path))
}
