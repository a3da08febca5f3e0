//! How much a sentence is worded like a standing instruction, where it has no cue.
//!
//! A logistic model over words and pairs of words. `benches/fit_wording.rs` fits its weights.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;

/// Each word, number or other character, each pair of them, and the endings that show tense and
/// number.
pub fn features(text: &str) -> Vec<String> {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[a-z]+|[0-9]+|\S").expect("it is a constant"));
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let pieces = PIECE
        .find_iter(text.trim_end_matches(['.', '。']))
        .map(|piece| piece.as_str());
    let pieces: Vec<_> = ["^"].into_iter().chain(pieces).chain(["$"]).collect();
    let words = || pieces.iter().enumerate().filter(|(_, word)| word.len() > 4);
    let endings = words().map(|(_, word)| format!("-{}", &word[word.len() - 2..]));
    let leading = words()
        .take_while(|(at, _)| *at < 3)
        .map(|(at, word)| format!("{at}-{}", &word[word.len() - 1..]));
    let pairs = pieces.windows(2).map(|pair| pair.join(" "));
    pieces
        .iter()
        .map(|&piece| piece.into())
        .chain(pairs)
        .chain(endings)
        .chain(leading)
        .unique()
        .collect()
}

/// Each line of the file is a weight, a tab and a feature.
static WEIGHTS: LazyLock<FxHashMap<&str, f32>> = LazyLock::new(|| {
    let entry = |line: &'static str| {
        let (weight, feature) = line.split_once('\t')?;
        Some((feature, weight.parse().ok()?))
    };
    include_str!("wording.tsv")
        .lines()
        .filter_map(entry)
        .collect()
});

/// The log of the odds that `text` is a standing instruction.
pub fn odds(text: &str) -> f32 {
    let features = features(text);
    features
        .iter()
        .filter_map(|feature| WEIGHTS.get(feature.as_str()))
        .sum::<f32>()
        / (features.len() as f32).sqrt()
}
