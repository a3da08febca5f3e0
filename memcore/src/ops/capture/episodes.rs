//! Recording tool calls as the steps of their turn's episode.

use std::mem;
use std::sync::Arc;

use super::recorder::Recorder;
use super::session::Session;
use crate::base::Result;
use crate::base::text::digest;
use crate::model::{
    BRANCH_FIELD, Event, Kind, Observed, Row, Skipped, Source, Step, Vectors, What,
};
use crate::policy::capture::answer;
use crate::policy::capture::command::Opened;

/// How much of a hash is kept as the id of a step.
const STEP_ID_DIGITS: usize = 12;

fn episode_key(turn: &str) -> String {
    format!("episode:{turn}")
}

impl Recorder<'_, '_> {
    /// Adds a tool call to the episode of `turn`, which its first call creates.
    pub async fn record_step(
        &mut self,
        session: &mut Session,
        event: Event,
        turn: &str,
    ) -> Result<Observed> {
        let key = episode_key(turn);
        let episode = match self.tx.by_key(self.project, &key) {
            Some(episode) if episode.trace.is_none() => return Ok(Skipped::Known.into()),
            Some(episode) => episode,
            None if self.tx.has_tombstone(&key).await? => return Ok(Skipped::Forgotten.into()),
            None => self.add_episode(session, &event, key, turn),
        };
        let is_change = matches!(event.what, What::Edit { .. } | What::Commit { .. });
        let step = Step {
            id: step_id(&event),
            at: self.time_of(&event),
            what: event.what,
            carried: false,
        };
        let row = self.open_episode(&episode);
        if let Err(skipped) = row.trace.get_or_insert_default().add(step, event.imported) {
            return Ok(skipped.into());
        }
        // A turn may start a branch, and its episode belongs to the one that got the changes.
        if is_change && let Some(branch) = event.branch {
            row.record
                .metadata
                .insert(BRANCH_FIELD.into(), branch.into());
        }
        Ok(Observed::new(
            [episode.record.id],
            "added to the turn's episode",
        ))
    }

    /// Stores a new episode, which starts with the failures that the one before it left.
    fn add_episode(
        &mut self,
        session: &mut Session,
        event: &Event,
        key: String,
        turn: &str,
    ) -> Arc<Row> {
        self.write_episodes();
        let mut row = self.blank_row(event, Kind::Episode, Source::Tool, key, turn.into());
        if let Some(previous) = session.episodes.last().and_then(|&id| self.tx.get(id))
            && let Some(previous_trace) = &previous.trace
        {
            row.trace.get_or_insert_default().steps = previous_trace.unresolved();
        }
        // A tool call can be reported after the answer of its turn.
        if let Some(answer) = session.answer.and_then(|id| self.tx.get(id))
            && answer
                .trace
                .as_ref()
                .is_some_and(|trace| trace.turn == turn)
        {
            set_title(&mut row, &answer);
        }
        let episode = self.tx.add(row);
        session.episodes.push(episode.record.id);
        episode
    }

    /// Gives the episode of `turn`, if it has one, the title that `answer` suggests.
    pub fn title_episode(&mut self, turn: &str, answer: &Row) {
        if let Some(episode) = self.tx.by_key(self.project, &episode_key(turn)) {
            set_title(self.open_episode(&episode), answer);
        }
    }

    /// The copy of `episode` that takes changes until [`Self::write_episodes`].
    fn open_episode(&mut self, episode: &Row) -> &mut Row {
        self.open_episodes
            .entry(episode.record.id)
            .or_insert_with(|| episode.clone())
    }

    /// Renders and writes the episodes that changed.
    pub fn write_episodes(&mut self) {
        for (id, mut row) in mem::take(&mut self.open_episodes) {
            let Some(old) = self.tx.get(id) else {
                continue;
            };
            let Some(trace) = &row.trace else {
                continue;
            };
            if *old == row {
                continue;
            }
            let record = &mut row.record;
            trace.render(record);
            let times = || trace.own_steps().map(|step| step.at);
            record.created_at = times().min().unwrap_or(record.created_at);
            record.updated_at = times().max().unwrap_or(record.updated_at);
            if record.content() != old.record.content() {
                row.vectors = Vectors::default();
            }
            self.tx.put(row);
        }
    }
}

/// A hash of the tool call's id and of what it acted on, since one call can change several files.
fn step_id(event: &Event) -> Option<String> {
    let call_id = event.id.as_ref()?;
    let target = match &event.what {
        What::Read { path } | What::Edit { path } => path,
        What::Command {
            command, output, ..
        } => match Opened::at(output) {
            Some(_) => output,
            None => command,
        },
        What::Commit { subject, .. } => subject,
        _ => "",
    };
    Some(digest(&[call_id, target])[..STEP_ID_DIGITS].to_owned())
}

/// Gives an episode the title that its turn's answer suggests, unless someone has edited it.
fn set_title(episode: &mut Row, answer: &Row) {
    if let Some(trace) = &mut episode.trace
        && !trace.sealed
        && let Some(title) = answer::outcome(&answer.record.text)
    {
        trace.titled = true;
        episode.record.title = Some(title);
        episode.record.derived_from = vec![answer.record.id];
    }
}
