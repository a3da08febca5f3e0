//! Which of the records that a search found are worth telling.

use crate::base::text;
use crate::base::text::Term;
use crate::model::{ContextRequest, DEFAULT_LIMIT, DEFAULT_THRESHOLD, Id, Kind, Record, Source};

/// A conversation has many lines on every subject, so one must bear more clearly than a saved fact.
const HISTORY_MARGIN: f32 = 0.2;

/// And an earlier prompt is often only a like request, which says nothing.
const PROMPT_MARGIN: f32 = 0.35;

/// What is told at a prompt.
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
    /// How clearly it bears on the prompt, given what kind of record it is.
    fn bearing(&self) -> f32 {
        match (self.record.kind, self.record.source) {
            (Kind::Turn, Source::User) => self.relevance - PROMPT_MARGIN,
            (kind, _) if kind.is_history() => self.relevance - HISTORY_MARGIN,
            _ => self.relevance,
        }
    }
}

/// Chooses among `candidates` for the prompt of `request`. `is_news` says whether the session lacks
/// the one at a position.
pub fn for_prompt(
    request: &ContextRequest,
    candidates: &[Candidate],
    is_news: impl Fn(usize) -> bool,
) -> Chosen {
    let threshold = request.threshold.unwrap_or(DEFAULT_THRESHOLD);
    let bearing = |at: usize| candidates[at].bearing();
    let mut positions: Vec<usize> = (0..candidates.len()).collect();
    positions.sort_by(|&a, &b| bearing(b).total_cmp(&bearing(a)));
    let Some(&best) = positions.first() else {
        return Chosen::nothing("no record matches".into());
    };
    let best_id = candidates[best].record.id;
    positions.retain(|&at| bearing(at) >= threshold);
    if positions.is_empty() {
        return Chosen::nothing(format!(
            "the nearest, #{best_id}, has {:.2} of the {threshold:.2} needed",
            bearing(best)
        ));
    }
    // A rule stands for the turn that it came from, and an earlier copy of the prompt says nothing.
    let statements = positions
        .iter()
        .map(|&at| candidates[at].record)
        .filter(|record| !record.kind.is_history());
    let quoted: Vec<Id> = statements
        .flat_map(|record| record.derived_from.clone())
        .collect();
    let adds_nothing = |record: &Record| {
        let is_prompt = record.kind == Kind::Turn && record.source == Source::User;
        quoted.contains(&record.id)
            || is_prompt && text::folded(&record.text) == text::folded(&request.text)
    };
    positions.retain(|&at| is_news(at) && !adds_nothing(candidates[at].record));
    positions.truncate(request.limit.unwrap_or(DEFAULT_LIMIT));
    let Some(weakest) = positions.last().map(|&at| bearing(at)) else {
        return Chosen::nothing(format!(
            "#{best_id} bears on it, but is known to the session or no longer holds"
        ));
    };
    positions.sort_by_key(|&at| std::cmp::Reverse(candidates[at].record.created_at));
    Chosen {
        positions,
        reason: format!("they bear on the prompt, the least by {weakest:.2}"),
    }
}

/// The terms of an error that stay the same from one run to the next: not its line numbers or
/// times.
pub fn signature(error: &str) -> Vec<Term> {
    let words = error
        .split([' ', ':', '(', ')'])
        .filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()));
    text::terms(&words.collect::<Vec<_>>().join(" "))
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
