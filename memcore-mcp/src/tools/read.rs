//! The tools that change nothing.

use std::sync::Arc;

use memcore::context::ContextRequest;
use memcore::internal::{text, time};
use memcore::{
    Filter, Hit, Id, Kind, Memory, Metadata, Query, Record, Result, Scope, Source, Timeline,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// Milliseconds that a search waits for a model that is still loading.
pub const TIMEOUT: u64 = 5000;
/// Bytes of one record that `get` returns. Hosts cut longer results.
const WHOLE: usize = 24_000;

// Another project than the agent's own. As a doc comment, this would describe every tool that has
// it.
#[derive(Deserialize, JsonSchema)]
pub struct Elsewhere {
    /// Another project's name, or "*" for all
    project: Option<String>,
}

impl Elsewhere {
    pub fn of(self, memory: Arc<dyn Memory>) -> Arc<dyn Memory> {
        match self.project.as_deref() {
            None | Some("") => memory,
            Some("*") => memory.scoped(Scope {
                all: true,
                ..memory.scope().clone()
            }),
            Some(name) => memory.project(name),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    query: String,
    /// Default 10
    limit: Option<usize>,
    kind: Option<Kind>,
    tag: Option<String>,
    source: Option<Source>,
    speaker: Option<String>,
    session: Option<String>,
    /// A file or folder that the record is about
    file: Option<String>,
    /// A date, such as 2026-10-08
    since: Option<String>,
    until: Option<String>,
    metadata: Option<Metadata>,
    #[serde(flatten)]
    elsewhere: Elsewhere,
}

pub fn hit_line(hit: &Hit, with_project: bool) -> String {
    let project = hit
        .record
        .project
        .as_ref()
        .filter(|_| with_project)
        .map_or(String::new(), |name| format!(" · in {name}"));
    format!(
        "{}{project}: {}",
        hit.record.label(time::now()),
        hit.excerpt(300)
    )
}

pub fn record_line(record: &Record) -> String {
    format!("{}: {}", record.label(time::now()), record.headline(240))
}

pub async fn search(memory: Arc<dyn Memory>, search: Search) -> Result<String> {
    let Search {
        query,
        limit,
        kind,
        tag,
        source,
        speaker,
        session,
        file,
        since,
        until,
        metadata,
        elsewhere,
    } = search;
    let (memory, [since, until]) = (
        elsewhere.of(memory),
        [since, until].map(|day| day.as_deref().map(time::parse).transpose()),
    );
    let (kinds, tags, metadata) = (
        Vec::from_iter(kind),
        Vec::from_iter(tag),
        metadata.unwrap_or_default(),
    );
    let filter = Filter {
        kinds,
        tags,
        source,
        speaker,
        session,
        file,
        since: since?,
        until: until?,
        metadata,
        ..Filter::default()
    };
    let hits = memory
        .recall(Query {
            text: query,
            limit: limit.map(|limit| limit.min(50)),
            filter,
            timeout: Some(TIMEOUT),
            ..Query::default()
        })
        .await?;
    if hits.is_empty() {
        let elsewhere = if memory.scope().all {
            ""
        } else {
            " in this project. Pass project \"*\" to search all projects"
        };
        return Ok(format!("No memories match{elsewhere}."));
    }
    Ok(hits
        .iter()
        .map(|hit| hit_line(hit, memory.scope().all))
        .collect::<Vec<_>>()
        .join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct Around {
    id: Id,
    /// Default 5
    before: Option<usize>,
    after: Option<usize>,
    #[serde(flatten)]
    elsewhere: Elsewhere,
}

pub async fn timeline(
    memory: Arc<dyn Memory>,
    Around {
        id,
        before,
        after,
        elsewhere,
    }: Around,
) -> Result<String> {
    let [before, after] = [before, after].map(|count| count.map(|count| count.min(50)));
    let records = elsewhere
        .of(memory)
        .timeline(Timeline { id, before, after })
        .await?;
    Ok(records
        .iter()
        .map(record_line)
        .collect::<Vec<_>>()
        .join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct Get {
    ids: Vec<Id>,
    #[serde(flatten)]
    elsewhere: Elsewhere,
}

pub async fn get(memory: Arc<dyn Memory>, Get { ids, elsewhere }: Get) -> Result<String> {
    let (share, records) = (
        (WHOLE / ids.len().max(1)).max(1000),
        elsewhere.of(memory).get(ids).await?,
    );
    let whole = |record: &Record| {
        let (content, facts) = (
            record.content(),
            record
                .facts()
                .into_iter()
                .map(|(name, value)| format!("{name}: {}", text::line(&value, 1000))),
        );
        let cut = (content.len() > share).then(|| {
            format!(
                "[{} more bytes; search finds any part]",
                content.len() - share
            )
        });
        // Indented, so that no line of the text can pass for the head of another record.
        let body = text::head(&content, share)
            .lines()
            .map(Into::into)
            .chain(cut)
            .chain(facts)
            .map(|line: String| format!("\n  {line}"));
        record.label(time::now()) + &body.collect::<String>()
    };
    Ok(records.iter().map(whole).collect::<Vec<_>>().join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct Brief {
    /// A saved topic's name
    topic: Option<String>,
    question: Option<String>,
    /// Tokens
    budget: Option<usize>,
    #[serde(flatten)]
    elsewhere: Elsewhere,
}

pub async fn brief(
    memory: Arc<dyn Memory>,
    Brief {
        topic,
        question,
        budget,
        elsewhere,
    }: Brief,
) -> Result<String> {
    let memory = elsewhere.of(memory);
    let block = match (topic, question) {
        (None, None) => {
            memory
                .context(ContextRequest {
                    budget,
                    ..ContextRequest::default()
                })
                .await?
        }
        (topic, question) => {
            memory
                .pack(memcore::Pack {
                    topic,
                    question: question.unwrap_or_default(),
                    budget,
                })
                .await?
        }
    };
    Ok(if block.text.is_empty() {
        "Nothing is remembered on this.".into()
    } else {
        memcore::internal::unwrapped(&block.text).into()
    })
}
