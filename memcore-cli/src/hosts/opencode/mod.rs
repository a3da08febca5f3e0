//! OpenCode. Its hooks are a plugin, which passes each on to `memcore hook opencode`.

use std::path::PathBuf;

use memcore::capture::{Author, What};
use memcore::context::Moment;
use serde_json::{Value, json};

use super::{Hook, Host, resolve, string};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "opencode",
    title: "OpenCode",
    afterwards: None,
    program: "opencode",
    settings,
    is_agent_shell: || super::is_set("OPENCODE"),
    edits,
    hooks: Some(decode),
    transcripts: None,
    diagnose: None,
};

fn settings() -> PathBuf {
    super::folder("XDG_CONFIG_HOME", ".config").join("opencode")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup
        .project
        .as_ref()
        .map_or_else(settings, |root| root.join(".opencode"));
    let file = Some(folder.join("opencode.jsonc"))
        .filter(|file| file.exists())
        .unwrap_or(folder.join("opencode.json"));
    let launch = json!({"program": setup.program, "env": setup.environment});
    vec![
        Edit::file(
            &folder.join("plugins/memcore.js"),
            include_str!("plugin.js")
                .replace("{ program: \"memcore\", env: {} }", &launch.to_string()),
        ),
        Edit::key(
            &file,
            &["mcp", "memcore"],
            json!({"type": "local", "command": [setup.server_program], "environment": setup.environment}),
        ),
    ]
}

fn decode(payload: &Value) -> Option<Hook> {
    let (text, input, cwd) = (
        |field: &str| string(&payload[field]),
        &payload["tool_input"],
        &payload["cwd"],
    );
    let (happened, moment) = match payload["hook_event_name"].as_str()? {
        "SessionStart" => (vec![What::Start], Some(super::opening(payload))),
        "SubagentStart" => (Vec::new(), Some(Moment::Subagent)),
        "UserPromptSubmit" => {
            // `opencode run` puts a prompt that has spaces in quotation marks.
            let prompt = text("prompt")?;
            let unquoted = prompt
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
                .filter(|inside| !inside.replace("\\\"", "").contains('"'));
            (
                vec![What::Prompt {
                    text: unquoted.map_or(prompt.clone(), |inside| inside.replace("\\\"", "\"")),
                }],
                Some(Moment::Prompt),
            )
        }
        "PostToolUse" => {
            let path = || Some(resolve(cwd, input["filePath"].as_str()?));
            let happened = match payload["tool_name"].as_str()? {
                "read" => vec![What::Read { path: path()? }],
                "edit" | "multiedit" | "write" => vec![What::Edit { path: path()? }],
                "patch" | "apply_patch" => super::codex::patched(input["patchText"].as_str()?, cwd),
                "bash" => {
                    let failed = payload["exit"].as_i64().map(|code| code != 0);
                    vec![What::Command {
                        command: string(&input["command"])?,
                        output: text("output").unwrap_or_default(),
                        failed,
                    }]
                }
                _ => return None,
            };
            (happened, Some(Moment::File))
        }
        "Stop" => (
            text("answer")
                .map(|text| What::Answer { text })
                .into_iter()
                .chain([What::End {
                    title: text("title"),
                }])
                .collect(),
            None,
        ),
        _ => return None,
    };
    let author = || {
        if payload["headless"] == true {
            Author::Script
        } else {
            Author::Person
        }
    };
    Some(Hook::new(payload, "turn_id", happened, moment).written_by(author))
}
