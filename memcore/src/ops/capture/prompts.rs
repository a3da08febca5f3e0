//! Recording a prompt, and finding the turn that it begins.

use std::sync::Arc;

use jiff::SignedDuration;

use super::recorder::{Recorder, prompt_key_prefix};
use super::session::{LatestTurn, Session};
use crate::base::Result;
use crate::base::text::digest;
use crate::model::{Author, Event, Observed, Row, Source, keys};
use crate::policy::capture::message::is_machine_written;
use crate::policy::exchange::prompt::names_a_chore;

/// A hook and a transcript give one prompt times this close.
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(10);
/// How many stored prompts with the same text are looked at.
const MAX_COPIES: usize = 50;

impl Recorder<'_, '_> {
    pub async fn record_prompt(
        &mut self,
        session: &mut Session,
        event: &Event,
        text: &str,
    ) -> Result<Observed> {
        let is_from_host = event.author == Author::Host || is_machine_written(text);
        let copies = self
            .tx
            .by_key_prefix(self.project, &prompt_key_prefix(text), MAX_COPIES);
        // What the host sends by itself, such as a finished task's notice, goes on with the user's
        // turn.
        let continues_turn =
            is_from_host && !text.starts_with('/') && !session.turn.hash.is_empty();
        let hash = if continues_turn {
            session.turn.hash.clone()
        } else {
            self.begin_turn(event, text, &copies).await?
        };
        session.turn = LatestTurn {
            host_id: event.turn.clone(),
            hash,
        };
        if !continues_turn {
            session.is_commanded = is_from_host && text.starts_with('/') && !names_a_chore(text);
            session.command = session.is_commanded.then(|| text.trim().to_owned());
        }
        if is_from_host {
            return Ok(Observed::new([], "not kept: the host wrote it"));
        }
        let prompt = match self
            .add_message(event, text, Source::User, &session.turn.hash)
            .await?
        {
            Ok(prompt) => prompt,
            Err(skipped) => return Ok(skipped.into()),
        };
        session.prompts.push(prompt.record.id);
        self.record_statements(event, &prompt.record, &copies).await
    }

    /// The hash of the turn that a prompt begins. A prompt that is known in another form, from the
    /// hooks or from the session that this one was forked from, goes on with the turn that it began
    /// then. `copies` are the stored prompts with the same text.
    async fn begin_turn(
        &mut self,
        event: &Event,
        text: &str,
        copies: &[Arc<Row>],
    ) -> Result<String> {
        let Some(prompt_id) = &event.id else {
            return Ok(turn_hash(event, text, copies));
        };
        let key = keys::of(keys::PROMPT, digest(&[prompt_id, text]));
        if let Some(turn) = self.tx.state(&key).await? {
            return Ok(turn);
        }
        let turn = turn_hash(event, text, copies);
        self.tx.set(key, &turn)?;
        Ok(turn)
    }
}

/// The hash of the prompt's own turn, unless one of `copies` is this prompt in another form.
fn turn_hash(event: &Event, text: &str, copies: &[Arc<Row>]) -> String {
    let hash = digest(&[&event.session, event.turn.as_deref().unwrap_or(text)]);
    let mut traces = copies.iter().filter_map(|copy| copy.trace.as_ref());
    if traces.any(|trace| trace.turn == hash) {
        return hash;
    }
    let other_form = copies.iter().find(|copy| is_other_form(copy, event));
    match other_form.and_then(|copy| copy.trace.as_ref()) {
        Some(trace) => trace.turn.clone(),
        None => hash,
    }
}

/// Whether `copy`, which has the same text, is the prompt of `event`, reported another way.
fn is_other_form(copy: &Row, event: &Event) -> bool {
    let Some(trace) = &copy.trace else {
        return false;
    };
    let is_same_session = copy.record.session.as_ref() == Some(&event.session);
    let only_one_has_turn_id = trace.named != event.turn.is_some();
    if is_same_session && only_one_has_turn_id {
        return true;
    }
    let is_same_moment = event
        .at
        .is_some_and(|time| time.duration_since(copy.record.created_at).abs() <= SAME_MOMENT);
    event.imported && !trace.imported && is_same_moment
}
