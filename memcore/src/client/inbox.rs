//! Events on their way from a hook to the service: one file each, deleted once the store has them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::log;
use crate::api::Memory;
use crate::base::{Error, ErrorKind, Result, files};
use crate::config::{Home, Workspace};
use crate::git::Folder;
use crate::model::{Event, Observed, Scope};

/// Files that are captured in one commit.
const BATCH_SIZE: usize = 256;

/// The extension of a file that a hook is still writing.
const PARTIAL: &str = "part";
/// The extension of a file that waits for the service.
const WAITING: &str = "json";
/// The extension of a file that could not be read or captured, and was set aside.
const BAD: &str = "bad";

/// One file of the inbox.
#[derive(Serialize, Deserialize)]
pub struct InboxEntry {
    /// Whose events they are.
    pub scope: Scope,
    /// What happened, already redacted.
    pub events: Vec<Event>,
    /// The hook's working folder, if the hook could not read the settings. The exclusions then
    /// still have to be checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<PathBuf>,
}

fn folder(home: &Home) -> PathBuf {
    home.join("inbox")
}

/// Puts an entry in the inbox, and returns its path. The names sort by the time of the events.
pub fn post(home: &Home, entry: &InboxEntry) -> Result<PathBuf> {
    let time = entry.events.first().and_then(|event| event.at);
    let nanoseconds = time.unwrap_or_default().as_nanosecond();
    let name = format!("{nanoseconds:020}-{}.{WAITING}", std::process::id());
    let path = folder(home.prepare()?).join(name);
    let json = serde_json::to_vec(entry)?;
    fs::create_dir_all(folder(home)).map_err(Error::io(home.path()))?;
    let partial = path.with_extension(PARTIAL);
    if let Err(error) = write_and_rename(&partial, &path, &json) {
        let _ = fs::remove_file(&partial);
        return Err(Error::io(&path)(error));
    }
    Ok(path)
}

fn write_and_rename(partial: &Path, path: &Path, contents: &[u8]) -> io::Result<()> {
    files::private_file_options()
        .write(true)
        .open(partial)?
        .write_all(contents)?;
    fs::rename(partial, path)
}

/// The files of the inbox that have this extension, the oldest first.
fn list(home: &Home, extension: &str) -> Vec<PathBuf> {
    let Ok(files) = folder(home).read_dir() else {
        return Vec::new();
    };
    files
        .flatten()
        .map(|file| file.path())
        .filter(|path| path.extension() == Some(extension.as_ref()))
        .sorted()
        .collect()
}

/// Whether no event waits.
pub fn is_empty(home: &Home) -> bool {
    list(home, WAITING).is_empty()
}

/// How many events wait, and how many could not be read.
pub fn count(home: &Home) -> (usize, usize) {
    (list(home, WAITING).len(), list(home, BAD).len())
}

/// Queues the files that were set aside again: a newer release may be able to read them.
pub fn retry_bad(home: &Home) -> Result<()> {
    for path in list(home, BAD) {
        fs::rename(&path, path.with_extension(WAITING))?;
    }
    Ok(())
}

/// The files that are not on their way to the store: those that a hook left half written, and those
/// set aside.
pub(super) fn stranded(home: &Home) -> Vec<PathBuf> {
    let mut paths = list(home, PARTIAL);
    paths.retain(|path| is_abandoned(path));
    paths.extend(list(home, BAD));
    paths
}

/// Whether a partial file is too old for its hook to be writing it still.
fn is_abandoned(path: &Path) -> bool {
    const MAX_WRITE_SECONDS: u64 = 5;
    let Ok(modified) = path.metadata().and_then(|metadata| metadata.modified()) else {
        return false;
    };
    modified
        .elapsed()
        .is_ok_and(|age| age.as_secs() > MAX_WRITE_SECONDS)
}

