//! Editing TOML settings in place, comments included.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Edit;

pub fn edited(text: &str, edits: &[&Edit], add: bool) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
    let before = document.to_string();
    for edit in edits {
        if add {
            insert(document.as_table_mut(), &edit.path, &edit.value)
                .ok_or_else(|| format!("{} is not a table", edit.path.join(".")))?;
        } else {
            remove(document.as_table_mut(), &edit.path);
        }
    }
    // The library writes every line ending as LF.
    Ok(match document.to_string() {
        after if after == before => text.into(),
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

fn scalar(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Array(items) => items.iter().map(scalar).collect(),
        Value::Bool(flag) => Some((*flag).into()),
        _ => value.as_i64().map(Into::into).or(value.as_f64().map(Into::into)).or(value.as_str().map(Into::into)),
    }
}

/// Fields that the user added to our table stay.
fn insert(table: &mut dyn TableLike, path: &[String], value: &Value) -> Option<()> {
    let Some((key, rest)) = path.split_first() else {
        return value
            .as_object()?
            .iter()
            .try_for_each(|(name, value)| insert(table, std::slice::from_ref(name), value));
    };
    if rest.is_empty() && !value.is_object() {
        let new = scalar(value)?;
        if table
            .get(key)
            .and_then(Item::as_value)
            .is_none_or(|old| old.clone().decorated("", "").to_string() != new.to_string())
        {
            table.insert(key, Item::Value(new));
        }
        return Some(());
    }
    if !table.contains_key(key) {
        let mut inner = Table::new();
        inner.set_implicit(!rest.is_empty());
        table.insert(key, Item::Table(inner));
    }
    insert(table.get_mut(key)?.as_table_like_mut()?, rest, value)
}

fn remove(table: &mut dyn TableLike, path: &[String]) {
    match path {
        [key] => drop(table.remove(key)),
        [key, rest @ ..] => {
            table.get_mut(key).and_then(Item::as_table_like_mut).into_iter().for_each(|inner| remove(inner, rest))
        }
        [] => {}
    }
}
