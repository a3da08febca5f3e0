//! A session as a whole: its goal, how it ended, and what it left.

use std::sync::Arc;

use itertools::Itertools;

use super::conclusion::{Reader, what_is_left};
use super::{Conclusion, Exchange, exchanges, prompt, work};
use crate::base::text;
use crate::model::{HOST_FIELD, Kind, Role, Row, SessionInfo};
use crate::policy::capture::episode::file_names;

// How much a `SessionInfo` shows.
const GOAL_BYTES: usize = 160;
const OUTCOME_BYTES: usize = 340;
const LEFT_BYTES: usize = 260;
const MAX_FILES_NAMED: usize = 3;
/// How many of the last exchanges are searched for an outcome.
const OUTCOME_REACH: usize = 4;
/// Pull requests are looked for in this much of each prompt, since a paste may list many.
const TYPED_BYTES: usize = 300;

/// The history of one session, or of the part of it that was on one branch.
pub struct History {
    /// Never empty, and oldest first.
    rows: Vec<Arc<Row>>,
    pub exchanges: Vec<Exchange>,
}

impl History {
    /// `None` if there are no rows. They must be oldest first.
    pub fn new(rows: Vec<Arc<Row>>) -> Option<Self> {
        if rows.is_empty() {
            return None;
        }
        let exchanges = exchanges(&rows);
        Some(Self { rows, exchanges })
    }

    pub fn rows(&self) -> &[Arc<Row>] {
        &self.rows
    }

    pub fn last_row(&self) -> &Arc<Row> {
        &self.rows[self.rows.len() - 1]
    }

    /// The git branch that it ended on.
    pub fn branch(&self) -> Option<&str> {
        self.rows.iter().rev().find_map(|row| row.record.branch())
    }

