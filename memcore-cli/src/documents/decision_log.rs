//! The log that `memcore export --format markdown` writes.

use std::collections::BTreeMap;

use itertools::Itertools;
use memcore::internal::time;
use memcore::{Kind, Record, Status};

use super::{item_text, oldest_first};
use crate::sources::markdown::{LOG_HEADING, LOG_OF_GLOBALS};

const SECTIONS: [(Kind, &str); 4] = [
    (Kind::Decision, "Decisions"),
    (Kind::Rule, "Rules"),
    (Kind::Note, "Notes"),
    (Kind::Todo, "Todos"),
];

/// Decisions, rules, notes and todos of any status as a log to read, by project and date.
pub fn render(records: Vec<Record>) -> String {
    let mut by_project = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        // The log would show an inferred record as the user's word.
        if !record.kind.is_history() && record.erase_at.is_none() && !record.is_inferred() {
            by_project
                .entry(record.project.clone())
                .or_default()
                .push(record);
        }
    }
    by_project
        .iter()
        .map(|(project, records)| render_project(project.as_deref(), records))
        .join("\n")
}

fn render_project(project: Option<&str>, records: &[Record]) -> String {
    let mut log = format!("# {LOG_HEADING}{}\n", project.unwrap_or(LOG_OF_GLOBALS));
    for (kind, heading) in SECTIONS {
        let items: String = oldest_first(records, kind).map(render_item).collect();
        if !items.is_empty() {
            log += &format!("\n## {heading}\n\n{items}");
        }
    }
    log
}

/// A record that is not active is struck out.
fn render_item(record: &Record) -> String {
    let id = record.id;
    let date = time::day(record.created_at);
    let text = item_text(&record.content());
    if record.status == Status::Active {
        let author = record
            .owner
            .clone()
            .unwrap_or_else(|| record.source.to_string());
        return format!("- **{date}** {text} _(#{id}, {author})_\n");
    }
    let status = match record.superseded_by {
        Some(successor) => format!("superseded by #{successor}"),
        None => record.status.to_string(),
    };
    format!("- **{date}** ~~{text}~~ _(#{id}, {status})_\n")
}
