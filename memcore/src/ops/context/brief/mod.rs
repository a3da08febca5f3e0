//! The brief that a session starts with: its sections, their order and their quotas.

mod recent;
mod statements;
mod thread;

use std::sync::Arc;

use jiff::SignedDuration;

pub use self::thread::STATE_BYTES;
use super::{ContextBuilder, DeliveryLog, stack};
use crate::db::Catalog;
use crate::model::{Kind, Moment, Row};
use crate::policy::context::block::{BlockWriter, Line, Section};

const FOOTER: &str = "memcore's tools: search, get (by id), sessions, todo. When the user corrects \
    you or settles a choice, call remember with it and its reason.";

// The percentage of the room that each section may take before the others have had theirs.
const RULES_QUOTA: usize = 42;
const HABITS_QUOTA: usize = 14;
const TODOS_QUOTA: usize = 12;
const THREAD_QUOTA: usize = 26;
const PROJECT_QUOTA: usize = 12;
const NOTES_QUOTA: usize = 12;
const RECENT_WORK_QUOTA: usize = 14;

/// How many records back to look for notes, and for recent work.
const MAX_SCANNED: usize = 600;
/// How far ahead the clock of another machine may be.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

/// Writes the brief, and returns the reason for what it wrote. A subagent gets only the rules.
pub fn write(
    builder: &ContextBuilder,
    moment: Moment,
    log: &DeliveryLog,
    writer: &mut BlockWriter,
) -> String {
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
        let thread = brief.find_thread(moment);
        let sections = [
            brief.gone_rules(log),
            brief.rules(),
            brief.habits(),
            brief.todos(),
            brief.thread_section(&thread, moment),
            brief.project(),
            brief.notes(),
            brief.recent_work(&thread),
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
            .filter(|row| self.may_show(row))
    }

    fn may_show(&self, row: &Row) -> bool {
        !self.is_future_history(row) && self.builder.may_show(row)
    }

    /// History that a wrong clock dated in the future would be the latest for good.
    fn is_future_history(&self, row: &Row) -> bool {
        row.record.kind.is_history() && row.record.created_at > self.builder.now + MAX_CLOCK_SKEW
    }

    fn count_active(&self, kinds: &[Kind]) -> usize {
        self.catalog.active(&self.builder.view.projects, kinds)
    }

    /// The project's stack and commands, and the files that were changed lately.
    fn project(&self) -> Section {
        let mut lines = Vec::from_iter(self.changed_lately());
        let stack = stack::describe(&self.builder.working_tree);
        lines.extend(stack.iter().map(|line| Line::plain(line)));
        Section {
            quota: PROJECT_QUOTA,
            ..Section::whole("This project", lines)
        }
    }
}
