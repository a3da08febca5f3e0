//! Which of the saved records that a search found for a prompt are worth showing.

use crate::model::{Kind, Record, Source};
use crate::policy::exchange::prompt::states_a_fact;

/// A record that a search found for a prompt.
pub struct Candidate<'a> {
    pub record: &'a Record,
    pub relevance: f32,
    /// Whether the session lacks it, and it still holds.
    pub is_news: bool,
}

/// Whether the gate decides on `record`, with the rest of its session. Any other record is judged
/// by its own relevance.
pub fn is_gated(record: &Record) -> bool {
    record.kind.is_history() && record.session.is_some()
}

/// The positions of up to `limit` of `candidates`, the most relevant first. An error says why none.
pub fn saved_records(
    candidates: &[Candidate],
    threshold: f32,
    limit: usize,
) -> Result<Vec<usize>, String> {
    let mut positions: Vec<usize> = (0..candidates.len())
        .filter(|&position| is_eligible(candidates[position].record))
        .collect();
    positions.sort_by(|&a, &b| candidates[b].relevance.total_cmp(&candidates[a].relevance));
    let Some(best) = positions.first().map(|&position| &candidates[position]) else {
        return Err("no saved record matches".into());
    };
    let best_id = best.record.id;
    if best.relevance < threshold {
        let relevance = best.relevance;
        return Err(format!(
            "the nearest, #{best_id}, has {relevance:.2} of the {threshold:.2} needed"
        ));
    }
    positions.retain(|&position| {
        let candidate = &candidates[position];
        candidate.relevance >= threshold && candidate.is_news
    });
    positions.truncate(limit);
    if positions.is_empty() {
        return Err(format!(
            "#{best_id} bears on it, but is known to the session or no longer holds"
        ));
    }
    Ok(positions)
}

/// A request without its answer tells nothing.
fn is_eligible(record: &Record) -> bool {
    let is_prompt = record.kind == Kind::Turn && record.source == Source::User;
    let is_bare_request = is_prompt && !states_a_fact(&record.text);
    !is_gated(record) && !is_bare_request
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_shown_by_its_relevance_and_a_bare_request_never() {
        let records = [Kind::Turn, Kind::Note].map(|kind| Record {
            kind,
            text: "how are prices kept?".into(),
            ..Record::default()
        });
        let chosen = |relevance| {
            let candidate = |record| Candidate {
                record,
                relevance,
                is_news: true,
            };
            saved_records(&records.each_ref().map(candidate), 0.5, 3)
        };
        assert!(chosen(0.4).unwrap_err().contains("0.40 of the 0.50"));
        assert_eq!(chosen(0.9).unwrap(), [1]);
    }
}
