//! What identifies the project of a folder, read without starting git.

mod outer;
mod reflog;
mod renames;
mod worktrees;

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use tokio::time::timeout;

use self::worktrees::ConventionalWorktree;

/// A file of this name makes its folder the root of a project. Its contents are ignored.
pub const MARKER: &str = ".memcore-project";

/// How long git may take to find a repository's first commit.
const GIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A working tree, and the marks by which its project is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Folder {
    /// The top of the working tree. Files are recorded relative to it.
    pub root: PathBuf,
    /// What worktrees share: git's common directory, or else the root.
    pub anchor: PathBuf,
    /// The remote as `host/path`, without scheme, credentials or port.
    pub remote: Option<String>,
    /// The anchor's inode and time of birth, which survive a move within one disk.
    pub stamp: Option<String>,
}

impl Folder {
    /// The nearest repository or marked folder at or above `path`, or else `path` itself.
    pub fn of(path: &Path) -> Self {
        let path = resolved(path);
        for root in path.ancestors() {
            if root.join(MARKER).is_file() {
                return Self::new(root, root.to_owned());
            }
            if let Some(anchor) = common_directory(root) {
                return Self::new(root, anchor);
            }
        }
        // A transcript can name a worktree that is gone, in a repository that is gone too.
        let anchor = match ConventionalWorktree::around(&path) {
            Some(worktree) if !path.exists() => worktree.main_tree.join(".git"),
            _ => path.clone(),
        };
        Self::new(&path, anchor)
    }

    /// Whether `path` is the top of a working tree, or a marked folder.
    pub fn is_root(path: &Path) -> bool {
        path.join(MARKER).is_file() || git_directory(path).is_some()
    }

    fn new(root: &Path, anchor: PathBuf) -> Self {
        let is_repository = anchor != root;
        Self {
            root: root.to_owned(),
            remote: if is_repository {
                read_remote(&anchor)
            } else {
                None
            },
            stamp: read_stamp(&anchor),
            anchor,
        }
    }

    /// The clone whose git directory is `anchor`, as it is now, if it is still there.
    pub(crate) fn at_anchor(anchor: &Path) -> Option<Self> {
        let is_repository = anchor.join("HEAD").is_file();
        if !is_repository {
            return None;
        }
        Some(Self {
            root: tree_around(anchor).unwrap_or(anchor).into(),
            anchor: anchor.into(),
            remote: read_remote(anchor),
            stamp: read_stamp(anchor),
        })
    }

    /// When its anchor was made, in nanoseconds since 1970, if the file system records that.
    pub(crate) fn birth(&self) -> Option<u128> {
        birth_in_stamp(self.stamp.as_ref()?)
    }

    /// Whether its root was there already when the anchor with this stamp was made.
    pub(crate) fn root_predates(&self, anchor_stamp: &str) -> bool {
        let root_birth = read_stamp(&self.root).as_deref().and_then(birth_in_stamp);
        match (root_birth, birth_in_stamp(anchor_stamp)) {
            (Some(root_birth), Some(anchor_birth)) => root_birth <= anchor_birth,
            _ => false,
        }
    }

    /// The branch that is checked out in the working tree, if one is.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_directory()?.join("HEAD")).ok()?;
        let branch = head.trim().strip_prefix("ref: refs/heads/")?;
        // A repository in the reftable format has this placeholder in the file.
        (branch != ".invalid").then(|| branch.into())
    }

    /// The git directory of the working tree, which may start above a marked folder.
    fn git_directory(&self) -> Option<PathBuf> {
        self.root.ancestors().find_map(git_directory)
    }

    /// The folder `path` relative to the top of its working tree, if it lies below that.
    pub fn subfolder(&self, path: &Path) -> Option<String> {
        self.tree_of(path)
            .relative(path)
            .filter(|relative| !relative.is_empty())
    }

    /// Whether the working tree is there, and lacks this file under any name that it was moved to.
    pub fn lacks(&self, file: &str) -> bool {
        if !self.root.exists() || self.has(file) {
            return false;
        }
        // An inherited record names its files from the root of its own project.
        let is_in_outer_folder = self
            .outer_roots()
            .iter()
            .any(|root| root.join(file).exists());
        !is_in_outer_folder && !self.has_moved(file)
    }

    fn has(&self, file: &str) -> bool {
        self.root.join(file).exists()
    }

    /// Takes a remote that a transcript recorded, when the folder is gone.
    #[must_use]
    pub fn or_remote(mut self, url: Option<&str>) -> Self {
        if !self.root.exists() {
            self.remote = url.and_then(normalised);
        }
        self
    }

    /// Whether it is a repository or has a marker file.
    pub fn is_marked(&self) -> bool {
        self.anchor != self.root || self.root.join(MARKER).is_file()
    }

    /// The main working tree, which differs from the root in a linked worktree.
    pub fn main_tree(&self) -> &Path {
        tree_around(&self.anchor).unwrap_or(&self.root)
    }

    /// The first choice of a name for its project: that of the main working tree, such as `api`.
    pub(crate) fn plain_name(&self) -> String {
        file_name(self.main_tree()).unwrap_or_else(|| "root".into())
    }

    /// The second choice, such as `shop/api`. It starts with the owner in the remote, or without a
    /// remote with the folder above.
    pub(crate) fn qualified_name(&self) -> String {
        let name = self.plain_name();
        let location = match &self.remote {
            Some(remote) => Path::new(remote),
            None => self.main_tree(),
        };
        match location.parent().and_then(file_name) {
            Some(parent) => format!("{parent}/{name}"),
            None => name,
        }
    }

    /// `path` relative to the root, with forward slashes, if it lies inside.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let has_parent_step = path.components().any(|part| part == Component::ParentDir);
        if !has_parent_step && let Some(relative) = self.strip_root(path) {
            return Some(relative);
        }
        self.strip_root(&resolved(&self.root.join(path)))
    }

    fn strip_root(&self, path: &Path) -> Option<String> {
        let below_root = path.strip_prefix(&self.root).ok()?;
        Some(below_root.to_string_lossy().replace('\\', "/"))
    }

    /// The repository's first commit. This starts git, so it is asked for rarely.
    pub(crate) async fn root_commit(&self) -> Option<String> {
        if self.anchor == self.root {
            return None;
        }
        let mut git = Command::new("git");
        git.arg("--git-dir")
            .arg(&self.anchor)
            .args(["rev-list", "--max-parents=0", "--first-parent", "HEAD"])
            .env("GIT_NO_LAZY_FETCH", "1")
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let Ok(Ok(output)) = timeout(GIT_TIMEOUT, git.output()).await else {
            return None;
        };
        if !output.status.success() {
            return None;
        }
        let commits = String::from_utf8(output.stdout).ok()?;
        commits.lines().next().map(String::from)
    }
}

