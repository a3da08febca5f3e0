//! The marked block that `memcore publish` keeps in an instruction file.

use memcore::{ErrorKind, Kind, Record, Result, Source};

use super::{item_text, oldest_first};
use crate::sources::markdown::{self, PUBLISHED_HEADING};

/// The kinds of record in a block, in their order.
pub const KINDS: [Kind; 2] = [Kind::Rule, Kind::Decision];

/// What shows that a block was written by `publish`.
pub const NOTE: &str = "<!-- Written by `memcore publish`; change them with `memcore edit`. -->";

const START: &str = "<!-- memcore:start -->";
const END: &str = "<!-- memcore:end -->";

/// The entries of a file's marked block.
pub fn entries(file: &str) -> Vec<String> {
    let Some((_, after_start)) = file.split_once(START) else {
        return Vec::new();
    };
    let Some((inside, _)) = after_start.split_once(END) else {
        return Vec::new();
    };
    markdown::blocks(inside)
        .into_iter()
        .map(|block| block.text.replace("\\@", "@"))
        .collect()
}

/// `file` with its marked block holding the user's rules and decisions among `records`. The block
/// is added at the end if there is none. Nothing else changes.
pub fn with_block(file: &str, records: &[Record]) -> Result<String> {
    let newline = if file.contains("\r\n") { "\r\n" } else { "\n" };
    let block = render_block(records).replace('\n', newline);
    let starts = find_at_line_starts(file, START);
    let ends = find_at_line_starts(file, END);
    match (starts.as_slice(), ends.as_slice()) {
        ([], []) if file.is_empty() => Ok(format!("{block}{newline}")),
        ([], []) if file.ends_with('\n') => Ok(format!("{file}{newline}{block}{newline}")),
        ([], []) => Ok(format!("{file}{newline}{newline}{block}{newline}")),
        (&[start], &[end]) if start < end => {
            let before = &file[..start];
            let after = &file[end + END.len()..];
            Ok(format!("{before}{block}{after}"))
        }
        _ => Err(ErrorKind::Invalid
            .error(format!("it should have one {START} and then one {END}"))
            .hint("mend or remove those lines")),
    }
}

fn render_block(records: &[Record]) -> String {
    let items: String = KINDS
        .into_iter()
        .flat_map(|kind| oldest_first(records, kind))
        .filter(|record| is_publishable(record))
        .map(render_item)
        .collect();
    format!("{START}\n## {PUBLISHED_HEADING}\n\n{NOTE}\n\n{items}{END}")
}

/// Whether a record is the project's, and the user has said or confirmed it.
fn is_publishable(record: &Record) -> bool {
    let is_users_word = record.source == Source::User || record.confirmed_at.is_some();
    record.project.is_some() && record.is_stated() && is_users_word
}

/// `@path` in an instruction file makes a host read that path, so an `@` that starts a word is
/// escaped.
fn render_item(record: &Record) -> String {
    let mut text = item_text(&record.text)
        .replace(" @", " \\@")
        .replace("\t@", "\t\\@");
    if record.text.starts_with('@') {
        text = text.replacen('@', "\\@", 1);
    }
    format!("- {text}\n")
}

/// The offsets at which `mark` starts a line.
fn find_at_line_starts(file: &str, mark: &str) -> Vec<usize> {
    file.match_indices(mark)
        .map(|(offset, _)| offset)
        .filter(|&offset| is_line_start(file, offset))
        .collect()
}

fn is_line_start(file: &str, offset: usize) -> bool {
    let before = file[..offset].trim_start_matches('\u{feff}');
    before.is_empty() || before.ends_with('\n')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::documents::sample_records;

    #[test]
    fn publishing_keeps_the_rest_of_the_file() {
        let once = with_block("# Shop\r\n", &sample_records()).unwrap() + "More.\r\n";
        assert_eq!(with_block(&once, &sample_records()).unwrap(), once);
        let emptied = with_block(&once, &[]).unwrap();
        assert!(emptied.starts_with("# Shop\r\n"));
        assert!(emptied.ends_with("-->\r\nMore.\r\n"));
        assert!(!emptied.contains("tabs"));
    }
}
