//! Searching by words and by meaning.

use std::sync::Arc;
use std::time::Duration;
use std::{iter, slice};

use jiff::tz::TimeZone;
use tokio::time::timeout;

use super::embedding::{Embedding, Unsettled};
use crate::base::{Result, limits, text, time};
use crate::db::{Catalog, Db, View};
use crate::embed::{Embedder, PIECE_BYTES, Scale};
use crate::model::{Floats, ModelState, Query, Row, Scope, Status, Vectors};
use crate::retrieve::{Match, Search};

const DEFAULT_HITS: usize = 10;
/// A search first embeds a backlog of up to this many records, so that a caller finds what it just
/// wrote.
const MAX_INLINE_BACKLOG: usize = 64;

/// What a search by meaning needs of its query. The default is for a search by words alone.
#[derive(Default)]
struct QueryVector {
    floats: Option<Vec<f32>>,
    scale: Scale,
}

/// Ranks the records of `view` by their words, and by meaning too if the model is ready within the
/// query's timeout.
pub async fn search(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: Query,
) -> Result<Vec<Match>> {
    match prepare(db, embedding, view, &query).await? {
        Some(search) => run(db, view, search).await,
        None => Ok(Vec::new()),
    }
}

/// Ranks the records of `view` by their words alone.
pub async fn search_words(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: Query,
) -> Result<Vec<Match>> {
    let no_vector = async { Ok(QueryVector::default()) };
    match prepare_with(db, embedding, view, &query, no_vector).await? {
        Some(search) => run(db, view, search).await,
        None => Ok(Vec::new()),
    }
}

/// Embeds the query and indexes the projects of `view`. `None` if there is nothing to search.
pub async fn prepare(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: &Query,
) -> Result<Option<Search>> {
    let vector = query_vector(db, embedding, view, query);
    prepare_with(db, embedding, view, query, vector).await
}

/// Runs a search that was [prepared](prepare).
pub async fn run(db: &Db, view: &View, search: Search) -> Result<Vec<Match>> {
    let mut matches = db.retriever().search(search.clone()).await?;
    if matches
        .iter()
        .any(|matched| search.forwards(&matched.row.record))
    {
        matches = with_successors(&db.catalog(), &search, matches);
    }
    matches.retain(|matched| view.sees(&matched.row));
    Ok(matches)
}

/// `matches` with each superseded record replaced by the one that holds now, if one does.
fn with_successors(catalog: &Catalog, search: &Search, matches: Vec<Match>) -> Vec<Match> {
    const MAX_CHAIN: usize = 100;
    let now = time::now();
    let forward = |matched: Match| {
        if !search.forwards(&matched.row.record) {
            return Some(matched);
        }
        let next = |row: &&Arc<Row>| catalog.rows.get(&row.record.superseded_by?);
        let successor = iter::successors(Some(&matched.row), next)
            .take(MAX_CHAIN)
            .find(|row| row.record.status != Status::Superseded)
            .filter(|row| search.admits(&row.record, now))?
            .clone();
        Some(Match {
            row: successor,
            passage: None,
            ..matched
        })
    };
    let mut forwarded: Vec<Match> = Vec::new();
    for matched in matches.into_iter().filter_map(forward) {
        let id = matched.row.record.id;
        match forwarded.iter_mut().find(|other| other.row.record.id == id) {
            Some(better) => better.relevance = better.relevance.max(matched.relevance),
            None => forwarded.push(matched),
        }
    }
    forwarded
}

/// `vector` is a future so that it runs beside the indexing, and only if there is something to
/// search.
async fn prepare_with(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: &Query,
    vector: impl Future<Output = Result<QueryVector>>,
) -> Result<Option<Search>> {
    let limit = query.limit.unwrap_or(DEFAULT_HITS);
    limits::check("hits of one recall", limit, limits::MAX_HITS)?;
    limits::check("bytes in a query", query.text.len(), limits::MAX_TEXT_BYTES)?;
    let zone = match &view.zone {
        Some(name) => time::zone(name)?,
        None => TimeZone::system(),
    };
    if limit == 0 || !has_records(db, view) {
        return Ok(None);
    }

    let (indexed, vector) = tokio::join!(db.index(&view.projects), vector);
    indexed?;
    let QueryVector { floats, scale } = vector?;
    let embedder = embedding.embedder();
    Ok(Some(Search {
        projects: view.projects.clone(),
        text: query.text.clone(),
        vector: Vectors::quantise(floats.as_slice())?,
        floats: floats.unwrap_or_default(),
        scale,
        familiar: embedder.is_none_or(|embedder| embedder.knows(&query.text)),
        filter: query.filter.clone(),
        except_session: None,
        limit,
        now: query.now.unwrap_or_else(time::now),
        zone,
        explain: query.explain,
    }))
}

