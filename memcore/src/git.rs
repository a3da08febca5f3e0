//! What identifies the project of a folder, read without starting git.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A file of this name makes its folder the root of a project. Its contents are ignored.
pub const MARKER: &str = ".memcore-project";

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
        let found = path.ancestors().find_map(|root| {
            let marked = || root.join(MARKER).is_file().then(|| root.to_owned());
            Some((root, marked().or_else(|| common_directory(root))?))
        });
        // A transcript can name a worktree that is gone, in a repository that is gone too.
        let is_holder = |folder: &&Path| {
            folder.ends_with(".worktrees") || folder.ends_with(".claude/worktrees")
        };
        let main_tree = || {
            path.ancestors()
                .skip(1)
                .find(is_holder)?
                .ancestors()
                .skip(1)
                .find(|tree| !tree.ends_with(".claude"))
        };
        let (root, anchor) = found.unwrap_or_else(|| {
            (
                &path,
                main_tree()
                    .filter(|_| !path.exists())
                    .map_or(path.clone(), |tree| tree.join(".git")),
            )
        });
        let remote = (anchor != root).then(|| remote(&anchor)).flatten();
        Self {
            root: root.to_owned(),
            remote,
            stamp: stamp(&anchor),
            anchor,
        }
    }

    /// The clone whose git directory is `anchor`, as it is now, if it is still there.
    pub(crate) fn at_anchor(anchor: &Path) -> Option<Self> {
        let root = anchor
            .parent()
            .filter(|_| anchor.ends_with(".git"))
            .unwrap_or(anchor);
        let is_repository = anchor.join("HEAD").is_file();
        is_repository.then(|| Self {
            root: root.into(),
            anchor: anchor.into(),
            remote: remote(anchor),
            stamp: stamp(anchor),
        })
    }

    /// When its anchor was made, in nanoseconds since 1970, where the file system tells.
    pub(crate) fn birth(&self) -> Option<u128> {
        birth(self.stamp.as_ref()?)
    }

    /// Whether its root was there already when the anchor with this stamp was made.
    pub(crate) fn root_predates(&self, anchor_stamp: &str) -> bool {
        let root = stamp(&self.root).as_deref().and_then(birth);
        root.zip(birth(anchor_stamp))
            .is_some_and(|(root, anchor)| root <= anchor)
    }

    /// Whether the working tree is there, and lacks this file.
    pub fn lacks(&self, file: &str) -> bool {
        self.root.exists() && !self.root.join(file).exists()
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
        self.anchor
            .parent()
            .filter(|_| self.anchor.ends_with(".git"))
            .unwrap_or(&self.root)
    }

    /// Names for a new project, the plainest first: `api`, then `shop/api`.
    pub(crate) fn names(&self) -> [String; 2] {
        let last = |path: &Path| {
            path.file_name()
                .map(|name| name.to_string_lossy().into_owned())
        };
        let name = last(self.main_tree()).unwrap_or_else(|| "root".into());
        let above = self
            .remote
            .as_ref()
            .map_or(self.main_tree(), Path::new)
            .parent()
            .and_then(last);
        let qualified = above.map_or(name.clone(), |above| format!("{above}/{name}"));
        [name, qualified]
    }

    /// `path` relative to the root, with forward slashes, if it lies inside.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let inside = |path: &Path| {
            Some(
                path.strip_prefix(&self.root)
                    .ok()?
                    .to_string_lossy()
                    .replace('\\', "/"),
            )
        };
        let climbs = path
            .components()
            .any(|part| part == std::path::Component::ParentDir);
        inside(path)
            .filter(|_| !climbs)
            .or_else(|| inside(&resolved(&self.root.join(path))))
    }

    /// The repository's first commit. This starts git, so it is asked for rarely.
    pub(crate) async fn root_commit(&self) -> Option<String> {
        if self.anchor == self.root {
            return None;
        }
        let mut git = tokio::process::Command::new("git");
        git.arg("--git-dir").arg(&self.anchor).args([
            "rev-list",
            "--max-parents=0",
            "--first-parent",
            "HEAD",
        ]);
        let output = git
            .env("GIT_NO_LAZY_FETCH", "1")
            .stdin(std::process::Stdio::null())
            .kill_on_drop(true)
            .output();
        let output = tokio::time::timeout(std::time::Duration::from_secs(2), output)
            .await
            .ok()?
            .ok()?;
        String::from_utf8(output.stdout)
            .ok()
            .filter(|_| output.status.success())?
            .lines()
            .next()
            .map(Into::into)
    }
}

/// `path` without symlinks, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = |known: &Path| {
        Some(
            dunce::canonicalize(known)
                .ok()?
                .join(path.strip_prefix(known).ok()?),
        )
    };
    path.ancestors()
        .find_map(real)
        .map_or_else(|| path.clone(), |real| real.components().collect())
}

fn common_directory(root: &Path) -> Option<PathBuf> {
    let dot_git = root.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    let own = root.join(
        fs::read_to_string(dot_git)
            .ok()?
            .strip_prefix("gitdir:")?
            .trim(),
    );
    Some(resolved(
        &fs::read_to_string(own.join("commondir"))
            .map_or(own.clone(), |common| own.join(common.trim())),
    ))
}

/// The URL of `origin`, or else of the first remote.
fn remote(common: &Path) -> Option<String> {
    let config = fs::read_to_string(common.join("config")).ok()?;
    let (mut section, mut urls) = ("", Vec::new());
    for line in config.lines().map(str::trim) {
        match line.split_once('=') {
            _ if line.starts_with('[') => section = line,
            Some((name, url))
                if section.starts_with("[remote ") && name.trim().eq_ignore_ascii_case("url") =>
            {
                urls.push((
                    !section.contains("\"origin\""),
                    url.trim().trim_matches('"'),
                ));
            }
            _ => {}
        }
    }
    let url = urls.into_iter().min_by_key(|(other, _)| *other)?.1;
    normalised(url).or_else(|| {
        // A clone of a folder has that folder's remote, or else stands for the folder.
        let origin = resolved(&common.parent()?.join(url.trim_start_matches("file://")));
        Some(
            common_directory(&origin)
                .unwrap_or(origin)
                .to_string_lossy()
                .into_owned(),
        )
    })
}

/// `host/path` of a remote on another machine.
fn normalised(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => {
            let rest = rest.split(['?', '#']).next()?;
            rest.rsplit_once('@')
                .map_or(rest, |(_, rest)| rest)
                .split_once('/')?
        }
        None => url
            .rsplit('@')
            .next()?
            .split_once(':')
            .filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority
        .split(':')
        .next()
        .filter(|host| !host.is_empty())?;
    Some(format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase())
}

fn stamp(anchor: &Path) -> Option<String> {
    let metadata = anchor.metadata().ok()?;
    let born = metadata
        .created()
        .ok()?
        .duration_since(UNIX_EPOCH)
        .ok()?
        .as_nanos();
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let inode = 0;
    Some(format!("{inode}-{born}"))
}

fn birth(stamp: &str) -> Option<u128> {
    stamp.split_once('-')?.1.parse().ok()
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
