//! The brief that a session starts with: its sections, their order and their quotas.

mod history;
mod statements;

use std::sync::Arc;

use jiff::SignedDuration;

use super::{ContextBuilder, stack};
use crate::db::Catalog;
use crate::model::{Kind, Moment, Row};
use crate::policy::context::block::{BlockWriter, Line, Section, escape};

const FOOTER: &str = "For more, use memcore's tools: search, get (by id), timeline, todo.";

// The percentage of the room that each section may take before the others have had theirs.
const RULES_QUOTA: usize = 42;
const TODOS_QUOTA: usize = 12;
const LAST_SESSION_QUOTA: usize = 22;
const PROJECT_QUOTA: usize = 8;
const NOTES_QUOTA: usize = 12;
const RECENT_WORK_QUOTA: usize = 14;

/// How many records back to look for notes, for the end of the last session, and for recent work.
const MAX_SCANNED: usize = 600;
/// How far ahead the clock of another machine may be.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// Writes the brief, and returns the reason for what it wrote. A subagent gets only the rules.
pub fn write(builder: &ContextBuilder, moment: Moment, writer: &mut BlockWriter) -> String {
    let catalog = builder.db.catalog();
    let brief = Brief {
        builder,
        catalog: &catalog,
        writer,
    };
    if moment == Moment::Subagent {
        let sections = [brief.rules()];
        writer.fill(&sections, None);
    } else {
        let last_session = brief.last_session(moment);
        let recent_work = brief.recent_work(&last_session.lines);
        let sections = [
            brief.rules(),
            brief.todos(),
            last_session,
            brief.project(),
            brief.notes(),
            recent_work,
        ];
        writer.fill(&sections, Some(FOOTER));
    }
    if writer.ids().is_empty() {
        "nothing is remembered yet".into()
    } else {
        "the brief".into()
    }
}

/// What the sections are made from.
struct Brief<'a> {
    builder: &'a ContextBuilder<'a>,
    catalog: &'a Catalog,
    writer: &'a BlockWriter<'a>,
}

impl<'a> Brief<'a> {
    /// The rows of these kinds that may be shown, newest first.
    fn newest(&self, kinds: &'a [Kind]) -> impl Iterator<Item = &'a Arc<Row>> {
        self.catalog
            .newest(&self.builder.view.projects, kinds, ..)
            .filter(|row| !self.is_future_history(row) && self.builder.may_show(row))
    }

    /// History that a wrong clock dated in the future would be the latest for good.
    fn is_future_history(&self, row: &Row) -> bool {
        row.record.kind.is_history() && row.record.created_at > self.builder.now + MAX_CLOCK_SKEW
    }

    fn count_active(&self, kinds: &[Kind]) -> usize {
        self.catalog.active(&self.builder.view.projects, kinds)
    }

    /// The project's stack and commands.
    fn project(&self) -> Section {
        let lines = stack::describe(&self.builder.working_tree)
            .iter()
            .map(|line| Line {
                id: None,
                text: escape(line),
            })
            .collect();
        Section {
            quota: PROJECT_QUOTA,
            ..Section::whole("This project", lines)
        }
    }
}
