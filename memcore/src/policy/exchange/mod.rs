//! Exchanges: a prompt, its follow-ups, what was done, and how it ended.
//!
//! They are never stored. They are put together from a session's rows whenever they are needed.

pub mod conclusion;
mod group;
pub mod prompt;
mod sentence;
pub mod session;
pub mod thread;
pub mod work;

use std::sync::Arc;

use itertools::Itertools;

use self::conclusion::{Candidates, Reader};
use self::group::Turn;
pub use self::group::{exchanges, turns};
use self::prompt::Link;
use crate::base::text::{self, Term};
use crate::model::{ExchangeInfo, Id, Role, Row};

// What a text gains as the source of the conclusion, beside its best sentence's score.
const LAST_ANSWER: f32 = 0.5;
const ANSWER_THAT_CHANGED_FILES: f32 = 0.7;
const ANSWER_TO_A_CHORE: f32 = -3.0;
const PLAN: f32 = -0.5;
const REPORT: f32 = -2.0;
/// The score of a choice as a conclusion.
const CHOICE: f32 = 3.0;

/// How much of a prompt is taken as its request.
const REQUEST_BYTES: usize = 600;
/// How much of a prompt an `ExchangeInfo` shows.
const ASKED_BYTES: usize = 120;
/// The size of a conclusion in a list.
pub const CONCLUSION_BYTES: usize = 340;

#[derive(Clone)]
pub struct Exchange {
    /// Never empty, and oldest first.
    turns: Vec<Turn>,
}

/// What came of an exchange, in the words of one of its rows.
pub struct Conclusion {
    pub row: Arc<Row>,
    pub text: String,
    /// How much its best sentence tells the reader.
    pub score: f32,
}

impl Conclusion {
    /// Whether it is from a plan, and so says what was meant to be done.
    pub fn is_planned(&self) -> bool {
        match self.row.role() {
            Some(Role::Plan) => true,
            Some(Role::Prompt) => prompt::plan_title(&self.row.record.text).is_some(),
            _ => false,
        }
    }
}

