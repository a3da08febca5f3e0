//! What is sent to the model: some records of one session, and the known records that they touch.

use std::sync::Arc;

use itertools::Itertools;

use super::findings;
use crate::base::{Result, text};
use crate::config;
use crate::db::{Db, View};
use crate::distil::Prompt;
use crate::model::{Filter, Kind, Query, Record, Row};
use crate::ops::embedding::Embedding;
use crate::ops::search;
use crate::policy::context::block::as_data;

/// Bytes of one record, and of one known record.
const RECORD: usize = 1000;
const KNOWN: usize = 200;
const MOST_KNOWN: usize = 8;
/// About what the instructions and the known records add to each call.
pub const OVERHEAD: usize = 4000;

/// A record as the model sees it.
pub fn line(record: &Record, bytes: usize) -> String {
    let content = record
        .content()
        .split("```")
        .step_by(2)
        .join(" [code] ")
        .replace('\n', " | ");
    as_data(&format!(
        "#{} {} ({}): {}",
        record.id,
        record.kind,
        record.source,
        text::line(&content, bytes)
    ))
}

pub fn size(row: &Row) -> usize {
    row.record.text.len().min(RECORD) + 40
}

/// Bytes of all the records of a call. Ollama's default context has 4,096 tokens, and it drops the
/// rest unannounced.
pub fn capacity(settings: &config::Distiller) -> usize {
    if settings.provider == "ollama" {
        3000
    } else {
        16_000
    }
}

/// How many of `rows` fit in one call.
pub fn fitting(rows: &[Arc<Row>], settings: &config::Distiller) -> usize {
    let mut total = 0;
    rows.iter()
        .take_while_inclusive(|row| {
            total += size(row);
            total < capacity(settings)
        })
        .count()
}

pub struct Batch {
    pub rows: Vec<Arc<Row>>,
    pub known: Vec<Arc<Row>>,
}

impl Batch {
    pub async fn gather(db: &Db, embedding: &Embedding, rows: Vec<Arc<Row>>) -> Result<Self> {
        let text = rows
            .iter()
            .map(|row| text::head(&row.record.text, 300))
            .join("\n");
        let filter = Filter::kinds(&[Kind::Rule, Kind::Decision, Kind::Note]);
        let query = Query {
            text,
            filter,
            limit: Some(MOST_KNOWN),
            timeout: Some(0),
            ..Query::default()
        };
        let known = search::search(db, embedding, &View::of(rows[0].project), query, None)
            .await?
            .into_iter()
            .map(|found| found.row);
        Ok(Self {
            known: known.collect(),
            rows,
        })
    }

    pub fn prompt(&self, settings: &config::Distiller) -> Prompt {
        let lines =
            |rows: &[Arc<Row>], bytes| rows.iter().map(|row| line(&row.record, bytes)).join("\n");
        let template = if settings.prompt.is_empty() {
            include_str!("prompt.txt")
        } else {
            &settings.prompt
        };
        let schema = findings::schema();
        let system = template
            .replace("{language}", settings.language())
            .replace("{schema}", &schema.to_string());
        Prompt {
            system,
            input: format!(
                "Known already:\n{}\n\nThe session:\n{}",
                lines(&self.known, KNOWN),
                lines(&self.rows, RECORD)
            ),
            schema,
        }
    }
}
