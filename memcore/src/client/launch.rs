//! Starting the service on demand.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{FAULT, LOCK};
use crate::base::files::Lock;
use crate::base::{Error, ErrorKind, Result, files, text};
use crate::config::Home;

/// How long a start may take, and how long to wait before trying another.
const TIMEOUT: Duration = Duration::from_secs(30);
const AGAIN: Duration = Duration::from_secs(2);

/// One of memcore's programs: beside this one, or else its bare name, for `PATH`.
pub fn program(name: &str) -> PathBuf {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe()
        .and_then(dunce::canonicalize)
        .map(|own| own.with_file_name(&name));
    beside
        .ok()
        .filter(|path| path.is_file())
        .unwrap_or(name.into())
}

/// Whether a service holds the data directory.
pub fn is_running(home: &Home) -> bool {
    home.join(LOCK).exists() && matches!(Lock::attempt(&home.join(LOCK)), Ok(None))
}

/// `memcore-mcp`, or else `server`, set to work on the data directory `home`.
pub fn server_command(home: &Home, server: Option<&PathBuf>) -> Command {
    let mut command = Command::new(server.cloned().unwrap_or_else(|| program("memcore-mcp")));
    command
        .current_dir(home.path())
        .env("MEMCORE_HOME", home.path())
        .env("MEMCORE_CACHE", crate::config::cache());
    command.env(
        "MEMCORE_MAIN_HOME",
        Home::main().as_ref().unwrap_or(home).path(),
    );
    // Each request brings its own time zone.
    command.env_remove("TZ");
    command
}

/// Starts the service unless one runs. It outlives this process, and shares none of its streams.
pub fn spawn(home: &Home, server: Option<&PathBuf>) -> Result<()> {
    // A service that cannot write here could not leave word of why it failed, so that is found out
    // first.
    if Lock::attempt(&home.prepare()?.join(LOCK))?.is_none() {
        return Ok(());
    }
    let mut command = server_command(home, server);
    command
        .arg("serve")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    // SAFETY: between fork and exec it makes only async-signal-safe calls.
    unsafe {
        // A host that times a hook out kills its descendants. A second fork escapes that.
        std::os::unix::process::CommandExt::pre_exec(&mut command, || match libc::fork() {
            -1 => Err(std::io::Error::last_os_error()),
            0 => {
                libc::setsid();
                Ok(())
            }
            _ => libc::_exit(0),
        });
    }
    // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x8 | 0x200);
    let mut child = command.spawn().map_err(|error| {
        let error = ErrorKind::Unavailable.error(format!(
            "{} could not be started: {error}",
            command.get_program().display()
        ));
        error.hint("keep memcore-mcp in the same folder as memcore, or on PATH")
    })?;
    if cfg!(unix) {
        child.wait()?;
    }
    Ok(())
}

/// Waits until the service listens, starting it if need be. An error says why it does not.
pub async fn ensure(home: &Home, server: Option<&PathBuf>) -> Result<()> {
    let (start, mut tried) = (Instant::now(), None::<Instant>);
    while super::connect(home.prepare()?).is_err() {
        if !is_running(home) {
            if let Some(fault) = tried.and(text::read_file(&home.join(FAULT))?) {
                return Err(
                    serde_json::from_str::<Error>(&fault)?.at("the service could not start")
                );
            }
            if tried.is_none_or(|at| at.elapsed() > AGAIN) {
                files::remove(&home.join(FAULT))?;
                spawn(home, server)?;
                tried = Some(Instant::now());
            }
        }
        if start.elapsed() > TIMEOUT {
            return Err(ErrorKind::Unavailable
                .error("the service does not answer")
                .hint("see service.log in the data directory, or run `memcore doctor`"));
        }
        tokio::time::sleep(Duration::from_millis(3)).await;
    }
    Ok(())
}
