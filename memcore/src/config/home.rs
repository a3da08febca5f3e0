//! The data directory, and where things are in it.

use std::path::{Path, PathBuf};

use super::settings::Config;
use super::toml_file;
use crate::base::env::{expanded, user_home, variable};
use crate::base::{Error, ErrorKind, Result, files, text};

/// Where models and the ONNX Runtime are kept: `MEMCORE_CACHE`, or `~/.cache/memcore`.
pub fn cache() -> PathBuf {
    let folder = expanded(
        variable("MEMCORE_CACHE")
            .as_deref()
            .unwrap_or("~/.cache/memcore"),
    );
    std::path::absolute(&folder).unwrap_or(folder)
}

/// A data directory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Home(PathBuf);

impl Home {
    /// The data directory at `path`. It need not exist.
    pub fn at(path: &Path) -> Result<Self> {
        let path = path.to_str().map_or_else(|| path.to_owned(), expanded);
        Ok(Self(
            std::path::absolute(&path)
                .map_err(Error::io(&path))?
                .components()
                .collect(),
        ))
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

    /// The data directories that its settings give to chosen folders, if those can be read, and
    /// then itself.
    pub fn with_others(&self) -> Result<Vec<Self>> {
        let others = self
            .config()
            .map(|config| config.stores)
            .unwrap_or_default();
        others
            .iter()
            .map(|store| store.directory(self))
            .chain([Ok(self.clone())])
            .collect()
    }

    /// Sets one setting in `config.toml`, such as `["context", "budget"]`. Comments stay.
    pub fn set(&self, name: &[&str], value: serde_json::Value) -> Result<()> {
        let path = self.prepare()?.join("config.toml");
        let before = text::read_file(&path)?.unwrap_or_default();
        let name: Vec<String> = name.iter().map(|&part| part.into()).collect();
        let edited = toml_file::edited(&before, |table| toml_file::insert(table, &name, &value))
            .map_err(|why| {
                ErrorKind::Invalid
                    .error(why)
                    .at(path.display())
                    .hint("correct it, then try again")
            })?;
        Config::parse(&edited)?;
        files::replace(&path, edited.as_bytes())
    }

    /// A key or token that is kept in the `keys` folder. A file that others can read is refused.
    pub fn key(&self, name: &str) -> Result<Option<String>> {
        let path = self.join("keys").join(name);
        #[cfg(unix)]
        if path.metadata().is_ok_and(|file| {
            std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o077 != 0
        }) {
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
        files::replace(
            &self.prepare()?.join("keys").join(name),
            key.trim().as_bytes(),
        )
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
            let (path, name) = entry.map(|entry| {
                (
                    entry.path(),
                    entry.file_name().to_string_lossy().into_owned(),
                )
            })?;
            let is_own = |own: &&str| name == *own || own.contains('.') && name.starts_with(own);
            if OWN.iter().any(is_own)
                && (name != "bin"
                    || path
                        .join("memcore-mcp")
                        .with_extension(std::env::consts::EXE_EXTENSION)
                        .exists()
                        && path.read_dir()?.flatten().all(|file| {
                            ["memcore", "onnxruntime"]
                                .iter()
                                .any(|own| file.file_name().to_string_lossy().contains(own))
                        }))
            {
                if path.is_dir() {
                    std::fs::remove_dir_all(&path)
                } else {
                    std::fs::remove_file(&path)
                }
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
        if paused {
            files::replace(&marker, b"")
        } else {
            files::remove(&marker)
        }
    }
}
