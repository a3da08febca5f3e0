//! Whether the clones of a project still belong together when one of them gets another remote.

use crate::git::Folder;

/// The last part of a remote, which stays when a repository moves to another owner or host.
fn repository_name(remote: &str) -> &str {
    let path = remote.trim_end_matches("/.git");
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether the remote of `folder` looks like the repository at `old_remote` in another place.
pub fn has_moved(folder: &Folder, old_remote: &str) -> bool {
    let Some(remote) = &folder.remote else {
        return false;
    };
    repository_name(remote) == repository_name(old_remote)
}

/// Splits the clones of a project after `folder` has left `old_remote`. The first list has `folder`
/// and the clones that stay together with it, and the second has the rest.
pub fn split_by_remote(
    folder: &Folder,
    old_remote: &str,
    others: Vec<Folder>,
) -> (Vec<Folder>, Vec<Folder>) {
    let (mut together, rest): (Vec<_>, Vec<_>) = others
        .into_iter()
        .partition(|other| stays_with(other, folder, old_remote));
    together.insert(0, folder.clone());
    (together, rest)
}

fn stays_with(other: &Folder, folder: &Folder, old_remote: &str) -> bool {
    let remote = other.remote.as_deref();
    let has_same_remote = other.remote == folder.remote;
    let is_cloned_from_folder = remote == Some(&folder.anchor.to_string_lossy());
    let has_yet_to_move = remote == Some(old_remote) && has_moved(folder, old_remote);
    has_same_remote || is_cloned_from_folder || has_yet_to_move
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;

    /// A clone whose name is its time of birth.
    fn clone(born: u8, remote: &str) -> Folder {
        let root = PathBuf::from(format!("/w/{born}"));
        Folder {
            anchor: root.join(".git"),
            root,
            remote: Some(remote.into()),
            stamp: Some(format!("1-{born}")),
        }
    }

    /// The clones that do not go on together with `folder`.
    fn leavers(folder: Folder, others: &[Folder]) -> Vec<u128> {
        let (_, rest) = split_by_remote(&folder, "host/org/starter", others.into());
        rest.iter().filter_map(Folder::birth).collect()
    }

    #[test]
    fn clones_part_when_their_remotes_differ() {
        assert_eq!(
            leavers(clone(1, "host/me/shop"), &[clone(2, "host/org/starter")]),
            [2]
        );
        assert_eq!(
            leavers(clone(2, "host/b/starter"), &[clone(1, "host/a/starter")]),
            [1]
        );
    }

    #[test]
    fn nobody_leaves_a_repository_that_moved() {
        assert!(leavers(clone(1, "host/me/shop"), &[]).is_empty());
        assert!(leavers(clone(2, "host/me/shop"), &[clone(1, "host/me/shop")]).is_empty());
        let moved = clone(2, "elsewhere/me/starter");
        assert!(leavers(moved, &[clone(1, "host/org/starter")]).is_empty());
    }
}
