//! Recording a prompt: the turn that it begins, and the rules that it states or takes back.

use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;

use super::recorder::{Recorder, Session, trace};
use crate::base::Result;
use crate::base::text::digest;
use crate::model::{Author, Event, Id, Kind, Observed, Outcome, Record, Row, Source, keys};
use crate::ops::write;
use crate::policy::capture::message::is_machine_written;
use crate::policy::capture::reversal::Reversal;
use crate::policy::capture::rules;
use crate::policy::capture::rules::Statement;
use crate::policy::supersession;

/// A hook and a transcript give one prompt times this close.
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(10);
/// A prompt that was sent this often is a script's, and yields no rules.
const SCRIPTED: usize = 5;

impl Recorder<'_, '_> {
    /// The turn that a prompt begins. A prompt that is known in another form, from the hooks or
    /// from the session that this one was forked from, goes on with the turn that it began
    /// then.
    async fn turn_of(
        &mut self,
        event: &Event,
        text: &str,
        namesakes: &[Arc<Row>],
    ) -> Result<String> {
        let mark = event
            .id
            .as_ref()
            .map(|id| keys::of(keys::PROMPT, digest(&[id, text])));
        if let Some(mark) = &mark
            && let Some(turn) = self.write.state(mark).await?
        {
            return Ok(turn);
        }
        let own = digest(&[&event.session, event.turn.as_deref().unwrap_or(text)]);
        let is_same = |row: &&Arc<Row>| {
            let Some(trace) = trace(row) else {
                return false;
            };
            let close = event
                .at
                .is_some_and(|at| at.duration_since(row.record.created_at).abs() <= SAME_MOMENT);
            let same_session = row.record.session.as_ref() == Some(&event.session);
            same_session && trace.named != event.turn.is_some()
                || event.imported && !trace.imported && close
        };
        let turns = || {
            namesakes
                .iter()
                .filter_map(|row| trace(row))
                .map(|trace| &trace.turn)
        };
        let copied = namesakes
            .iter()
            .find(is_same)
            .and_then(|row| trace(row))
            .filter(|_| !turns().any(|turn| *turn == own));
        let turn = copied.map_or(own.clone(), |trace| trace.turn.clone());
        mark.map(|mark| self.write.set(mark, &turn)).transpose()?;
        Ok(turn)
    }

    pub(super) async fn prompt(
        &mut self,
        session: &mut Session,
        event: &Event,
        text: &str,
    ) -> Result<Observed> {
        let by_machine = event.author == Author::Host || is_machine_written(text);
        let namesakes =
            self.write
                .by_key_prefix(self.project, &format!("user:{}:", digest(&[text])), 50);
        // What the host sends by itself, such as a finished task's notice, goes on with the user's
        // turn.
        let goes_on = by_machine && !text.starts_with('/') && !session.turn.1.is_empty();
        let turn = if goes_on {
            session.turn.1.clone()
        } else {
            self.turn_of(event, text, &namesakes).await?
        };
        session.turn = (event.turn.clone(), turn);
        if by_machine {
            return Ok(Observed::new([], "not kept: the host wrote it"));
        }
        let turn = match self
            .message(event, text, Source::User, &session.turn.1)
            .await?
        {
            Ok(turn) => turn,
            Err(skipped) => return Ok(skipped.into()),
        };
        session.prompts.push(turn.record.id);
        let (mut statements, mut reason) = rules::find(text, event.author);
        let may_reverse = statements.is_empty() && event.author == Author::Person;
        let reversal = may_reverse.then(|| Reversal::read(text)).flatten();
        let mut ended = None;
        if let Some(reversal) = &reversal {
            let mut concerned = self.write.lasting(&[self.project]);
            concerned.retain(|old| {
                old.record.kind.is_standing()
                    && supersession::came_before(&old.record, &turn.record, self.write.now())
                    && reversal.concerns(&old.record.text)
            });
            if !concerned.is_empty() {
                (statements, reason) = (
                    vec![Statement {
                        text: reversal.text.clone(),
                        kind: Kind::Decision,
                        global: false,
                    }],
                    String::new(),
                );
            }
            ended = concerned
                .into_iter()
                .exactly_one()
                .ok()
                .filter(|old| reversal.ends(&old.record.text));
        }
        let mut ids = vec![turn.record.id];
        // A person who repeats a rule says little else. A script's prompt goes on to its task.
        let stated: usize = statements
            .iter()
            .map(|statement| statement.text.len())
            .sum();
        if namesakes.len() + 1 >= SCRIPTED
            && stated > 0
            && (event.imported || stated * 10 < text.len() * 7)
        {
            self.withdraw(&namesakes).await?;
            return Ok(Observed::new(
                ids,
                "kept as a turn; no rule: a script sends this prompt",
            ));
        }
        for statement in statements {
            let Record {
                created_at,
                session,
                metadata,
                id,
                ..
            } = turn.record.clone();
            let record = Record {
                kind: statement.kind,
                text: statement.text,
                candidate: event.imported && self.write.needs_confirming(created_at),
                derived_from: vec![id],
                created_at,
                updated_at: created_at,
                session,
                metadata,
                ..Record::default()
            };
            let project = if statement.global {
                self.write.globals().await?
            } else {
                self.project
            };
            let mut stored = write::declare(
                self.write,
                Row {
                    project,
                    record,
                    ..Row::default()
                },
            );
            let Record {
                id,
                kind,
                candidate,
                ..
            } = stored.row.record;
            let is_standing =
                |old: &Arc<Row>| old.record.id != id && (old.record.candidate || !candidate);
            if let Some(old) = ended
                .take()
                .filter(|old| is_standing(old) && stored.superseded.is_empty())
            {
                write::retire(self.write, &old, id);
                stored.superseded.push(old.record.id);
            }
            reason += &format!(
                "; {} {kind} #{id}",
                if stored.outcome == Outcome::Created {
                    "new"
                } else {
                    "strengthened"
                }
            );
            reason.extend(
                stored
                    .superseded
                    .iter()
                    .map(|old| format!(", which supersedes #{old}")),
            );
            ids.push(id);
        }
        Ok(Observed::new(ids, format!("kept as a turn{reason}")))
    }

    /// Erases the untouched rules that came from these copies of a script's prompt alone.
    async fn withdraw(&mut self, prompts: &[Arc<Row>]) -> Result<()> {
        let projects = [self.project, self.write.globals().await?];
        for rule in self.write.lasting(&projects) {
            let record = &rule.record;
            let scripted = |source: &Id| prompts.iter().any(|prompt| prompt.record.id == *source);
            let is_scripts =
                !record.derived_from.is_empty() && record.derived_from.iter().all(scripted);
            let is_touched =
                record.confirmed_at.or(record.edited_at).is_some() || !record.history.is_empty();
            if is_scripts && !is_touched && !record.pinned && record.team_id.is_none() {
                self.write.erase(record.id);
            }
        }
        Ok(())
    }
}
