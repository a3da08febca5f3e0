//! Records as Markdown: a sheet to edit, a decision log, and a block for an instruction file.

use itertools::Itertools;
use memcore::internal::{text, time};
use memcore::{Draft, ErrorKind, Id, Kind, Record, Result, Source, Status, Update};

use crate::sources::markdown;
use crate::sources::markdown::{LOG_HEADING, LOG_OF_GLOBALS, PUBLISHED_HEADING};

const SECTIONS: [(Kind, &str); 3] = [
    (Kind::Rule, "Rules"),
    (Kind::Decision, "Decisions"),
    (Kind::Todo, "Todos"),
];
const START: &str = "<!-- memcore:start -->";
const END: &str = "<!-- memcore:end -->";

/// What shows that a block was written by `publish`.
pub const PUBLISHED_NOTE: &str =
    "<!-- Written by `memcore publish`; change them with `memcore edit`. -->";

/// The kinds of record on a [`sheet`].
pub const EDITABLE: [Kind; 3] = [Kind::Rule, Kind::Decision, Kind::Todo];

/// A text as one item of a list, in which nothing can start a comment or a heading.
fn item(text: &str) -> String {
    text::printable(text)
        .replace("<!--", "<\\!--")
        .trim()
        .lines()
        .join("\n  ")
}

fn oldest_first(records: &[Record], kind: Kind) -> impl Iterator<Item = &Record> {
    records
        .iter()
        .filter(move |record| record.kind == kind)
        .sorted_by_key(|record| (record.created_at, record.id))
}

/// Rules, decisions and todos as a file to edit.
pub fn sheet(records: &[Record]) -> String {
    let section = |&(kind, heading): &(Kind, &str)| {
        let lines = oldest_first(records, kind).map(|record| {
            format!(
                "- {}#{} {}\n",
                if kind == Kind::Todo { "[ ] " } else { "" },
                record.id,
                item(&record.text)
            )
        });
        format!("## {heading}\n\n{}", lines.collect::<String>())
    };
    let help = "<!-- Change a line to reword it, move it to change its kind, or delete it to archive it.\n     A line without a #number is a new record. Tick a todo's box when it is done. -->";
    format!("{help}\n\n{}", SECTIONS.iter().map(section).join("\n"))
}

/// What an edited sheet asks for.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    /// Records to change or archive.
    pub updates: Vec<Update>,
    /// Records to add.
    pub drafts: Vec<Draft>,
}

/// Each line of a sheet: its record's id, kind and text, and whether it is ticked.
fn lines(sheet: &str) -> Vec<(Option<Id>, Option<Kind>, String, bool)> {
    let line = |block: markdown::Block| {
        let numbered = block
            .text
            .strip_prefix('#')
            .and_then(|rest| rest.split_once(char::is_whitespace))
            .and_then(|(id, text)| Some((id.parse().ok()?, text)));
        (
            numbered.map(|(id, _)| id),
            block.kind(),
            numbered
                .map_or(block.lead_in.clone() + &block.text, |(_, text)| text.into())
                .trim()
                .replace("<\\!--", "<!--"),
            block.ticked == Some(true),
        )
    };
    // Markdown would join a line that was typed without its bullet to the item above.
    let is_bare = |line: &str| line.starts_with(char::is_alphabetic);
    let sheet = sheet
        .lines()
        .map(|line| {
            if is_bare(line) {
                format!("- {line}")
            } else {
                line.into()
            }
        })
        .join("\n");
    markdown::blocks(&sheet).into_iter().map(line).collect()
}

