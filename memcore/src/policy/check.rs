//! What every deliberate write goes through first: the limits, and redaction.

use std::path::Path;

use serde_json::Value;

use crate::base::{ErrorKind, Result, limits};
use crate::model::{Record, Scope};
use crate::privacy;
use crate::privacy::{Removed, Unclosed};

/// Refuses a record that is empty or past a limit, and removes what is private from it.
pub fn admit(record: &mut Record, scope: &Scope) -> Result<Removed> {
    limits::check("bytes in a record's text", record.text.len(), limits::TEXT)?;
    let (lists, names) = (
        [&record.tags, &record.files],
        [&record.title, &record.speaker, &record.session, &record.key],
    );
    for count in [
        record.tags.len(),
        record.files.len(),
        record.derived_from.len(),
    ] {
        limits::check("tags, files or sources of a record", count, limits::LABELS)?;
    }
    for label in lists
        .into_iter()
        .flatten()
        .chain(names.into_iter().flatten())
    {
        limits::check(
            "bytes in a title, tag, file, speaker, session or key",
            label.len(),
            limits::LABEL,
        )?;
    }
    if !record.metadata.is_empty() {
        limits::check(
            "levels of metadata",
            record.metadata.values().map(depth).max().unwrap_or(0) + 1,
            limits::NESTING,
        )?;
        limits::check(
            "bytes of metadata",
            serde_json::to_vec(&record.metadata)?.len(),
            limits::METADATA,
        )?;
    }
    for file in &mut record.files {
        if let Some(inside) = scope
            .folder()
            .filter(|_| file.starts_with("./") || Path::new(file).is_absolute())
            .and_then(|folder| folder.relative(file.as_ref()))
        {
            *file = inside;
        }
    }
    let mut removed = Removed::new();
    if !scope.unredacted {
        let wordings = record.history.iter_mut().map(|revision| &mut revision.text);
        let labels = record
            .title
            .iter_mut()
            .chain(&mut record.speaker)
            .chain(&mut record.tags)
            .chain(&mut record.files);
        for text in wordings.chain(labels).chain([&mut record.text]) {
            privacy::clean(text, Unclosed::IsText, &mut removed);
        }
        record
            .metadata
            .iter_mut()
            .for_each(|(name, value)| clean_value(name, value, &mut removed));
    }
    if record.text.trim().is_empty() {
        let why = if removed.is_empty() {
            "a record needs a text"
        } else {
            "the whole text is private, so nothing was stored"
        };
        return Err(ErrorKind::Invalid.error(why));
    }
    Ok(removed)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A field's name can be all that shows its value to be a secret.
fn clean_value(name: &str, value: &mut Value, removed: &mut Removed) {
    match value {
        Value::String(text) => {
            privacy::clean(text, Unclosed::IsText, removed);
            let mut assigned = format!("{name}=\"{text}\"");
            privacy::redact(&mut assigned, removed);
            if !assigned.contains(text.as_str()) {
                *text = privacy::REDACTED.into();
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| clean_value(name, item, removed)),
        Value::Object(fields) => fields
            .iter_mut()
            .for_each(|(name, value)| clean_value(name, value, removed)),
        _ => {}
    }
}
