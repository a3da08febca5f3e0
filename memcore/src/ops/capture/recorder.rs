//! Applying events to the store: turns and episodes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::summary;
use crate::base::text::digest;
use crate::base::{ErrorKind, Result};
use crate::db::Transaction;
use crate::model::{
    Author, Event, Id, Kind, Observed, ProjectId, Record, Row, Skipped, Source, Step, Trace, What,
    keys,
};
use crate::ops::distil::enqueue;
use crate::ops::projects;
use crate::policy::capture::answer;
use crate::policy::capture::message::is_acknowledgement;
use crate::policy::capture::screen::PrivateTurns;

/// Where the capture of a session stands.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Session {
    touched: Timestamp,
    #[serde(rename = "secrecy")]
    private_turns: PrivateTurns,
    /// The host's id for the latest turn, and the turn that it is a copy of or stands for.
    pub turn: (Option<String>, String),
    pub prompts: Vec<Id>,
    pub episodes: Vec<Id>,
    pub answer: Option<Id>,
}

pub(super) struct Recorder<'w, 't> {
    pub write: &'w mut Transaction<'t>,
    pub project: ProjectId,
    /// Episodes whose steps changed. They are rendered once, when they are next needed whole.
    open: BTreeMap<Id, Row>,
}

/// Captures `events`, in order. If `distils`, what they make is queued for the distiller.
pub async fn observe(
    write: &mut Transaction<'_>,
    events: Vec<Event>,
    distils: bool,
) -> Result<Vec<Observed>> {
    let scope = write.scope();
    // It could have written a transcript itself.
    if scope.agent {
        let error = ErrorKind::Denied
            .error("an agent cannot report or import sessions, since they speak as the user");
        return Err(error.hint("run this in a terminal of your own"));
    }
    let project = projects::resolve(write, &scope.project).await?;
    let distils = distils && scope.member.is_none();
    let mut recorder = Recorder {
        write,
        project,
        open: BTreeMap::new(),
    };
    let (mut sessions, mut outcomes) = (HashMap::<String, (Session, Session)>::new(), Vec::new());
    for mut event in events {
        let key = keys::session(keys::SESSION, project, &event.session);
        if !sessions.contains_key(&key) {
            let stored: Session = recorder.write.state(&key).await?.unwrap_or_default();
            sessions.insert(key.clone(), (stored.clone(), stored));
        }
        let (_, session) = sessions.entry(key).or_default();
        let (name, ends, queued) = (
            event.session.clone(),
            matches!(event.what, What::End { .. }),
            distils && !event.imported,
        );
        let outcome =
            match session
                .private_turns
                .screen(&mut event, scope.folder(), recorder.write.now())
            {
                Ok(()) => recorder.record(session, event).await?,
                Err(reason) => Observed::new([], reason),
            };
        if queued && (ends || !outcome.ids.is_empty()) {
            enqueue(recorder.write, project, &name, &outcome.ids, ends).await?;
        }
        outcomes.push(outcome);
    }
    recorder.render();
    for (key, (_, session)) in sessions
        .into_iter()
        .filter(|(_, (before, after))| before != after)
    {
        write.set(
            key,
            &Session {
                touched: write.now(),
                ..session
            },
        )?;
    }
    Ok(outcomes)
}

pub(super) fn trace(row: &Row) -> Option<&Trace> {
    row.trace.as_deref()
}

impl Recorder<'_, '_> {
    async fn record(&mut self, session: &mut Session, event: Event) -> Result<Observed> {
        let turn = match &event.turn {
            Some(id) if session.turn.0.as_ref() != Some(id) => digest(&[&event.session, id]),
            _ if session.turn.1.is_empty() => digest(&[&event.session]),
            _ => session.turn.1.clone(),
        };
        match &event.what {
            What::Start => {
                if let Some(folder) = self.write.scope().folder() {
                    self.write.learn(self.project, folder, true).await?;
                }
                Ok(Observed::new([], "noted"))
            }
            What::Prompt { text } => self.prompt(session, &event, text).await,
            What::Answer { text } => self.answer(session, &event, text, turn).await,
            What::Compaction { text } => {
                let text = summary::of_compaction(text);
                let key = format!("compaction:{}", digest(&[&text]));
                if text.is_empty()
                    || self.write.by_key(self.project, &key).is_some()
                    || self.write.has_tombstone(&key).await?
                {
                    return Ok(Skipped::Known.into());
                }
                let mut row = self.row(&event, Kind::Summary, Source::Assistant, key, turn);
                (row.record.title, row.record.text) =
                    (Some("Summary of the session so far".into()), text);
                Ok(Observed::new(
                    [self.write.add(row).record.id],
                    "kept as a summary",
                ))
            }
            What::End { title } => {
                self.render();
                let key = format!("summary:{}", digest(&[&event.session]));
                if self.write.has_tombstone(&key).await? {
                    return Ok(Skipped::Forgotten.into());
                }
                let blank = self.row(&event, Kind::Summary, Source::Tool, key, turn);
                Ok(summary::write(self.write, session, blank, title.as_deref()))
            }
            _ => self.step(session, event, turn).await,
        }
    }

