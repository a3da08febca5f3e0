//! Records as JSON Lines: what `export` writes and `import` reads.

use std::io::{BufRead, Read, Write};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::{Revision, is_default};
use crate::{Draft, Error, ErrorKind, Export, Id, Memory, Metadata, Record, Result, Status, limits, time};

/// One record to import. Field names are read in any letter case, and unknown ones go to its metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Metadata")]
#[schemars(!try_from)]
pub struct Entry {
    /// What any write can give.
    #[serde(flatten)]
    pub draft: Draft,
    /// What only a record with a past has.
    #[serde(flatten)]
    pub past: Past,
}

/// The fields of a [`Record`] that a [`Draft`] lacks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Past {
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub updated_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Status,
    #[serde(skip_serializing_if = "is_default")]
    pub superseded_by: Option<Id>,
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub candidate: bool,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub confirmed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default", deserialize_with = "time::lenient")]
    #[schemars(with = "Option<String>")]
    pub erase_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub history: Vec<Revision>,
}

impl TryFrom<Metadata> for Entry {
    type Error = Error;

    fn try_from(fields: Metadata) -> Result<Self> {
        let (mut draft, mut past, mut unknown, mut global) = (Metadata::new(), Metadata::new(), Metadata::new(), false);
        for (name, value) in fields {
            let known = name.trim().to_ascii_lowercase();
            match known.as_str() {
                "project" if value.is_null() => global = true,
                // It would be wrong in another store, which has its own links.
                "team_id" => {}
                _ if value.is_null() => {}
                "id" | "project" | "owner" | "updated_at" | "status" | "superseded_by" | "repeats" | "candidate"
                | "confirmed_at" | "erase_at" | "history" => drop(past.insert(known, value)),
                "text" | "kind" | "source" | "speaker" | "title" | "tags" | "files" | "session" | "metadata"
                | "key" | "created_at" | "expires_at" | "pinned" | "derived_from" | "global" | "vector" => {
                    drop(draft.insert(known, value))
                }
                _ => drop(unknown.insert(name, value)),
            }
        }
        let mut entry = Self { draft: typed(draft)?, past: typed(past)? };
        if entry.draft.text.trim().is_empty() {
            return Err(ErrorKind::Invalid.error("a record needs a \"text\""));
        }
        entry.draft.global |= global;
        entry.draft.metadata.extend(unknown);
        Ok(entry)
    }
}

fn typed<T: serde::de::DeserializeOwned>(fields: Metadata) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| ErrorKind::Invalid.error(error))
}

impl From<Draft> for Entry {
    fn from(draft: Draft) -> Self {
        Self { draft, past: Past::default() }
    }
}

impl Past {
    /// Gives these fields to `record`. References to other records are the importer's to map.
    pub(crate) fn restore(self, record: &mut Record) {
        record.updated_at = self.updated_at.unwrap_or(record.updated_at);
        (record.owner, record.status, record.history) = (self.owner, self.status, self.history);
        (record.repeats, record.candidate) = (self.repeats, self.candidate);
        (record.confirmed_at, record.erase_at) = (self.confirmed_at, self.erase_at);
    }
}

/// The lines of a file that are not blank, numbered from 1, without a byte order mark.
/// A line past [`limits::LINE`] is an error, and is never held in memory whole.
pub(crate) fn lines(mut input: impl BufRead) -> impl Iterator<Item = (usize, Result<Vec<u8>>)> {
    let read = move || {
        let mut line = Vec::new();
        match input.by_ref().take(limits::LINE as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(length) if length > limits::LINE => {
                let refused = limits::check("bytes in a line", length, limits::LINE).map(|()| Vec::new());
                Some(if line.ends_with(b"\n") {
                    refused
                } else {
                    input.skip_until(b'\n').map_err(Error::from).and(refused)
                })
            }
            Ok(_) => Some(Ok(line.strip_prefix("\u{feff}".as_bytes()).map(<[u8]>::to_vec).unwrap_or(line))),
            Err(error) => Some(Err(error.into())),
        }
    };
    (1..)
        .zip(std::iter::from_fn(read))
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
}

/// Reads JSON Lines of records, or one JSON array of them. An error names its line.
pub fn read(mut input: impl BufRead) -> Result<Vec<Entry>> {
    let start = input.fill_buf()?;
    if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
        return Err(ErrorKind::Invalid.error("the file is UTF-16").hint("save it as UTF-8"));
    }
    let mark = if start.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    if start[mark..].trim_ascii_start().starts_with(b"[") {
        input.consume(mark);
        return Ok(serde_json::from_reader(input.take(limits::REQUEST as u64))?);
    }
    let entry = |line: Vec<u8>| {
        let fields: Metadata =
            serde_json::from_str(std::str::from_utf8(&line).map_err(|_| ErrorKind::Invalid.error("not UTF-8"))?)
                .map_err(|error| {
                    ErrorKind::Invalid
                        .error(format!("not a JSON object ({})", error.to_string().replace("line 1 ", "")))
                })?;
        Entry::try_from(fields)
    };
    lines(input)
        .map(|(number, line)| line.and_then(entry).map_err(|error| error.at(format!("line {number}"))))
        .collect()
}

/// Writes every record in scope as JSON Lines, and returns how many.
pub async fn write(memory: &dyn Memory, output: &mut (impl Write + Send)) -> Result<usize> {
    let (mut after, mut count) = (0, 0);
    loop {
        let page = memory.export(Export { after, limit: Some(5000) }).await?;
        let Some(last) = page.last() else { return Ok(output.flush().map(|()| count)?) };
        (after, count) = (last.id, count + page.len());
        for record in &page {
            writeln!(output, "{}", serde_json::to_string(record)?)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = r#"{"text":"a","kind":"rule","created_at":"2026-10-08T00:00:00Z","metadata":{"n":1}}"#;
        let saved = "\u{feff}\r\n{\"Text\":\"a\",\"KIND\":\"Rule\",\"created_at\":\"2026-10-08 00:00:00 UTC\",\"n\":1,\"title\":null}\r\n \r\n";
        let expected = read(clean.as_bytes()).unwrap();
        assert_eq!(read(saved.as_bytes()).unwrap(), expected);
        assert_eq!(read(format!("\u{feff}[\n{clean}\n]").as_bytes()).unwrap(), expected);
    }

    #[test]
    fn an_error_names_its_line_and_field() {
        let error = read(&b"{\"text\":\"a\"}\n\n{\"text\":\"b\",\"created_at\":\"01/02/2026\"}"[..]).unwrap_err();
        assert!(error.message.starts_with("line 3: created_at: \"01/02/2026\""), "{error}");
    }
}
