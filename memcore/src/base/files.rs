//! Private folders, atomic writes and locks that end with their process.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::error::{Error, ErrorKind, Result};
use super::limits;

/// Makes a folder that only its owner can enter, whatever the umask.
pub fn private_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::io(path))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if fs::metadata(path)?.permissions().mode() & 0o077 != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))
                .map_err(Error::io(path))?;
        }
    }
    Ok(())
}

/// Replaces a file in one step, through any symlink, keeping its permissions. A new file is
/// private.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let folder_of = |path: &Path| path.parent().unwrap_or(Path::new(".")).to_owned();
        let dangling = || fs::read_link(path).map(|target| folder_of(path).join(target));
        let target = fs::canonicalize(path)
            .or_else(|_| dangling())
            .or_else(|_| std::path::absolute(path))?;
        fs::create_dir_all(folder_of(&target))?;
        let mut file = tempfile::NamedTempFile::new_in(folder_of(&target))?;
        file.write_all(contents)?;
        if let Ok(old) = fs::metadata(&target) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&target)
            .map(|_| folder_of(&target))
            .map_err(|failed| failed.error)
    };
    sync(&write().map_err(Error::io(path))?)
}

/// Waits until a file's contents, or a folder's list of names, would outlast a power loss.
pub fn sync(path: &Path) -> Result<()> {
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    let file = File::options().read(true).write(cfg!(windows)).open(path);
    file.and_then(|file| file.sync_all())
        .map_err(Error::io(path))
}

/// A file's text, if the file is there. One of more than `limit` bytes is refused unread.
pub fn read(path: &Path, limit: usize) -> Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    limits::check("bytes in the file", file.metadata()?.len() as usize, limit)?;
    // A pipe or a device has no size to tell.
    let text = std::io::read_to_string(file.take(limit as u64 + 1))?;
    limits::check("bytes in the file", text.len(), limit).map(|()| Some(text))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

/// Options that make a file readable by its owner alone.
pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// A lock on a file, released when it is dropped or its process dies.
#[derive(Debug)]
pub struct Lock(File);

/// How long to wait for a lock before reporting that its holder is stuck.
const TIMEOUT: Duration = Duration::from_secs(120);

impl Lock {
    /// The exclusive lock, unless someone holds it.
    pub fn attempt(path: &Path) -> Result<Option<Self>> {
        Self::take(path, File::try_lock)
    }

    /// Waits for the exclusive lock.
    pub async fn exclusive(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock).await
    }

    /// Waits for a lock that only the exclusive one excludes.
    pub async fn shared(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock_shared).await
    }

    fn take(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Option<Self>> {
        let file = private_file()
            .write(true)
            .open(path)
            .map_err(Error::io(path))?;
        match lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io(path)(error)),
        }
    }

    async fn wait(path: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        let start = Instant::now();
        while start.elapsed() < TIMEOUT {
            if let Some(lock) = Self::take(path, lock)? {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let message = format!(
            "another process has held {} for two minutes",
            path.display()
        );
        Err(ErrorKind::Unavailable
            .error(message)
            .hint("end or resume the process that is stuck"))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would leave it locked while a forked child shares the descriptor.
        let _ = self.0.unlock();
    }
}
