//! Editing TOML settings in place, comments included.

use std::slice;

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// `text` after `change`, with its line endings. An error says why it cannot be edited.
pub fn edited(
    text: &str,
    change: impl FnOnce(&mut Table) -> Result<(), String>,
) -> Result<String, String> {
    let mut document = text
        .parse::<DocumentMut>()
        .map_err(|error| error.to_string())?;
    let before = document.to_string();
    change(document.as_table_mut())?;
    let after = document.to_string();
    if after == before {
        return Ok(text.into());
    }
    // The library writes every line ending as LF.
    if text.contains("\r\n") {
        return Ok(after.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    Ok(after)
}

/// Sets the value that these keys lead to.
pub fn insert(table: &mut Table, path: &[String], value: &Value) -> Result<(), String> {
    insert_at(table, path, value).ok_or_else(|| format!("{} is not a table", path.join(".")))
}

/// Returns `None` if a key on the way holds no table, or if TOML cannot express the value. An
/// object is set field by field, so that the fields that the user added to its table stay.
fn insert_at(table: &mut dyn TableLike, path: &[String], value: &Value) -> Option<()> {
    let Some((key, rest)) = path.split_first() else {
        for (name, field) in value.as_object()? {
            insert_at(table, slice::from_ref(name), field)?;
        }
        return Some(());
    };
    if rest.is_empty() && !value.is_object() {
        set_if_different(table, key, to_toml(value)?);
        return Some(());
    }
    if !table.contains_key(key) {
        let mut inner = Table::new();
        inner.set_implicit(!rest.is_empty());
        table.insert(key, Item::Table(inner));
    }
    insert_at(table.get_mut(key)?.as_table_like_mut()?, rest, value)
}

/// An equal value is left alone, so that it keeps its spacing and its comment.
fn set_if_different(table: &mut dyn TableLike, key: &str, new: toml_edit::Value) {
    if let Some(old) = table.get(key).and_then(Item::as_value) {
        let undecorated = old.clone().decorated("", "");
        if undecorated.to_string() == new.to_string() {
            return;
        }
    }
    table.insert(key, Item::Value(new));
}

/// Converts anything but an object or a null.
fn to_toml(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => Some(integer.into()),
            None => number.as_f64().map(Into::into),
        },
        Value::String(text) => Some(text.as_str().into()),
        Value::Object(_) | Value::Null => None,
    }
}

/// Removes the value that these keys lead to.
pub fn remove(table: &mut dyn TableLike, path: &[String]) {
    let Some((key, rest)) = path.split_first() else {
        return;
    };
    if rest.is_empty() {
        table.remove(key);
    } else if let Some(inner) = table.get_mut(key).and_then(Item::as_table_like_mut) {
        remove(inner, rest);
    }
}
