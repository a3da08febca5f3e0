//! The JSON Schemas of the model's answers.

use serde_json::{Value, json};

use crate::model::Id;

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

/// The most observations, rules, facts, concepts, files or ids in a list of a bounded answer.
const MAX_BOUNDED_ITEMS: usize = 3;
/// The most characters in a string of it.
const MAX_BOUNDED_CHARACTERS: usize = 400;

/// The schema of [`Findings`](super::findings::Findings).
pub fn findings() -> Value {
    // A model writes the fields in this order, so it picks its sources before it words anything.
    let observation = object(json!({
        "sources": ids(),
        "title": string(),
        "type": one_of(&TYPES),
        "facts": list(string()),
        "concepts": list(one_of(&CONCEPTS)),
        "files": list(string()),
        "replaces": ids(),
    }));
    let rule = object(json!({
        "sources": ids(),
        "quote": string(),
        "replaces": ids(),
    }));
    object(json!({
        "summary": string(),
        "observations": list(observation),
        "rules": list(rule),
    }))
}

/// The same for a local server, which forces the answer into it. Left free, a small model may
/// cite nothing, or run on. A hosted provider may refuse these bounds, and so does not get them.
pub fn bounded_findings(sources: &[Id]) -> Value {
    let mut schema = findings();
    bound(&mut schema);
    for entries in ["observations", "rules"] {
        let cited = &mut schema["properties"][entries]["items"]["properties"]["sources"];
        cited["minItems"] = 1.into();
        cited["items"]["enum"] = sources.into();
    }
    schema
}

/// Limits every list and every free string in `schema`.
fn bound(schema: &mut Value) {
    if schema["type"] == "array" {
        schema["maxItems"] = MAX_BOUNDED_ITEMS.into();
        bound(&mut schema["items"]);
    } else if schema["type"] == "string" && schema["enum"].is_null() {
        schema["maxLength"] = MAX_BOUNDED_CHARACTERS.into();
    } else if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.values_mut().for_each(bound);
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bounded_answer_is_finite_and_cites_its_batch() {
        let schema = bounded_findings(&[7, 9]);
        let fields = &schema["properties"]["observations"]["items"]["properties"];
        assert_eq!(fields["sources"]["items"]["enum"], json!([7, 9]));
        assert_eq!(fields["sources"]["minItems"], 1);
        assert_eq!(fields["facts"]["maxItems"], MAX_BOUNDED_ITEMS);
        assert_eq!(
            fields["facts"]["items"]["maxLength"],
            MAX_BOUNDED_CHARACTERS
        );
    }
}
