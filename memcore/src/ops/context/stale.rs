//! Finding the history that would bring back a rule which does not hold as it was stated.

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use crate::db::{Catalog, View};
use crate::model::{Id, Kind, Record, Row};

/// The turns that stated a rule, decision or todo which has ended, was reworded, or awaits
/// confirmation.
#[derive(Default)]
pub struct StaleHistory {
    /// The ids of the prompts that stated them.
    prompts: FxHashSet<Id>,
    /// The hashes of those prompts' turns.
    turns: FxHashSet<String>,
}

impl StaleHistory {
    pub fn find(catalog: &Catalog, view: &View, now: Timestamp) -> Self {
        let prompts = catalog
            .newest(
                &view.projects,
                &[Kind::Rule, Kind::Decision, Kind::Todo],
                ..,
            )
            // A habit's prompts were about other things too.
            .filter(|statement| statement.record.times_asked == 0)
            .filter(|statement| !holds_as_stated(&statement.record, now))
            .flat_map(|statement| &statement.record.derived_from)
            .filter_map(|id| catalog.rows.get(id))
            .filter(|source| source.record.kind == Kind::Turn);
        let mut stale = Self::default();
        for prompt in prompts {
            stale.prompts.insert(prompt.record.id);
            if let Some(trace) = &prompt.trace {
                stale.turns.insert(trace.turn.clone());
            }
        }
        stale
    }

    /// Whether `row` is such a prompt, another message of its turn, or history derived from it.
    pub fn contains(&self, row: &Row) -> bool {
        let record = &row.record;
        if !record.kind.is_history() {
            return false;
        }
        let is_in_stale_turn = record.kind == Kind::Turn
            && row
                .trace
                .as_ref()
                .is_some_and(|trace| self.turns.contains(&trace.turn));
        is_in_stale_turn
            || self.prompts.contains(&record.id)
            || record
                .derived_from
                .iter()
                .any(|id| self.prompts.contains(id))
    }
}

fn holds_as_stated(statement: &Record, now: Timestamp) -> bool {
    statement.is_current(now) && !statement.candidate && statement.history.is_empty()
}
