//! Starting the service on demand, and stopping it.

#[cfg(unix)]
use std::os::unix::process::CommandExt;
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::{FAULT_FILE, LOCK_FILE, socket};
use crate::base::files::Lock;
use crate::base::{Error, ErrorKind, Result, files, text};
use crate::config::{self, Home};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const START_POLL_INTERVAL: Duration = Duration::from_millis(3);
/// How long to wait for a service that was started before starting another.
const RESPAWN_INTERVAL: Duration = Duration::from_secs(2);
const STOP_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// One of memcore's programs: beside this one, or else its bare name, for `PATH`.
pub fn program(name: &str) -> PathBuf {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    if let Ok(this_program) = std::env::current_exe().and_then(dunce::canonicalize) {
        let sibling = this_program.with_file_name(&name);
        if sibling.is_file() {
            return sibling;
        }
    }
    name.into()
}

/// Whether a service holds the data directory.
pub fn is_running(home: &Home) -> bool {
    let lock_file = home.join(LOCK_FILE);
    lock_file.exists() && matches!(Lock::try_exclusive(&lock_file), Ok(None))
}

/// A command that runs `server`, or by default `memcore-mcp`, on the data directory `home`.
pub fn server_command(home: &Home, server: Option<&PathBuf>) -> Command {
    let main = Home::main();
    let mut command = Command::new(server.cloned().unwrap_or_else(|| program("memcore-mcp")));
    command
        .current_dir(home.path())
        .env("MEMCORE_HOME", home.path())
        .env("MEMCORE_CACHE", config::cache())
        .env("MEMCORE_MAIN_HOME", main.as_ref().unwrap_or(home).path());
    // Each request brings its own time zone.
    command.env_remove("TZ");
    command
}

/// Starts the service unless one runs. It outlives this process, and shares none of its streams.
pub fn spawn(home: &Home, server: Option<&PathBuf>) -> Result<()> {
    // Taking the lock also proves that the directory is writable. A service that could not write
    // there would have no way to report why it failed.
    if Lock::try_exclusive(&home.prepare()?.join(LOCK_FILE))?.is_none() {
        return Ok(());
    }
    let mut command = server_command(home, server);
    command
        .arg("serve")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    detach(&mut command);
    let mut child = command.spawn().map_err(|error| {
        let program = command.get_program().display();
        ErrorKind::Unavailable
            .error(format!("{program} could not be started: {error}"))
            .hint("keep memcore-mcp in the same folder as memcore, or on PATH")
    })?;
    if cfg!(unix) {
        // This child exits as soon as it has forked the service.
        child.wait()?;
    }
    Ok(())
}

/// A host that times a hook out kills its descendants. A second fork escapes that.
#[cfg(unix)]
fn detach(command: &mut Command) {
    // SAFETY: between fork and exec it makes only async-signal-safe calls.
    unsafe {
        command.pre_exec(|| match libc::fork() {
            -1 => Err(std::io::Error::last_os_error()),
            0 => {
                libc::setsid();
                Ok(())
            }
            _ => libc::_exit(0),
        });
    }
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    const DETACHED_PROCESS: u32 = 0x8;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// Waits until the service listens, starting it if need be. An error says why it does not.
pub async fn ensure_listening(home: &Home, server: Option<&PathBuf>) -> Result<()> {
    let start = Instant::now();
    let mut last_spawn: Option<Instant> = None;
    while socket::connect(home.prepare()?).is_err() {
        if !is_running(home) {
            // A fault from before the first spawn is that of an earlier service.
            let fault = text::read_file(&home.join(FAULT_FILE))?;
            if last_spawn.is_some()
                && let Some(fault) = fault
            {
                let error: Error = serde_json::from_str(&fault)?;
                return Err(error.at("the service could not start"));
            }
            if last_spawn.is_none_or(|time| time.elapsed() > RESPAWN_INTERVAL) {
                files::remove(&home.join(FAULT_FILE))?;
                spawn(home, server)?;
                last_spawn = Some(Instant::now());
            }
        }
        if start.elapsed() > START_TIMEOUT {
            return Err(ErrorKind::Unavailable
                .error("the service does not answer")
                .hint("see service.log in the data directory, or run `memcore doctor`"));
        }
        sleep(START_POLL_INTERVAL).await;
    }
    Ok(())
}

/// Stops the service if one runs, and waits until it is gone.
pub async fn stop(home: &Home) -> Result<()> {
    let start = Instant::now();
    while is_running(home) {
        if start.elapsed() > STOP_TIMEOUT {
            return Err(ErrorKind::Unavailable
                .error("the service does not stop")
                .hint("end the `memcore-mcp serve` process; nothing acknowledged is lost"));
        }
        // It may still be starting, and not listen yet.
        let _ = socket::notify(home, "stop");
        sleep(STOP_POLL_INTERVAL).await;
    }
    Ok(())
}
