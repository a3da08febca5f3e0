//! From the evidence and the rules that a project has, to what its habits should be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::{Evidence, Mention, Subject, wording};
use crate::base::limits;
use crate::model::{Kind, Record, Row, Status};

/// A habit to be written.
pub struct Change {
    /// The row that it has, unless it is new.
    pub old: Option<Arc<Row>>,
    pub new: Record,
    pub subject: Subject,
    /// The turns that it newly counts or quotes. It must not be written if one has changed.
    pub sources: Vec<Arc<Row>>,
}

/// `rules` are the rules and decisions of the project and the global ones, of any status.
pub fn plan(evidence: &Evidence, rules: &[Arc<Row>], now: Timestamp) -> Vec<Change> {
    let settled: BTreeSet<Subject> = rules
        .iter()
        .flat_map(|row| settled_by(&row.record, now))
        .collect();
    let mut habits = BTreeMap::<Subject, Vec<&Arc<Row>>>::new();
    for row in rules {
        if row.record.is_habit() && row.record.status == Status::Active {
            let subject = Subject::of_habit(&row.record.text);
            habits.entry(subject).or_default().push(row);
        }
    }

    let mut changes: Vec<_> = evidence
        .habits()
        .filter(|subject| !habits.contains_key(subject) && !settled.contains(subject))
        .filter_map(|subject| new_habit(evidence, subject))
        .collect();
    for (subject, rows) in &habits {
        // A project that was merged from two can have a habit twice.
        for (index, &old) in rows.iter().enumerate() {
            let may_show = index == 0 && !settled.contains(subject);
            changes.extend(update(evidence, subject, old, may_show));
        }
    }
    changes
}

/// The subjects on which `rule` leaves no room for a habit: it is one that was dismissed, replaced
/// or made a rule, or it is the user's word on them.
fn settled_by(rule: &Record, now: Timestamp) -> Vec<Subject> {
    let is_open_habit = rule.is_habit() && rule.status == Status::Active;
    if is_open_habit {
        Vec::new()
    } else if rule.times_asked > 0 {
        rule.wordings().map(Subject::of_habit).collect()
    } else if rule.is_stated() && rule.is_current(now) {
        Subject::all_in(&rule.text)
    } else {
        Vec::new()
    }
}

fn new_habit(evidence: &Evidence, subject: &Subject) -> Option<Change> {
    let requests = evidence.requests_for(subject);
    let latest = &requests.first()?.row.record;
    let mut new = Record {
        kind: Kind::Rule,
        created_at: latest.created_at,
        updated_at: latest.created_at,
        ..Record::default()
    };
    count(&mut new, subject, &requests);
    evidence.is_alive(subject, &new.text).then(|| Change {
        old: None,
        new,
        subject: subject.clone(),
        sources: rows_of(&requests),
    })
}

/// The change to a habit that is stored, if it needs one. One that is not shown is a candidate.
fn update(
    evidence: &Evidence,
    subject: &Subject,
    old: &Arc<Row>,
    may_show: bool,
) -> Option<Change> {
    let requests = evidence.requests_for(subject);
    let mut new = old.record.clone();
    count(&mut new, subject, &requests);
    new.candidate = !may_show || !evidence.is_alive(subject, &new.text);
    (new != old.record).then(|| Change {
        old: Some(old.clone()),
        new,
        subject: subject.clone(),
        sources: rows_of(&requests),
    })
}

/// Adds to `habit` the requests that it has not counted, and then gives it the best of their words.
fn count(habit: &mut Record, subject: &Subject, requests: &[&Mention]) {
    let uncounted = requests
        .iter()
        .rev()
        .map(|request| request.row.record.id)
        .filter(|id| !habit.derived_from.contains(id))
        .collect_vec();
    if uncounted.is_empty() {
        return;
    }
    habit.derived_from.extend(uncounted);
    habit.derived_from.truncate(limits::MAX_LABELS);
    habit.times_asked = habit.times_asked.max(habit.derived_from.len() as u32);
    let quoted = requests
        .iter()
        .filter(|request| habit.derived_from.contains(&request.row.record.id))
        .copied()
        .collect_vec();
    if let Some(words) = wording(subject, &quoted) {
        habit.text = words.into();
    }
}

fn rows_of(requests: &[&Mention]) -> Vec<Arc<Row>> {
    requests.iter().map(|request| request.row.clone()).collect()
}
