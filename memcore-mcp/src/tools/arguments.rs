//! A tool's arguments: the schema that describes them, and reading them from JSON.

use memcore::{ErrorKind, Id, Result};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The arguments whose value is a record's id, or a list of ids.
const ID_ARGUMENTS: [&str; 4] = ["id", "ids", "replaces", "superseded_by"];

/// Schema keywords that would cost tokens without helping the model.
const OMITTED_KEYWORDS: [&str; 5] = [
    "format",
    "minimum",
    "default",
    "title",
    "additionalProperties",
];

pub fn parse<T: DeserializeOwned>(mut arguments: Map<String, Value>) -> Result<T> {
    for (name, value) in &mut arguments {
        if !ID_ARGUMENTS.contains(&name.as_str()) {
            continue;
        }
        match value {
            Value::Array(ids) => ids.iter_mut().for_each(normalize_id),
            id => normalize_id(id),
        }
    }
    serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| ErrorKind::Invalid.error(error))
}

/// Turns a string such as `"#13"` into a number. Models pass an id as they read it.
fn normalize_id(value: &mut Value) {
    if let Some(text) = value.as_str()
        && let Ok(id) = text.trim_start_matches('#').parse::<Id>()
    {
        *value = id.into();
    }
}

/// A small schema that every host accepts: no references, nulls or unions of constants.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(simplify));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let schema = settings.into_generator().into_root_schema_for::<T>();
    schema.as_object().cloned().unwrap_or_default()
}

fn simplify(schema: &mut Schema) {
    replace_union_with_enum(schema);
    remove_null(schema);
    for keyword in OMITTED_KEYWORDS {
        schema.remove(keyword);
    }
}

/// Every union in the tools' arguments is a Rust enum of plain words, which may be optional.
fn replace_union_with_enum(schema: &mut Schema) {
    let union = schema.remove("anyOf").or_else(|| schema.remove("oneOf"));
    let Some(Value::Array(mut choices)) = union else {
        return;
    };
    choices.retain(|choice| choice["type"] != "null");
    // An optional enum is a union of null and the union of the enum's variants.
    let nested = choices.first().and_then(|first| first["oneOf"].as_array());
    let variants = nested.unwrap_or(&choices);
    let words = variants.iter().map(|variant| variant["const"].clone());
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), words.collect());
}

fn remove_null(schema: &mut Schema) {
    // The type of an optional value is a list such as `["string", "null"]`.
    if let Some(Value::Array(types)) = schema.get("type") {
        let first = types[0].clone();
        schema.insert("type".into(), first);
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
}
