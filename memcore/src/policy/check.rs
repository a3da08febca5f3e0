//! What every deliberate write goes through first: the limits, and redaction.

use std::path::Path;

use serde_json::Value;

use crate::base::{ErrorKind, Result, limits};
use crate::git::Folder;
use crate::model::{Metadata, Record, Scope};
use crate::privacy;
use crate::privacy::{Removed, Unclosed};

/// Refuses a record that is empty or past a limit, and removes what is private from it.
pub fn admit(record: &mut Record, scope: &Scope) -> Result<Removed> {
    limits::check(
        "bytes in a record's text",
        record.text.len(),
        limits::MAX_TEXT_BYTES,
    )?;
    check_labels(record)?;
    check_metadata(&record.metadata)?;
    if let Some(folder) = scope.folder() {
        make_relative(&mut record.files, folder);
    }
    let mut removed = Removed::new();
    if !scope.unredacted {
        clean_record(record, &mut removed);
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

fn check_labels(record: &Record) -> Result<()> {
    for count in [
        record.tags.len(),
        record.files.len(),
        record.derived_from.len(),
    ] {
        limits::check(
            "tags, files or sources of a record",
            count,
            limits::MAX_LABELS,
        )?;
    }
    let labels = record
        .tags
        .iter()
        .chain(&record.files)
        .chain(&record.title)
        .chain(&record.speaker)
        .chain(&record.session)
        .chain(&record.key);
    for label in labels {
        let what = "bytes in a title, tag, file, speaker, session or key";
        limits::check(what, label.len(), limits::MAX_LABEL_BYTES)?;
    }
    Ok(())
}

fn check_metadata(metadata: &Metadata) -> Result<()> {
    if metadata.is_empty() {
        return Ok(());
    }
    let levels = depth_around(metadata.values());
    limits::check("levels of metadata", levels, limits::MAX_NESTING)?;
    let bytes = serde_json::to_vec(metadata)?.len();
    limits::check("bytes of metadata", bytes, limits::MAX_METADATA_BYTES)
}

/// How many arrays and objects deep `value` is.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => depth_around(items.iter()),
        Value::Object(fields) => depth_around(fields.values()),
        _ => 0,
    }
}

/// The depth of an array or object that holds `values`.
fn depth_around<'a>(values: impl Iterator<Item = &'a Value>) -> usize {
    1 + values.map(depth).max().unwrap_or(0)
}

/// Gives the paths that lie inside `folder` from its root.
fn make_relative(files: &mut [String], folder: &Folder) {
    for file in files {
        let path = Path::new(file);
        if (file.starts_with("./") || path.is_absolute())
            && let Some(relative) = folder.relative(path)
        {
            *file = relative;
        }
    }
}

fn clean_record(record: &mut Record, removed: &mut Removed) {
    let wordings = record.history.iter_mut().map(|revision| &mut revision.text);
    let labels = record
        .title
        .iter_mut()
        .chain(&mut record.speaker)
        .chain(&mut record.tags)
        .chain(&mut record.files);
    for text in wordings.chain(labels).chain([&mut record.text]) {
        privacy::clean(text, Unclosed::IsText, removed);
    }
    for (name, value) in &mut record.metadata {
        clean_value(name, value, removed);
    }
}

/// Removes what is private from the value of the metadata field `name`.
fn clean_value(name: &str, value: &mut Value, removed: &mut Removed) {
    match value {
        Value::String(text) => {
            privacy::clean(text, Unclosed::IsText, removed);
            // A field's name can be all that shows its value to be a secret.
            let mut assignment = format!("{name}=\"{text}\"");
            privacy::redact(&mut assignment, removed);
            if !assignment.contains(text.as_str()) {
                *text = privacy::REDACTED.into();
            }
        }
        Value::Array(items) => {
            for item in items {
                clean_value(name, item, removed);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                clean_value(name, value, removed);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(text: &str) -> Record {
        Record {
            text: text.into(),
            ..Record::default()
        }
    }

    #[test]
    fn a_record_that_is_empty_wholly_private_or_too_long_is_refused() {
        for text in [
            " ",
            "<private>my salary</private>",
            &"x".repeat(limits::MAX_TEXT_BYTES + 1),
        ] {
            assert!(admit(&mut note(text), &Scope::default()).is_err());
        }
    }

    #[test]
    fn a_field_is_redacted_for_its_name() {
        let mut record = note("The staging login");
        record
            .metadata
            .insert("password".into(), "k3Jd9xQ2mZ".into());
        record.metadata.insert("build".into(), "k3Jd9xQ2mZ".into());
        admit(&mut record, &Scope::default()).unwrap();
        assert_eq!(record.metadata["password"], privacy::REDACTED);
        assert_eq!(record.metadata["build"], "k3Jd9xQ2mZ");
    }
}
