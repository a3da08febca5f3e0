//! Packing the records that a topic or a question finds into a budget.

use super::embedding::Embedding;
use super::{recall, topics};
use crate::base::{Result, time};
use crate::db::Db;
use crate::model::{Block, Hit, Pack, Query, Scope, Topic};
use crate::policy::context::block::{BlockWriter, Line, Section};

/// In tokens.
const DEFAULT_BUDGET: usize = 3000;
const MAX_BLOCK_BYTES: usize = 80_000;
const MAX_RECORD_BYTES: usize = 900;
const MAX_EXCHANGE_BYTES: usize = 1500;
/// The most records that are considered without a query, and with one.
const MAX_LISTED: usize = 200;
const MAX_MATCHES: usize = 50;
/// How long the search waits for the model.
const MODEL_TIMEOUT_MS: u64 = 5000;

/// Packs the best matches for the question, or else for the topic's query. With neither, packs the
/// newest records. The topic's filter holds in every case.
pub async fn pack(db: &Db, embedding: &Embedding, scope: &Scope, request: Pack) -> Result<Block> {
    let view = db.view(scope).await?;
    let now = time::now();
    let Topic { query, filter, .. } = match &request.topic {
        Some(name) => topics::find(db, scope, name).await?,
        None => Topic::default(),
    };
    let text = if request.question.trim().is_empty() {
        query
    } else {
        request.question
    };

    let is_gone = |file: &str| scope.folder().is_some_and(|folder| folder.lacks(file));
    let budget = request.budget.unwrap_or(DEFAULT_BUDGET);
    let mut writer = BlockWriter::with_byte_limit(budget, MAX_BLOCK_BYTES, now, &is_gone);
    let lines: Vec<_> = if text.trim().is_empty() {
        db.catalog()
            .newest(&view.projects, &filter.kinds, ..)
            .filter(|row| view.sees(row) && filter.matches(&row.record, now))
            .take(MAX_LISTED)
            .map(|row| writer.line(&row.record, &row.record.display_content(), MAX_RECORD_BYTES))
            .collect()
    } else {
        let query = Query {
            text,
            filter,
            limit: Some(MAX_MATCHES),
            timeout: Some(MODEL_TIMEOUT_MS),
            ..Query::default()
        };
        let hits = recall::hits(db, embedding, &view, query, MAX_RECORD_BYTES).await?;
        hits.iter().map(|hit| line_of_hit(&writer, hit)).collect()
    };
    writer.fill(&[Section::whole("", lines)], None);
    Ok(writer.finish("the best records that fit the budget".into()))
}

/// The hit's exchange, or its whole record, or the passage that matched if that is too long.
fn line_of_hit(writer: &BlockWriter, hit: &Hit) -> Line {
    let whole = hit.record.display_content();
    if hit.exchange.is_none() && whole.len() <= MAX_RECORD_BYTES {
        return writer.line(&hit.record, &whole, MAX_RECORD_BYTES);
    }
    writer.line(
        &hit.record,
        &hit.excerpt(MAX_RECORD_BYTES),
        MAX_EXCHANGE_BYTES,
    )
}
