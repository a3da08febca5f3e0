//! Whether the clones of a project still belong together when one of them gets another remote.

use crate::git::Folder;

/// The last part of a remote, which stays when a repository moves to another owner or host.
fn repository_name(remote: &str) -> &str {
    let path = remote.trim_end_matches("/.git");
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether two remotes could be one repository in two places.
fn same_name(a: &str, b: &str) -> bool {
    repository_name(a) == repository_name(b)
}

/// Whether the change from `before` to the remote of `folder` looks like the same repository's
/// moving.
pub fn has_moved(folder: &Folder, before: &str) -> bool {
    folder
        .remote
        .as_deref()
        .is_some_and(|remote| same_name(remote, before))
}

/// The clones that go on together with `folder`, now that it no longer has the remote `before`, and
/// the rest.
pub fn sides(folder: &Folder, before: &str, others: Vec<Folder>) -> (Vec<Folder>, Vec<Folder>) {
    let own_anchor = folder.anchor.to_string_lossy();
    let goes_along = |other: &Folder| {
        let remote = other.remote.as_deref();
        remote == folder.remote.as_deref()
            || remote == Some(&*own_anchor)
            || remote == Some(before) && has_moved(folder, before)
    };
    let (mut own_side, other_side): (Vec<_>, Vec<_>) = others.into_iter().partition(goes_along);
    own_side.insert(0, folder.clone());
    (own_side, other_side)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clone whose name is its time of birth.
    fn clone(born: u8, remote: &str) -> Folder {
        let root = std::path::PathBuf::from(format!("/w/{born}"));
        Folder {
            anchor: root.join(".git"),
            root,
            remote: Some(remote.into()),
            stamp: Some(format!("1-{born}")),
        }
    }

    /// The clones that do not go on together with `folder`.
    fn leavers(folder: Folder, others: &[Folder]) -> Vec<u128> {
        sides(&folder, "host/org/starter", others.into())
            .1
            .iter()
            .filter_map(Folder::birth)
            .collect()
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
        assert!(
            leavers(
                clone(2, "elsewhere/me/starter"),
                &[clone(1, "host/org/starter")]
            )
            .is_empty()
        );
    }
}
