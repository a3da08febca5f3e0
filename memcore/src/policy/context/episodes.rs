//! How the brief shortens an episode to one line.

use crate::base::text;
use crate::model::{Kind, Record};
use crate::policy::capture::episode::{CHANGED, RAN, READ, file_names};

/// How many changed files [`work_done`] names.
const WORK_FILES: usize = 4;
/// How many other lines of the episode it shows, and how much of each.
const WORK_LINES: usize = 2;
const WORK_LINE_BYTES: usize = 160;

/// How much of a title [`index_entry`] shows, and how many files it adds.
const INDEX_TITLE_BYTES: usize = 120;
const INDEX_FILES: usize = 2;

/// An episode's files and its last commits and failures, or if it has none of those, what it ran
/// and read.
pub fn work_done(episode: &Record) -> String {
    let (routine, notable): (Vec<_>, Vec<_>) = episode
        .text
        .lines()
        .filter(|line| !line.starts_with(CHANGED))
        .partition(|line| line.starts_with(RAN) || line.starts_with(READ));
    let mut parts = Vec::new();
    let changed = changed_files(episode);
    if !changed.is_empty() {
        parts.push(format!(
            "{CHANGED}{}",
            text::list_first(&changed, WORK_FILES)
        ));
    }
    let shown = if notable.is_empty() {
        // The changed files take the place of one routine line.
        let count = WORK_LINES - parts.len();
        &routine[..routine.len().min(count)]
    } else {
        &notable[notable.len().saturating_sub(WORK_LINES)..]
    };
    parts.extend(
        shown
            .iter()
            .map(|line| text::one_line(line, WORK_LINE_BYTES)),
    );
    parts.join("; ")
}

/// A record's title, with the files that it changed if the title names none of them.
pub fn index_entry(record: &Record) -> String {
    let title = record.headline(INDEX_TITLE_BYTES);
    let changed = changed_files(record);
    let title_names_a_file = changed
        .iter()
        .filter_map(|file| file.rsplit('/').next())
        .any(|name| title.contains(name));
    if title_names_a_file || changed.is_empty() || record.kind != Kind::Episode {
        return title;
    }
    format!("{title} ({})", file_names(&changed, INDEX_FILES))
}

/// The files that an episode changed.
fn changed_files(episode: &Record) -> Vec<&str> {
    let listed = episode
        .text
        .lines()
        .find_map(|line| line.strip_prefix(CHANGED))
        .unwrap_or_default();
    episode
        .files
        .iter()
        .map(String::as_str)
        .filter(|file| listed.contains(file))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn episode(title: &str, text: &str) -> Record {
        Record {
            kind: Kind::Episode,
            title: Some(title.into()),
            text: text.into(),
            files: vec!["src/cart.rs".into()],
            ..Record::default()
        }
    }

    #[test]
    fn a_commit_is_shown_rather_than_what_was_run() {
        let committed = episode("", "Changed: src/cart.rs\nCommitted: Round\nRan: `make`");
        assert_eq!(
            work_done(&committed),
            "Changed: src/cart.rs; Committed: Round"
        );
        let ran = episode("", "Changed: src/cart.rs\nRan: `make`\nRead: a.rs");
        assert_eq!(work_done(&ran), "Changed: src/cart.rs; Ran: `make`");
    }

    #[test]
    fn a_title_gets_the_files_that_it_does_not_name() {
        let entry = |title| index_entry(&episode(title, "Changed: src/cart.rs"));
        assert_eq!(entry("Round totals"), "Round totals (cart.rs)");
        assert_eq!(entry("Tidy cart.rs"), "Tidy cart.rs");
    }
}