fn file_name(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().into_owned())
}

/// `path` without symlinks, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for ancestor in path.ancestors() {
        if let Ok(real_ancestor) = dunce::canonicalize(ancestor)
            && let Ok(rest) = path.strip_prefix(ancestor)
        {
            // Collecting the components drops the separator that joining an empty path adds.
            return real_ancestor.join(rest).components().collect();
        }
    }
    path
}

/// The working tree that has `anchor` as its `.git`.
fn tree_around(anchor: &Path) -> Option<&Path> {
    if anchor.ends_with(".git") {
        anchor.parent()
    } else {
        None
    }
}

/// The git directory of the working tree whose top is `root`, if it is the top of one.
fn git_directory(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    // In a linked worktree or a submodule, `.git` is a file that names the git directory.
    let pointer = fs::read_to_string(dot_git).ok()?;
    Some(resolved(
        &root.join(pointer.strip_prefix("gitdir:")?.trim()),
    ))
}

/// The git directory that all worktrees of a repository share, if `root` is the top of one.
fn common_directory(root: &Path) -> Option<PathBuf> {
    let git_directory = git_directory(root)?;
    match fs::read_to_string(git_directory.join("commondir")) {
        Ok(common) => Some(resolved(&git_directory.join(common.trim()))),
        Err(_) => Some(git_directory),
    }
}

/// The remote of the repository at `anchor`: `host/path`, or a path for a clone of a local folder.
fn read_remote(anchor: &Path) -> Option<String> {
    let config = fs::read_to_string(anchor.join("config")).ok()?;
    let url = remote_url(&config)?;
    if let Some(remote) = normalised(url) {
        return Some(remote);
    }
    // The remote is then the anchor of the folder that was cloned.
    let origin = resolved(&anchor.parent()?.join(url.trim_start_matches("file://")));
    let origin_anchor = common_directory(&origin).unwrap_or(origin);
    Some(origin_anchor.to_string_lossy().into_owned())
}

/// The URL of `origin` in the text of a git `config`, or else that of the first remote.
fn remote_url(config: &str) -> Option<&str> {
    let mut section = "";
    let mut first_url = None;
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            section = line;
        } else if section.starts_with("[remote ")
            && let Some((name, value)) = line.split_once('=')
            && name.trim().eq_ignore_ascii_case("url")
        {
            let url = value.trim().trim_matches('"');
            if section.contains("\"origin\"") {
                return Some(url);
            }
            first_url.get_or_insert(url);
        }
    }
    first_url
}

/// `host/path` of a remote on another machine.
fn normalised(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, after_scheme)) => split_url(after_scheme)?,
        None => split_scp_address(url)?,
    };
    let host = authority.split(':').next()?;
    if host.is_empty() {
        return None;
    }
    let path = path.trim_matches('/').trim_end_matches(".git");
    Some(format!("{host}/{path}").to_lowercase())
}

/// The `host:port` and the `path` of `user:password@host:port/path?query`.
fn split_url(after_scheme: &str) -> Option<(&str, &str)> {
    let without_query = after_scheme.split(['?', '#']).next()?;
    let without_user = without_query.rsplit('@').next()?;
    without_user.split_once('/')
}

/// The `host` and the `path` of `user@host:path`.
fn split_scp_address(address: &str) -> Option<(&str, &str)> {
    let without_user = address.rsplit('@').next()?;
    let (host, path) = without_user.split_once(':')?;
    // A single letter is a Windows drive.
    let is_local_path = host.len() <= 1 || host.contains('/');
    if is_local_path {
        return None;
    }
    Some((host, path))
}

/// A folder's [stamp](Folder::stamp): `<inode>-<nanoseconds from 1970 to its birth>`.
fn read_stamp(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let created = metadata.created().ok()?;
    let birth = created.duration_since(UNIX_EPOCH).ok()?.as_nanos();
    #[cfg(unix)]
    let inode = metadata.ino();
    #[cfg(not(unix))]
    let inode = 0;
    Some(format!("{inode}-{birth}"))
}

fn birth_in_stamp(stamp: &str) -> Option<u128> {
    let (_inode, birth) = stamp.split_once('-')?;
    birth.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_remote_agree_and_lose_their_credentials() {
        for url in [
            "https://me:p@ss/word@Example.com/Team/api.git/",
            "git@example.com:team/api.git",
            "ssh://git@example.com:2222/team/api",
            "https://example.com/team/api?token=abc",
        ] {
            assert_eq!(
                normalised(url).as_deref(),
                Some("example.com/team/api"),
                "{url}"
            );
        }
        assert_eq!(normalised("../api"), None);
    }
}
