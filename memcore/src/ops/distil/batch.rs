//! What is sent to the model: some records of one session, and the known records that they touch.

use std::sync::Arc;

use itertools::Itertools;

use super::schema;
use crate::base::{Result, text};
use crate::config;
use crate::db::{Db, View};
use crate::distil::Prompt;
use crate::model::{Filter, Kind, Query, Record, Row};
use crate::ops::embedding::Embedding;
use crate::ops::search;
use crate::policy::context::block::escape;

const DEFAULT_PROMPT: &str = include_str!("prompt.txt");

/// Bytes of all the session's records in one call.
const CAPACITY: usize = 16_000;
/// The same for Ollama. Its default context has 4,096 tokens, and it drops the rest unannounced.
const OLLAMA_CAPACITY: usize = 3000;
/// About how many bytes the instructions and the known records add to each call.
pub const CALL_OVERHEAD_BYTES: usize = 4000;
/// About how many bytes a record's id, kind and source add to its line.
const LABEL_BYTES: usize = 40;
const MAX_RECORD_BYTES: usize = 1000;
const MAX_KNOWN_RECORD_BYTES: usize = 200;
const MAX_KNOWN_RECORDS: usize = 8;
/// How much of each record goes into the query for known records.
const QUERY_BYTES_PER_RECORD: usize = 300;

/// About how many bytes `row` takes in a call.
pub fn size(row: &Row) -> usize {
    row.record.text.len().min(MAX_RECORD_BYTES) + LABEL_BYTES
}

/// How many bytes of a session's records one call takes.
pub fn capacity(settings: &config::Distiller) -> usize {
    if settings.provider == "ollama" {
        OLLAMA_CAPACITY
    } else {
        CAPACITY
    }
}

/// How many of the first `rows` go in one call. The row that fills the call is included.
pub fn count_fitting(rows: &[Arc<Row>], settings: &config::Distiller) -> usize {
    let mut bytes = 0;
    for (index, row) in rows.iter().enumerate() {
        bytes += size(row);
        if bytes >= capacity(settings) {
            return index + 1;
        }
    }
    rows.len()
}

pub struct Batch {
    /// The session's records. There is at least one.
    pub rows: Vec<Arc<Row>>,
    /// The rules, decisions and notes that bear on them.
    pub known: Vec<Arc<Row>>,
}

impl Batch {
    /// Looks up the known records for `rows`, which must not be empty.
    pub async fn gather(db: &Db, embedding: &Embedding, rows: Vec<Arc<Row>>) -> Result<Self> {
        let text = rows
            .iter()
            .map(|row| text::head(&row.record.text, QUERY_BYTES_PER_RECORD))
            .join("\n");
        let query = Query {
            text,
            filter: Filter::kinds(&[Kind::Rule, Kind::Decision, Kind::Note]),
            limit: Some(MAX_KNOWN_RECORDS),
            timeout: Some(0),
            ..Query::default()
        };
        let view = View::of(rows[0].project);
        let matches = search::search(db, embedding, &view, query).await?;
        let known = matches.into_iter().map(|matched| matched.row).collect();
        Ok(Self { rows, known })
    }

    /// All the words of the batch's records.
    pub fn contents(&self) -> String {
        let records = self.rows.iter().chain(&self.known).map(|row| &row.record);
        records
            .map(|record| format!("{} {}", record.content(), record.files.join(" ")))
            .join("\n")
    }

    pub fn prompt(&self, settings: &config::Distiller) -> Prompt {
        let template = if settings.prompt.is_empty() {
            DEFAULT_PROMPT
        } else {
            &settings.prompt
        };
        let system = template
            .replace("{language}", settings.language())
            .replace("{schema}", &schema::findings().to_string());
        let schema = if settings.url.starts_with("http:") {
            let sources: Vec<_> = self.rows.iter().map(|row| row.record.id).collect();
            schema::bounded_findings(&sources)
        } else {
            schema::findings()
        };
        let known = lines(&self.known, MAX_KNOWN_RECORD_BYTES);
        let session = lines(&self.rows, MAX_RECORD_BYTES);
        Prompt {
            system,
            input: format!("Known already:\n{known}\n\nThe session:\n{session}"),
            schema,
        }
    }
}

fn lines(rows: &[Arc<Row>], max_bytes: usize) -> String {
    rows.iter()
        .map(|row| line(&row.record, max_bytes))
        .join("\n")
}

/// A record as the model sees it: on one line, and without its blocks of code.
fn line(record: &Record, max_bytes: usize) -> String {
    let content = record.content();
    // Every second piece is inside a code fence.
    let prose = content.split("```").step_by(2).join(" [code] ");
    let text = text::one_line(&prose.replace('\n', " | "), max_bytes);
    let Record {
        id, kind, source, ..
    } = record;
    escape(&format!("#{id} {kind} ({source}): {text}"))
}
