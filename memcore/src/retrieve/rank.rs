//! The steps of a search, from the query to the matches.

use super::index::Index;
use super::normalise::normalise;
use super::query::ParsedQuery;
use super::signals::{self, Context};
use super::similarity::{CentredQuery, VectorScorer};
use super::vector::{UnitVector, VectorReader};
use super::{Match, Search, candidates, results};

/// Quantising the query can swap close neighbours, so a search by vector alone rescores this many
/// rows beyond its limit with the query's floats.
const EXTRA_RESCORED: usize = 3;

/// Searches these indexes as one.
pub fn search(indexes: &[&Index], search: &Search) -> Vec<Match> {
    let vector = UnitVector::new(search.vector.values());
    let readers = vector_readers(indexes, vector.dimensions());
    if search.text.trim().is_empty() {
        return search_by_vector(indexes, &readers, &vector, search);
    }
    let query = ParsedQuery::parse(search, indexes);
    let centred_query = CentredQuery::new(indexes, &readers, vector);
    let context = Context::new(indexes, search, &query);
    let mut candidates = Vec::new();
    for (index_number, index) in indexes.iter().enumerate() {
        let vectors = centred_query.as_ref().map(|query| VectorScorer {
            query,
            reader: &readers[index_number],
        });
        candidates.extend(signals::compute(&context, index, index_number, vectors));
    }
    normalise(&mut candidates, &context, centred_query.as_ref());
    results::select(candidates, &context)
}

/// One reader for each index, or none if the query has no vector.
pub fn vector_readers<'a>(indexes: &[&'a Index], dimensions: usize) -> Vec<VectorReader<'a>> {
    if dimensions == 0 {
        return Vec::new();
    }
    indexes
        .iter()
        .map(|index| index.vectors.reader(dimensions))
        .collect()
}

/// The nearest rows, by their plain cosine.
fn search_by_vector(
    indexes: &[&Index],
    readers: &[VectorReader],
    vector: &UnitVector,
    search: &Search,
) -> Vec<Match> {
    let mut matches = Vec::new();
    for (index, reader) in indexes.iter().zip(readers) {
        let admits = candidates::slot_filter(index, search);
        let nearest = reader.top_k(vector, search.limit + EXTRA_RESCORED, usize::MAX, admits);
        matches.reserve(nearest.len());
        for row in nearest {
            let score = reader.cosine_with_floats(row.slot, &search.floats);
            matches.push(Match {
                row: index.document(row.slot).row.clone(),
                score,
                relevance: search.scale.closeness(score).clamp(0.0, 1.0),
                ..Match::default()
            });
        }
    }
    matches.sort_by(|a, b| b.score.total_cmp(&a.score));
    matches.truncate(search.limit);
    matches
}
