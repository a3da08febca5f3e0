//! Asking the service whether a rule of the user's forbids the command that is about to run.

use std::time::Duration;

use memcore::capture::What;
use memcore::context::{Block, ContextRequest, Moment};

use super::context::{ask_service, log_context};
use super::location::Location;
use crate::hosts::Hook;

/// How long a command waits for the service before it goes ahead.
const SERVICE_TIMEOUT: Duration = Duration::from_millis(400);

/// The reason to deny the command, if there is one. No fault holds a command.
pub fn reason_to_deny(location: &Location, hook: &Hook) -> Option<Block> {
    let workspace = &location.workspace;
    let is_off = !workspace.config.context.holds
        || workspace.excluded
        || location.settings_error.is_some()
        || workspace.main.is_paused();
    if is_off {
        return None;
    }
    let What::Command { command, .. } = &hook.events.first()?.what else {
        return None;
    };
    let request = ContextRequest {
        moment: Some(Moment::Command),
        text: command.clone(),
        session: Some(hook.session.clone()),
        agent: hook.agent.clone(),
        subfolder: workspace.folder.subfolder(&location.cwd),
        timeout: Some(0),
        ..ContextRequest::default()
    };
    let answer = ask_service(location, request, SERVICE_TIMEOUT);
    if answer.as_ref().ok()?.text.is_empty() {
        return None;
    }
    log_context(location, hook, "command", &answer);
    answer.ok()
}
