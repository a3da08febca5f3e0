//! Fits the model that tells a standing instruction by its wording, and prints its weights:
//!
//! ```sh
//! cargo run -p memcore --no-default-features --example fit_wording > weights.tsv
//! mv weights.tsv memcore/src/policy/capture/wording.tsv
//! ```
//!
//! The messages in `training/wording.jsonl` are model-written and model-labelled.

use std::collections::BTreeMap;

use memcore::internal::policy::wording_features;
use serde::Deserialize;

const PASSES: usize = 40;
const LEARNING_RATE: f32 = 0.5;
const WEIGHT_DECAY: f32 = 0.004;

#[derive(Deserialize)]
struct Message {
    text: String,
    label: String,
}

struct Example {
    features: Vec<String>,
    is_standing: bool,
}

fn main() -> serde_json::Result<()> {
    let mut examples = Vec::new();
    for line in include_str!("training/wording.jsonl").lines() {
        let message: Message = serde_json::from_str(line)?;
        examples.push(Example {
            features: wording_features(&message.text),
            is_standing: message.label == "standing",
        });
    }
    for (feature, weight) in fit(&examples) {
        println!("{weight:.4}\t{feature}");
    }
    Ok(())
}

/// Logistic regression by stochastic gradient descent, with a falling rate.
fn fit(examples: &[Example]) -> BTreeMap<&String, f32> {
    let mut weights = BTreeMap::new();
    for pass in 0..PASSES {
        let rate = LEARNING_RATE * (1.0 - pass as f32 / PASSES as f32);
        for example in examples {
            let features = &example.features;
            let scale = (features.len() as f32).sqrt().recip();
            let sum: f32 = features
                .iter()
                .filter_map(|feature| weights.get(feature))
                .sum();
            let predicted = 1.0 / (1.0 + (-sum * scale).exp());
            let target = if example.is_standing { 1.0 } else { 0.0 };
            let error = target - predicted;
            for feature in features {
                let weight = weights.entry(feature).or_insert(0.0);
                *weight += rate * (error * scale - WEIGHT_DECAY * *weight);
            }
        }
    }
    weights
}
