//! A hook's payload and reply in memcore's terms, and the parts of their JSON that hosts share.

use std::path::PathBuf;

use memcore::capture::{Author, Event, What};
use memcore::context::Moment;
use memcore::internal::env::variable;
use serde_json::{Value, json};

use super::json::string;

/// A hook's payload.
pub struct Hook {
    /// The host's name for the event.
    pub event_name: String,
    pub session: String,
    /// The folder that decides the project.
    pub folder: Option<PathBuf>,
    /// The folder that the agent is in now.
    pub cwd: Option<PathBuf>,
    /// The id of the subagent that it is about.
    pub agent: Option<String>,
    pub clear: Option<Clear>,
    pub events: Vec<Event>,
    /// Whether the events are only about to happen. They then bring context, but are not kept.
    pub is_preview: bool,
    /// The moment to give context for, if the host takes any. After a tool it is `File`, and the
    /// events decide the real one.
    pub moment: Option<Moment>,
    /// The instruction files that this host gives its agent anyway.
    pub instructions: &'static [&'static str],
    /// Puts a reply into the form that the host expects.
    pub encode_reply: fn(Reply) -> Value,
}

/// What the user's `/clear` did to a hook's session.
#[derive(Clone, Copy, PartialEq)]
pub enum Clear {
    Ended,
    Started,
}

impl Clear {
    fn of(payload: &Value) -> Option<Self> {
        if payload["reason"] == "clear" {
            return Some(Self::Ended);
        }
        (payload["source"] == "clear").then_some(Self::Started)
    }
}

/// What a hook answers.
pub struct Reply<'a> {
    /// The host's name for the event that is answered.
    pub event_name: &'a str,
    /// The text for the model, which may be empty.
    pub context: String,
    /// The text for the user.
    pub notice: Option<String>,
}

impl Reply<'_> {
    /// `encoded` with the text for the user, if there is one.
    pub(super) fn with_notice(&self, mut encoded: Value) -> Value {
        if let Some(notice) = &self.notice {
            encoded["systemMessage"] = notice.as_str().into();
        }
        encoded
    }
}

impl Hook {
    /// A hook of the shape that most hosts share. `turn_field` is the field with the turn's id.
    pub(super) fn new(
        payload: &Value,
        turn_field: &str,
        happened: Vec<What>,
        moment: Option<Moment>,
    ) -> Self {
        let session = string(&payload["session_id"])
            .or_else(|| string(&payload["conversation_id"]))
            .unwrap_or_default();
        let events = happened
            .into_iter()
            .map(|what| Event {
                turn: string(&payload[turn_field]),
                id: string(&payload["tool_use_id"]),
                ..Event::new(&session, what)
            })
            .collect();
        Self {
            event_name: string(&payload["hook_event_name"]).unwrap_or_default(),
            session,
            folder: string(&payload["cwd"]).map(Into::into),
            cwd: string(&payload["cwd"]).map(Into::into),
            agent: string(&payload["agent_id"]),
            clear: Clear::of(payload),
            events,
            is_preview: false,
            moment,
            instructions: &["AGENTS.md"],
            encode_reply,
        }
    }

    /// The hook before a tool runs, if that is `shell_tool`.
    pub(super) fn before_command(payload: &Value, shell_tool: &str) -> Option<Self> {
        if payload["tool_name"] != shell_tool {
            return None;
        }
        let command = What::Command {
            command: string(&payload["tool_input"]["command"])?,
            output: String::new(),
            failed: None,
        };
        Some(Self {
            is_preview: true,
            encode_reply: encode_denial,
            ..Self::new(payload, "turn_id", vec![command], Some(Moment::Command))
        })
    }

    /// Says who wrote its prompt. `author` may read files, so it is called only if there is one.
    pub(super) fn set_prompt_author(&mut self, author: impl Fn() -> Author) {
        for event in &mut self.events {
            if matches!(event.what, What::Prompt { .. }) {
                event.author = author();
            }
        }
    }

    /// Lets an environment variable of the host name the project, since the payload's `cwd` follows
    /// the agent around.
    pub(super) fn prefer_folder_from_variable(&mut self, name: &str) {
        if let Some(folder) = variable(name) {
            self.folder = Some(folder.into());
        }
    }
}

fn encode_reply(reply: Reply) -> Value {
    let mut encoded = reply.with_notice(json!({}));
    if !reply.context.is_empty() {
        encoded["hookSpecificOutput"] = json!({
            "hookEventName": reply.event_name,
            "additionalContext": reply.context,
        });
    }
    encoded
}

/// Denies a tool call, with the reply's context as the reason.
fn encode_denial(reply: Reply) -> Value {
    reply.with_notice(json!({
        "hookSpecificOutput": {
            "hookEventName": reply.event_name,
            "permissionDecision": "deny",
            "permissionDecisionReason": reply.context,
        },
    }))
}

/// The moment to give context for, at an event that has Claude Code's name for it.
pub(super) fn usual_moment(event_name: &str, payload: &Value) -> Option<Moment> {
    match event_name {
        "SessionStart" if payload["source"] == "compact" => Some(Moment::Compacted),
        "SessionStart" => Some(Moment::Start),
        "SubagentStart" => Some(Moment::Subagent),
        "UserPromptSubmit" => Some(Moment::Prompt),
        "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => Some(Moment::File),
        _ => None,
    }
}
