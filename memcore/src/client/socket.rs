//! Where the local service listens, and plain connections to it.

use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, Stream};

use crate::base::{Error, Result, text};
#[cfg(unix)]
use crate::base::{ErrorKind, files};
use crate::config::Home;

/// A frozen service's queue fills up, and connecting must not wait for it.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(100);

/// The private socket, or on Windows the named pipe, of a data directory's service.
pub fn socket(home: &Home) -> Result<PathBuf> {
    let real_home = dunce::canonicalize(home.path()).map_err(Error::io(home.path()))?;
    socket_path(&real_home)
}

#[cfg(unix)]
fn socket_path(home: &Path) -> Result<PathBuf> {
    /// A socket's path has room for about 100 bytes, with the socket's own name.
    const MAX_HOME_BYTES: usize = 87;
    if home.as_os_str().len() <= MAX_HOME_BYTES {
        return Ok(home.join("service.sock"));
    }
    // `TMPDIR` is not used, since it would differ from client to client.
    let owner = home.metadata()?.uid();
    let folder = PathBuf::from(format!("/tmp/memcore-{owner}"));
    std::fs::create_dir_all(&folder)?;
    let is_owners_folder = folder
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == owner);
    if !is_owners_folder {
        let message = format!("{} belongs to someone else", folder.display());
        return Err(ErrorKind::Denied.error(message));
    }
    files::create_private_folder(&folder)?;
    Ok(folder.join(short_name(home)))
}

#[cfg(not(unix))]
fn socket_path(home: &Path) -> Result<PathBuf> {
    Ok(format!(r"\\.\pipe\memcore-{}", short_name(home)).into())
}

fn short_name(home: &Path) -> String {
    text::digest(&[&home.to_string_lossy()])
}

/// Connects to the service of `home`, if it listens.
pub(super) fn connect(home: &Home) -> Result<Stream> {
    let name = socket(home)?.to_fs_name::<GenericFilePath>()?;
    let options = ConnectOptions::new()
        .name(name)
        .wait_mode(ConnectWaitMode::Timeout(CONNECT_TIMEOUT));
    Ok(options.connect_sync()?)
}

/// Sends the admin request `name`, which needs no answer. An HTTP client would cost a hook more
/// than the rest of its work.
pub(super) fn notify(home: &Home, name: &str) -> Result<()> {
    let request = format!(
        "POST /admin/{name} HTTP/1.1\r\n\
         host: localhost\r\n\
         content-length: 0\r\n\
         connection: close\r\n\
         \r\n"
    );
    Ok(connect(home)?.write_all(request.as_bytes())?)
}