impl Exchange {
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Arc<Row>> {
        self.turns.iter().flat_map(|turn| &turn.rows)
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Arc<Row>> {
        self.turns.iter().flat_map(move |turn| turn.with_role(role))
    }

    pub fn first_row(&self) -> &Arc<Row> {
        &self.turns[0].rows[0]
    }

    pub fn last_row(&self) -> &Arc<Row> {
        self.rows().next_back().unwrap_or(self.first_row())
    }

    pub fn contains(&self, id: Id) -> bool {
        self.rows().any(|row| row.record.id == id)
    }

    /// The prompt that began it, if that was kept.
    pub fn prompt(&self) -> Option<&Arc<Row>> {
        self.turns[0].prompt()
    }

    /// The prompt of the turn that has the row `id`.
    pub fn prompt_of(&self, id: Id) -> Option<&Arc<Row>> {
        let has_row = |turn: &&Turn| turn.rows.iter().any(|row| row.record.id == id);
        self.turns.iter().find(has_row)?.prompt()
    }

    /// What was asked, on one line of at most `bytes`.
    pub fn topic(&self, bytes: usize) -> String {
        self.prompt()
            .map(|prompt| prompt::topic(&prompt.record.text, bytes))
            .unwrap_or_default()
    }

    /// Whether its prompt names what it is about.
    pub fn has_subject(&self) -> bool {
        let is_specific = |prompt: &Arc<Row>| !prompt::is_generic(&prompt.record.text);
        self.turns[0].link == Link::New && self.prompt().is_some_and(is_specific)
    }

    /// Whether it only puts away earlier work.
    pub fn is_chore(&self) -> bool {
        self.turns[0].link == Link::Chore
    }

    /// The turns that no later one corrects.
    fn standing_turns(&self) -> &[Turn] {
        let last_correction = self
            .turns
            .iter()
            .rposition(|turn| turn.link == Link::Correction);
        &self.turns[last_correction.unwrap_or(0)..]
    }

    /// Whether a later turn corrects the one that has the row `id`.
    pub fn is_retracted(&self, id: Id) -> bool {
        let mut standing = self.standing_turns().iter().flat_map(|turn| &turn.rows);
        !standing.any(|row| row.record.id == id)
    }

    /// The user's last correction, if nothing was said in answer to it.
    pub fn unanswered_correction(&self) -> Option<&Arc<Row>> {
        let first = &self.standing_turns()[0];
        if first.link != Link::Correction || self.reply().is_some() {
            return None;
        }
        first.prompt()
    }

    /// The answers that still stand, in full. Those to chores count only if there is no other.
    pub fn reply(&self) -> Option<String> {
        let turns = self.standing_turns();
        let (chores, others): (Vec<_>, Vec<_>) =
            turns.iter().partition(|turn| turn.link == Link::Chore);
        [others, chores].into_iter().find_map(|turns| {
            let answers = turns.iter().flat_map(|turn| turn.with_role(Role::Answer));
            let reply = answers.map(|answer| &answer.record.text).join("\n\n");
            (!reply.is_empty()).then_some(reply)
        })
    }

    /// Its last answer, other than one to a chore.
    fn last_answer_on_the_work(&self) -> Option<&Arc<Row>> {
        let turns = self
            .standing_turns()
            .iter()
            .filter(|turn| turn.link != Link::Chore);
        turns
            .flat_map(|turn| turn.with_role(Role::Answer))
            .next_back()
    }

    /// The files that it changed, those since the last correction first.
    pub fn changed_files(&self) -> Vec<&str> {
        let standing = self
            .standing_turns()
            .iter()
            .flat_map(|turn| turn.with_role(Role::Work));
        standing
            .chain(self.with_role(Role::Work))
            .flat_map(|episode| work::changed_files(&episode.record))
            .unique()
            .collect()
    }

    pub fn commits(&self) -> Vec<&str> {
        self.with_role(Role::Work)
            .flat_map(|episode| work::commits(&episode.record))
            .collect()
    }

    /// What came of it, in at most `bytes`. `None` if nothing was said that `reader` could use.
    pub fn conclusion(&self, reader: &Reader, bytes: usize) -> Option<Conclusion> {
        let request = self.request_terms();
        let mut best: Option<(&Arc<Row>, Candidates)> = None;
        let mut best_score = f32::MIN;
        for (row, gain) in self.sources() {
            let mut candidates = Candidates::new(&row.record.text, &request, reader);
            // Most of a report only describes the code, which the agent can read for itself.
            if row.role() == Some(Role::Report) {
                candidates.retain(|sentence| {
                    let stands_alone = !sentence.is_short() && !sentence.refers_back;
                    stands_alone && (sentence.gives_a_cause || reader.asks_about(&sentence.terms))
                });
            }
            if let Some(score) = candidates.best_score()
                && score + gain >= best_score
            {
                best_score = score + gain;
                best = Some((row, candidates));
            }
        }
        let Some((row, candidates)) = best.or_else(|| self.stated_facts(reader)) else {
            return self.choice(reader, bytes);
        };
        Some(Conclusion {
            row: row.clone(),
            score: candidates.best_score()?,
            text: candidates.passage(bytes),
        })
    }

    /// What the user chose or refused in it, if `reader` asks about that.
    pub fn choice(&self, reader: &Reader, bytes: usize) -> Option<Conclusion> {
        let (row, line) = self
            .with_role(Role::Choice)
            .flat_map(|row| row.record.text.lines().map(move |line| (row, line)))
            .rfind(|(_, line)| reader.asks_about(&prompt::subject(line)))?;
        Some(Conclusion {
            row: row.clone(),
            score: CHOICE,
            text: text::one_line(line, bytes),
        })
    }

    fn request_terms(&self) -> Vec<Term> {
        text::terms(&self.topic(REQUEST_BYTES))
    }

    /// The rows that a conclusion may come from, each with what it gains as such.
    fn sources(&self) -> Vec<(&Arc<Row>, f32)> {
        let turns = self.standing_turns();
        let last_of_the_work = turns.iter().rposition(|turn| turn.link != Link::Chore);
        let mut sources = Vec::new();
        for (position, turn) in turns.iter().enumerate() {
            let mut answer_gain = 0.0;
            if turn.link == Link::Chore {
                answer_gain += ANSWER_TO_A_CHORE;
            }
            if Some(position) == last_of_the_work {
                answer_gain += LAST_ANSWER;
            }
            let mut episodes = turn.with_role(Role::Work);
            if episodes.any(|episode| work::changed_files(&episode.record).next().is_some()) {
                answer_gain += ANSWER_THAT_CHANGED_FILES;
            }
            for row in &turn.rows {
                let gain = match row.role() {
                    Some(Role::Answer) => answer_gain,
                    Some(Role::Plan) => PLAN,
                    Some(Role::Prompt) if prompt::plan_title(&row.record.text).is_some() => PLAN,
                    Some(Role::Report) => REPORT,
                    _ => continue,
                };
                sources.push((row, gain));
            }
        }
        sources
    }

    /// The prompt, if it only tells how things are, and those are what `reader` asks about.
    fn stated_facts(&self, reader: &Reader) -> Option<(&Arc<Row>, Candidates)> {
        let prompt = self.prompt()?;
        let typed = prompt::topic(&prompt.record.text, REQUEST_BYTES);
        let set_off_work = self.with_role(Role::Work).next().is_some();
        if set_off_work || !self.has_subject() || self.turns.len() > 1 {
            return None;
        }
        let mut facts = Candidates::new(&typed, &[], reader);
        facts.retain(|sentence| {
            prompt::states_a_fact(&sentence.text) && reader.asks_about(&sentence.terms)
        });
        facts.best_score()?;
        Some((prompt, facts))
    }

    /// The exchange as callers see it, with a conclusion of at most `bytes`.
    pub fn info(&self, reader: &Reader, bytes: usize) -> ExchangeInfo {
        let mut info = ExchangeInfo {
            ids: self.rows().map(|row| row.record.id).collect(),
            asked: self.topic(ASKED_BYTES),
            files: self.changed_files().into_iter().map(String::from).collect(),
            commits: self.commits().into_iter().map(String::from).collect(),
            ..ExchangeInfo::default()
        };
        if let Some(correction) = self.unanswered_correction() {
            let words = prompt::topic(&correction.record.text, bytes);
            info.conclusion = format!("Not settled. The user last said: {words}");
            info.conclusion_id = Some(correction.record.id);
        } else if let Some(conclusion) = self.conclusion(reader, bytes) {
            info.conclusion = conclusion.text;
            info.conclusion_id = Some(conclusion.row.record.id);
        }
        info
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::model::{Kind, Record, Source};

    /// The rows of a session in which these prompts got these answers.
    pub fn dialogue(turns: &[(&str, &str)]) -> Vec<Arc<Row>> {
        let messages = turns
            .iter()
            .flat_map(|(prompt, answer)| [(Source::User, prompt), (Source::Assistant, answer)])
            .filter(|(_, text)| !text.is_empty());
        let rows = messages.zip(1..).map(|((source, text), id)| Row {
            record: Record {
                id,
                kind: Kind::Turn,
                source,
                text: text.to_string(),
                ..Record::default()
            },
            ..Row::default()
        });
        rows.map(Arc::new).collect()
    }

    fn conclusions(turns: &[(&str, &str)]) -> Vec<String> {
        exchanges(&dialogue(turns))
            .iter()
            .map(|exchange| {
                exchange
                    .info(&Reader::default(), CONCLUSION_BYTES)
                    .conclusion
            })
            .collect()
    }

    const QUESTION: &str = "why do logins time out?";
    const GUESS: &str = "Logins time out because the session cache is too small.";
    const CURE: &str = "The clock of the auth server was behind, so tokens looked expired.";

    #[test]
    fn the_last_word_wins_over_a_guess() {
        let commit = (
            "commit",
            "The changes are on the main branch as one commit.",
        );
        assert_eq!(
            conclusions(&[(QUESTION, GUESS), ("still failing", CURE), commit]),
            [CURE]
        );
        assert_eq!(
            conclusions(&[(QUESTION, GUESS), ("that's wrong", "")]),
            ["Not settled. The user last said: that's wrong"]
        );
    }

    #[test]
    fn a_correction_reaches_the_exchange_that_it_names() {
        let logo = "The logo is now drawn from `logo.svg`.";
        let turns = [
            (QUESTION, GUESS),
            ("swap the logo", logo),
            ("logins still time out", CURE),
        ];
        assert_eq!(conclusions(&turns), [CURE, logo]);
        let turns = [
            ("swap the logo", logo),
            ("the nightly export is still failing", CURE),
        ];
        assert_eq!(conclusions(&turns), [logo, CURE]);
    }

    #[test]
    fn a_bare_request_has_no_conclusion_and_a_stated_fact_is_its_own() {
        let told = |prompt| {
            let reader = Reader {
                focus: text::terms(prompt),
                ..Reader::default()
            };
            let conclusion = exchanges(&dialogue(&[(prompt, "")]))[0].conclusion(&reader, 200);
            conclusion.is_some_and(|conclusion| conclusion.text == prompt)
        };
        assert!(told("the staging database is reset every night"));
        for request in [
            "wipe my dev data and load the samples",
            "the avatar should be round",
            "页脚的间距调小一点",
        ] {
            assert!(!told(request), "{request}");
        }
    }
}
