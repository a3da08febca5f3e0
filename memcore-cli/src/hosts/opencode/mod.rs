//! OpenCode. Its hooks are a plugin, which passes each on to `memcore hook opencode`.

use std::path::{Path, PathBuf};

use memcore::capture::{Author, What};
use serde_json::{Value, json};

use super::hook::usual_moment;
use super::json::{resolve_path, string, take_string};
use super::{Hook, Host, codex, folder_from_variable, is_set};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "opencode",
    title: "OpenCode",
    next_step: None,
    program: "opencode",
    settings_folder,
    is_agent_shell: || is_set("OPENCODE"),
    edits,
    hooks: Some(decode),
    transcripts: None,
    diagnose: None,
};

const PLUGIN: &str = include_str!("plugin.js");
/// The text in the plugin that `install` replaces with the program's path and environment.
const LAUNCH_PLACEHOLDER: &str = r#"{ program: "memcore", env: {} }"#;

const ESCAPED_QUOTE: &str = r#"\""#;

fn settings_folder() -> PathBuf {
    folder_from_variable("XDG_CONFIG_HOME", ".config").join("opencode")
}

fn settings_file(folder: &Path) -> PathBuf {
    let with_comments = folder.join("opencode.jsonc");
    if with_comments.exists() {
        with_comments
    } else {
        folder.join("opencode.json")
    }
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup
        .in_project(".opencode")
        .unwrap_or_else(settings_folder);
    let launch = json!({"program": setup.program, "env": setup.environment});
    let plugin = PLUGIN.replace(LAUNCH_PLACEHOLDER, &launch.to_string());
    let server = json!({
        "type": "local",
        "command": [setup.server_program],
        "environment": setup.environment,
    });
    vec![
        Edit::file(&folder.join("plugins/memcore.js"), plugin),
        Edit::key(&settings_file(&folder), &["mcp", "memcore"], server),
    ]
}

fn decode(event_name: &str, payload: &mut Value) -> Option<Hook> {
    let happened = match event_name {
        "SessionStart" => vec![What::Start],
        "SubagentStart" => Vec::new(),
        "UserPromptSubmit" => {
            let text = unquoted(take_string(payload, "prompt")?);
            vec![What::Prompt { text }]
        }
        "PostToolUse" => decode_tool(payload)?,
        "Stop" => decode_stop(payload),
        _ => return None,
    };
    let moment = usual_moment(event_name, payload);
    let author = if payload["headless"] == true {
        Author::Script
    } else {
        Author::Person
    };
    let mut hook = Hook::new(payload, "turn_id", happened, moment);
    hook.set_prompt_author(|| author);
    Some(hook)
}

/// Undoes the quoting that `opencode run` gives a prompt that has spaces.
fn unquoted(prompt: String) -> String {
    let Some(inside) = prompt
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    else {
        return prompt;
    };
    let has_bare_quote = inside.split(ESCAPED_QUOTE).any(|part| part.contains('"'));
    if has_bare_quote {
        return prompt;
    }
    inside.replace(ESCAPED_QUOTE, "\"")
}

fn decode_tool(payload: &mut Value) -> Option<Vec<What>> {
    let output = take_string(payload, "output").unwrap_or_default();
    let input = &payload["tool_input"];
    let cwd = &payload["cwd"];
    match payload["tool_name"].as_str()? {
        "read" => {
            let path = resolve_path(cwd, input["filePath"].as_str()?);
            Some(vec![What::Read { path }])
        }
        "edit" | "multiedit" | "write" => {
            let path = resolve_path(cwd, input["filePath"].as_str()?);
            Some(vec![What::Edit { path }])
        }
        "patch" | "apply_patch" => Some(codex::decode_patch(input["patchText"].as_str()?, cwd)),
        "bash" => Some(vec![What::Command {
            command: string(&input["command"])?,
            output,
            failed: payload["exit"].as_i64().map(|code| code != 0),
        }]),
        _ => None,
    }
}

/// The plugin sends `Stop` when a session idles, which also counts as the session's end.
fn decode_stop(payload: &mut Value) -> Vec<What> {
    let mut happened = Vec::new();
    if let Some(text) = take_string(payload, "answer") {
        happened.push(What::Answer { text });
    }
    let title = string(&payload["title"]);
    happened.push(What::End { title });
    happened
}
