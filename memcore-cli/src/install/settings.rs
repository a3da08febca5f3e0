//! Reading and editing the text of a settings file, whether it is JSON or TOML.

use std::fmt::Display;
use std::path::Path;

use memcore::config::toml_file;
use memcore::internal::text;
use memcore::{Error, ErrorKind, Result};
use serde_json::Value;

use super::edit::{Action, Edit, Shape};
use super::json;

fn is_toml(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| extension == "toml")
}

/// The error about a file that cannot be read or edited.
pub(super) fn left_alone(file: &Path, cause: impl Display) -> Error {
    let cause = cause.to_string();
    ErrorKind::Invalid
        .error(format!(
            "{} was left alone: {}",
            file.display(),
            cause.trim_end()
        ))
        .hint("correct the file, then run this again")
}

/// Reads a settings file as data. A missing file has no settings.
pub fn read_settings(file: &Path) -> Result<Value> {
    let text = text::read_file(file)?.unwrap_or_default();
    if is_toml(file) {
        toml::from_str(&text).map_err(|error| left_alone(file, error))
    } else {
        json::read(&text).map_err(|error| left_alone(file, error))
    }
}

/// Reads what the file has for this entry.
pub(super) fn read_entry(edit: &Edit) -> Result<Option<Value>> {
    if edit.shape == Shape::File {
        return Ok(text::read_file(&edit.file)?.map(Into::into));
    }
    let settings = read_settings(&edit.file)?;
    let value = edit
        .path
        .iter()
        .try_fold(&settings, |value, key| value.get(key));
    if edit.shape != Shape::Item {
        return Ok(value.cloned());
    }
    let Some(Value::Array(items)) = value else {
        return Ok(None);
    };
    Ok(items.iter().find(|item| edit.matches_item(item)).cloned())
}

/// Whether any of these entries is in place.
pub fn is_installed(edits: &[Edit]) -> bool {
    edits
        .iter()
        .filter(|edit| edit.shape != Shape::Required)
        .any(|edit| matches!(read_entry(edit), Ok(Some(_))))
}

/// `text` with `edits`, which are all for one file, added or taken out. Its byte order mark, line
/// endings, comments and order stay.
pub(super) fn edited(text: &str, edits: &[&Edit], action: Action) -> Result<String> {
    let first = edits[0];
    if first.shape == Shape::File {
        return Ok(match action {
            Action::Add => first.value.as_str().unwrap_or_default().into(),
            Action::Remove => String::new(),
        });
    }
    let body = text.trim_start_matches('\u{feff}');
    let byte_order_mark = &text[..text.len() - body.len()];
    let new_body = if is_toml(&first.file) {
        edited_toml(body, edits, action)
    } else {
        json::edited(body, edits, action)
    };
    let new_body = new_body.map_err(|error| left_alone(&first.file, error))?;
    Ok(format!("{byte_order_mark}{new_body}"))
}

fn edited_toml(text: &str, edits: &[&Edit], action: Action) -> Result<String, String> {
    toml_file::edited(text, |table| {
        for edit in edits {
            match action {
                Action::Add => toml_file::insert(table, &edit.path, &edit.value)?,
                Action::Remove => {
                    toml_file::remove(table, &edit.path);
                }
            }
        }
        Ok(())
    })
}
