//! Applying one event to the store, and storing the messages of a turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::session::Session;
use crate::base::Result;
use crate::base::text::digest;
use crate::db::Transaction;
use crate::model::{
    Author, BRANCH_FIELD, CHOICE_TAG, COMMAND_FIELD, Event, HOST_FIELD, Id, Kind, Metadata,
    Observed, PLAN_TAG, ProjectId, REFUSAL_TAG, REPORT_TAG, Record, Row, SUBFOLDER_FIELD, Skipped,
    Source, Trace, What,
};
use crate::policy::capture::message::is_acknowledgement;

/// Records a batch of screened events in one project.
pub struct Recorder<'r, 't> {
    pub tx: &'r mut Transaction<'t>,
    pub project: ProjectId,
    /// Episodes whose steps changed. They are rendered once, when they are next needed whole.
    pub open_episodes: BTreeMap<Id, Row>,
    /// The latest turn of the event's session, if a bare slash command began it.
    commanded_turn: Option<String>,
}

/// The start of the key of every prompt that has this text.
pub fn prompt_key_prefix(text: &str) -> String {
    format!("user:{}:", digest(&[text]))
}

/// The start of the key of every answer in this turn.
fn answer_key_prefix(turn: &str) -> String {
    format!("answer:{turn}:")
}

/// Where `event` happened.
fn metadata_of(event: &Event) -> Metadata {
    let fields = [
        (HOST_FIELD, &event.host),
        (BRANCH_FIELD, &event.branch),
        (SUBFOLDER_FIELD, &event.subfolder),
    ];
    fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value.as_deref()?.into())))
        .collect()
}

impl<'r, 't> Recorder<'r, 't> {
    pub fn new(tx: &'r mut Transaction<'t>, project: ProjectId) -> Self {
        Self {
            tx,
            project,
            open_episodes: BTreeMap::new(),
            commanded_turn: None,
        }
    }

    pub async fn record(&mut self, session: &mut Session, event: Event) -> Result<Observed> {
        let turn = session.turn_of(&event);
        self.commanded_turn = session.is_commanded.then(|| session.turn.hash.clone());
        match &event.what {
            What::Start => self.record_start().await,
            What::Prompt { text } => self.record_prompt(session, &event, text).await,
            What::Answer { text } => self.record_answer(session, &event, text, &turn).await,
            What::Plan { text } => self.record_reason(&event, text, PLAN_TAG, turn).await,
            What::Choice { text } => self.record_reason(&event, text, CHOICE_TAG, turn).await,
            What::Refusal { text } => self.record_reason(&event, text, REFUSAL_TAG, turn).await,
            What::Report { text } => self.record_reason(&event, text, REPORT_TAG, turn).await,
            What::Compaction { text } => self.record_compaction(&event, text, turn).await,
            What::Rewind => self.record_rewind(session, &event, &turn).await,
            What::End { title } => {
                session.command = None;
                self.record_end(session, &event, title.as_deref(), turn)
                    .await
            }
            What::Read { .. } | What::Edit { .. } | What::Command { .. } | What::Commit { .. } => {
                self.record_step(session, event, &turn).await
            }
        }
    }

    async fn record_start(&mut self) -> Result<Observed> {
        if let Some(folder) = self.tx.scope().folder() {
            self.tx.note_folder(self.project, folder, true).await?;
        }
        Ok(Observed::new([], "noted"))
    }

    async fn record_answer(
        &mut self,
        session: &mut Session,
        event: &Event,
        text: &str,
        turn: &str,
    ) -> Result<Observed> {
        let answer = match self
            .add_message(event, text, Source::Assistant, turn)
            .await?
        {
            Ok(answer) => answer,
            Err(skipped) => return Ok(skipped.into()),
        };
        if let Some(command) = session.command.take()
            && session.turn.hash == turn
        {
            let mut row = Row::clone(&answer);
            row.record
                .metadata
                .insert(COMMAND_FIELD.into(), command.into());
            self.tx.put(row);
        }
        session.answer = Some(answer.record.id);
        self.title_episode(turn, &answer);
        Ok(Observed::new([answer.record.id], "kept as a turn"))
    }

    /// Stores a prompt or an answer, or says why not.
    pub async fn add_message(
        &mut self,
        event: &Event,
        text: &str,
        source: Source,
        turn: &str,
    ) -> Result<Result<Arc<Row>, Skipped>> {
        if is_acknowledgement(text) {
            return Ok(Err(Skipped::Acknowledgement));
        }
        // Prompts are looked up by their text, and answers by their turn.
        let is_prompt = source == Source::User;
        let key = if is_prompt {
            prompt_key_prefix(text) + turn
        } else {
            answer_key_prefix(turn) + &digest(&[text])
        };
        if self.tx.by_key(self.project, &key).is_some() {
            return Ok(Err(Skipped::Known));
        }
        // A transcript may word an answer a little differently from the hook that saw it.
        if !is_prompt && event.imported && self.has_live_answer(turn) {
            return Ok(Err(Skipped::Known));
        }
        if self.tx.has_tombstone(&key).await? {
            return Ok(Err(Skipped::Forgotten));
        }
        let mut row = self.blank_row(event, Kind::Turn, source, key, turn.into());
        row.record.text = text.into();
        Ok(Ok(self.tx.add(row)))
    }

    /// Whether a hook has reported an answer in this turn.
    fn has_live_answer(&self, turn: &str) -> bool {
        let answers = self
            .tx
            .by_key_prefix(self.project, &answer_key_prefix(turn), 1);
        answers
            .iter()
            .filter_map(|answer| answer.trace.as_ref())
            .any(|trace| !trace.imported)
    }

    pub fn time_of(&self, event: &Event) -> Timestamp {
        event.at.unwrap_or(self.tx.now())
    }

    /// A row for `event`, still without its text.
    pub fn blank_row(
        &self,
        event: &Event,
        kind: Kind,
        source: Source,
        key: String,
        turn: String,
    ) -> Row {
        let created_at = self.time_of(event);
        let session = if event.session.is_empty() {
            None
        } else {
            Some(event.session.clone())
        };
        let record = Record {
            kind,
            source,
            key: Some(key),
            session,
            metadata: metadata_of(event),
            created_at,
            updated_at: created_at,
            ..Record::default()
        };
        let trace = Trace {
            commanded: self.commanded_turn.as_ref() == Some(&turn),
            turn,
            named: event.turn.is_some(),
            imported: event.imported,
            scripted: source == Source::User && event.author == Author::Script,
            ..Trace::default()
        };
        Row {
            project: self.project,
            record,
            trace: Some(trace.into()),
            ..Row::default()
        }
    }
}
