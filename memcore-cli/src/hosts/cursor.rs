//! Cursor, as its documentation describes it.

use std::path::PathBuf;

use memcore::capture::What;
use memcore::context::Moment;
use serde_json::{Value, json};

use super::{Hook, Host, claude_code, string};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    afterwards: None,
    program: "cursor",
    settings,
    is_agent_shell: || super::is_set("CURSOR_AGENT"),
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

fn settings() -> PathBuf {
    memcore::internal::env::user_home().join(".cursor")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup
        .project
        .as_ref()
        .map_or_else(settings, |root| root.join(".cursor"));
    let file = folder.join("hooks.json");
    let hooks = EVENTS.map(|event| {
        Edit::item(
            &file,
            &["hooks", event],
            json!({"command": setup.hook(&HOST), "timeout": 10}),
        )
    });
    let server = Edit::key(
        &folder.join("mcp.json"),
        &["mcpServers", "memcore"],
        setup.server(json!({})),
    );
    [Edit::required(&file, &["version"], 1.into())]
        .into_iter()
        .chain(hooks)
        .chain([server])
        .collect()
}

fn decode(payload: &Value) -> Option<Hook> {
    let (text, root) = (
        |field: &str| string(&payload[field]),
        &payload["workspace_roots"][0],
    );
    let call = |output, failed| {
        let name = payload["tool_name"].as_str()?;
        claude_code::tool(
            if name == "Shell" { "Bash" } else { name },
            &payload["tool_input"],
            root,
            output,
            failed,
        )
    };
    // It gives its events Claude Code's names when it runs that host's hooks.
    let (what, moment) = match payload["hook_event_name"].as_str()?.to_lowercase().as_str() {
        "sessionstart" => (What::Start, Some(Moment::Start)),
        "beforesubmitprompt" | "userpromptsubmit" => (
            What::Prompt {
                text: text("prompt")?,
            },
            None,
        ),
        "posttooluse" => {
            let (output, result) = text("tool_output")
                .map(|json| {
                    (
                        json.clone(),
                        serde_json::from_str(&json).unwrap_or(Value::Null),
                    )
                })
                .unwrap_or_default();
            let printed = ["stdout", "stderr", "output"]
                .iter()
                .filter_map(|stream| string(&result[stream]))
                .reduce(|a, b| a + "\n" + &b);
            (
                call(
                    printed.unwrap_or(output),
                    result["exitCode"].as_i64().is_some_and(|code| code != 0),
                )?,
                Some(Moment::File),
            )
        }
        "posttoolusefailure"
            if payload["is_interrupt"] != true
                && payload["failure_type"] != "permission_denied" =>
        {
            (call(text("error_message")?, true)?, Some(Moment::File))
        }
        "afterfileedit" => (
            What::Edit {
                path: text("file_path")?,
            },
            None,
        ),
        "afteragentresponse" => (
            What::Answer {
                text: text("text")?,
            },
            None,
        ),
        "sessionend" => (What::End { title: None }, None),
        _ => return None,
    };
    let hook = Hook::new(payload, "generation_id", vec![what], moment);
    Some(Hook {
        folder: string(root).map(Into::into).or(hook.folder.clone()),
        reply: |_, context, _| json!({"additional_context": context.unwrap_or_default()}),
        ..hook
    })
}
