//! Which files to name, as those where some work lives.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::base::text::{self, Term};
use crate::model::Record;
use crate::policy::exchange::work::changed_files;
use crate::policy::overlap::shared_terms;

/// How many times as much a change counts that was made on the current branch.
const SAME_BRANCH_FACTOR: f32 = 2.0;
/// How many times as much a file counts whose whole name is in the prompt's words.
const NAMED_FACTOR: f32 = 3.0;

/// The files that an earlier session changed.
pub struct SessionFiles {
    /// How likely the session is to bear on the prompt.
    pub probability: f32,
    /// Those of the exchange that matches best are first.
    pub by_exchange: Vec<Vec<String>>,
}

/// The files that `episodes` changed, those of the latest sessions and of many sessions first.
/// `episodes` are newest first.
pub fn changed_lately<'a>(episodes: &[&'a Record], branch: Option<&str>) -> Vec<&'a str> {
    let mut scores = FxHashMap::default();
    let sessions = episodes.chunk_by(|a, b| a.session == b.session);
    for (episodes, sessions_ago) in sessions.zip(1_u16..) {
        let mut weight = 1.0 / f32::from(sessions_ago).sqrt();
        if episodes[0].branch() == branch {
            weight *= SAME_BRANCH_FACTOR;
        }
        let changes = episodes.iter().flat_map(|episode| changed_files(episode));
        for (file, count) in changes.counts() {
            *scores.entry(file).or_default() += weight * (1.0 + (count as f32).ln());
        }
    }
    best_first(scores)
}

/// The files of some earlier work, for a prompt with these terms.
pub fn for_prompt<'a>(sessions: &'a [SessionFiles], prompt: &[Term]) -> Vec<&'a str> {
    let mut scores = FxHashMap::<&str, f32>::default();
    for session in sessions {
        let with_files = session.by_exchange.iter().filter(|files| !files.is_empty());
        for (files, rank) in with_files.zip(1_u16..) {
            for file in files {
                *scores.entry(file).or_default() += session.probability / f32::from(rank);
            }
        }
    }
    for (file, score) in &mut scores {
        let name = file.rsplit('/').next().unwrap_or_default();
        let terms = text::terms(name.split('.').next().unwrap_or_default());
        let share = shared_terms(&terms, prompt) as f32 / terms.len().max(1) as f32;
        *score *= 1.0 + (NAMED_FACTOR - 1.0) * share;
    }
    best_first(scores)
}

fn best_first(scores: FxHashMap<&str, f32>) -> Vec<&str> {
    scores
        .into_iter()
        .sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)))
        .map(|(file, _)| file)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_the_prompt_names_comes_first() {
        let by_exchange = [
            ["src/cart.py", "src/tax.py"],
            ["src/coupon.py", "src/tax.py"],
        ]
        .map(|files| files.map(String::from).into());
        let sessions = [SessionFiles {
            probability: 0.9,
            by_exchange: by_exchange.into(),
        }];
        let ranked = |prompt| for_prompt(&sessions, &text::terms(prompt));
        assert_eq!(
            ranked("round the totals"),
            ["src/tax.py", "src/cart.py", "src/coupon.py"]
        );
        assert_eq!(ranked("empty the cart")[0], "src/cart.py");
    }
}
