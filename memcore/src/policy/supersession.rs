//! What a new rule, decision or todo does to those before it: it strengthens one, replaces one, or
//! neither.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::capture::replacement::Replacement;
use super::revision::reword;
use crate::base::limits;
use crate::model::{Id, Record, Row, Source};

/// Whether `old` is no later than `new`. A record dated in the future was written earlier, under a
/// wrong clock.
pub fn came_before(old: &Record, new: &Record, now: Timestamp) -> bool {
    old.created_at <= new.created_at || old.created_at > now
}

/// Whether saying `old` again as `new` counts. An agent that repeats the user adds no weight, nor
/// does quoting one prompt twice.
pub fn adds_weight(new: &Record, old: &Record) -> bool {
    let repeats_the_user = new.source != Source::User && old.is_users();
    let is_known = |source: &Id| old.derived_from.contains(source);
    let has_no_new_source = !new.derived_from.is_empty() && new.derived_from.iter().all(is_known);
    let repeats_itself = new.source == old.source && has_no_new_source;
    !repeats_the_user && !repeats_itself
}

/// Makes `record` count for more, since it was said `again`.
pub fn strengthen(record: &mut Record, again: &Record, now: Timestamp) {
    record.repeats += 1;
    record.candidate &= again.candidate;
    record.pinned |= again.pinned;
    if again.source < record.source {
        // It passes to the source with more authority, so it gets that source's words.
        record.source = again.source;
        record.title = None;
        reword(record, again.text.clone(), now);
    }
    record.expires_at = again.expires_at;
    add_missing(&mut record.tags, &again.tags);
    add_missing(&mut record.files, &again.files);
    record.metadata.extend(again.metadata.clone());
    record.derived_from.extend(&again.derived_from);
    record.derived_from.truncate(limits::MAX_LABELS);
}

/// The one of the `others` that `new` says it replaces. If it could mean several, all stay.
pub fn replaced_by(
    new: &Record,
    others: impl FnOnce() -> Vec<Arc<Row>>,
    now: Timestamp,
) -> Option<Arc<Row>> {
    if !new.kind.is_standing() {
        return None;
    }
    let replacement = Replacement::read(&new.text)?;
    others()
        .into_iter()
        .filter(|old| may_replace(new, &old.record, now) && replacement.replaces(&old.record.text))
        .exactly_one()
        .ok()
}

/// The statements that say that something has changed. An older one on the same thing is never
/// shown without them.
pub struct Changes<'a> {
    /// The newest first.
    statements: Vec<(&'a Arc<Row>, Replacement)>,
}

impl<'a> Changes<'a> {
    /// `rows` are statements that hold, the newest first.
    pub fn among(rows: impl Iterator<Item = &'a Arc<Row>>) -> Self {
        let read = |row: &'a Arc<Row>| Some((row, Replacement::read(&row.record.text)?));
        Self {
            statements: rows.filter_map(read).collect(),
        }
    }

    /// The latest that may have changed what `old` says.
    pub fn latest_to(&self, old: &Record) -> Option<&'a Arc<Row>> {
        let is_later =
            |row: &Row| (row.record.created_at, row.record.id) > (old.created_at, old.id);
        self.statements
            .iter()
            .take_while(|(row, _)| is_later(row))
            .find(|(_, replacement)| replacement.bears_on(&old.text))
            .map(|(row, _)| *row)
    }
}

/// Whether `new` has the authority to replace `old`, whatever the two say.
fn may_replace(new: &Record, old: &Record, now: Timestamp) -> bool {
    let is_protected = (old.is_users() || old.pinned) && new.source != Source::User;
    let is_better_confirmed = !old.candidate && new.candidate;
    old.kind.is_standing() && came_before(old, new, now) && !is_protected && !is_better_confirmed
}

/// Gives `successor` the pin and the tags of `old`, and within one project its files.
pub fn inherit(successor: &mut Row, old: &Row) {
    successor.record.pinned |= old.record.pinned;
    add_missing(&mut successor.record.tags, &old.record.tags);
    if successor.project == old.project {
        add_missing(&mut successor.record.files, &old.record.files);
    }
}

/// Adds to `labels` those of `more` that it lacks, up to the limit.
fn add_missing(labels: &mut Vec<String>, more: &[String]) {
    for label in more {
        if !labels.contains(label) && labels.len() < limits::MAX_LABELS {
            labels.push(label.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Kind;

    fn rule(text: &str, source: Source) -> Record {
        Record {
            kind: Kind::Rule,
            source,
            text: text.into(),
            ..Record::default()
        }
    }

    fn replaces_one_of(new: &Record, old: &[Record]) -> bool {
        let rows = old.iter().map(|record| {
            Arc::new(Row {
                record: record.clone(),
                ..Row::default()
            })
        });
        replaced_by(new, || rows.collect(), Timestamp::UNIX_EPOCH).is_some()
    }

    #[test]
    fn a_rule_replaces_the_one_that_it_names_and_none_of_several() {
        let new = rule("Use pnpm instead of npm", Source::User);
        let one_match = ["Use npm", "Use tabs"].map(|text| rule(text, Source::User));
        let two_matches = ["Use npm", "Install with npm"].map(|text| rule(text, Source::User));
        assert!(replaces_one_of(&new, &one_match));
        assert!(!replaces_one_of(&new, &two_matches));
    }

    #[test]
    fn an_agent_neither_replaces_nor_strengthens_the_users_rule() {
        let users = rule("Use npm", Source::User);
        let agents = rule("Use npm", Source::Assistant);
        assert!(!adds_weight(&agents, &users));
        assert!(adds_weight(&users, &agents));
        let new = rule("Use pnpm instead of npm", Source::Assistant);
        assert!(!replaces_one_of(&new, &[users]));
        assert!(replaces_one_of(&new, &[agents]));
    }
}
