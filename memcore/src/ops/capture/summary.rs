//! Summaries that need no model: one put together from a session's records, and the host's own.

use std::sync::Arc;

use itertools::Itertools;

use super::recorder::Recorder;
use super::session::Session;
use crate::base::text::digest;
use crate::base::{Result, text};
use crate::db::Transaction;
use crate::model::{Event, Id, Kind, Observed, Record, Row, Skipped, Source, Step};
use crate::policy::capture::answer::start_and_end;
use crate::policy::capture::compaction;
use crate::policy::capture::episode::CHANGED;

/// How many of a session's latest episodes its summary lists.
const MAX_EPISODES: usize = 8;
/// How many changed files it is tied to, and how many of those it names.
const MAX_FILES: usize = 100;
const MAX_FILES_NAMED: usize = 15;

// How much of each it shows.
const TITLE_BYTES: usize = 100;
const PROMPT_BYTES: usize = 300;
const EPISODE_BYTES: usize = 160;
const ANSWER_BYTES: usize = 400;

impl Recorder<'_, '_> {
    /// Stores the host's summary of the conversation so far.
    pub async fn record_compaction(
        &mut self,
        event: &Event,
        text: &str,
        turn: String,
    ) -> Result<Observed> {
        let summary = compaction::summary(text);
        let key = format!("{}{}", compaction::KEY_PREFIX, digest(&[&summary]));
        if summary.is_empty()
            || self.tx.by_key(self.project, &key).is_some()
            || self.tx.has_tombstone(&key).await?
        {
            return Ok(Skipped::Known.into());
        }
        let mut row = self.blank_row(event, Kind::Summary, Source::Assistant, key, turn);
        row.record.title = Some("Summary of the session so far".into());
        row.record.text = summary;
        let stored = self.tx.add(row);
        Ok(Observed::new([stored.record.id], "kept as a summary"))
    }

    /// Writes or renews the summary of a session that ends. `title` is the host's title for it.
    pub async fn record_end(
        &mut self,
        session: &Session,
        event: &Event,
        title: Option<&str>,
        turn: String,
    ) -> Result<Observed> {
        self.write_episodes();
        let key = format!("summary:{}", digest(&[&event.session]));
        if self.tx.has_tombstone(&key).await? {
            return Ok(Skipped::Forgotten.into());
        }
        let history = History::read(self.tx, session);
        let min_prompts = if title.is_some() { 1 } else { 2 };
        if history.episodes.is_empty() && history.prompts.len() < min_prompts {
            return Ok(Observed::new([], "no summary: too little happened"));
        }

        let old = self.tx.by_key(self.project, &key);
        let host_title = title
            .or(old.as_deref().and_then(host_title_of))
            .filter(|title| !title.is_empty());
        let mut row = self.blank_row(event, Kind::Summary, Source::Tool, key, turn);
        row.trace.get_or_insert_default().titled = host_title.is_some();
        history.summarise(&mut row.record, host_title);
        Ok(match old {
            Some(old) => renew(self.tx, &old, row),
            None => Observed::new([self.tx.add(row).record.id], "summarised"),
        })
    }
}

/// The title of a stored summary, if the host gave it.
fn host_title_of(summary: &Row) -> Option<&str> {
    if !summary.trace.as_ref()?.titled {
        return None;
    }
    summary.record.title.as_deref()
}

/// Writes `new` over the summary `old`, unless that says the same or is no longer capture's.
fn renew(tx: &mut Transaction, old: &Row, mut new: Row) -> Observed {
    let is_edited = old.trace.as_ref().is_none_or(|trace| trace.sealed);
    if is_edited || old.record.content() == new.record.content() {
        return Skipped::Known.into();
    }
    new.record.id = old.record.id;
    new.record.status = old.record.status;
    new.record.pinned = old.record.pinned;
    new.record.erase_at = old.record.erase_at;
    new.record.checkout = old.record.checkout;
    Observed::new([tx.put(new).record.id], "summarised again")
}

/// The records of a session that are still stored, oldest first.
struct History {
    prompts: Vec<Arc<Row>>,
    episodes: Vec<Arc<Row>>,
    last_answer: Option<Arc<Row>>,
}

impl History {
    fn read(tx: &Transaction, session: &Session) -> Self {
        let rows = |ids: &[Id]| ids.iter().filter_map(|&id| tx.get(id)).collect();
        Self {
            prompts: rows(&session.prompts),
            episodes: rows(&session.episodes),
            last_answer: session.answer.and_then(|id| tx.get(id)),
        }
    }

    /// Gives `summary` its title, text, files, sources and date.
    fn summarise(&self, summary: &mut Record, host_title: Option<&str>) {
        summary.title = match host_title {
            Some(title) => Some(title.into()),
            None => self
                .sources()
                .next()
                .map(|source| source.headline(TITLE_BYTES)),
        };
        summary.files = self.changed_files();
        summary.text = self.text(&summary.files);
        summary.derived_from = self.sources().map(|source| source.id).collect();

        let last_prompt = self.prompts.last().map(|prompt| &prompt.record);
        let times = self
            .sources()
            .chain(last_prompt)
            .map(|record| record.created_at);
        summary.created_at = times.max().unwrap_or(summary.created_at);
        summary.updated_at = summary.created_at;
    }

    fn latest_episodes(&self) -> &[Arc<Row>] {
        &self.episodes[self.episodes.len().saturating_sub(MAX_EPISODES)..]
    }

    /// The records that the summary quotes.
    fn sources(&self) -> impl Iterator<Item = &Record> {
        let first_prompt = self.prompts.iter().take(1);
        first_prompt
            .chain(self.latest_episodes())
            .chain(&self.last_answer)
            .map(|row| &row.record)
    }

    fn changed_files(&self) -> Vec<String> {
        self.episodes
            .iter()
            .filter_map(|episode| episode.trace.as_ref())
            .flat_map(|trace| &trace.steps)
            .filter_map(Step::edited_file)
            .unique()
            .take(MAX_FILES)
            .map(String::from)
            .collect()
    }

    fn text(&self, changed_files: &[String]) -> String {
        let mut lines = Vec::new();
        if let Some(prompt) = self.prompts.first() {
            let request = text::one_line(&prompt.record.text, PROMPT_BYTES);
            lines.push(format!("Asked: {request}"));
        }
        let episodes = self
            .latest_episodes()
            .iter()
            .map(|episode| format!("- {}", episode.record.headline(EPISODE_BYTES)));
        lines.extend(episodes.unique());
        if !changed_files.is_empty() {
            let files = text::list_first(changed_files, MAX_FILES_NAMED);
            lines.push(format!("{CHANGED}{files}"));
        }
        if let Some(answer) = &self.last_answer {
            let answer = start_and_end(&answer.record.text, ANSWER_BYTES);
            lines.push(format!("Last answer: {answer}"));
        }
        lines.join("\n")
    }
}
