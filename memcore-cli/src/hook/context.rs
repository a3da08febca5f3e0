//! Asking the service what to tell the agent.

use std::time::Duration;

use memcore::capture::{Event, What};
use memcore::context::{Block, ContextRequest, Moment};
use memcore::internal::client::log;
use memcore::internal::limits;
use memcore::{Client, Memory};
use tokio::runtime::Builder;
use tokio::time::timeout;

use super::clear;
use super::location::Location;
use super::record::Recorded;
use crate::hosts::Hook;
use crate::notice::Failure;

/// How long a hook waits for the service.
const SERVICE_TIMEOUT: Duration = Duration::from_millis(800);

/// Returns the context for the agent, which may be empty.
pub fn fetch_context(
    location: &Location,
    hook: &Hook,
    recorded: Recorded,
) -> Result<Block, Failure> {
    let workspace = &location.workspace;
    if workspace.excluded || location.settings_error.is_some() {
        return Ok(Block::default());
    }
    let requests = requests(location, hook, recorded.events);
    // Without a request, the service would not know that events wait.
    if requests.is_empty() && recorded.inbox_file.is_some() {
        Client::nudge(&workspace.home)?;
    }
    let mut context = Block::default();
    for request in requests {
        let is_brief = matches!(request.moment, Some(Moment::Start | Moment::Compacted));
        append(&mut context, ask(location, hook, request)?);
        if is_brief && let Some(visit) = &location.visit {
            visit.note_brief();
        }
    }
    Ok(context)
}

/// Adds `block` to `context`, if every host accepts the two together.
fn append(context: &mut Block, block: Block) {
    if context.text.is_empty() {
        context.text = block.text;
    } else if context.text.len() + block.text.len() < limits::MAX_CONTEXT_BYTES {
        context.text = format!("{}\n{}", context.text, block.text)
            .trim_end()
            .into();
    }
    if context.receipt.is_empty() {
        context.receipt = block.receipt;
    }
}

/// What to ask the service for. `events` are those that passed the filter.
fn requests(location: &Location, hook: &Hook, events: Vec<Event>) -> Vec<ContextRequest> {
    let Some(moment) = hook.moment else {
        return Vec::new();
    };
    if location.workspace.main.is_paused() {
        return Vec::new();
    }
    if matches!(moment, Moment::Start | Moment::Compacted | Moment::Subagent) {
        return vec![request(location, hook, moment, String::new())];
    }
    let mut requests = Vec::new();
    let needs_brief = location
        .visit
        .as_ref()
        .is_some_and(|visit| visit.needs_brief);
    if needs_brief && hook.agent.is_none() {
        requests.push(request(location, hook, Moment::Start, String::new()));
    }
    if let Some((moment, text)) = events
        .into_iter()
        .find_map(|event| subject_of(event, moment))
    {
        requests.push(request(location, hook, moment, text));
    }
    requests
}

fn request(location: &Location, hook: &Hook, moment: Moment, text: String) -> ContextRequest {
    ContextRequest {
        moment: Some(moment),
        text,
        session: Some(hook.session.clone()),
        agent: hook.agent.clone(),
        continues: clear::predecessor(&location.workspace, hook),
        subfolder: location.subfolder(),
        instructions: Some(hook.instructions.iter().map(|&file| file.into()).collect()),
        // A hook cannot wait for the model to load.
        timeout: Some(0),
        ..location.workspace.config.context.request()
    }
}

/// The moment that an event stands for, and the text to find context for.
fn subject_of(event: Event, hook_moment: Moment) -> Option<(Moment, String)> {
    match event.what {
        What::Prompt { text } => Some((hook_moment, text)),
        What::Read { path } | What::Edit { path } => Some((Moment::File, path)),
        What::Command { output, failed, .. } if failed == Some(true) && !output.is_empty() => {
            Some((Moment::Failure, output))
        }
        _ => None,
    }
}

/// Sends a request, and logs what came of it.
fn ask(location: &Location, hook: &Hook, request: ContextRequest) -> Result<Block, Failure> {
    let moment = serde_json::to_value(request.moment)?;
    let block = ask_service(location, request, SERVICE_TIMEOUT);
    log_context(location, hook, moment.as_str().unwrap_or_default(), &block);
    block
}

pub fn ask_service(
    location: &Location,
    request: ContextRequest,
    time_limit: Duration,
) -> Result<Block, Failure> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let client =
            Client::local(&location.workspace.home)?.with_scope(location.context_scope.clone());
        match timeout(time_limit, client.context(request)).await {
            Ok(block) => Ok(block?),
            Err(_) => Err(Failure::Timeout),
        }
    })
}

pub fn log_context(location: &Location, hook: &Hook, moment: &str, block: &Result<Block, Failure>) {
    let (outcome, ids) = match block {
        Ok(block) => (block.reason.clone(), block.ids.clone()),
        Err(failure) => (format!("nothing: {}", failure.error()), Vec::new()),
    };
    let event = format!("context at {moment}");
    let mut entry = location.log_entry(&hook.session, &event, &outcome);
    entry.ids = ids;
    log::append(&location.workspace.home, &[entry]);
}
