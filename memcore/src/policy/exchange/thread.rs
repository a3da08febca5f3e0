//! Threads: pieces of work that go on from one session to the next.

use std::path::Path;

use super::session::History;

/// Branches that carry all kinds of work, so that being on one ties nothing together.
const TRUNKS: [&str; 5] = ["main", "master", "trunk", "develop", "dev"];

pub fn is_trunk(branch: &str) -> bool {
    TRUNKS.contains(&branch)
}

/// Whether `later` goes on with the work of `earlier`, the session before it on its branch.
pub fn continues(later: &History, earlier: &History) -> bool {
    let opens_with_a_subject = later
        .exchanges
        .first()
        .is_some_and(|first| first.has_subject());
    let later_numbers = later.pull_requests();
    if !opens_with_a_subject
        || earlier
            .pull_requests()
            .iter()
            .any(|n| later_numbers.contains(n))
    {
        return true;
    }
    if later.branch().is_none_or(is_trunk) {
        return false;
    }
    let later_files = later.changed_files();
    let earlier_files = earlier.changed_files();
    let shared = later_files
        .iter()
        .filter(|file| earlier_files.contains(file))
        .count();
    shared > 0 && shared * 2 >= later_files.len().min(earlier_files.len())
}

/// Whether a session worked in `subfolder`: it was started there, or changed a file there.
pub fn worked_in(history: &History, subfolder: &str) -> bool {
    let is_inside = |path: &str| Path::new(path).starts_with(subfolder);
    let mut launch_folders = history
        .rows()
        .iter()
        .filter_map(|row| row.record.subfolder());
    launch_folders.any(is_inside) || history.changed_files().into_iter().any(is_inside)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::exchange::tests::dialogue;

    fn session(prompt: &str) -> History {
        History::new(dialogue(&[(prompt, "")])).unwrap()
    }

    #[test]
    fn a_session_goes_on_with_the_last_unless_it_has_a_subject_of_its_own() {
        let earlier = session("add coupons, see PR 53");
        assert!(continues(&session("what's next?"), &earlier));
        assert!(continues(
            &session("answer the comments on PR 53"),
            &earlier
        ));
        assert!(!continues(&session("swap the logo"), &earlier));
    }
}
