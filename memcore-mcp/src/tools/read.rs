//! The tools that change nothing.

use std::sync::Arc;

use memcore::context::ContextRequest;
use memcore::internal::{strip_wrapper, time};
use memcore::{
    Filter, Id, Kind, Memory, Metadata, Pack, Query, Result, Scope, SessionListing, Source,
    Timeline,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::format;

/// How long a search waits for a model that is still loading.
const MODEL_TIMEOUT_MS: u64 = 5000;
const MAX_HITS: usize = 50;
const DEFAULT_SESSIONS: usize = 10;
const MAX_SESSIONS: usize = 25;
/// The most records that a timeline shows on each side.
const MAX_NEIGHBOURS: usize = 50;
/// The bytes of content that the records of one `get` share. Hosts cut longer results.
const MAX_CONTENT_BYTES: usize = 24_000;
/// However many records are asked for, each gets this many bytes.
const MIN_BYTES_PER_RECORD: usize = 1000;

// Another project than the agent's own. As a doc comment, this would describe every tool that has
// it.
#[derive(Deserialize, JsonSchema)]
pub struct OtherProject {
    /// Another project's name, or "*" for all
    project: Option<String>,
}

impl OtherProject {
    pub fn is_named(&self) -> bool {
        self.project.as_ref().is_some_and(|name| !name.is_empty())
    }

    /// Moves `memory` to the project, if one is named.
    pub fn apply_to(self, memory: Arc<dyn Memory>) -> Arc<dyn Memory> {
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
pub struct SearchArguments {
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
    other_project: OtherProject,
}

pub async fn search(memory: Arc<dyn Memory>, arguments: SearchArguments) -> Result<String> {
    let memory = arguments.other_project.apply_to(memory);
    let filter = Filter {
        kinds: Vec::from_iter(arguments.kind),
        tags: Vec::from_iter(arguments.tag),
        source: arguments.source,
        speaker: arguments.speaker,
        session: arguments.session,
        file: arguments.file,
        since: arguments.since.as_deref().map(time::parse).transpose()?,
        until: arguments.until.as_deref().map(time::parse).transpose()?,
        metadata: arguments.metadata.unwrap_or_default(),
        ..Filter::default()
    };
    let query = Query {
        text: arguments.query,
        limit: arguments.limit.map(|limit| limit.min(MAX_HITS)),
        filter,
        timeout: Some(MODEL_TIMEOUT_MS),
        ..Query::default()
    };
    let hits = memory.recall(query).await?;

    let is_all_projects = memory.scope().all;
    if hits.is_empty() {
        let reply = if is_all_projects {
            "No memories match."
        } else {
            "No memories match in this project. Pass project \"*\" to search all projects."
        };
        return Ok(reply.into());
    }
    let lines: Vec<_> = if is_all_projects {
        hits.iter().map(format::hit_line_with_project).collect()
    } else {
        hits.iter().map(format::hit_line).collect()
    };
    Ok(lines.join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct TimelineArguments {
    id: Id,
    /// Default 5
    before: Option<usize>,
    after: Option<usize>,
    #[serde(flatten)]
    other_project: OtherProject,
}

pub async fn timeline(memory: Arc<dyn Memory>, arguments: TimelineArguments) -> Result<String> {
    let memory = arguments.other_project.apply_to(memory);
    let request = Timeline {
        id: arguments.id,
        before: arguments.before.map(|count| count.min(MAX_NEIGHBOURS)),
        after: arguments.after.map(|count| count.min(MAX_NEIGHBOURS)),
    };
    let records = memory.timeline(request).await?;
    Ok(format::record_lines(&records))
}

#[derive(Deserialize, JsonSchema)]
pub struct SessionsArguments {
    /// The session to read: its id, or one of its records, as "#342"
    id: Option<String>,
    branch: Option<String>,
    /// A date, such as 2026-10-08
    since: Option<String>,
    /// Default 10
    limit: Option<usize>,
    #[serde(flatten)]
    other_project: OtherProject,
}

pub async fn sessions(memory: Arc<dyn Memory>, arguments: SessionsArguments) -> Result<String> {
    let memory = arguments.other_project.apply_to(memory);
    if let Some(id) = arguments.id.filter(|id| !id.is_empty()) {
        let session = memory.session(id).await?.to_string();
        return Ok(format::start_and_end(&session, MAX_CONTENT_BYTES));
    }
    let listing = SessionListing {
        branch: arguments.branch,
        since: arguments.since.as_deref().map(time::parse).transpose()?,
        limit: Some(
            arguments
                .limit
                .unwrap_or(DEFAULT_SESSIONS)
                .min(MAX_SESSIONS),
        ),
        offset: 0,
    };
    let sessions = memory.sessions(listing).await?;
    if sessions.is_empty() {
        return Ok("No sessions.".into());
    }
    let texts: Vec<_> = sessions.iter().map(ToString::to_string).collect();
    Ok(texts.join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct GetArguments {
    ids: Vec<Id>,
    #[serde(flatten)]
    other_project: OtherProject,
}

pub async fn get(memory: Arc<dyn Memory>, arguments: GetArguments) -> Result<String> {
    let memory = arguments.other_project.apply_to(memory);
    let even_share = MAX_CONTENT_BYTES / arguments.ids.len().max(1);
    let bytes_per_record = even_share.max(MIN_BYTES_PER_RECORD);
    let records = memory.get(arguments.ids).await?;
    let texts: Vec<_> = records
        .iter()
        .map(|record| format::whole_record(record, bytes_per_record))
        .collect();
    Ok(texts.join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct BriefArguments {
    /// A saved topic's name
    topic: Option<String>,
    question: Option<String>,
    /// Tokens
    budget: Option<usize>,
    #[serde(flatten)]
    other_project: OtherProject,
}

pub async fn brief(memory: Arc<dyn Memory>, arguments: BriefArguments) -> Result<String> {
    let memory = arguments.other_project.apply_to(memory);
    let block = if arguments.topic.is_none() && arguments.question.is_none() {
        let request = ContextRequest {
            budget: arguments.budget,
            ..ContextRequest::default()
        };
        memory.context(request).await?
    } else {
        let request = Pack {
            topic: arguments.topic,
            question: arguments.question.unwrap_or_default(),
            budget: arguments.budget,
        };
        memory.pack(request).await?
    };
    if block.text.is_empty() {
        return Ok("Nothing is remembered on this.".into());
    }
    Ok(strip_wrapper(&block.text).into())
}
