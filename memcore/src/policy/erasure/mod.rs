//! Planning an erasure: from what was named to what is erased and what is reworded.
//!
//! A dry run shows the plan and an erasure applies it, so no record outside the plan changes.

mod copies;
mod retention;
mod selection;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::copies::MIN_DISTINCTIVE_BYTES;
pub use self::retention::expired;
pub use self::selection::select;
pub use self::words::Words;
use crate::model::{Id, Kind, Record, Row, Source, Status};

/// What stands where a forgotten text was.
pub const FORGOTTEN: &str = "[forgotten]";

/// What an erased turn, episode or summary takes with it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cascade {
    /// Whatever was derived from it and does not [stand alone](Record::stands_alone).
    #[default]
    Derived,
    /// The same, except the user's own words.
    NotUsersWords,
    /// Nothing: history is being cleared, and what was learned from it stays.
    Nothing,
}

/// What was named for erasure.
#[derive(Debug, Default)]
pub struct Selection {
    pub ids: Vec<Id>,
    pub cascade: Cascade,
    /// Records that stay, without an earlier wording or a tool call that has the words of a query.
    pub trimmed: Vec<Row>,
}

impl Selection {
    pub fn new(ids: Vec<Id>, cascade: Cascade) -> Self {
        Self {
            ids,
            cascade,
            trimmed: Vec::new(),
        }
    }
}

/// Everything that an erasure changes.
#[derive(Debug, Default)]
pub struct Plan {
    pub erase: BTreeMap<Id, Arc<Row>>,
    /// Each of these rows as it will be.
    pub reword: BTreeMap<Id, Row>,
}

/// The rows that an erasure can reach, with the links between them.
struct Graph<'a> {
    rows: &'a [Arc<Row>],
    by_id: FxHashMap<Id, &'a Arc<Row>>,
    by_source: FxHashMap<Id, Vec<&'a Arc<Row>>>,
}

impl<'a> Graph<'a> {
    fn new(rows: &'a [Arc<Row>]) -> Self {
        let by_id = rows.iter().map(|row| (row.record.id, row)).collect();
        let mut by_source = FxHashMap::<Id, Vec<_>>::default();
        for row in rows {
            for &source in &row.record.derived_from {
                by_source.entry(source).or_default().push(row);
            }
        }
        Self {
            rows,
            by_id,
            by_source,
        }
    }

    fn derived_from(&self, source: &Row) -> impl Iterator<Item = &'a Arc<Row>> + use<'a, '_> {
        self.by_source
            .get(&source.record.id)
            .into_iter()
            .flatten()
            .copied()
    }

    fn with_ids(&self, ids: &[Id]) -> Vec<&'a Arc<Row>> {
        ids.iter()
            .filter_map(|id| self.by_id.get(id).copied())
            .collect()
    }
}

/// Whether it is an episode that capture made. It has only its title from the answer that it names
/// as its source.
fn is_captured_episode(row: &Row) -> bool {
    row.record.kind == Kind::Episode && row.trace.is_some()
}

/// Whether it is a candidate that nobody has taken up. That is a piece of its prompt, and so goes
/// whenever the prompt does.
fn is_only_a_copy(record: &Record) -> bool {
    record.is_candidate_note() && !record.stands_alone()
}

fn goes_with_its_source(record: &Record, cascade: Cascade) -> bool {
    let is_spared = cascade == Cascade::NotUsersWords && record.source == Source::User;
    !record.stands_alone() && !is_spared
}

/// Plans the erasure of `selection` among `rows`.
pub fn plan(rows: &[Arc<Row>], selection: Selection) -> Plan {
    let graph = Graph::new(rows);
    let reword = selection
        .trimmed
        .into_iter()
        .map(|row| (row.record.id, row))
        .collect();
    let mut plan = Plan {
        erase: BTreeMap::new(),
        reword,
    };
    let mut to_retitle = Vec::new();
    let mut queue = graph.with_ids(&selection.ids);
    while let Some(row) = queue.pop() {
        let is_new = plan.erase.insert(row.record.id, row.clone()).is_none();
        let goes_alone = row.record.kind.is_history() && selection.cascade == Cascade::Nothing;
        if !is_new {
            continue;
        }
        for derived in graph.derived_from(row) {
            if is_only_a_copy(&derived.record) {
                queue.push(derived);
            } else if goes_alone {
                continue;
            } else if is_captured_episode(derived) {
                to_retitle.push((derived, row));
            } else if goes_with_its_source(&derived.record, selection.cascade) {
                queue.push(derived);
            }
        }
    }
    for (episode, answer) in to_retitle {
        copies::cut_title(&graph, episode, answer, &mut plan);
    }
    copies::cut_statements(&graph, &mut plan);
    plan.reword.retain(|id, _| !plan.erase.contains_key(id));
    plan
}

