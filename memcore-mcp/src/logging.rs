//! The service's log: a file that never grows past a limit.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, panic};

use memcore::internal::files;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const MAX_LOG_BYTES: u64 = 1 << 20;

/// Logs memcore's own messages from `level` on. Those of libraries could quote a record.
pub fn start(path: PathBuf, level: &str) {
    let level = level.parse().unwrap_or(Level::WARN);
    let _ = tracing_subscriber::registry()
        .with(fmt::layer().with_writer(move || open_log(&path)))
        .with(Targets::new().with_target("memcore", level))
        .try_init();
    panic::set_hook(Box::new(|panic| {
        tracing::error!("panicked at {:?}", panic.location())
    }));
}

/// Opens the log for one message, after rotating it if it is full. If it cannot be opened, the
/// message is dropped.
fn open_log(path: &Path) -> Box<dyn Write> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
        let _ = fs::rename(path, path.with_added_extension("1"));
    }
    match files::private_file_options().append(true).open(path) {
        Ok(file) => Box::new(file),
        Err(_) => Box::new(io::sink()),
    }
}
