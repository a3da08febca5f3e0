//! Choosing, among the earlier sessions that pass the gate, those that are brought up.

use std::cmp::Reverse;

use itertools::Itertools;

use super::teller::Teller;
use crate::db::Catalog;
use crate::model::{Considered, DEFAULT_THRESHOLD};
use crate::ops::context::ContextBuilder;
use crate::policy::context::block::{BlockWriter, Line};
use crate::policy::context::files::{self, SessionFiles};
use crate::retrieve::SessionMatch;

const MAX_FILES: usize = 5;
/// How many of the asking session's last rows are searched for the files that it has seen.
const MAX_SCANNED_ROWS: usize = 300;

#[derive(Default)]
pub struct Selection {
    /// Where the work of these sessions lives.
    pub files: Option<Line>,
    pub lines: Vec<Line>,
    pub sessions: Vec<String>,
    /// Why these, or why none.
    pub reason: String,
    pub considered: Vec<Considered>,
}

/// Up to `room` lines from the likeliest of the `related` sessions.
pub fn tell(
    builder: &ContextBuilder,
    writer: &BlockWriter,
    mut related: Vec<SessionMatch>,
    room: usize,
) -> Selection {
    related.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let threshold = builder.request.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let catalog = builder.db.catalog();
    let teller = Teller::new(builder, &catalog, writer);
    let mut told = Selection::default();
    let mut choices = Vec::new();
    let mut files = Vec::new();
    for session in &related {
        let is_wanted = session.probability >= threshold
            && told.lines.len() < room
            && !builder.brought_up.contains(&session.session)
            && !told.sessions.contains(&session.session);
        if !is_wanted && !builder.request.explain {
            continue;
        }
        // Two sessions have one conclusion if the later one corrects the earlier.
        let findings = teller
            .findings(&session.rows)
            .filter(|findings| told.lines.iter().all(|line| line.id != findings.line.id));
        if builder.request.explain {
            told.considered.push(Considered {
                session: session.session.clone(),
                probability: session.probability,
                signals: session.signals.clone(),
                has_conclusion: findings.is_some(),
            });
        }
        if is_wanted && let Some(findings) = findings {
            told.lines.push(findings.line);
            told.sessions.push(session.session.clone());
            choices.extend(findings.choice);
            files.push(SessionFiles {
                probability: session.probability,
                by_exchange: findings.files,
            });
        }
    }
    // The newest is first, since it may have changed what an older one did.
    told.lines.sort_by_key(|line| {
        let row = line.id.and_then(|id| catalog.rows.get(&id));
        Reverse(row.map(|row| row.record.created_at))
    });
    told.lines.extend(choices);
    told.lines.truncate(room);
    told.files = files_line(builder, &catalog, &files, &teller);
    told.reason = reason(&related, &told.sessions, threshold);
    told
}

/// The line that names the best of `files`, other than those that the agent knows of.
fn files_line(
    builder: &ContextBuilder,
    catalog: &Catalog,
    files: &[SessionFiles],
    teller: &Teller,
) -> Option<Line> {
    if files.is_empty() {
        return None;
    }
    let own_rows = builder
        .own_session(catalog)
        .into_iter()
        .flat_map(|rows| rows.values().rev());
    let seen: Vec<&str> = own_rows
        .take(MAX_SCANNED_ROWS)
        .flat_map(|row| &row.record.files)
        .map(String::as_str)
        .collect();
    let list = files::for_prompt(files, &teller.reader().focus)
        .into_iter()
        .filter(|file| !seen.contains(file) && !builder.request.text.contains(file))
        .filter(|file| builder.working_tree.still_has(file))
        .take(MAX_FILES)
        .join(", ");
    if list.is_empty() {
        return None;
    }
    Some(Line::plain(&format!("Related work changed: {list}")))
}

/// `related` has the likeliest first.
fn reason(related: &[SessionMatch], told: &[String], threshold: f32) -> String {
    let Some(best) = related.first() else {
        return "there is no earlier session".into();
    };
    if let Some(session) = related
        .iter()
        .find(|session| told.contains(&session.session))
    {
        let signals = session.signals.iter().filter(|(name, _)| *name != "length");
        let strongest = signals.max_by(|a, b| a.1.total_cmp(b.1));
        let signal = strongest.map_or("words".into(), |(name, _)| name.replace('_', " "));
        return format!(
            "an earlier session bears on it by {:.2}, most by {signal}",
            session.probability
        );
    }
    let probability = best.probability;
    if probability < threshold {
        return format!("the nearest session has {probability:.2} of the {threshold:.2} needed");
    }
    format!("a session bears on it by {probability:.2}, but was told already or has no conclusion")
}
