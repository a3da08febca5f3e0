//! Choosing the part of a long record that a hit shows.

use super::query::ParsedQuery;
use super::signals::Candidate;
use crate::base::text;
use crate::embed;

/// A longer record is shown by its best passage, of about this many bytes.
const PASSAGE_BYTES: usize = 320;

/// The first passage with the highest weight of keywords. For a record without keywords, it is the
/// embedded piece that is closest to the query. A short record has no passage.
pub fn best_passage(candidate: &Candidate, query: &ParsedQuery) -> Option<String> {
    let record = &candidate.document.row.record;
    let content = record.content();
    if content.len() <= PASSAGE_BYTES {
        return None;
    }
    if candidate.keyword_mask == 0 {
        let piece = candidate.best_piece?;
        return embed::pieces(record).into_iter().nth(piece);
    }
    let mut best = None;
    let mut best_weight = f32::NEG_INFINITY;
    for passage in text::chunks(&content, PASSAGE_BYTES) {
        let terms = text::terms_with_repeats(passage);
        let weight: f32 = query
            .keywords
            .iter()
            .filter(|keyword| terms.contains(&keyword.term))
            .map(|keyword| keyword.weight)
            .sum();
        if weight > best_weight {
            best = Some(passage);
            best_weight = weight;
        }
    }
    best.map(String::from)
}
