//! The service as its clients see it: how it is found and started, and the files they share with
//! it.

mod agent_writes;
mod event_filter;
mod http;
pub mod inbox;
mod launch;
pub mod log;
mod stranded;

use std::path::PathBuf;

pub use self::agent_writes::screen_agent_write;
pub use self::event_filter::{EventFilter, expire_private_words};
pub(crate) use self::http::http_client;
pub use self::http::{Client, VERSION_HEADER};
pub use self::launch::{is_running, program, server_command};
pub use self::stranded::StrandedErasure;
use crate::base::Result;
use crate::config::Home;

/// Held by the service for its whole life.
pub const LOCK: &str = "service.lock";
/// Says why the service could not start, or what keeps failing in it. It is gone when all is well.
pub const FAULT: &str = "service.fault";
/// The service's own log.
pub const LOG: &str = "service.log";

/// The private socket, or on Windows the named pipe, of a data directory's service.
pub fn socket(home: &Home) -> Result<PathBuf> {
    let real = dunce::canonicalize(home.path()).map_err(crate::base::Error::io(home.path()))?;
    let name = || crate::base::text::digest(&[&real.to_string_lossy()]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // A socket's path has room for about 100 bytes. `TMPDIR` would differ from client to
        // client.
        if real.as_os_str().len() < 88 {
            return Ok(real.join("service.sock"));
        }
        let owner = real.metadata()?.uid();
        let folder = PathBuf::from(format!("/tmp/memcore-{owner}"));
        std::fs::create_dir_all(&folder)?;
        if !folder
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir() && found.uid() == owner)
        {
            return Err(crate::base::ErrorKind::Denied
                .error(format!("{} belongs to someone else", folder.display())));
        }
        crate::base::files::private_folder(&folder)?;
        Ok(folder.join(name()))
    }
    #[cfg(not(unix))]
    Ok(format!(r"\\.\pipe\memcore-{}", name()).into())
}

/// Connects to the service of `home`, if it listens.
fn connect(home: &Home) -> Result<interprocess::local_socket::Stream> {
    use interprocess::local_socket::prelude::*;
    use interprocess::local_socket::{ConnectOptions, GenericFilePath};
    // A frozen service's queue fills up, and connecting must not wait for it.
    let waiting = interprocess::ConnectWaitMode::Timeout(std::time::Duration::from_millis(100));
    Ok(ConnectOptions::new()
        .name(socket(home)?.to_fs_name::<GenericFilePath>()?)
        .wait_mode(waiting)
        .connect_sync()?)
}
