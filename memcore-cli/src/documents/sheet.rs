//! The sheet that `memcore edit` opens, and the changes that an edited one asks for.

use itertools::Itertools;
use memcore::internal::text;
use memcore::{Draft, Error, ErrorKind, Id, Kind, Record, Result, Status, Update};

use super::{item_text, oldest_first};
use crate::sources::markdown::{self, Block};

/// The kinds of record on a sheet.
pub const KINDS: [Kind; 3] = [Kind::Rule, Kind::Decision, Kind::Todo];

const SECTIONS: [(Kind, &str); 3] = [
    (Kind::Rule, "Rules"),
    (Kind::Decision, "Decisions"),
    (Kind::Todo, "Todos"),
];

const HELP: &str = concat!(
    "<!-- Change a line to reword it, move it to change its kind, or delete it to archive it.\n",
    "     A line without a #number is a new record. Tick a todo's box when it is done. -->",
);

/// How much of a line an error quotes.
const MAX_QUOTE_BYTES: usize = 60;

/// Rules, decisions and todos as a file to edit.
pub fn render(records: &[Record]) -> String {
    let mut sheet = format!("{HELP}\n");
    for (kind, heading) in SECTIONS {
        sheet += &format!("\n## {heading}\n\n");
        let checkbox = if kind == Kind::Todo { "[ ] " } else { "" };
        for record in oldest_first(records, kind) {
            sheet += &format!("- {checkbox}#{} {}\n", record.id, item_text(&record.text));
        }
    }
    sheet
}

/// What an edited sheet asks for.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    /// Records to change or archive.
    pub updates: Vec<Update>,
    /// Records to add.
    pub drafts: Vec<Draft>,
}

/// Compares an edited sheet with the one that [`render`] gave for `records`.
pub fn edits(records: &[Record], edited: &str) -> Result<Edits> {
    if edited.trim().is_empty() {
        return Err(ErrorKind::Invalid
            .error("the file is empty, so nothing was changed")
            .hint("to archive everything, leave the headings"));
    }
    let old_lines = parse(&render(records));
    let new_lines = parse(edited);
    let mut edits = Edits::default();
    for line in &new_lines {
        let Some(kind) = line.kind else {
            return Err(line.error("is not under Rules, Decisions or Todos"));
        };
        let Some(id) = line.id else {
            if !line.is_ticked {
                edits.drafts.push(Draft::new(kind, &line.text));
            }
            continue;
        };
        let Some(old_line) = with_id(&old_lines, id).next() else {
            return Err(line.error(&format!("has the number #{id}, which was not on the sheet")));
        };
        if with_id(&new_lines, id).count() > 1 {
            return Err(line.error(&format!("shares the number #{id} with another line")));
        }
        if let Some(update) = update_between(id, old_line, line) {
            edits.updates.push(update);
        }
    }
    for id in old_lines.iter().filter_map(|line| line.id) {
        let is_deleted = with_id(&new_lines, id).next().is_none();
        if is_deleted {
            edits.updates.push(Update {
                id,
                status: Some(Status::Archived),
                ..Update::default()
            });
        }
    }
    Ok(edits)
}

/// One item of a sheet.
struct Line {
    /// The id of its record. A new line has none.
    id: Option<Id>,
    kind: Option<Kind>,
    text: String,
    is_ticked: bool,
}

impl Line {
    fn from_block(block: Block) -> Self {
        let (id, text) = match split_id(&block.text) {
            Some((id, text)) => (Some(id), text.to_owned()),
            None => (None, format!("{}{}", block.lead_in, block.text)),
        };
        Self {
            id,
            kind: block.kind(),
            text: text.trim().replace("<\\!--", "<!--"),
            is_ticked: block.ticked == Some(true),
        }
    }

    /// An error that quotes this line, followed by `problem`.
    fn error(&self, problem: &str) -> Error {
        let quote = text::one_line(&self.text, MAX_QUOTE_BYTES);
        ErrorKind::Invalid.error(format!("{quote:?} {problem}"))
    }
}

fn parse(sheet: &str) -> Vec<Line> {
    let sheet = sheet.lines().map(with_bullet).join("\n");
    markdown::blocks(&sheet)
        .into_iter()
        .map(Line::from_block)
        .collect()
}

/// Markdown would join a line that was typed without its bullet to the item above.
fn with_bullet(line: &str) -> String {
    if line.starts_with(char::is_alphabetic) {
        format!("- {line}")
    } else {
        line.into()
    }
}

/// Splits `#ID TEXT`.
fn split_id(item: &str) -> Option<(Id, &str)> {
    let (id, text) = item.strip_prefix('#')?.split_once(char::is_whitespace)?;
    Some((id.parse().ok()?, text))
}

fn with_id(lines: &[Line], id: Id) -> impl Iterator<Item = &Line> {
    lines.iter().filter(move |line| line.id == Some(id))
}

/// The update that turns one line into the other, unless there is nothing to change.
fn update_between(id: Id, old: &Line, new: &Line) -> Option<Update> {
    let no_change = Update {
        id,
        ..Update::default()
    };
    let mut update = no_change.clone();
    if new.text != old.text {
        update.text = Some(new.text.clone());
    }
    if new.kind != old.kind {
        update.kind = new.kind;
    }
    if new.is_ticked {
        update.status = Some(Status::Done);
    }
    if update == no_change {
        None
    } else {
        Some(update)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::documents::sample_records;

    #[test]
    fn an_untouched_sheet_changes_nothing_however_it_is_saved() {
        let sheet = render(&sample_records());
        for saved in [
            sheet.clone(),
            sheet.replace('\n', "\r\n"),
            sheet.replace("\n- ", "\n* "),
        ] {
            assert_eq!(edits(&sample_records(), &saved).unwrap(), Edits::default());
        }
    }

    #[test]
    fn edits_reword_tick_add_and_archive() {
        let edited = edits(
            &sample_records(),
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
}