fn set_aside(path: &Path, error: &Error) -> Result<()> {
    // Only the kind is logged, since the message of a parsing error can quote the text.
    tracing::warn!("{} was set aside: {:?}", path.display(), error.kind);
    fs::rename(path, path.with_extension(BAD)).map_err(Error::io(path))
}

/// A file of the inbox that was read.
struct InboxFile<'a> {
    path: &'a Path,
    entry: InboxEntry,
}

/// Captures every event that waits. `main` has the user's settings.
pub async fn drain(home: &Home, main: &Home, memory: &dyn Memory) -> Result<()> {
    for paths in list(home, WAITING).chunks(BATCH_SIZE) {
        let batch = read_batch(home, main, paths)?;
        // A stack of runs of files that share a scope, with the earliest run on top.
        let mut runs: Vec<_> = batch
            .chunk_by(|a, b| a.entry.scope == b.entry.scope)
            .rev()
            .collect();
        while let Some(run) = runs.pop() {
            match capture(home, run, memory).await {
                Ok(()) => {
                    for file in run {
                        files::remove(file.path)?;
                    }
                }
                Err(error) if !is_refusal(&error) => return Err(error),
                Err(error) if run.len() == 1 => set_aside(run[0].path, &error)?,
                // The files are tried one by one, to find those that are refused.
                Err(_) => runs.extend(run.chunks(1).rev()),
            }
        }
    }
    Ok(())
}

/// Whether the events themselves caused the error, so that trying again would not help.
fn is_refusal(error: &Error) -> bool {
    matches!(
        error.kind,
        ErrorKind::Invalid | ErrorKind::Limit | ErrorKind::Denied
    )
}

/// Reads the files that are to be captured in `home`. The others are set aside, moved or deleted.
fn read_batch<'a>(home: &Home, main: &Home, paths: &'a [PathBuf]) -> Result<Vec<InboxFile<'a>>> {
    let mut batch = Vec::new();
    for path in paths {
        match read_entry(path) {
            Ok(entry) => batch.extend(apply_settings(home, main, InboxFile { path, entry })?),
            Err(error) => set_aside(path, &error)?,
        }
    }
    Ok(batch)
}

fn read_entry(path: &Path) -> Result<InboxEntry> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// Checks a file against the settings, if its hook could not. The file is deleted if they exclude
/// its folder, and moved if they give the folder another data directory. Otherwise it is returned.
fn apply_settings<'a>(
    home: &Home,
    main: &Home,
    mut file: InboxFile<'a>,
) -> Result<Option<InboxFile<'a>>> {
    let Some(folder) = file.entry.unchecked.take() else {
        return Ok(Some(file));
    };
    let workspace = Workspace::new(main.clone(), main.config()?, Folder::of(&folder), &folder)?;
    if !workspace.excluded {
        if workspace.home == *home {
            return Ok(Some(file));
        }
        post(&workspace.home, &file.entry)?;
    }
    files::remove(file.path)?;
    Ok(None)
}

/// Captures the events of files that share a scope in one commit, and logs what came of each.
async fn capture(home: &Home, run: &[InboxFile<'_>], memory: &dyn Memory) -> Result<()> {
    let scope = &run[0].entry.scope;
    let events: Vec<_> = run
        .iter()
        .flat_map(|file| file.entry.events.clone())
        .collect();
    let outcomes = memory.scoped(scope.clone()).observe(events.clone()).await?;
    let log_entries: Vec<_> = events
        .iter()
        .zip(outcomes)
        .map(|(event, outcome)| log_entry(scope, event, outcome))
        .collect();
    log::append(home, &log_entries);
    Ok(())
}

fn log_entry(scope: &Scope, event: &Event, outcome: Observed) -> log::Entry {
    let entry = log::Entry::new(scope, &event.session, event.what.name(), outcome.reason);
    log::Entry {
        at: event.at.unwrap_or(entry.at),
        ids: outcome.ids,
        ..entry
    }
}
