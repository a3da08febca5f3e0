//! Cursor, as its documentation describes it.

use std::path::PathBuf;

use memcore::capture::What;
use memcore::context::Moment;
use memcore::internal::env::user_home;
use serde_json::{Value, json};

use super::json::{string, take_string};
use super::{Hook, Host, Reply, ToolCall, claude_code, is_set};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    next_step: None,
    program: "cursor",
    settings_folder,
    is_agent_shell: || is_set("CURSOR_AGENT"),
    edits,
    hooks: Some(decode),
    transcripts: None,
    diagnose: None,
};

const EVENTS: [&str; 6] = [
    "sessionStart",
    "beforeSubmitPrompt",
    "postToolUse",
    "postToolUseFailure",
    "afterAgentResponse",
    "sessionEnd",
];

const HOOK_TIMEOUT_SECONDS: u32 = 10;

fn settings_folder() -> PathBuf {
    user_home().join(".cursor")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup.in_project(".cursor").unwrap_or_else(settings_folder);
    let hooks_file = folder.join("hooks.json");
    let handler = json!({"command": setup.hook_command(&HOST), "timeout": HOOK_TIMEOUT_SECONDS});
    let mut edits = vec![Edit::required(&hooks_file, &["version"], json!(1))];
    for event in EVENTS {
        edits.push(Edit::item(&hooks_file, &["hooks", event], handler.clone()));
    }
    let server_file = folder.join("mcp.json");
    let server = setup.server_entry(json!({}));
    edits.push(Edit::key(&server_file, &["mcpServers", "memcore"], server));
    edits
}

fn decode(event_name: &str, payload: &mut Value) -> Option<Hook> {
    // Cursor gives its events Claude Code's names when it runs that host's hooks.
    let event_name = event_name.to_lowercase();
    let what = decode_event(&event_name, payload)?;
    let moment = match event_name.as_str() {
        "sessionstart" => Some(Moment::Start),
        "posttooluse" | "posttoolusefailure" => Some(Moment::File),
        _ => None,
    };
    let mut hook = Hook::new(payload, "generation_id", vec![what], moment);
    if let Some(root) = string(workspace_root(payload)) {
        hook.folder = Some(root.into());
    }
    hook.encode_reply = encode_reply;
    Some(hook)
}

fn decode_event(event_name: &str, payload: &mut Value) -> Option<What> {
    match event_name {
        "sessionstart" => Some(What::Start),
        "beforesubmitprompt" | "userpromptsubmit" => {
            let text = take_string(payload, "prompt")?;
            Some(What::Prompt { text })
        }
        "posttooluse" => decode_tool_result(payload),
        "posttoolusefailure" => decode_tool_failure(payload),
        "afterfileedit" => {
            let path = string(&payload["file_path"])?;
            Some(What::Edit { path })
        }
        "afteragentresponse" => {
            let text = take_string(payload, "text")?;
            Some(What::Answer { text })
        }
        "sessionend" => Some(What::End { title: None }),
        _ => None,
    }
}

/// A tool's output is a string, which for a command holds JSON with its streams and exit code.
fn decode_tool_result(payload: &mut Value) -> Option<What> {
    let raw_output = take_string(payload, "tool_output").unwrap_or_default();
    let mut result: Value = serde_json::from_str(&raw_output).unwrap_or_default();
    let failed = result["exitCode"].as_i64().is_some_and(|code| code != 0);
    let output = take_streams(&mut result).unwrap_or(raw_output);
    decode_tool(payload, output, failed)
}

/// What a command printed on all of its streams, if it printed anything.
fn take_streams(result: &mut Value) -> Option<String> {
    let streams = ["stdout", "stderr", "output"].map(|name| take_string(result, name));
    streams
        .into_iter()
        .flatten()
        .reduce(|all, next| all + "\n" + &next)
}

fn decode_tool_failure(payload: &mut Value) -> Option<What> {
    if payload["is_interrupt"] == true || payload["failure_type"] == "permission_denied" {
        return None;
    }
    let output = take_string(payload, "error_message")?;
    let failed = true;
    decode_tool(payload, output, failed)
}

/// Cursor's tools are Claude Code's, except for the name of the shell.
fn decode_tool(payload: &Value, output: String, failed: bool) -> Option<What> {
    let name = match payload["tool_name"].as_str()? {
        "Shell" => "Bash",
        name => name,
    };
    claude_code::decode_tool(ToolCall {
        name,
        input: &payload["tool_input"],
        cwd: workspace_root(payload),
        output,
        failed,
    })
}

fn workspace_root(payload: &Value) -> &Value {
    &payload["workspace_roots"][0]
}

fn encode_reply(reply: Reply) -> Value {
    json!({"additional_context": reply.context})
}
