//! Recording the rules, decisions and todos that a prompt states or takes back.

use std::sync::Arc;

use super::recorder::Recorder;
use crate::base::Result;
use crate::base::text::digest;
use crate::model::{Author, Event, Id, Kind, Observed, Outcome, Record, Row};
use crate::ops::write;
use crate::policy::capture::reversal::Reversal;
use crate::policy::capture::rules::Statement;
use crate::policy::capture::{candidate, rules};
use crate::policy::supersession;

/// A prompt that was sent this often may be a script's, which yields no rules.
const SCRIPT_REPEATS: usize = 5;
/// A person who repeats a rule says little else, so the rule is at least this much of the prompt. A
/// script's prompt goes on to its task.
const MIN_STATED_PERCENT: usize = 70;

/// What a prompt states.
struct Stated {
    statements: Vec<Statement>,
    /// The record that it takes back for good, if it does.
    cancelled: Option<Arc<Row>>,
}

impl Recorder<'_, '_> {
    /// Stores what `prompt` states. `copies` are the earlier prompts with the same text.
    pub async fn record_statements(
        &mut self,
        event: &Event,
        prompt: &Record,
        copies: &[Arc<Row>],
    ) -> Result<Observed> {
        let mut ids = vec![prompt.id];
        let mut reason = String::from("kept as a turn");
        let mut stated = match self.find_stated(prompt, event.author) {
            Ok(stated) => stated,
            Err(why) => {
                reason += &format!("; no rule: {why}");
                if let Some(candidate) = self.record_candidate(event, prompt) {
                    reason += &format!("; candidate #{candidate}");
                    ids.push(candidate);
                }
                return Ok(Observed::new(ids, reason));
            }
        };
        if is_from_script(event, prompt, &stated.statements, copies) {
            self.withdraw_rules_of(copies).await?;
            reason += "; no rule: a script sends this prompt";
            return Ok(Observed::new(ids, reason));
        }
        for statement in stated.statements {
            let row = self.statement_row(statement, event, prompt).await?;
            let mut stored = write::declare(self.tx, row);
            let new = &stored.row.record;
            if let Some(old) = stated.cancelled.take()
                && stored.superseded.is_empty()
                && may_retire(new, &old.record)
            {
                write::retire(self.tx, &old, new.id);
                stored.superseded.push(old.record.id);
            }
            reason += &describe(new, stored.outcome, &stored.superseded);
            ids.push(new.id);
        }
        Ok(Observed::new(ids, reason))
    }

    /// Stores the sentence of `prompt` that may last, if it has one that is new.
    fn record_candidate(&mut self, event: &Event, prompt: &Record) -> Option<Id> {
        if event.author != Author::Person {
            return None;
        }
        let sentence = candidate::find(&prompt.text)?;
        let key = format!("candidate:{}", digest(&[sentence]));
        if self.tx.by_key(self.project, &key).is_some() {
            return None;
        }
        let record = Record {
            key: Some(key),
            candidate: true,
            ..drawn_from(prompt, Kind::Note, sentence.into())
        };
        let row = Row {
            project: self.project,
            record,
            ..Row::default()
        };
        Some(self.tx.add(row).record.id)
    }

    /// What `prompt` states, or why it states nothing.
    fn find_stated(&self, prompt: &Record, author: Author) -> Result<Stated, &'static str> {
        match rules::find(&prompt.text, author) {
            Ok(statements) => Ok(Stated {
                statements,
                cancelled: None,
            }),
            Err(why) if author == Author::Person => self.find_reversal(prompt).ok_or(why),
            Err(why) => Err(why),
        }
    }

    /// The decision that `prompt` makes by taking back a stored rule or decision, if it does.
    fn find_reversal(&self, prompt: &Record) -> Option<Stated> {
        let reversal = Reversal::read(&prompt.text)?;
        let mut concerned = self.tx.current_statements(&[self.project]);
        concerned.retain(|old| {
            old.record.kind.is_standing()
                && supersession::came_before(&old.record, prompt, self.tx.now())
                && reversal.concerns(&old.record.text)
        });
        let cancelled = match &concerned[..] {
            [] => return None,
            [only] if reversal.ends(&only.record.text) => Some(only.clone()),
            _ => None,
        };
        let decision = Statement {
            text: reversal.text,
            kind: Kind::Decision,
            global: false,
        };
        Some(Stated {
            statements: vec![decision],
            cancelled,
        })
    }

    async fn statement_row(
        &mut self,
        statement: Statement,
        event: &Event,
        prompt: &Record,
    ) -> Result<Row> {
        let record = Record {
            candidate: event.imported && self.tx.needs_confirming(prompt.created_at),
            ..drawn_from(prompt, statement.kind, statement.text)
        };
        let project = if statement.global {
            self.tx.globals().await?
        } else {
            self.project
        };
        Ok(Row {
            project,
            record,
            ..Row::default()
        })
    }

    /// Erases the untouched rules that came from these copies of a script's prompt alone.
    async fn withdraw_rules_of(&mut self, prompts: &[Arc<Row>]) -> Result<()> {
        let projects = [self.project, self.tx.globals().await?];
        let is_one_of_prompts = |id: &Id| prompts.iter().any(|prompt| prompt.record.id == *id);
        for rule in self.tx.current_statements(&projects) {
            if rule.record.rests_only_on(is_one_of_prompts) && is_untouched(&rule.record) {
                self.tx.erase(rule.record.id);
            }
        }
        Ok(())
    }
}

fn drawn_from(prompt: &Record, kind: Kind, text: String) -> Record {
    Record {
        kind,
        text,
        derived_from: vec![prompt.id],
        created_at: prompt.created_at,
        updated_at: prompt.created_at,
        session: prompt.session.clone(),
        metadata: prompt.metadata.clone(),
        ..Record::default()
    }
}

/// Whether a prompt with these statements and earlier copies looks like one that a script sends.
fn is_from_script(
    event: &Event,
    prompt: &Record,
    statements: &[Statement],
    copies: &[Arc<Row>],
) -> bool {
    let times_sent = copies.len() + 1;
    let stated_bytes: usize = statements
        .iter()
        .map(|statement| statement.text.len())
        .sum();
    let says_much_else = stated_bytes * 100 < prompt.text.len() * MIN_STATED_PERCENT;
    times_sent >= SCRIPT_REPEATS && stated_bytes > 0 && (event.imported || says_much_else)
}

/// A record cannot retire itself, and one that awaits confirmation cannot retire one that does not.
fn may_retire(new: &Record, old: &Record) -> bool {
    old.id != new.id && (old.candidate || !new.candidate)
}

/// Whether nobody has confirmed, edited, pinned or shared `record`.
pub fn is_untouched(record: &Record) -> bool {
    let is_edited = record.edited_at.is_some() || !record.history.is_empty();
    !is_edited && record.confirmed_at.is_none() && !record.pinned && record.team_id.is_none()
}

/// What became of a statement, as a clause of the event's reason.
fn describe(record: &Record, outcome: Outcome, superseded: &[Id]) -> String {
    let change = if outcome == Outcome::Created {
        "new"
    } else {
        "strengthened"
    };
    let mut clause = format!("; {change} {} #{}", record.kind, record.id);
    for old in superseded {
        clause += &format!(", which supersedes #{old}");
    }
    clause
}