fn has_records(db: &Db, view: &View) -> bool {
    let catalog = db.catalog();
    catalog
        .loaded_projects(&view.projects)
        .any(|loaded| loaded.tally.records != 0)
}

/// The caller's own vector, or else the embedder's. If the embedder is not ready in time or fails,
/// the search goes on without one.
async fn query_vector(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: &Query,
) -> Result<QueryVector> {
    if let Some(Floats(floats)) = &query.vector {
        db.check_dimensions(floats.len()).await?;
        return Ok(QueryVector {
            floats: Some(floats.clone()),
            scale: embedding.scale(),
        });
    }
    let Some(embedder) = embedding.embedder() else {
        return Ok(QueryVector::default());
    };
    if query.text.trim().is_empty() || !wait_until_ready(embedder.as_ref(), query.timeout).await {
        return Ok(QueryVector::default());
    }
    let may_wait = query.timeout != Some(0);
    if may_wait {
        embed_small_backlog(db, embedding, view).await;
    }
    match embed_query(embedder.as_ref(), &query.text).await {
        Ok(floats) => Ok(QueryVector {
            floats: Some(floats),
            scale: embedder.scale(),
        }),
        Err(error) => {
            db.report(Err(error));
            Ok(QueryVector::default())
        }
    }
}

/// Loads the model if need be. Returns false if that fails, or takes longer than the timeout.
async fn wait_until_ready(embedder: &dyn Embedder, timeout_ms: Option<u64>) -> bool {
    if embedder.state() == ModelState::Ready {
        return true;
    }
    let limit = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
    matches!(timeout(limit, embedder.load()).await, Ok(Ok(())))
}

async fn embed_small_backlog(db: &Db, embedding: &Embedding, view: &View) {
    let backlog: usize = db
        .catalog()
        .loaded_projects(&view.projects)
        .map(|loaded| loaded.backlog.len())
        .sum();
    if (1..=MAX_INLINE_BACKLOG).contains(&backlog) {
        let result = embedding
            .embed_batch(db, &view.projects, Unsettled::Embed)
            .await;
        db.report(result.map(|_| ()));
    }
}

/// Embeds a query, and refuses a vector that cannot be quantised.
async fn embed_query(embedder: &dyn Embedder, query: &str) -> Result<Vec<f32>> {
    let floats = embedder.embed_query(text_to_embed(query)).await?;
    Vectors::quantise(slice::from_ref(&floats))?;
    Ok(floats)
}

/// What is embedded of a query. Around a long paste, the question is at the start or the end.
fn text_to_embed(query: &str) -> String {
    let query = query.trim();
    if query.len() <= PIECE_BYTES {
        return query.into();
    }
    let start = text::head(query, PIECE_BYTES / 2);
    let end = text::tail(query, PIECE_BYTES / 2);
    format!("{start}\n{end}")
}

/// Starts to embed a query that is about to come. The built-in embedder keeps the vector of its
/// last query.
pub fn prefetch_query(embedding: &Embedding, query: &str) {
    if let Some(embedder) = embedding.embedder()
        && embedder.state() == ModelState::Ready
    {
        let embedder = embedder.clone();
        let text = text_to_embed(query);
        tokio::spawn(async move { embedder.embed_query(text).await });
    }
}

/// Loads the model and indexes the scope's projects, so that the first search need not.
pub async fn warm(db: &Db, embedding: &Embedding, scope: &Scope) -> Result<()> {
    let index = async {
        let view = db.view(scope).await?;
        db.index(&view.projects).await
    };
    let (indexed, ()) = tokio::join!(index, embedding.load_model());
    indexed
}
