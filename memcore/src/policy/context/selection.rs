//! Which of the records that a search found for a prompt are worth showing.

use std::cmp::Reverse;

use crate::base::text;
use crate::model::{ContextRequest, DEFAULT_LIMIT, DEFAULT_THRESHOLD, Id, Kind, Record, Source};

/// A conversation has many lines on every subject, so history must be this much more relevant than
/// a saved fact.
const HISTORY_MARGIN: f32 = 0.2;

/// An earlier prompt is often only a similar request, which adds nothing, so its margin is wider.
const PROMPT_MARGIN: f32 = 0.35;

/// What is shown at a prompt.
pub struct Chosen {
    /// Positions among the candidates, the newest record first.
    pub positions: Vec<usize>,
    /// Why these, or why none.
    pub reason: String,
}

impl Chosen {
    fn nothing(why: String) -> Self {
        Self {
            positions: Vec::new(),
            reason: format!("nothing: {why}"),
        }
    }
}

/// A record that a search found for a prompt.
pub struct Candidate<'a> {
    pub record: &'a Record,
    pub relevance: f32,
}

impl Candidate<'_> {
    /// Its relevance, less the margin for its kind of record.
    fn score(&self) -> f32 {
        if is_prompt(self.record) {
            self.relevance - PROMPT_MARGIN
        } else if self.record.kind.is_history() {
            self.relevance - HISTORY_MARGIN
        } else {
            self.relevance
        }
    }
}

fn is_prompt(record: &Record) -> bool {
    record.kind == Kind::Turn && record.source == Source::User
}

/// Chooses among `candidates` for the prompt of `request`. `is_news` says whether the session lacks
/// the one at a position.
pub fn for_prompt(
    request: &ContextRequest,
    candidates: &[Candidate],
    is_news: impl Fn(usize) -> bool,
) -> Chosen {
    let threshold = request.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let score = |position: usize| candidates[position].score();
    let record = |position: usize| candidates[position].record;

    let mut positions: Vec<usize> = (0..candidates.len()).collect();
    positions.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    let Some(&best) = positions.first() else {
        return Chosen::nothing("no record matches".into());
    };
    let best_id = record(best).id;
    positions.retain(|&position| score(position) >= threshold);
    if positions.is_empty() {
        let best_score = score(best);
        return Chosen::nothing(format!(
            "the nearest, #{best_id}, has {best_score:.2} of the {threshold:.2} needed"
        ));
    }

    let sources = sources_of_statements(positions.iter().map(|&position| record(position)));
    positions.retain(|&position| {
        is_news(position) && !is_redundant(record(position), &request.text, &sources)
    });
    positions.truncate(request.limit.unwrap_or(DEFAULT_LIMIT));
    let Some(&weakest) = positions.last() else {
        return Chosen::nothing(format!(
            "#{best_id} bears on it, but is known to the session or no longer holds"
        ));
    };
    positions.sort_by_key(|&position| Reverse(record(position).created_at));
    Chosen {
        positions,
        reason: format!(
            "they bear on the prompt, the least by {:.2}",
            score(weakest)
        ),
    }
}

/// The records that the rules, decisions, notes and todos among `records` came from.
fn sources_of_statements<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<Id> {
    records
        .filter(|record| !record.kind.is_history())
        .flat_map(|record| record.derived_from.iter().copied())
        .collect()
}

/// Whether `record` is an earlier copy of `prompt`, or one of the `sources` of a relevant rule,
/// which stands for it.
fn is_redundant(record: &Record, prompt: &str, sources: &[Id]) -> bool {
    if sources.contains(&record.id) {
        return true;
    }
    is_prompt(record) && text::folded(&record.text) == text::folded(prompt)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_must_bear_more_clearly_than_a_saved_fact() {
        let records = [Kind::Turn, Kind::Episode, Kind::Note].map(|kind| Record {
            kind,
            ..Record::default()
        });
        let chosen = |relevance| {
            let candidates: Vec<_> = records
                .iter()
                .map(|record| Candidate { record, relevance })
                .collect();
            for_prompt(&"how are prices kept?".into(), &candidates, |_| true).positions
        };
        assert!(chosen(0.4).is_empty());
        assert_eq!(chosen(0.6), [2]);
        assert_eq!(chosen(0.8), [2, 1]);
    }
}
