//! Codex: its hooks and settings.

mod transcript;

use std::path::PathBuf;

use memcore::capture::What;
use memcore::context::Moment;
use memcore::{Error, ErrorKind};
use serde_json::{Value, json};

use super::{Hook, Host, Transcripts, resolve, string};
use crate::install::{Edit, Setup};

const APPROVE: &str = "Codex skips hooks in silence until you approve them: start codex, type /hooks, and trust memcore's";

pub static HOST: Host = Host {
    name: "codex",
    title: "Codex",
    afterwards: Some(APPROVE),
    program: "codex",
    settings,
    is_agent_shell: || {
        [
            "CODEX_THREAD_ID",
            "CODEX_SANDBOX",
            "CODEX_SANDBOX_NETWORK_DISABLED",
        ]
        .into_iter()
        .any(super::is_set)
    },
    edits,
    hooks: Some(decode),
    transcripts: Some(Transcripts {
        folders: || {
            ["sessions", "archived_sessions"]
                .map(|name| settings().join(name))
                .into()
        },
        recognises: transcript::recognises,
        reader: transcript::reader,
    }),
    diagnose: Some(diagnose),
};

const EVENTS: [(&str, Option<&str>); 6] = [
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PostToolUse", Some("Bash|apply_patch")),
    ("Stop", None),
    ("SubagentStart", None),
    ("SessionEnd", None),
];

fn settings() -> PathBuf {
    super::folder("CODEX_HOME", ".codex")
}

fn folder(setup: &Setup) -> PathBuf {
    setup
        .project
        .as_ref()
        .map_or_else(settings, |root| root.join(".codex"))
}

fn edits(setup: &Setup) -> Vec<Edit> {
    // Codex allows a SessionEnd hook three seconds at most.
    let mut edits = setup.hook_groups(
        &setup.hook(&HOST),
        &folder(setup).join("hooks.json"),
        &EVENTS,
        3,
    );
    edits.push(Edit::key(
        &folder(setup).join("config.toml"),
        &["mcp_servers", "memcore"],
        setup.server(json!({})),
    ));
    edits
}

/// Trust is the user's to give, so this only reads whether each of our hooks has an entry for it.
fn diagnose(setup: &Setup) -> Option<Error> {
    let file = folder(setup).join("hooks.json");
    let (hooks, config) = (
        crate::install::read(&file).ok()?,
        crate::install::read(&settings().join("config.toml")).ok()?,
    );
    let is_trusted = |event: &str| {
        let group = hooks["hooks"][event]
            .as_array()?
            .iter()
            .position(|group| crate::install::hook_command(group).is_some())?;
        let place = |key: &str| {
            key.strip_prefix(&format!("{}:", file.display()))
                .map(|place| place.replace('_', ""))
        };
        let mut states = config["hooks"]["state"].as_object()?.iter();
        states.find(|(key, state)| {
            place(key) == Some(format!("{}:{group}:0", event.to_lowercase()))
                && state["trusted_hash"].is_string()
        })
    };
    EVENTS
        .iter()
        .any(|(event, _)| is_trusted(event).is_none())
        .then(|| {
            ErrorKind::Denied
                .error("the hooks are not approved yet")
                .hint(APPROVE)
        })
}

fn decode(payload: &Value) -> Option<Hook> {
    let text = |field: &str| string(&payload[field]);
    let (happened, moment) = match payload["hook_event_name"].as_str()? {
        "SessionStart" => (vec![What::Start], Some(super::opening(payload))),
        // A subagent's prompt is its parent's words, not the user's.
        "UserPromptSubmit" if payload["agent_id"].is_null() => (
            vec![What::Prompt {
                text: text("prompt")?,
            }],
            Some(Moment::Prompt),
        ),
        "PostToolUse" => {
            let (input, output) = (
                string(&payload["tool_input"]["command"])?,
                text("tool_response").unwrap_or_default(),
            );
            match payload["tool_name"].as_str()? {
                "Bash" => (
                    vec![command(input, output, None, &payload["cwd"])],
                    Some(Moment::File),
                ),
                "apply_patch" => (patched(&input, &payload["cwd"]), Some(Moment::File)),
                _ => return None,
            }
        }
        "Stop" => (
            vec![What::Answer {
                text: text("last_assistant_message")?,
            }],
            None,
        ),
        "SubagentStart" => (Vec::new(), Some(Moment::Subagent)),
        "SessionEnd" => (vec![What::End { title: None }], None),
        _ => return None,
    };
    let author = || {
        text("transcript_path")
            .and_then(|path| transcript::author_of(path.as_ref()))
            .unwrap_or_default()
    };
    Some(Hook::new(payload, "turn_id", happened, moment).written_by(author))
}

/// Codex has no tool for reading, so a command that prints one file is a read.
fn command(command: String, output: String, failed: Option<bool>, cwd: &Value) -> What {
    let words = shlex::split(&command).unwrap_or_default();
    let words: Vec<_> = words
        .iter()
        .map(String::as_str)
        .take_while(|&word| word != "|")
        .collect();
    match words[..] {
        ["cat", path] | ["nl", "-ba", path] | ["sed", "-n", _, path]
            if failed != Some(true) && !output.starts_with(&format!("{}: ", words[0])) =>
        {
            What::Read {
                path: resolve(cwd, path),
            }
        }
        _ => What::Command {
            command,
            output,
            failed,
        },
    }
}

/// The files that a patch changes.
pub(super) fn patched(patch: &str, cwd: &Value) -> Vec<What> {
    let path = |line: &str| {
        [
            "*** Add File: ",
            "*** Update File: ",
            "*** Delete File: ",
            "*** Move to: ",
        ]
        .iter()
        .find_map(|mark| Some(resolve(cwd, line.strip_prefix(mark)?.trim())))
    };
    patch
        .lines()
        .filter_map(path)
        .map(|path| What::Edit { path })
        .collect()
}
