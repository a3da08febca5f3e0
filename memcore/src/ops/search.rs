//! Searching by words and by meaning.

use std::time::Duration;

use jiff::tz::TimeZone;

use super::embedding::Embedding;
use crate::base::{Result, limits, text, time};
use crate::db::{Db, View};
use crate::embed::{CHUNK_BYTES, Scale};
use crate::model::{Floats, Hit, ModelState, Query, Scope, Vectors};
use crate::retrieve::{Match, Search};

/// `recall` embeds a backlog of up to this many records first, so a caller finds what it just
/// wrote.
const SMALL_BACKLOG: usize = 64;

pub async fn recall(
    db: &Db,
    embedding: &Embedding,
    scope: &Scope,
    query: Query,
) -> Result<Vec<Hit>> {
    let view = db.view(scope).await?;
    let matches = search(db, embedding, &view, query, None).await?;
    let catalog = db.catalog();
    let hit = |Match {
                   row,
                   score,
                   relevance,
                   passage,
                   signals,
                   left_out,
               }| Hit {
        record: catalog.record(&row),
        score,
        relevance,
        passage,
        signals,
        left_out,
    };
    Ok(matches.into_iter().map(hit).collect())
}

/// Ranks the records of `view`: by meaning too if the model is ready within the query's patience.
pub async fn search(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: Query,
    except_session: Option<String>,
) -> Result<Vec<Match>> {
    search_with(
        db,
        embedding,
        view,
        &query,
        except_session,
        query_vector(db, embedding, view, &query),
    )
    .await
}

/// Ranks the records of `view` by their words alone.
pub async fn search_words(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: Query,
) -> Result<Vec<Match>> {
    search_with(db, embedding, view, &query, None, async {
        Ok(Default::default())
    })
    .await
}

async fn search_with(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: &Query,
    except_session: Option<String>,
    vector: impl Future<Output = Result<(Option<Vec<f32>>, Scale)>>,
) -> Result<Vec<Match>> {
    let limit = query.limit.unwrap_or(10);
    limits::check("hits of one recall", limit, limits::HITS)?;
    limits::check("bytes in a query", query.text.len(), limits::TEXT)?;
    let zone = view
        .zone
        .as_deref()
        .map_or_else(|| Ok(TimeZone::system()), time::zone)?;
    if limit == 0
        || db
            .catalog()
            .loaded_projects(&view.projects)
            .all(|loaded| loaded.tally.records == 0)
    {
        return Ok(Vec::new());
    }
    let (indexed, vector) = tokio::join!(db.index(&view.projects), vector);
    let (floats, scale) = indexed.and(vector)?;
    let vector = Vectors::quantise(floats.as_slice())?;
    let (text, filter, now, explain) = (
        query.text.clone(),
        query.filter.clone(),
        query.now,
        query.explain,
    );
    let (projects, now) = (view.projects.clone(), now.unwrap_or_else(time::now));
    let familiar = embedding
        .embedder()
        .is_none_or(|embedder| embedder.knows(&text));
    let mut matches = db
        .retriever()
        .search(Search {
            projects,
            text,
            vector,
            floats: floats.unwrap_or_default(),
            scale,
            familiar,
            filter,
            except_session,
            limit,
            now,
            zone,
            explain,
        })
        .await?;
    matches.retain(|found| view.sees(&found.row));
    Ok(matches)
}

async fn query_vector(
    db: &Db,
    embedding: &Embedding,
    view: &View,
    query: &Query,
) -> Result<(Option<Vec<f32>>, Scale)> {
    if let Some(Floats(vector)) = &query.vector {
        db.check_dimensions(vector.len()).await?;
        let scale = embedding.embedder().map(|embedder| embedder.scale());
        return Ok((Some(vector.clone()), scale.unwrap_or_default()));
    }
    let Some(embedder) = embedding
        .embedder()
        .filter(|_| !query.text.trim().is_empty())
    else {
        return Ok(Default::default());
    };
    if embedder.state() != ModelState::Ready {
        let timeout = query.timeout.map_or(Duration::MAX, Duration::from_millis);
        if !matches!(
            tokio::time::timeout(timeout, embedder.load()).await,
            Ok(Ok(()))
        ) {
            return Ok(Default::default());
        }
    }
    let backlog: usize = db
        .catalog()
        .loaded_projects(&view.projects)
        .map(|loaded| loaded.backlog.len())
        .sum();
    if (1..=SMALL_BACKLOG).contains(&backlog) && query.timeout != Some(0) {
        db.report(
            embedding
                .embed_some(db, &view.projects, true)
                .await
                .map(drop),
        );
    }
    let checked = |vector| Vectors::quantise(std::slice::from_ref(&vector)).map(|_| vector);
    match embedder
        .embed_query(gist_of_query(&query.text))
        .await
        .and_then(checked)
    {
        Ok(vector) => Ok((Some(vector), embedder.scale())),
        Err(error) => {
            db.report(Err(error));
            Ok(Default::default())
        }
    }
}

/// What is embedded of a query. Around a long paste, the question is at the start or the end.
fn gist_of_query(query: &str) -> String {
    let query = query.trim();
    if query.len() <= CHUNK_BYTES {
        return query.into();
    }
    format!(
        "{}\n{}",
        text::head(query, CHUNK_BYTES / 2),
        text::tail(query, CHUNK_BYTES / 2)
    )
}

/// Starts on the vector of a query that is about to come. The built-in embedder keeps its last one.
pub fn prefetch_query(embedding: &Embedding, query: &str) {
    if let Some(embedder) = embedding
        .embedder()
        .filter(|embedder| embedder.state() == ModelState::Ready)
        .cloned()
    {
        let query = gist_of_query(query);
        tokio::spawn(async move { embedder.embed_query(query).await });
    }
}

/// Loads the model and indexes the scope's projects, so that the first search need not.
pub async fn warm(db: &Db, embedding: &Embedding, scope: &Scope) -> Result<()> {
    let index = async { db.index(&db.view(scope).await?.projects).await };
    let (indexed, ()) = tokio::join!(index, embedding.load_model());
    indexed
}
