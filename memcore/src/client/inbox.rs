//! Events on their way from a hook to the service: one file each, deleted once the store has them.

use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::log;
use crate::api::Memory;
use crate::base::{Error, ErrorKind, Result, files};
use crate::config::{Home, Workspace};
use crate::model::{Event, Scope};

/// Files that are captured in one commit.
const BATCH: usize = 256;

/// One file of the inbox.
#[derive(Serialize, Deserialize)]
pub struct InboxEntry {
    /// Whose events they are.
    pub scope: Scope,
    /// What happened, already redacted.
    pub events: Vec<Event>,
    /// The hook's working folder, when the settings were unreadable, so exclusions are still to be
    /// checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<PathBuf>,
}

fn folder(home: &Home) -> PathBuf {
    home.join("inbox")
}

/// Puts a letter in the inbox. Its name sorts by the time of its events. Returns its path.
pub fn post(home: &Home, entry: &InboxEntry) -> Result<PathBuf> {
    let at = entry
        .events
        .first()
        .and_then(|event| event.at)
        .unwrap_or_default();
    let path = folder(home.prepare()?).join(format!(
        "{:020}-{}.json",
        at.as_nanosecond(),
        std::process::id()
    ));
    let (draft, json) = (path.with_extension("part"), serde_json::to_vec(entry)?);
    std::fs::create_dir_all(folder(home)).map_err(Error::io(home.path()))?;
    let written = files::private_file()
        .write(true)
        .open(&draft)
        .and_then(|mut file| file.write_all(&json));
    written
        .and_then(|()| std::fs::rename(&draft, &path))
        .inspect_err(|_| drop(std::fs::remove_file(&draft)))
        .map_err(Error::io(&path))?;
    Ok(path)
}

fn with_extension(home: &Home, extension: &str) -> Vec<PathBuf> {
    let paths = folder(home)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .sorted()
        .collect()
}

/// Whether no event waits.
pub fn is_empty(home: &Home) -> bool {
    with_extension(home, "json").is_empty()
}

/// How many events wait, and how many could not be read.
pub fn count(home: &Home) -> (usize, usize) {
    (
        with_extension(home, "json").len(),
        with_extension(home, "bad").len(),
    )
}

/// Puts the files that were set aside back in line: a newer release may be able to read them.
pub fn retry_bad(home: &Home) -> Result<()> {
    with_extension(home, "bad")
        .iter()
        .try_for_each(|path| Ok(std::fs::rename(path, path.with_extension("json"))?))
}

/// The files that are not on their way to the store: those set aside, and those that a hook left
/// half written.
pub(super) fn stranded(home: &Home) -> Vec<PathBuf> {
    let abandoned = |path: &PathBuf| {
        path.metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_secs() > 5))
    };
    with_extension(home, "part")
        .into_iter()
        .filter(abandoned)
        .chain(with_extension(home, "bad"))
        .collect()
}

fn set_aside(path: &Path, why: &Error) -> Result<()> {
    // The message of a parsing error can quote the text.
    tracing::warn!("{} was set aside: {:?}", path.display(), why.kind);
    std::fs::rename(path, path.with_extension("bad")).map_err(Error::io(path))
}

/// Captures every event that waits. `main` has the user's settings.
pub async fn drain(home: &Home, main: &Home, memory: &dyn Memory) -> Result<()> {
    for paths in with_extension(home, "json").chunks(BATCH) {
        let mut entries = Vec::new();
        for path in paths {
            match std::fs::read(path)
                .map_err(Error::from)
                .and_then(|json| Ok(serde_json::from_slice::<InboxEntry>(&json)?))
            {
                Ok(entry) => {
                    entries.extend(checked(home, main, path, entry)?.map(|entry| (path, entry)))
                }
                Err(error) => set_aside(path, &error)?,
            }
        }
        let mut runs: Vec<_> = entries
            .chunk_by(|a, b| a.1.scope == b.1.scope)
            .rev()
            .collect();
        while let Some(run) = runs.pop() {
            let (scope, events) = (
                &run[0].1.scope,
                run.iter()
                    .flat_map(|(_, entry)| entry.events.clone())
                    .collect::<Vec<_>>(),
            );
            match memory.scoped(scope.clone()).observe(events.clone()).await {
                Ok(outcomes) => {
                    let entries = events.iter().zip(outcomes).map(|(event, outcome)| {
                        let entry = log::Entry::new(
                            scope,
                            &event.session,
                            event.what.name(),
                            outcome.reason,
                        );
                        log::Entry {
                            at: event.at.unwrap_or(entry.at),
                            ids: outcome.ids,
                            ..entry
                        }
                    });
                    log::append(home, &entries.collect::<Vec<_>>());
                    run.iter().try_for_each(|(path, _)| files::remove(path))?;
                }
                Err(error)
                    if !matches!(
                        error.kind,
                        ErrorKind::Invalid | ErrorKind::Limit | ErrorKind::Denied
                    ) =>
                {
                    return Err(error);
                }
                Err(error) if run.len() == 1 => set_aside(run[0].0, &error)?,
                Err(_) => runs.extend(run.chunks(1).rev()),
            }
        }
    }
    Ok(())
}

/// The letter, unless the settings, now that they can be read, exclude it or send it elsewhere.
fn checked(
    home: &Home,
    main: &Home,
    path: &Path,
    mut entry: InboxEntry,
) -> Result<Option<InboxEntry>> {
    let Some(folder) = entry.unchecked.take() else {
        return Ok(Some(entry));
    };
    let workspace = Workspace::new(
        main.clone(),
        main.config()?,
        crate::git::Folder::of(&folder),
        &folder,
    )?;
    match (workspace.excluded, workspace.home == *home) {
        (false, true) => return Ok(Some(entry)),
        (false, false) => drop(post(&workspace.home, &entry)?),
        (true, _) => {}
    }
    files::remove(path).map(|()| None)
}
