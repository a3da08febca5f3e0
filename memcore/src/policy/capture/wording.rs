//! How much a sentence is worded like a standing instruction, where it has no cue.
//!
//! A logistic model over words and pairs of words. It is fitted on first use, which takes
//! milliseconds, to the model-written and model-labelled messages in `examples.jsonl`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::FxHashMap;

const PASSES: usize = 40;
const RATE: f32 = 0.5;
const DECAY: f32 = 0.004;

#[derive(serde::Deserialize)]
struct Example {
    text: String,
    label: String,
}

/// Each word, number or other character, each pair of them, and the endings that show tense and number.
fn features(text: &str) -> Vec<String> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[a-z]+|[0-9]+|\S").expect("it is a constant"));
    let text = text.to_lowercase().replace(['\'', '’'], "");
    let pieces = PIECE.find_iter(text.trim_end_matches(['.', '。'])).map(|piece| piece.as_str());
    let pieces: Vec<_> = ["^"].into_iter().chain(pieces).chain(["$"]).collect();
    let words = || pieces.iter().enumerate().filter(|(_, word)| word.len() > 4);
    let endings = words().map(|(_, word)| format!("-{}", &word[word.len() - 2..]));
    let leading = words().take_while(|(at, _)| *at < 3).map(|(at, word)| format!("{at}-{}", &word[word.len() - 1..]));
    let pairs = pieces.windows(2).map(|pair| pair.join(" "));
    pieces.iter().map(|&piece| piece.into()).chain(pairs).chain(endings).chain(leading).unique().collect()
}

static WEIGHTS: LazyLock<FxHashMap<String, f32>> = LazyLock::new(|| {
    let mut places = FxHashMap::default();
    let mut place = |feature| {
        let next = places.len();
        *places.entry(feature).or_insert(next)
    };
    let examples = include_str!("examples.jsonl").lines().map(|line| {
        let Example { text, label } = serde_json::from_str(line).expect("a test reads the examples");
        (features(&text).into_iter().map(&mut place).collect(), f32::from(u8::from(label == "standing")))
    });
    let examples: Vec<(Vec<usize>, f32)> = examples.collect();
    let mut weights = vec![0.0; places.len()];
    for pass in 0..PASSES {
        let rate = RATE * (1.0 - pass as f32 / PASSES as f32);
        for (own, label) in &examples {
            let scale = (own.len() as f32).sqrt().recip();
            let odds = own.iter().map(|&at| weights[at]).sum::<f32>() * scale;
            let error = label - 1.0 / (1.0 + (-odds).exp());
            own.iter().for_each(|&at| weights[at] += rate * (error * scale - DECAY * weights[at]));
        }
    }
    places.into_iter().map(|(feature, at)| (feature, weights[at])).collect()
});

/// The log of the odds that `text` is a standing instruction.
pub fn odds(text: &str) -> f32 {
    let features = features(text);
    features.iter().filter_map(|feature| WEIGHTS.get(feature)).sum::<f32>() / (features.len() as f32).sqrt()
}