impl Plan {
    /// The habits that are not to be learned again. One that was shown, and only goes with a prompt
    /// that it counted, may come back from the others.
    pub fn dismissed_habits(&self) -> impl Iterator<Item = &Arc<Row>> {
        let is_changed = |id: &Id| self.erase.contains_key(id) || self.reword.contains_key(id);
        self.erase.values().filter(move |row| {
            let record = &row.record;
            let goes_with_a_prompt =
                record.status == Status::Active && record.derived_from.iter().any(is_changed);
            record.times_asked > 0 && !goes_with_a_prompt
        })
    }

    /// The rows that keep the words of an erased rule, decision, note or todo, since they are no
    /// copies of it.
    pub fn mentions<'a>(&self, rows: impl Iterator<Item = &'a Arc<Row>>) -> Vec<Id> {
        /// Each text costs a pass over the rows.
        const MAX_TEXTS: usize = 8;
        let statements = self
            .erase
            .values()
            .filter(|row| !row.record.kind.is_history());
        let texts: Vec<_> = statements
            .map(|row| row.record.text.trim_end_matches(['.', '!', '。', '！']))
            .filter(|text| text.len() >= MIN_DISTINCTIVE_BYTES)
            .take(MAX_TEXTS)
            .collect();
        let mut ids: Vec<_> = rows
            .map(|row| &row.record)
            .filter(|record| texts.iter().any(|text| record.text.contains(text)))
            .map(|record| record.id)
            .filter(|id| !self.erase.contains_key(id) && !self.reword.contains_key(id))
            .collect();
        ids.sort_unstable();
        ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULE: &str = "Never deploy on Fridays";

    /// A prompt with the id 1, and the rule that it states with the id 2.
    fn prompt_and_rule(prompt: &str) -> [Arc<Row>; 2] {
        let prompt = Record {
            id: 1,
            kind: Kind::Turn,
            text: prompt.into(),
            ..Record::default()
        };
        let rule = Record {
            id: 2,
            kind: Kind::Rule,
            text: RULE.into(),
            derived_from: vec![1],
            ..Record::default()
        };
        [prompt, rule].map(|record| {
            Arc::new(Row {
                record,
                ..Row::default()
            })
        })
    }

    fn erased(rows: &[Arc<Row>], id: Id, cascade: Cascade) -> Vec<Id> {
        let plan = plan(rows, Selection::new(vec![id], cascade));
        plan.erase.into_keys().collect()
    }

    #[test]
    fn the_cascade_decides_whether_a_rule_goes_with_its_prompt() {
        let rows = prompt_and_rule(RULE);
        assert_eq!(erased(&rows, 1, Cascade::Derived), [1, 2]);
        assert_eq!(erased(&rows, 1, Cascade::NotUsersWords), [1]);
        assert_eq!(erased(&rows, 1, Cascade::Nothing), [1]);
    }

    #[test]
    fn a_candidate_goes_with_its_prompt_even_when_history_is_cleared() {
        let mut rows = prompt_and_rule(RULE);
        let candidate = &mut Arc::make_mut(&mut rows[1]).record;
        candidate.kind = Kind::Note;
        candidate.candidate = true;
        assert_eq!(erased(&rows, 1, Cascade::Nothing), [1, 2]);
    }

    #[test]
    fn an_erased_rule_is_cut_from_its_prompt() {
        let rows = prompt_and_rule("Fix the cart. Never deploy on Fridays.");
        let plan = plan(&rows, Selection::new(vec![2], Cascade::Derived));
        assert_eq!(plan.reword[&1].record.text, "Fix the cart. [forgotten].");
    }

    #[test]
    fn a_prompt_that_says_nothing_else_goes_with_its_rule() {
        assert_eq!(erased(&prompt_and_rule(RULE), 2, Cascade::Derived), [1, 2]);
    }
}
