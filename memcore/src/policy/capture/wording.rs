//! How much a sentence is worded like a standing instruction, where it has no cue.
//!
//! A logistic model over words and pairs of words. `benches/fit_wording.rs` fits its weights.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;

/// A word, a number, or any other character but a space.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[a-z]+|[0-9]+|\S").expect("it is a constant"));

/// The weight of each feature.
static WEIGHTS: LazyLock<FxHashMap<&str, f32>> = LazyLock::new(|| {
    include_str!("wording.tsv")
        .lines()
        .filter_map(parse_weight)
        .collect()
});

/// A token of this many bytes has an ending. It is longer than any one character, so it is ASCII.
const MIN_INFLECTED_BYTES: usize = 5;
/// This many tokens, counting the mark for the start, are where the subject and the verb are.
const LEADING_TOKENS: usize = 3;

/// Reads a line of `wording.tsv`: a weight, a tab and a feature.
fn parse_weight(line: &str) -> Option<(&str, f32)> {
    let (weight, feature) = line.split_once('\t')?;
    Some((feature, weight.parse().ok()?))
}

/// Each word, number or other character, each pair of them, and the endings that show tense and
/// number.
pub fn features(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let text = text.trim_end_matches(['.', '。']);
    // `^` and `$` mark the start and the end.
    let mut tokens = vec!["^"];
    tokens.extend(TOKEN.find_iter(text).map(|token| token.as_str()));
    tokens.push("$");

    let singles = tokens.iter().map(|&token| token.to_owned());
    let pairs = tokens.windows(2).map(|pair| pair.join(" "));
    let endings = tokens
        .iter()
        .filter(|token| token.len() >= MIN_INFLECTED_BYTES)
        .map(|token| format!("-{}", &token[token.len() - 2..]));
    let leading_endings = tokens
        .iter()
        .enumerate()
        .take(LEADING_TOKENS)
        .filter(|(_, token)| token.len() >= MIN_INFLECTED_BYTES)
        .map(|(position, token)| format!("{position}-{}", &token[token.len() - 1..]));
    singles
        .chain(pairs)
        .chain(endings)
        .chain(leading_endings)
        .unique()
        .collect()
}

/// The log of the odds that `text` is a standing instruction.
pub fn log_odds(text: &str) -> f32 {
    let features = features(text);
    let total: f32 = features
        .iter()
        .filter_map(|feature| WEIGHTS.get(feature.as_str()))
        .sum();
    total / (features.len() as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_are_tokens_pairs_and_endings() {
        assert_eq!(
            features("Tests pass."),
            [
                "^",
                "tests",
                "pass",
                "$",
                "^ tests",
                "tests pass",
                "pass $",
                "-ts",
                "1-s"
            ]
        );
    }

    #[test]
    fn a_convention_has_better_odds_than_a_task() {
        assert!(log_odds("commit messages are written in english") > 0.0);
        assert!(log_odds("fix the failing test in this file") < 0.0);
    }
}