    /// A row for `event`, still without its text.
    fn row(&self, event: &Event, kind: Kind, source: Source, key: String, turn: String) -> Row {
        let created_at = event.at.unwrap_or(self.write.now());
        let session = Some(event.session.clone()).filter(|session| !session.is_empty());
        let metadata = event
            .host
            .iter()
            .map(|host| ("host".to_owned(), host.as_str().into()))
            .collect();
        let record = Record {
            kind,
            source,
            key: Some(key),
            session,
            metadata,
            created_at,
            updated_at: created_at,
            ..Record::default()
        };
        let trace = Trace {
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

    /// Stores a message, or says why not.
    pub async fn message(
        &mut self,
        event: &Event,
        text: &str,
        source: Source,
        turn: &str,
    ) -> Result<Result<Arc<Row>, Skipped>> {
        // Prompts are looked up by their text, and answers by their turn.
        let key = if source == Source::User {
            format!("user:{}:{turn}", digest(&[text]))
        } else {
            format!("answer:{turn}:{}", digest(&[text]))
        };
        // A transcript may word an answer a little differently from the hook that saw it.
        let answers = || {
            self.write
                .by_key_prefix(self.project, &format!("answer:{turn}:"), 1)
        };
        let seen_live = || {
            event.imported
                && source != Source::User
                && answers()
                    .iter()
                    .filter_map(|row| trace(row))
                    .any(|trace| !trace.imported)
        };
        Ok(if is_acknowledgement(text) {
            Err(Skipped::Acknowledgement)
        } else if self.write.by_key(self.project, &key).is_some() || seen_live() {
            Err(Skipped::Known)
        } else if self.write.has_tombstone(&key).await? {
            Err(Skipped::Forgotten)
        } else {
            let mut row = self.row(event, Kind::Turn, source, key, turn.into());
            row.record.text = text.into();
            Ok(self.write.add(row))
        })
    }

    async fn answer(
        &mut self,
        session: &mut Session,
        event: &Event,
        text: &str,
        turn: String,
    ) -> Result<Observed> {
        let answer = match self.message(event, text, Source::Assistant, &turn).await? {
            Ok(answer) => answer,
            Err(skipped) => return Ok(skipped.into()),
        };
        session.answer = Some(answer.record.id);
        if let Some(episode) = self.write.by_key(self.project, &format!("episode:{turn}")) {
            entitle(
                self.open
                    .entry(episode.record.id)
                    .or_insert_with(|| Row::clone(&episode)),
                &answer,
            );
        }
        Ok(Observed::new([answer.record.id], "kept as a turn"))
    }

    async fn step(
        &mut self,
        session: &mut Session,
        event: Event,
        turn: String,
    ) -> Result<Observed> {
        let key = format!("episode:{turn}");
        let episode = match self.write.by_key(self.project, &key) {
            Some(episode) if episode.trace.is_none() => return Ok(Skipped::Known.into()),
            Some(episode) => episode,
            None if self.write.has_tombstone(&key).await? => return Ok(Skipped::Forgotten.into()),
            None => {
                self.render();
                let mut row = self.row(&event, Kind::Episode, Source::Tool, key, turn.clone());
                let before = session.episodes.last().and_then(|&id| self.write.get(id));
                row.trace.get_or_insert_default().steps = before
                    .as_deref()
                    .and_then(trace)
                    .map(Trace::unresolved)
                    .unwrap_or_default();
                let answer = session.answer.and_then(|id| self.write.get(id));
                if let Some(answer) =
                    answer.filter(|answer| trace(answer).is_some_and(|trace| trace.turn == turn))
                {
                    entitle(&mut row, &answer);
                }
                let episode = self.write.add(row);
                session.episodes.push(episode.record.id);
                episode
            }
        };
        let subject = match &event.what {
            What::Read { path: subject }
            | What::Edit { path: subject }
            | What::Command {
                command: subject, ..
            }
            | What::Commit { subject, .. } => subject.as_str(),
            _ => "",
        };
        let id = event
            .id
            .as_ref()
            .map(|id| digest(&[id, subject])[..12].to_owned());
        let step = Step {
            id,
            at: event.at.unwrap_or(self.write.now()),
            what: event.what,
            carried: false,
        };
        let row = self
            .open
            .entry(episode.record.id)
            .or_insert_with(|| Row::clone(&episode));
        Ok(
            match row.trace.get_or_insert_default().add(step, event.imported) {
                Ok(()) => Observed::new([row.record.id], "added to the turn's episode"),
                Err(skipped) => skipped.into(),
            },
        )
    }

    /// Writes the episodes that changed.
    fn render(&mut self) {
        for (id, mut row) in std::mem::take(&mut self.open) {
            let (Some(old), Some(trace)) = (self.write.get(id), &row.trace) else {
                continue;
            };
            if *old != row {
                trace.render(&mut row.record);
                let steps = || {
                    trace
                        .steps
                        .iter()
                        .filter(|step| !step.carried)
                        .map(|step| step.at)
                };
                row.record.created_at = steps().min().unwrap_or(row.record.created_at);
                row.record.updated_at = steps().max().unwrap_or(row.record.updated_at);
                if row.record.content() != old.record.content() {
                    row.vectors = Default::default();
                }
                self.write.put(row);
            }
        }
    }
}

/// Gives an episode the title that its turn's answer suggests.
fn entitle(episode: &mut Row, answer: &Row) {
    if let (Some(trace), Some(title)) = (
        episode.trace.as_mut().filter(|trace| !trace.sealed),
        answer::outcome(&answer.record.text),
    ) {
        (
            trace.titled,
            episode.record.title,
            episode.record.derived_from,
        ) = (true, Some(title), vec![answer.record.id]);
    }
}
