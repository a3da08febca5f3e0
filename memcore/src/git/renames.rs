//! Following files that were moved, as git's index and recent commits show it.
//!
//! This starts git, so what it says is kept until the index or `HEAD` changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::{Folder, git_directory};

const STAGED: &[&str] = &["diff-index", "--cached", "HEAD"];
/// The commits that are read the first time, and those that are read after each change of `HEAD`.
const HISTORY: &[&str] = &["log", "--no-show-signature", "--format=", "-1000"];
const LATEST: &[&str] = &["log", "--no-show-signature", "--format=", "-50"];

/// How long a caller waits for git. A later answer serves the next caller.
const MAX_WAIT: Duration = Duration::from_millis(200);
const MAX_TREES: usize = 64;

/// By the git directory of each working tree.
static KNOWN: Mutex<BTreeMap<PathBuf, Renames>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Renames {
    /// When the index and the log of `HEAD` had last changed, as git was asked.
    index_changed: Option<SystemTime>,
    head_changed: Option<SystemTime>,
    /// From a path to those that it was moved to, and the other way.
    later: Links,
    earlier: Links,
}

type Links = BTreeMap<String, BTreeSet<String>>;

impl Folder {
    /// The paths that `file` had before it was moved, where no other file has taken them.
    pub(crate) fn former_paths(&self, file: &str) -> Vec<String> {
        let mut paths = self.linked_paths(file, |renames| &renames.earlier);
        paths.retain(|path| !self.has(path));
        paths
    }

    /// Whether `file` was moved to a path that exists.
    pub(super) fn has_moved(&self, file: &str) -> bool {
        let paths = self.linked_paths(file, |renames| &renames.later);
        paths.iter().any(|path| self.has(path))
    }

    /// Every path that can be reached from `file` by one link or several.
    fn linked_paths(&self, file: &str, links: fn(&Renames) -> &Links) -> Vec<String> {
        let Some(git_directory) = git_directory(&self.root) else {
            return Vec::new();
        };
        refresh(&git_directory);
        let known = known();
        let Some(links) = known.get(&git_directory).map(links) else {
            return Vec::new();
        };
        let mut reached = BTreeSet::new();
        let mut queue = vec![file];
        while let Some(path) = queue.pop() {
            let next = links.get(path).into_iter().flatten();
            queue.extend(
                next.map(String::as_str)
                    .filter(|path| reached.insert(*path)),
            );
        }
        reached.into_iter().map(String::from).collect()
    }
}

fn known() -> MutexGuard<'static, BTreeMap<PathBuf, Renames>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Asks git about what has changed since it was last asked.
fn refresh(git_directory: &Path) {
    let queries = take_due_queries(git_directory);
    if queries.is_empty() {
        return;
    }
    let git_directory = git_directory.to_owned();
    let (done, finished) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        for query in queries {
            let listing = list_renames(&git_directory, query).unwrap_or_default();
            let mut known = known();
            known
                .entry(git_directory.clone())
                .or_default()
                .add(&listing);
        }
        let _ = done.send(());
    });
    let _ = finished.recv_timeout(MAX_WAIT);
}

fn take_due_queries(git_directory: &Path) -> Vec<&'static [&'static str]> {
    let changed = |name| git_directory.join(name).metadata().ok()?.modified().ok();
    let index_changed = changed("index");
    let head_changed = changed("logs/HEAD");

    let mut known = known();
    if known.len() > MAX_TREES {
        known.clear();
    }
    let renames = known.entry(git_directory.into()).or_default();
    let mut queries = Vec::new();
    if renames.index_changed != index_changed {
        queries.push(STAGED);
    }
    if renames.head_changed != head_changed {
        queries.push(LATEST);
        if renames.head_changed.is_none() {
            queries.push(HISTORY);
        }
    }
    renames.index_changed = index_changed;
    renames.head_changed = head_changed;
    queries
}

/// The status and the path of each change, and a rename's new path, with a zero byte after each.
/// Git is not asked for renames alone, since it would then search the whole history for them.
fn list_renames(git_directory: &Path, query: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .arg("--git-dir")
        .arg(git_directory)
        // A repository's settings could name a program for git to run.
        .args(["-c", "core.fsmonitor=false"])
        .args(query)
        .args(["--find-renames", "--name-status", "-z"])
        .env("GIT_NO_LAZY_FETCH", "1")
        .env_remove("GIT_INDEX_FILE")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Renames {
    fn add(&mut self, listing: &str) {
        let mut fields = listing.split('\0');
        while let Some((status, path)) = fields.next_tuple() {
            if status.trim_start().starts_with('R')
                && let Some(new_path) = fields.next()
            {
                self.later
                    .entry(path.into())
                    .or_default()
                    .insert(new_path.into());
                self.earlier
                    .entry(new_path.into())
                    .or_default()
                    .insert(path.into());
            }
        }
    }
}