/// Compares an edited [`sheet`] of `records` with the one that was given out.
pub fn edits(records: &[Record], edited: &str) -> Result<Edits> {
    let (before, after, mut edits) = (lines(&sheet(records)), lines(edited), Edits::default());
    if edited.trim().is_empty() {
        return Err(ErrorKind::Invalid
            .error("the file is empty, so nothing was changed")
            .hint("to archive everything, leave the headings"));
    }
    for (id, kind, text, ticked) in &after {
        let invalid =
            |why: &str| ErrorKind::Invalid.error(format!("{:?} {why}", text::line(text, 60)));
        let kind = kind.ok_or_else(|| invalid("is not under Rules, Decisions or Todos"))?;
        let Some(id) = *id else {
            edits
                .drafts
                .extend((!ticked).then(|| Draft::new(kind, text)));
            continue;
        };
        let (_, old_kind, old_text, _) = before
            .iter()
            .find(|old| old.0 == Some(id))
            .ok_or_else(|| invalid(&format!("has the number #{id}, which was not on the sheet")))?;
        if after.iter().filter(|other| other.0 == Some(id)).count() > 1 {
            return Err(invalid(&format!(
                "shares the number #{id} with another line"
            )));
        }
        let unchanged = Update {
            id,
            ..Update::default()
        };
        let (text, kind) = (
            (text != old_text).then(|| text.clone()),
            (Some(kind) != *old_kind).then_some(kind),
        );
        edits.updates.extend(
            Some(Update {
                text,
                kind,
                status: ticked.then_some(Status::Done),
                ..unchanged.clone()
            })
            .filter(|update| *update != unchanged),
        );
    }
    let deleted = before
        .iter()
        .filter_map(|old| old.0)
        .filter(|id| after.iter().all(|line| line.0 != Some(*id)));
    edits.updates.extend(deleted.map(|id| Update {
        id,
        status: Some(Status::Archived),
        ..Update::default()
    }));
    Ok(edits)
}

/// How two records become one: `update` is applied, and its record then supersedes `retired`.
#[derive(Debug, PartialEq)]
pub struct Merge {
    /// The change to the record that stays.
    pub update: Update,
    /// The other record.
    pub retired: Id,
}

/// Merges a newer and an older record. The one with the wider reach stays, or else the user's, or
/// else the newer. It gains what the other says, unless those are an agent's words or one
/// project's.
pub fn merged(new: &Record, old: &Record) -> Merge {
    let rank = |record: &Record| (record.project.is_none(), record.source == Source::User);
    let (kept, other) = if rank(old) > rank(new) {
        (old, new)
    } else {
        (new, old)
    };
    let kept_terms = text::terms(&kept.text);
    let other_terms = text::terms(&other.text);
    let covers = |a: &[text::Term], b: &[text::Term]| b.iter().all(|term| a.contains(term));
    let text = if rank(kept) != rank(other) || covers(&kept_terms, &other_terms) {
        None
    } else if covers(&other_terms, &kept_terms) {
        Some(other.text.clone())
    } else {
        Some(format!("{}\n{}", kept.text, other.text))
    };
    // A rule that became a note would leave the brief's rules.
    let kind = (other.kind.is_standing() && !kept.kind.is_standing()).then_some(other.kind);
    let update = Update {
        id: kept.id,
        text,
        kind,
        confirm: true,
        ..Update::default()
    };
    Merge {
        update,
        retired: other.id,
    }
}

/// Decisions, rules, notes and todos of any status as a log to read, by project and date.
pub fn decision_log(records: &[Record]) -> String {
    let entry = |record: &Record| {
        let (date, text) = (time::day(record.created_at), item(&record.content()));
        let whose = record.owner.clone().unwrap_or(record.source.to_string());
        match (record.status, record.superseded_by) {
            (Status::Active, _) => format!("- **{date}** {text} _(#{}, {whose})_\n", record.id),
            (_, Some(by)) => format!(
                "- **{date}** ~~{text}~~ _(#{}, superseded by #{by})_\n",
                record.id
            ),
            (status, None) => format!("- **{date}** ~~{text}~~ _(#{}, {status})_\n", record.id),
        }
    };
    let kept = records
        .iter()
        .filter(|record| !record.kind.is_history() && record.erase_at.is_none())
        .cloned();
    let projects = kept
        .into_group_map_by(|record| record.project.clone())
        .into_iter()
        .sorted_by(|a, b| a.0.cmp(&b.0));
    let project = |(name, records): (Option<String>, Vec<Record>)| {
        let sections = [SECTIONS[1], SECTIONS[0], (Kind::Note, "Notes"), SECTIONS[2]]
            .map(|(kind, heading)| (heading, oldest_first(&records, kind).map(entry).join("")));
        let sections = sections
            .iter()
            .filter(|(_, entries)| !entries.is_empty())
            .map(|(heading, entries)| format!("\n## {heading}\n\n{entries}"));
        format!(
            "# {LOG_HEADING}{}\n{}",
            name.as_deref().unwrap_or(LOG_OF_GLOBALS),
            sections.collect::<String>()
        )
    };
    projects.map(project).join("\n")
}

