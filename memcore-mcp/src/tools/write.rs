//! The tools that write.

use std::sync::Arc;

use memcore::internal::time;
use memcore::{Draft, ErrorKind, Filter, Forget, Id, Kind, Memory, Query, Result, Status, Update};
use schemars::JsonSchema;
use serde::Deserialize;

use super::read::{Elsewhere, hit_line, record_line};

/// How surely a record must be about the same thing to be offered as one that may be replaced.
const SIMILAR: f32 = 0.5;

#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    /// One self-contained statement
    text: String,
    /// rule, decision or note (default)
    kind: Option<Kind>,
    /// The user's whole sentence. If the text is those words, it is the user's own record
    quote: Option<String>,
    /// The id of the record that this supersedes
    replaces: Option<Id>,
    /// Holds in every project; needs a quote
    global: Option<bool>,
    /// Such as gotcha, bugfix, trade-off
    tags: Option<Vec<String>>,
    files: Option<Vec<String>>,
    /// A date after which it no longer holds
    expires_at: Option<String>,
}

pub async fn remember(memory: Arc<dyn Memory>, remember: Remember) -> Result<String> {
    let Remember {
        text,
        kind,
        quote,
        replaces,
        global,
        tags,
        files,
        expires_at,
    } = remember;
    let (tags, files, global) = (
        tags.unwrap_or_default(),
        files.unwrap_or_default(),
        global.unwrap_or_default(),
    );
    let expires_at = expires_at.as_deref().map(time::parse).transpose()?;
    let written = memory
        .remember(Draft {
            text,
            kind,
            quote,
            replaces,
            global,
            tags,
            files,
            expires_at,
            ..Draft::default()
        })
        .await?;
    let (record, mut reply) = (&written.record, written.to_string());
    let filter = Filter::kinds(&[Kind::Rule, Kind::Decision, Kind::Note]);
    let query = Query {
        text: record.text.clone(),
        filter,
        limit: Some(4),
        timeout: Some(0),
        ..Query::default()
    };
    let mut similar = memory.recall(query).await.unwrap_or_default();
    similar.retain(|hit| hit.record.id != record.id && hit.relevance >= SIMILAR);
    if !similar.is_empty() {
        reply += &format!(
            "\nIf it replaces one of these, call update on that one with superseded_by {}:",
            record.id
        );
        reply.extend(
            similar
                .iter()
                .map(|hit| format!("\n{}", hit_line(hit, false))),
        );
    }
    Ok(reply)
}

#[derive(Deserialize, JsonSchema)]
pub struct Change {
    id: Id,
    text: Option<String>,
    kind: Option<Kind>,
    tags: Option<Vec<String>>,
    pinned: Option<bool>,
    status: Option<Status>,
    /// The id of the record that replaces it
    superseded_by: Option<Id>,
    /// The user's exact words; needed to change the user's records
    quote: Option<String>,
}

pub async fn update(
    memory: Arc<dyn Memory>,
    Change {
        id,
        text,
        kind,
        tags,
        pinned,
        status,
        superseded_by,
        quote,
    }: Change,
) -> Result<String> {
    let update = Update {
        id,
        text,
        kind,
        tags,
        pinned,
        status,
        quote: quote.clone(),
        ..Update::default()
    };
    let written = memory.update(update).await?;
    match superseded_by {
        Some(by) => Ok(record_line(
            &memory
                .supersede(memcore::Supersede { id, by, quote })
                .await?,
        )),
        None => Ok(written.to_string()),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Drop {
    ids: Vec<Id>,
    /// The user's exact words; needed to forget the user's records
    quote: Option<String>,
}

pub async fn forget(memory: Arc<dyn Memory>, Drop { ids, quote }: Drop) -> Result<String> {
    Ok(memory
        .forget(Forget {
            ids,
            quote,
            ..Forget::default()
        })
        .await?
        .to_string())
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Add,
    Done,
}

#[derive(Deserialize, JsonSchema)]
pub struct Todo {
    /// Default: add with a text, done with an id, else list
    action: Option<Action>,
    text: Option<String>,
    id: Option<Id>,
    #[serde(flatten)]
    elsewhere: Elsewhere,
}

pub async fn todo(
    memory: Arc<dyn Memory>,
    Todo {
        action,
        text,
        id,
        elsewhere,
    }: Todo,
) -> Result<String> {
    match (action, text, id) {
        (Some(Action::Add) | None, Some(text), _) => Ok(memory
            .remember(Draft::new(Kind::Todo, text))
            .await?
            .to_string()),
        (Some(Action::Done) | None, _, Some(id)) => Ok(memory
            .update(Update {
                id,
                status: Some(Status::Done),
                ..Update::default()
            })
            .await?
            .to_string()),
        (Some(Action::List) | None, ..) => {
            let todos = elsewhere
                .of(memory)
                .list(memcore::Listing {
                    limit: Some(100),
                    ..Filter::kinds(&[Kind::Todo]).into()
                })
                .await?;
            Ok(if todos.is_empty() {
                "No open todos.".into()
            } else {
                todos.iter().map(record_line).collect::<Vec<_>>().join("\n")
            })
        }
        _ => Err(ErrorKind::Invalid.error("add needs a text, and done needs an id")),
    }
}
