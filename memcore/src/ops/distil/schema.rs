//! The JSON Schemas of the model's answers.

use serde_json::{Value, json};

/// The tags that say what sort of work an observation is about.
pub const TYPES: [&str; 6] = [
    "bugfix",
    "feature",
    "refactor",
    "change",
    "discovery",
    "decision",
];
/// The tags that say what sort of knowledge an observation holds.
pub const CONCEPTS: [&str; 6] = [
    "how-it-works",
    "why-it-exists",
    "problem-solution",
    "gotcha",
    "pattern",
    "trade-off",
];

/// The schema of [`Findings`](super::findings::Findings).
pub fn findings() -> Value {
    let observation = object(json!({
        "title": string(),
        "type": one_of(&TYPES),
        "facts": list(string()),
        "concepts": list(one_of(&CONCEPTS)),
        "files": list(string()),
        "sources": ids(),
        "replaces": ids(),
    }));
    let rule = object(json!({
        "quote": string(),
        "sources": ids(),
        "replaces": ids(),
    }));
    object(json!({
        "observations": list(observation),
        "rules": list(rule),
        "summary": string(),
    }))
}

/// The schema of the answer to a question.
pub fn answer() -> Value {
    object(json!({"answer": string(), "sources": ids()}))
}

/// An object in the strict form that providers ask for: every field required, and no others.
fn object(fields: Value) -> Value {
    let required: Vec<_> = match fields.as_object() {
        Some(fields) => fields.keys().collect(),
        None => Vec::new(),
    };
    json!({
        "type": "object",
        "properties": fields,
        "required": required,
        "additionalProperties": false,
    })
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn one_of(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

fn ids() -> Value {
    list(json!({"type": "integer"}))
}