/// The entries of an instruction file's marked block.
pub fn published_entries(file: &str) -> Vec<String> {
    let block = file
        .split_once(START)
        .and_then(|(_, rest)| rest.split_once(END))
        .map_or("", |(block, _)| block);
    markdown::blocks(block)
        .into_iter()
        .map(|block| block.text.replace("\\@", "@"))
        .collect()
}

/// An instruction file with its marked block holding the user's rules and decisions among
/// `records`. The block is added at the end if there is none. Nothing else changes.
pub fn published(file: &str, records: &[Record]) -> Result<String> {
    let is_users = |record: &&Record| {
        record.project.is_some()
            && !record.candidate
            && (record.source == Source::User || record.confirmed_at.is_some())
    };
    // `@path` in these files makes a host read that path.
    let line = |record: &Record| {
        format!(
            "- {}\n",
            item(&record.text)
                .replace(" @", " \\@")
                .replace("\t@", "\t\\@")
                .replacen(
                    '@',
                    if record.text.starts_with('@') {
                        "\\@"
                    } else {
                        "@"
                    },
                    1
                )
        )
    };
    let rules: String = [Kind::Rule, Kind::Decision]
        .iter()
        .flat_map(|&kind| oldest_first(records, kind).filter(is_users))
        .map(line)
        .collect();
    let block = format!("{START}\n## {PUBLISHED_HEADING}\n\n{PUBLISHED_NOTE}\n\n{rules}{END}");
    let ending = if file.contains("\r\n") { "\r\n" } else { "\n" };
    let block = block.replace('\n', ending);
    let marks = |mark| {
        file.match_indices(mark)
            .map(|(at, _)| at)
            .filter(|&at| {
                file[..at]
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .last()
                    .is_none()
                    || file[..at].ends_with('\n')
            })
            .collect::<Vec<_>>()
    };
    match (&marks(START)[..], &marks(END)[..]) {
        ([], []) if file.is_empty() => Ok(block + ending),
        ([], []) => Ok(format!(
            "{file}{}{block}{ending}",
            ending.repeat(if file.ends_with('\n') { 1 } else { 2 })
        )),
        (&[start], &[end]) if start < end => Ok(format!(
            "{}{block}{}",
            &file[..start],
            &file[end + END.len()..]
        )),
        _ => Err(ErrorKind::Invalid
            .error(format!("it should have one {START} and then one {END}"))
            .hint("mend or remove those lines")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records() -> Vec<Record> {
        let texts = [
            (Kind::Rule, "Use tabs\n\n# even here <!-- memcore:end -->"),
            (Kind::Decision, "Use Postgres"),
            (Kind::Todo, "Ship it"),
        ];
        let record = |((kind, text), id): ((Kind, &str), Id)| {
            let mut record = Record::default();
            record.id = id;
            record.kind = kind;
            record.text = text.into();
            record.project = Some("shop".into());
            record
        };
        texts.into_iter().zip(1..).map(record).collect()
    }

    #[test]
    fn an_untouched_sheet_changes_nothing_however_it_is_saved() {
        let sheet = sheet(&records());
        for saved in [
            sheet.clone(),
            sheet.replace('\n', "\r\n"),
            sheet.replace("\n- ", "\n* "),
        ] {
            assert_eq!(edits(&records(), &saved).unwrap(), Edits::default());
        }
    }

    #[test]
    fn edits_reword_tick_add_and_archive() {
        let edited = edits(
            &records(),
            "## Rules\n- #2 Use SQLite\nNo emoji\n## Todos\n- [x] #3 Ship it",
        )
        .unwrap();
        let update = |id| Update {
            id,
            ..Update::default()
        };
        let expected = [
            Update {
                text: Some("Use SQLite".into()),
                kind: Some(Kind::Rule),
                ..update(2)
            },
            Update {
                status: Some(Status::Done),
                ..update(3)
            },
            Update {
                status: Some(Status::Archived),
                ..update(1)
            },
        ];
        assert_eq!(
            edited,
            Edits {
                updates: expected.into(),
                drafts: vec![Draft::new(Kind::Rule, "No emoji")]
            }
        );
    }

    #[test]
    fn publishing_keeps_the_rest_of_the_file() {
        let once = published("# Shop\r\n", &records()).unwrap() + "More.\r\n";
        assert_eq!(published(&once, &records()).unwrap(), once);
        let emptied = published(&once, &[]).unwrap();
        assert!(
            emptied.starts_with("# Shop\r\n")
                && emptied.ends_with("-->\r\nMore.\r\n")
                && !emptied.contains("tabs")
        );
    }
}
