//! Editing JSON settings while keeping their layout and comments.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::edit::{Action, Edit, Shape, find_hook_command};

/// Parses JSON with comments and trailing commas, which hosts accept, and nothing looser.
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
    let root = parse(text)?;
    Ok(root.value().as_ref().map(to_value).unwrap_or_default())
}

fn to_value(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), to_input(value)))
                .collect(),
        ),
    }
}

pub fn edited(text: &str, edits: &[&Edit], action: Action) -> Result<String, String> {
    let root = parse(text)?;
    match action {
        Action::Add => insert_all(&root, edits)?,
        Action::Remove => remove_all(&root, edits),
    }
    Ok(root.to_string())
}

fn insert_all(root: &CstRootNode, edits: &[&Edit]) -> Result<(), String> {
    let object = root
        .object_value_or_create()
        .ok_or("it is not a JSON object")?;
    for edit in edits {
        if insert(&object, &edit.path, edit).is_none() {
            let path = edit.path.join(".");
            return Err(format!("{path} is not of the type that the host documents"));
        }
    }
    Ok(())
}

/// Inserts the entry at `path` below `object`. Returns `None` if a value on the way has the wrong
/// type.
fn insert(object: &CstObject, path: &[String], edit: &Edit) -> Option<()> {
    let (key, rest) = path.split_first()?;
    if !rest.is_empty() {
        return insert(&object.object_value_or_create(key)?, rest, edit);
    }
    match edit.shape {
        Shape::Item => insert_item(&object.array_value_or_create(key)?, edit),
        Shape::Key => merge_value(object, key, &edit.value)?,
        Shape::Required | Shape::File => {
            if object.get(key).is_none() {
                object.append(key, to_input(&edit.value));
            }
        }
    }
    Some(())
}

/// Sets `key` to `value`. Objects are merged, so that fields that the user added to our entry stay.
fn merge_value(object: &CstObject, key: &str, value: &Value) -> Option<()> {
    let Some(existing) = object.get(key) else {
        object.append(key, to_input(value));
        return Some(());
    };
    if let Some(entry) = existing.object_value()
        && let Some(fields) = value.as_object()
    {
        for (name, field) in fields {
            merge_value(&entry, name, field)?;
        }
    } else if to_value(&existing.value()?) != *value {
        existing.set_value(to_input(value));
    }
    Some(())
}

/// An entry keeps its position, since Codex ties a hook's approval to that. A new one goes last.
fn insert_item(list: &CstArray, edit: &Edit) {
    let items = list.elements();
    if items.iter().any(|item| to_value(item) == edit.value) {
        return;
    }
    let position = items
        .iter()
        .position(|item| edit.matches_item(&to_value(item)));
    remove_items(list, edit);
    list.insert(position.unwrap_or(items.len()), to_input(&edit.value));
}

fn remove_all(root: &CstRootNode, edits: &[&Edit]) {
    let Some(object) = root.object_value() else {
        return;
    };
    for edit in edits {
        remove(&object, &edit.path, edit);
    }
}

/// Removes the entry at `path` below `object`, with each container that this leaves empty. Returns
/// whether the entry was there.
fn remove(object: &CstObject, path: &[String], edit: &Edit) -> bool {
    let Some((key, rest)) = path.split_first() else {
        return false;
    };
    let Some(property) = object.get(key) else {
        return false;
    };
    if !rest.is_empty() {
        let Some(inner) = property.object_value() else {
            return false;
        };
        let removed = remove(&inner, rest, edit);
        if removed && inner.properties().is_empty() {
            property.remove();
        }
        return removed;
    }
    match edit.shape {
        Shape::Key => {
            property.remove();
            true
        }
        Shape::Item => {
            let Some(list) = property.array_value() else {
                return false;
            };
            let removed = remove_items(&list, edit);
            if removed && list.elements().is_empty() {
                property.remove();
            }
            removed
        }
        Shape::Required | Shape::File => false,
    }
}

/// Removes our items from a list, and returns whether there were any.
fn remove_items(list: &CstArray, edit: &Edit) -> bool {
    let mut removed = false;
    for item in list.elements() {
        if edit.matches_item(&to_value(&item)) {
            remove_item(item);
            removed = true;
        }
    }
    removed
}

/// If the user has put handlers of their own in our group, only our handlers are removed.
fn remove_item(item: CstNode) {
    let handlers = item
        .as_object()
        .and_then(|group| group.array_value("hooks"))
        .map(|handlers| handlers.elements())
        .unwrap_or_default();
    let (ours, users): (Vec<_>, Vec<_>) = handlers
        .into_iter()
        .partition(|handler| find_hook_command(&to_value(handler)).is_some());
    if users.is_empty() {
        item.remove();
        return;
    }
    for handler in ours {
        handler.remove();
    }
}
