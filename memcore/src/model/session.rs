//! Sessions and their exchanges, as callers see them.

use std::fmt;

use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{Id, Record};
use crate::base::{is_default, text, time};

/// A prompt, its follow-ups, what was done, and how it ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExchangeInfo {
    /// Its records, oldest first.
    pub ids: Vec<Id>,
    /// What was asked, in a line. It is empty if the prompt was not kept.
    pub asked: String,
    /// The few sentences that say what came of it. After a correction, they are the last word.
    pub conclusion: String,
    /// The record that the conclusion is from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conclusion_id: Option<Id>,
    /// The files that were changed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<String>,
    /// Each commit's hash, if it is known, and its subject.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commits: Vec<String>,
}

impl ExchangeInfo {
    /// What was asked and concluded, the files and the last commit, on one line.
    pub fn line(&self) -> String {
        const MAX_FILES: usize = 3;
        const COMMIT_BYTES: usize = 80;
        let mut parts = Vec::new();
        if !self.asked.is_empty() {
            parts.push(self.asked.clone());
        }
        if let Some(id) = self.conclusion_id {
            parts.push(format!("→ #{id}: {}", self.conclusion));
        }
        if !self.files.is_empty() {
            parts.push(format!(
                "[changed {}]",
                text::list_first(&self.files, MAX_FILES)
            ));
        }
        if let Some(commit) = self.commits.last() {
            parts.push(format!("[commit {}]", text::one_line(commit, COMMIT_BYTES)));
        }
        text::one_line(&parts.join(" "), usize::MAX)
    }
}

/// A session in brief.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    /// The host's id for it.
    pub id: String,
    /// Its project's name.
    pub project: Option<String>,
    /// The agent program that it ran in.
    pub host: Option<String>,
    /// The time of its first record.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// The time of its last record.
    #[schemars(with = "String")]
    pub ended_at: Timestamp,
    /// The host's title for it.
    pub title: Option<String>,
    /// What it was started for.
    pub goal: String,
    /// What came of its last piece of work.
    pub outcome: String,
    /// What was left to do at its end. It is empty if nothing was said to be.
    pub left: String,
    /// The git branch that it ended on.
    pub branch: Option<String>,
    /// The files that it changed.
    pub files: Vec<String>,
    /// Each commit's hash, if it is known, and its subject.
    pub commits: Vec<String>,
    /// The numbers of the pull requests that it opened, or that its prompts name.
    pub pull_requests: Vec<u32>,
    /// Whether a script ran it, and not a person.
    pub headless: bool,
}

/// A whole session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    /// The session in brief.
    #[serde(flatten)]
    pub info: SessionInfo,
    /// Its exchanges, oldest first.
    pub exchanges: Vec<ExchangeInfo>,
    /// Its turns, episodes and summaries, oldest first.
    pub records: Vec<Record>,
}

/// A page of sessions, the latest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionListing {
    /// Only those that were on this branch at some time.
    pub branch: Option<String>,
    /// Only those that went on until this time or later.
    #[serde(deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub since: Option<Timestamp>,
    /// The most to return: 20 unless given.
    pub limit: Option<usize>,
    /// How many to skip.
    pub offset: usize,
}

impl SessionInfo {
    /// The start of its id, which is enough to read it by.
    pub fn short_id(&self) -> &str {
        /// Hosts' ids may start with the time, so this reaches past that.
        const UUID_PREFIX_BYTES: usize = 13;
        const UUID_BYTES: usize = 36;
        let is_uuid = self.id.len() == UUID_BYTES && self.id.matches('-').count() == 4;
        if is_uuid {
            text::head(&self.id, UUID_PREFIX_BYTES)
        } else {
            &self.id
        }
    }
}

/// A few lines for people and agents. All but the first are indented.
impl fmt::Display for SessionInfo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const MAX_LISTED: usize = 5;
        const LINE_BYTES: usize = 500;
        let headless = self.headless.then(|| "headless".to_owned());
        let when = Some(time::local(self.ended_at));
        let details = [when, self.host.clone(), self.branch.clone(), headless];
        let heading = format!(
            "{} · {}",
            self.short_id(),
            details.iter().flatten().join(" · ")
        );
        out.write_str(&text::one_line(&heading, LINE_BYTES))?;
        let facts = [
            ("title", self.title.clone().unwrap_or_default()),
            ("goal", self.goal.clone()),
            ("outcome", self.outcome.clone()),
            ("left", self.left.clone()),
            ("files", text::list_first(&self.files, MAX_LISTED)),
            ("commits", text::list_first(&self.commits, MAX_LISTED)),
            ("PRs", self.pull_requests.iter().join(", ")),
        ];
        for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
            write!(out, "\n  {name}: {}", text::one_line(value, LINE_BYTES))?;
        }
        Ok(())
    }
}

/// The session in brief, and then a line for each exchange.
impl fmt::Display for Session {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.info)?;
        for exchange in &self.exchanges {
            if let Some(id) = exchange.ids.first() {
                write!(out, "\n#{id} {}", exchange.line())?;
            }
        }
        Ok(())
    }
}