    /// Whether a script wrote all of its prompts.
    pub fn is_headless(&self) -> bool {
        let is_scripted = |row: &Arc<Row>| row.trace.as_ref().is_some_and(|trace| trace.scripted);
        let mut prompts = self.with_role(Role::Prompt).peekable();
        prompts.peek().is_some() && prompts.all(is_scripted)
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Arc<Row>> {
        self.rows.iter().filter(move |row| row.role() == Some(role))
    }

    /// The exchange that says what the session is for: the first that names a subject.
    pub fn goal(&self) -> Option<&Exchange> {
        let exchanges = || self.exchanges.iter();
        exchanges()
            .find(|exchange| exchange.has_subject())
            .or_else(|| exchanges().find(|exchange| !exchange.topic(GOAL_BYTES).is_empty()))
    }

    /// The last piece of work, and what came of it. One that changed files is preferred to a later
    /// question.
    pub fn outcome(&self, reader: &Reader, bytes: usize) -> Option<(&Exchange, Conclusion)> {
        let latest = self.exchanges.iter().rev().take(OUTCOME_REACH);
        latest
            .sorted_by_key(|exchange| (exchange.changed_files().is_empty(), exchange.is_chore()))
            .find_map(|exchange| {
                let conclusion = exchange.conclusion(reader, bytes)?;
                let is_only_said =
                    conclusion.row.role() == Some(Role::Prompt) && !conclusion.is_planned();
                (!is_only_said).then_some((exchange, conclusion))
            })
    }

    /// The exchange that changed the most files, or else the goal, and what came of it.
    pub fn main_work(&self, reader: &Reader, bytes: usize) -> Option<(&Exchange, String)> {
        let by_files = self
            .exchanges
            .iter()
            .rev()
            .max_by_key(|exchange| (exchange.changed_files().len(), exchange.has_subject()));
        let exchange = by_files.filter(|exchange| !exchange.is_chore())?;
        if let Some(conclusion) = exchange.conclusion(reader, bytes)
            && (conclusion.row.role() != Some(Role::Prompt) || conclusion.is_planned())
        {
            return Some((exchange, conclusion.text));
        }
        let files = exchange.changed_files();
        if files.is_empty() {
            return None;
        }
        Some((
            exchange,
            format!("changed {}", file_names(&files, MAX_FILES_NAMED)),
        ))
    }

    /// What was left to do at its end, in at most `bytes`.
    pub fn left(&self, bytes: usize) -> Option<Conclusion> {
        let exchange = self
            .exchanges
            .iter()
            .max_by_key(|exchange| exchange.last_row().record.created_at)?;
        let left = |row: &Arc<Row>, text: &str| Conclusion {
            row: row.clone(),
            text: text::one_line(text, bytes),
            score: 0.0,
        };
        if let Some(correction) = exchange.unanswered_correction() {
            let words = prompt::topic(&correction.record.text, bytes);
            return Some(left(correction, &format!("the user last said: {words}")));
        }
        let Some(answer) = exchange.with_role(Role::Answer).next_back() else {
            let episode = exchange.with_role(Role::Work).next_back()?;
            // Only the last step counts: an earlier failure may have been meant.
            episode.trace.as_ref()?.steps.last()?.error()?;
            let failure = work::open_failures(&episode.record).last()?;
            return Some(left(episode, &format!("this still failed: {failure}")));
        };
        // After "commit", the answer that says what is left is the one before.
        let before_chores = exchange.last_answer_on_the_work().unwrap_or(answer);
        [answer, before_chores]
            .into_iter()
            .find_map(|row| Some(left(row, &what_is_left(&row.record.text, bytes)?)))
    }

    /// Its last exchange, if that asks for something and got no answer.
    pub fn unanswered_request(&self) -> Option<&Exchange> {
        self.exchanges
            .last()
            .filter(|last| last.has_subject() && last.reply().is_none())
    }

    /// Whether anything happened in it but a chore.
    pub fn has_substance(&self) -> bool {
        let is_work = |exchange: &Exchange| {
            let was_answered = exchange.with_role(Role::Answer).next().is_some();
            exchange.has_subject()
                || !exchange.changed_files().is_empty()
                || (was_answered && !exchange.is_chore())
        };
        self.exchanges.iter().any(is_work) || self.written_summary().is_some()
    }

    /// The files that it changed, the latest first.
    pub fn changed_files(&self) -> Vec<&str> {
        let episodes = self.with_role(Role::Work).rev();
        episodes
            .flat_map(|episode| work::changed_files(&episode.record))
            .unique()
            .collect()
    }

    pub fn commits(&self) -> Vec<&str> {
        let episodes = self.with_role(Role::Work);
        episodes
            .flat_map(|episode| work::commits(&episode.record))
            .unique()
            .collect()
    }

    /// The pull requests that it opened, or that its prompts name.
    pub fn pull_requests(&self) -> Vec<u32> {
        let mut numbers = Vec::new();
        for row in &self.rows {
            let text = match row.role() {
                Some(Role::Prompt) => text::head(&row.record.text, TYPED_BYTES),
                Some(Role::Work) => &row.record.text,
                _ => continue,
            };
            numbers.extend(text::pull_requests(text));
        }
        numbers.into_iter().unique().collect()
    }

    /// The host's title for it.
    pub fn title(&self) -> Option<&str> {
        let summary = self.rows.iter().rfind(|row| row.is_assembled_summary())?;
        if !summary.trace.as_ref()?.titled {
            return None;
        }
        summary.record.title.as_deref()
    }

    /// The latest summary that a model or a person wrote of it.
    pub fn written_summary(&self) -> Option<&Arc<Row>> {
        self.rows
            .iter()
            .rfind(|row| row.record.kind == Kind::Summary && !row.is_captured())
    }

    /// The session as callers see it, still without its project's name.
    pub fn info(&self) -> SessionInfo {
        let first = &self.rows[0].record;
        let goal = match self.goal() {
            Some(exchange) => exchange.topic(GOAL_BYTES),
            None => first.headline(GOAL_BYTES),
        };
        let outcome = match self.outcome(&Reader::default(), OUTCOME_BYTES) {
            Some((_, conclusion)) => Some(conclusion.text),
            None => self
                .written_summary()
                .map(|summary| text::one_line(&summary.record.text, OUTCOME_BYTES)),
        };
        let host = first
            .metadata
            .get(HOST_FIELD)
            .and_then(|host| host.as_str());
        SessionInfo {
            id: first.session.clone().unwrap_or_default(),
            project: None,
            host: host.map(String::from),
            started_at: first.created_at,
            ended_at: self.last_row().record.created_at,
            title: self.title().map(String::from),
            goal,
            outcome: outcome.unwrap_or_default(),
            left: self
                .left(LEFT_BYTES)
                .map(|left| left.text)
                .unwrap_or_default(),
            branch: self.branch().map(String::from),
            files: self.changed_files().into_iter().map(String::from).collect(),
            commits: self.commits().into_iter().map(String::from).collect(),
            pull_requests: self.pull_requests(),
            headless: self.is_headless(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::exchange::tests::dialogue;

    #[test]
    fn an_image_or_a_chore_at_the_end_hides_neither_goal_nor_state() {
        let rows = dialogue(&[
            (
                "what's next?",
                "The coupon work is the only open item in the plan.",
            ),
            (
                "add coupons to the cart, see PR 53",
                "Added `Coupon` to the cart model. The expiry check still needs a test.",
            ),
            ("commit", "Committed as one change."),
            ("[Image #1]", ""),
        ]);
        let info = History::new(rows).unwrap().info();
        assert_eq!(info.goal, "add coupons to the cart, see PR 53");
        assert!(
            info.outcome.starts_with("Added `Coupon`"),
            "{}",
            info.outcome
        );
        assert_eq!(info.left, "The expiry check still needs a test.");
        assert_eq!(info.pull_requests, [53]);
    }
}
