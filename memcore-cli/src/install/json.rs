//! Editing JSON settings in place, comments included.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{Edit, Shape, hook_command};

/// JSON with comments and trailing commas, which hosts accept, and nothing looser.
fn parse(text: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options).map_err(|error| error.to_string())
}

pub fn read(text: &str) -> Result<Value, String> {
    Ok(parse(text)?.value().as_ref().map(data).unwrap_or_default())
}

fn data(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), input(value)))
                .collect(),
        ),
    }
}

pub fn edited(text: &str, edits: &[&Edit], add: bool) -> Result<String, String> {
    let root = parse(text)?;
    if add {
        let object = root
            .object_value_or_create()
            .ok_or("it is not a JSON object")?;
        for edit in edits {
            insert(&object, &edit.path, edit).ok_or_else(|| {
                format!(
                    "{} is not of the type that the host documents",
                    edit.path.join(".")
                )
            })?;
        }
    } else if let Some(object) = root.object_value() {
        for edit in edits {
            remove(&object, &edit.path, edit);
        }
    }
    Ok(root.to_string())
}

fn insert(object: &CstObject, path: &[String], edit: &Edit) -> Option<()> {
    let (key, rest) = path.split_first()?;
    if !rest.is_empty() {
        return insert(&object.object_value_or_create(key)?, rest, edit);
    }
    match (edit.shape, object.get(key)) {
        (Shape::Item, _) => insert_item(&object.array_value_or_create(key)?, edit),
        (_, None) => drop(object.append(key, input(&edit.value))),
        // Fields that the user added to our entry stay.
        (Shape::Key, Some(old)) => match (old.object_value(), edit.value.as_object()) {
            (Some(entry), Some(fields)) => fields.iter().try_for_each(|(name, value)| {
                insert(
                    &entry,
                    std::slice::from_ref(name),
                    &Edit {
                        value: value.clone(),
                        ..edit.clone()
                    },
                )
            })?,
            _ if data(&old.value()?) != edit.value => old.set_value(input(&edit.value)),
            _ => {}
        },
        _ => {}
    }
    Some(())
}

/// An entry keeps its place, since Codex ties a hook's approval to that. A new one goes last.
fn insert_item(list: &CstArray, edit: &Edit) {
    let items = list.elements();
    if items.iter().all(|item| data(item) != edit.value) {
        let place = items.iter().position(|item| edit.owns(&data(item)));
        remove_items(list, edit);
        list.insert(place.unwrap_or(items.len()), input(&edit.value));
    }
}

/// Returns whether it removed anything. A container that it empties goes too.
fn remove(object: &CstObject, path: &[String], edit: &Edit) -> bool {
    let Some((property, rest)) = path
        .split_first()
        .and_then(|(key, rest)| Some((object.get(key)?, rest)))
    else {
        return false;
    };
    let (removed, emptied) = match (property.object_value(), property.array_value(), edit.shape) {
        (Some(inner), ..) if !rest.is_empty() => {
            (remove(&inner, rest, edit), inner.properties().is_empty())
        }
        (_, Some(list), Shape::Item) if rest.is_empty() => {
            (remove_items(&list, edit), list.elements().is_empty())
        }
        _ => (rest.is_empty() && edit.shape == Shape::Key, true),
    };
    if removed && emptied {
        property.remove();
    }
    removed
}

fn remove_items(list: &CstArray, edit: &Edit) -> bool {
    let ours: Vec<_> = list
        .elements()
        .into_iter()
        .filter(|item| edit.owns(&data(item)))
        .collect();
    for item in &ours {
        // The user may have put handlers of their own in our group.
        let handlers = item
            .as_object()
            .and_then(|group| group.array_value("hooks"))
            .map(|handlers| handlers.elements())
            .unwrap_or_default();
        let (own, others): (Vec<_>, Vec<_>) = handlers
            .into_iter()
            .partition(|handler| hook_command(&data(handler)).is_some());
        if others.is_empty() {
            vec![item.clone()]
        } else {
            own
        }
        .into_iter()
        .for_each(CstNode::remove);
    }
    !ours.is_empty()
}
