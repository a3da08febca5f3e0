//! Records as Markdown: a sheet to edit, a decision log, and a block for an instruction file.

pub mod decision_log;
pub mod published;
pub mod sheet;

use itertools::Itertools;
use memcore::internal::text;
use memcore::{Kind, Record};

/// A text as one item of a list, in which nothing can start a comment or a heading.
fn item_text(text: &str) -> String {
    text::printable(text)
        .replace("<!--", "<\\!--")
        .trim()
        .lines()
        .join("\n  ")
}

/// The records of one kind, oldest first.
fn oldest_first(records: &[Record], kind: Kind) -> impl Iterator<Item = &Record> {
    records
        .iter()
        .filter(move |record| record.kind == kind)
        .sorted_by_key(|record| (record.created_at, record.id))
}

/// A rule, a decision and a todo, with the ids 1, 2 and 3.
#[cfg(test)]
fn sample_records() -> Vec<Record> {
    let record = |id, kind, text: &str| {
        let mut record = Record::default();
        record.id = id;
        record.kind = kind;
        record.text = text.into();
        record.project = Some("shop".into());
        record
    };
    vec![
        record(
            1,
            Kind::Rule,
            "Use tabs\n\n# even here <!-- memcore:end -->",
        ),
        record(2, Kind::Decision, "Use Postgres"),
        record(3, Kind::Todo, "Ship it"),
    ]
}
