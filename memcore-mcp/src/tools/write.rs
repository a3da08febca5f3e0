//! The tools that write.

use std::sync::Arc;

use memcore::internal::time;
use memcore::{
    Draft, ErrorKind, Filter, Forget, Hit, Id, Kind, Listing, Memory, Query, Record, Result,
    Status, Supersede, Update,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::format;
use super::read::OtherProject;

/// The relevance that a record needs to be offered as one that a new record may replace.
const MIN_SIMILAR_RELEVANCE: f32 = 0.5;
/// How many hits the search for similar records asks for. The new record is usually among them.
const MAX_SIMILAR_HITS: usize = 4;
const MAX_LISTED_TODOS: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct RememberArguments {
    /// One self-contained statement, with its reason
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

pub async fn remember(memory: Arc<dyn Memory>, arguments: RememberArguments) -> Result<String> {
    let expiry_date = arguments.expires_at.as_deref();
    let draft = Draft {
        text: arguments.text,
        kind: arguments.kind,
        quote: arguments.quote,
        replaces: arguments.replaces,
        global: arguments.global.unwrap_or_default(),
        tags: arguments.tags.unwrap_or_default(),
        files: arguments.files.unwrap_or_default(),
        expires_at: expiry_date.map(time::parse).transpose()?,
        ..Draft::default()
    };
    let written = memory.remember(draft).await?;

    let mut lines = vec![written.to_string()];
    let similar = find_similar(&*memory, &written.record).await;
    if !similar.is_empty() {
        lines.push(format!(
            "If it replaces one of these, call update on that one with superseded_by {}:",
            written.record.id
        ));
        lines.extend(similar.iter().map(format::hit_line));
    }
    Ok(lines.join("\n"))
}

/// Other records about the same thing. The record is saved by now, so this search neither waits
/// for the model nor reports a failure.
async fn find_similar(memory: &dyn Memory, record: &Record) -> Vec<Hit> {
    let query = Query {
        text: record.text.clone(),
        filter: Filter::kinds(&[Kind::Rule, Kind::Decision, Kind::Note]),
        limit: Some(MAX_SIMILAR_HITS),
        timeout: Some(0),
        ..Query::default()
    };
    let mut hits = memory.recall(query).await.unwrap_or_default();
    hits.retain(|hit| hit.record.id != record.id && hit.relevance >= MIN_SIMILAR_RELEVANCE);
    hits
}

#[derive(Deserialize, JsonSchema)]
pub struct UpdateArguments {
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

pub async fn update(memory: Arc<dyn Memory>, arguments: UpdateArguments) -> Result<String> {
    let update = Update {
        id: arguments.id,
        text: arguments.text,
        kind: arguments.kind,
        tags: arguments.tags,
        pinned: arguments.pinned,
        status: arguments.status,
        quote: arguments.quote.clone(),
        ..Update::default()
    };
    let written = memory.update(update).await?;
    let Some(successor) = arguments.superseded_by else {
        return Ok(written.to_string());
    };
    let request = Supersede {
        id: arguments.id,
        by: successor,
        quote: arguments.quote,
    };
    let record = memory.supersede(request).await?;
    Ok(format::record_line(&record))
}

#[derive(Deserialize, JsonSchema)]
pub struct ForgetArguments {
    ids: Vec<Id>,
    /// The user's exact words; needed to forget the user's records
    quote: Option<String>,
}

pub async fn forget(memory: Arc<dyn Memory>, arguments: ForgetArguments) -> Result<String> {
    let request = Forget {
        ids: arguments.ids,
        quote: arguments.quote,
        ..Forget::default()
    };
    Ok(memory.forget(request).await?.to_string())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Add,
    Done,
}

#[derive(Deserialize, JsonSchema)]
pub struct TodoArguments {
    /// Default: add with a text, done with an id, else list
    action: Option<Action>,
    text: Option<String>,
    id: Option<Id>,
    #[serde(flatten)]
    other_project: OtherProject,
}

pub async fn todo(memory: Arc<dyn Memory>, arguments: TodoArguments) -> Result<String> {
    let is_elsewhere = arguments.other_project.is_named();
    match (arguments.action, arguments.text, arguments.id) {
        (Some(Action::Add) | None, Some(_), _) if is_elsewhere => {
            Err(ErrorKind::Invalid.error("a todo is added to this project: leave `project` out"))
        }
        (Some(Action::Add) | None, Some(text), _) => add_todo(&*memory, text).await,
        (Some(Action::Done) | None, _, Some(id)) => finish_todo(&*memory, id).await,
        (Some(Action::List) | None, _, _) => {
            let memory = arguments.other_project.apply_to(memory);
            list_todos(&*memory).await
        }
        _ => Err(ErrorKind::Invalid.error("add needs a text, and done needs an id")),
    }
}

async fn add_todo(memory: &dyn Memory, text: String) -> Result<String> {
    let written = memory.remember(Draft::new(Kind::Todo, text)).await?;
    Ok(written.to_string())
}

async fn finish_todo(memory: &dyn Memory, id: Id) -> Result<String> {
    let update = Update {
        id,
        status: Some(Status::Done),
        ..Update::default()
    };
    Ok(memory.update(update).await?.to_string())
}

async fn list_todos(memory: &dyn Memory) -> Result<String> {
    let listing = Listing {
        limit: Some(MAX_LISTED_TODOS),
        ..Filter::kinds(&[Kind::Todo]).into()
    };
    let todos = memory.list(listing).await?;
    if todos.is_empty() {
        return Ok("No open todos.".into());
    }
    Ok(format::record_lines(&todos))
}
