//! Editing TOML settings in place, comments included.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// `text` after `change`, with its line endings. An error says why it cannot be edited.
pub fn edited(
    text: &str,
    change: impl FnOnce(&mut Table) -> Result<(), String>,
) -> Result<String, String> {
    let mut document: DocumentMut = text
        .parse()
        .map_err(|error: toml_edit::TomlError| error.to_string())?;
    let before = document.to_string();
    change(document.as_table_mut())?;
    // The library writes every line ending as LF.
    Ok(match document.to_string() {
        after if after == before => text.into(),
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

/// Sets the value that these keys lead to.
pub fn insert(table: &mut Table, path: &[String], value: &Value) -> Result<(), String> {
    insert_at(table, path, value).ok_or_else(|| format!("{} is not a table", path.join(".")))
}

fn scalar(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::Array(items) => items.iter().map(scalar).collect(),
        Value::Bool(flag) => Some((*flag).into()),
        _ => value
            .as_i64()
            .map(Into::into)
            .or(value.as_f64().map(Into::into))
            .or(value.as_str().map(Into::into)),
    }
}

/// Fields that the user added to our table stay.
fn insert_at(table: &mut dyn TableLike, path: &[String], value: &Value) -> Option<()> {
    let Some((key, rest)) = path.split_first() else {
        return value
            .as_object()?
            .iter()
            .try_for_each(|(name, value)| insert_at(table, std::slice::from_ref(name), value));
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
    insert_at(table.get_mut(key)?.as_table_like_mut()?, rest, value)
}

/// Removes the value that these keys lead to.
pub fn remove(table: &mut dyn TableLike, path: &[String]) {
    match path {
        [key] => drop(table.remove(key)),
        [key, rest @ ..] => table
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .into_iter()
            .for_each(|inner| remove(inner, rest)),
        [] => {}
    }
}
