//! The service's log: a file that never grows past a limit.

use std::io::Write;
use std::path::PathBuf;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const MOST_BYTES: u64 = 1 << 20;

/// Logs memcore's own messages from `level` on. Those of libraries could quote a record.
pub fn start(path: PathBuf, level: &str) {
    let open = move || -> Box<dyn Write> {
        if path.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
            let _ = std::fs::rename(&path, path.with_added_extension("1"));
        }
        match memcore::internal::files::private_file()
            .append(true)
            .open(&path)
        {
            Ok(file) => Box::new(file),
            Err(_) => Box::new(std::io::sink()),
        }
    };
    let own = Targets::new().with_target("memcore", level.parse().unwrap_or(Level::WARN));
    let _ = tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(open))
        .with(own)
        .try_init();
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("panicked at {:?}", panic.location())
    }));
}
