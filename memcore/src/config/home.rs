//! The data directory, and where things are in it.

use std::env::consts::EXE_EXTENSION;
use std::fs;
use std::path::{Path, PathBuf};

use super::settings::Config;
use super::toml_file;
use crate::base::env::{expand_home, user_home, variable};
use crate::base::{Error, ErrorKind, Result, files, text};

pub(super) const CONFIG_FILE: &str = "config.toml";
const KEYS_FOLDER: &str = "keys";
/// An empty file that exists while `memcore pause` is in force.
const PAUSE_MARKER: &str = "paused";

/// Where models and the ONNX Runtime are kept: `MEMCORE_CACHE`, or `~/.cache/memcore`.
pub fn cache() -> PathBuf {
    let configured = variable("MEMCORE_CACHE");
    let folder = expand_home(configured.as_deref().unwrap_or("~/.cache/memcore"));
    std::path::absolute(&folder).unwrap_or(folder)
}

/// A data directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Home(PathBuf);

impl Home {
    /// The data directory at `path`. It need not exist.
    pub fn at(path: &Path) -> Result<Self> {
        let path = match path.to_str() {
            Some(text) => expand_home(text),
            None => path.to_owned(),
        };
        let absolute = std::path::absolute(&path).map_err(Error::io(&path))?;
        // Collecting the components drops a trailing separator.
        Ok(Self(absolute.components().collect()))
    }

    /// The user's data directory: `MEMCORE_HOME`, or `~/.memcore`.
    pub fn main() -> Result<Self> {
        match variable("MEMCORE_HOME") {
            Some(path) => Self::at(path.as_ref()),
            None if user_home().is_absolute() => Ok(Self::usual()),
            None => Err(ErrorKind::Invalid
                .error("there is no home folder to keep data in")
                .hint("set MEMCORE_HOME")),
        }
    }

    /// The data directory when no variable names another.
    pub fn usual() -> Self {
        Self(user_home().join(".memcore"))
    }

    /// Makes the directory, private to its owner.
    pub fn prepare(&self) -> Result<&Self> {
        files::create_private_folder(&self.0)?;
        Ok(self)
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
        let path = self.join(CONFIG_FILE);
        let toml = text::read_file(&path)?;
        // A broken link must not give the defaults, since they exclude nothing.
        if toml.is_none() && path.is_symlink() {
            let error = ErrorKind::Invalid.error("it is a link to a file that is not there");
            return Err(error.at(path.display()).hint("mend or remove the link"));
        }
        Config::parse(&toml.unwrap_or_default()).map_err(|error| error.at(path.display()))
    }

    /// The data directories that its settings give to chosen folders, if those can be read, and
    /// then itself.
    pub fn all_homes(&self) -> Result<Vec<Self>> {
        let mut homes = Vec::new();
        if let Ok(config) = self.config() {
            for store in &config.stores {
                homes.push(store.directory(self)?);
            }
        }
        homes.push(self.clone());
        Ok(homes)
    }

    /// Sets one setting in `config.toml`, such as `["context", "budget"]`. Comments stay.
    pub fn set(&self, name: &[&str], value: serde_json::Value) -> Result<()> {
        let path = self.prepare()?.join(CONFIG_FILE);
        let before = text::read_file(&path)?.unwrap_or_default();
        let name: Vec<String> = name.iter().map(|&part| part.into()).collect();
        let edited = toml_file::edited(&before, |table| toml_file::insert(table, &name, &value))
            .map_err(|reason| {
                ErrorKind::Invalid
                    .error(reason)
                    .at(path.display())
                    .hint("correct it, then try again")
            })?;
        Config::parse(&edited)?;
        files::replace(&path, edited.as_bytes())
    }

    /// A key or token that is kept in the `keys` folder. A file that others can read is refused.
    pub fn key(&self, name: &str) -> Result<Option<String>> {
        let path = self.join(KEYS_FOLDER).join(name);
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata()
            && files::is_open_to_others(&metadata)
        {
            return Err(ErrorKind::Denied
                .error(format!("others can read {}", path.display()))
                .hint("run chmod 600 on it"));
        }
        Ok(text::read_file(&path)?
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty()))
    }

    /// Keeps a key or token in a private file.
    pub fn set_key(&self, name: &str, key: &str) -> Result<()> {
        let path = self.prepare()?.join(KEYS_FOLDER).join(name);
        files::replace(&path, key.trim().as_bytes())
    }

    /// Erases everything that memcore keeps in it, and then the directory if nothing else is there.
    pub fn purge(&self) -> Result<()> {
        for entry in self.0.read_dir().into_iter().flatten() {
            let path = entry?.path();
            if !belongs_to_memcore(&path)? {
                continue;
            }
            if path.is_dir() {
                fs::remove_dir_all(&path).map_err(Error::io(&path))?;
            } else {
                fs::remove_file(&path).map_err(Error::io(&path))?;
            }
        }
        // This fails if the user keeps other files there.
        let _ = fs::remove_dir(&self.0);
        Ok(())
    }

    /// Whether `memcore pause` is in force.
    pub fn is_paused(&self) -> bool {
        self.join(PAUSE_MARKER).exists()
    }

    /// Stops or resumes capture and context.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        let marker = self.prepare()?.join(PAUSE_MARKER);
        if paused {
            files::replace(&marker, b"")
        } else {
            files::remove(&marker)
        }
    }
}

/// Whether memcore made this file or folder of a data directory.
fn belongs_to_memcore(path: &Path) -> Result<bool> {
    const NAMES: [&str; 6] = [
        "store",
        "inbox",
        "private",
        "sessions",
        KEYS_FOLDER,
        PAUSE_MARKER,
    ];
    /// These also cover longer names, such as `events.log.1`.
    const PREFIXES: [&str; 5] = [
        CONFIG_FILE,
        "imported.json",
        "events.log",
        "service.",
        "hook.fault",
    ];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if name == "bin" {
        return holds_only_our_programs(path);
    }
    Ok(NAMES.contains(&&*name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// Tells the `bin` that memcore installed itself in from one that the user keeps programs in.
fn holds_only_our_programs(folder: &Path) -> Result<bool> {
    let server = folder.join("memcore-mcp").with_extension(EXE_EXTENSION);
    if !server.exists() {
        return Ok(false);
    }
    Ok(folder.read_dir()?.flatten().all(|file| {
        let name = file.file_name();
        let name = name.to_string_lossy();
        name.contains("memcore") || name.contains("onnxruntime")
    }))
}
