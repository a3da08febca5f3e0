//! Private folders, atomic writes and locks that end with their process.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::error::{Error, ErrorKind, Result};
use super::limits;

/// Makes a folder that only its owner can enter, whatever the umask.
pub fn create_private_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::io(path))?;
    #[cfg(unix)]
    if is_open_to_others(&fs::metadata(path)?) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).map_err(Error::io(path))?;
    }
    Ok(())
}

/// Whether anyone but its owner has a permission on a file or folder.
#[cfg(unix)]
pub(crate) fn is_open_to_others(metadata: &fs::Metadata) -> bool {
    metadata.permissions().mode() & 0o077 != 0
}

/// Replaces a file in one step, through any symlink, keeping its permissions. A new file is
/// private.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let target = link_target(path).map_err(Error::io(path))?;
    write_and_rename(&target, contents).map_err(Error::io(path))?;
    sync(folder_of(&target))
}

/// The file that a write to `path` would reach. It need not exist.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    if let Ok(existing) = fs::canonicalize(path) {
        return Ok(existing);
    }
    if let Ok(dangling_target) = fs::read_link(path) {
        return Ok(folder_of(path).join(dangling_target));
    }
    std::path::absolute(path)
}

/// Writes a temporary file beside `target`, and renames it to `target` once it is on the disk.
fn write_and_rename(target: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = folder_of(target);
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    if let Ok(old) = fs::metadata(target) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target).map_err(|failure| failure.error)?;
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// Waits until a file's contents, or a folder's list of names, would outlast a power loss.
pub fn sync(path: &Path) -> Result<()> {
    if cfg!(windows) && path.is_dir() {
        return Ok(());
    }
    let file = File::options()
        .read(true)
        .write(cfg!(windows))
        .open(path)
        .map_err(Error::io(path))?;
    file.sync_all().map_err(Error::io(path))
}

/// A file's text, if the file is there. One of more than `limit` bytes is refused unread.
pub fn read(path: &Path, limit: usize) -> Result<Option<String>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    limits::check("bytes in the file", file.metadata()?.len() as usize, limit)?;
    // A pipe or a device reports no size, so the read itself is limited too.
    let text = io::read_to_string(file.take(limit as u64 + 1))?;
    limits::check("bytes in the file", text.len(), limit)?;
    Ok(Some(text))
}

/// The last `bytes` of a regular file. Opening anything else, such as a pipe, could block.
pub fn read_tail(path: &Path, bytes: u64) -> Option<String> {
    let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
    let start = metadata.len().saturating_sub(bytes);
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut tail = Vec::with_capacity((metadata.len() - start) as usize);
    file.take(bytes).read_to_end(&mut tail).ok()?;
    Some(match String::from_utf8(tail) {
        Ok(text) => text,
        Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned(),
    })
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

/// Options that make a file readable by its owner alone.
pub fn private_file_options() -> fs::OpenOptions {
    let mut options = File::options();
    options.create(true);
    #[cfg(unix)]
    options.mode(0o600);
    options
}

/// A lock on a file, released when it is dropped or its process dies.
#[derive(Debug)]
pub struct Lock(File);

/// How long to wait for a lock before reporting that its holder is stuck.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(1);

/// [`File::try_lock`] or [`File::try_lock_shared`].
type TryLock = fn(&File) -> Result<(), TryLockError>;

impl Lock {
    /// The exclusive lock, unless someone holds it.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        Self::take(path, File::try_lock)
    }

    /// Waits for the exclusive lock.
    pub async fn exclusive(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock).await
    }

    /// Waits for a shared lock, which conflicts only with the exclusive one.
    pub async fn shared(path: &Path) -> Result<Self> {
        Self::wait(path, File::try_lock_shared).await
    }

    fn take(path: &Path, try_lock: TryLock) -> Result<Option<Self>> {
        let file = private_file_options()
            .write(true)
            .open(path)
            .map_err(Error::io(path))?;
        match try_lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io(path)(error)),
        }
    }

    async fn wait(path: &Path, try_lock: TryLock) -> Result<Self> {
        let start = Instant::now();
        while start.elapsed() < LOCK_TIMEOUT {
            if let Some(lock) = Self::take(path, try_lock)? {
                return Ok(lock);
            }
            tokio::time::sleep(LOCK_POLL_INTERVAL).await;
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
