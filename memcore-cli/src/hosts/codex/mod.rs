//! Codex: its hooks and settings.

mod transcript;

use std::path::{Path, PathBuf};

use memcore::capture::{Author, What};
use memcore::{Error, ErrorKind};
use serde_json::{Value, json};

use super::hook::usual_moment;
use super::json::{items, resolve_path, string, take_string};
use super::{Hook, Host, TranscriptFormat, folder_from_variable, is_set};
use crate::install::{Edit, HookEvent, Setup, find_hook_command, read_settings};

pub static HOST: Host = Host {
    name: "codex",
    title: "Codex",
    next_step: Some(HOW_TO_APPROVE),
    program: "codex",
    settings_folder,
    is_agent_shell,
    edits,
    hooks: Some(decode),
    transcripts: Some(TranscriptFormat {
        folders: transcript_folders,
        recognises: transcript::recognises,
        new_reader: transcript::new_reader,
    }),
    diagnose: Some(diagnose),
};

const HOW_TO_APPROVE: &str = "Codex skips hooks in silence until you approve them: \
    start codex, type /hooks, and trust memcore's";

const EVENTS: [HookEvent; 8] = [
    HookEvent::new("SessionStart"),
    HookEvent::new("UserPromptSubmit"),
    HookEvent::for_tools("PreToolUse", "Bash"),
    HookEvent::for_tools("PostToolUse", "Bash|apply_patch"),
    HookEvent::new("Stop"),
    HookEvent::new("SubagentStart"),
    HookEvent::new("SubagentStop"),
    HookEvent::new("SessionEnd"),
];

/// The most that Codex allows a `SessionEnd` hook.
const HOOK_TIMEOUT_SECONDS: u32 = 3;

/// How the lines of a patch start that name a file.
const PATCH_FILE_MARKERS: [&str; 4] = [
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
];

fn settings_folder() -> PathBuf {
    folder_from_variable("CODEX_HOME", ".codex")
}

/// The folder of the settings that `setup` changes.
fn setup_folder(setup: &Setup) -> PathBuf {
    setup.in_project(".codex").unwrap_or_else(settings_folder)
}

fn transcript_folders() -> Vec<PathBuf> {
    let folder = settings_folder();
    vec![folder.join("sessions"), folder.join("archived_sessions")]
}

fn is_agent_shell() -> bool {
    is_set("CODEX_THREAD_ID") || is_set("CODEX_SANDBOX") || is_set("CODEX_SANDBOX_NETWORK_DISABLED")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup_folder(setup);
    let hooks_file = folder.join("hooks.json");
    let command = setup.hook_command(&HOST);
    let mut edits = Edit::hook_groups(&hooks_file, &EVENTS, &command, HOOK_TIMEOUT_SECONDS);
    let config_file = folder.join("config.toml");
    let server = setup.server_entry(json!({}));
    edits.push(Edit::key(&config_file, &["mcp_servers", "memcore"], server));
    edits
}

/// Trust is the user's to give, so this only reads whether each of our hooks has been given it.
fn diagnose(setup: &Setup) -> Option<Error> {
    let hooks_file = setup_folder(setup).join("hooks.json");
    let hooks = read_settings(&hooks_file).ok()?;
    let config = read_settings(&settings_folder().join("config.toml")).ok()?;
    if EVENTS
        .iter()
        .all(|event| is_trusted(event.name, &hooks_file, &hooks, &config))
    {
        return None;
    }
    let error = ErrorKind::Denied
        .error("the hooks are not approved yet")
        .hint(HOW_TO_APPROVE);
    Some(error)
}

/// Whether `config` trusts our hook for an event. It has a state for each hook, under the key
/// `FILE:event_name:GROUP:HANDLER`, where the last two are positions in that file.
fn is_trusted(event_name: &str, hooks_file: &Path, hooks: &Value, config: &Value) -> bool {
    let groups = items(&hooks["hooks"][event_name]);
    let Some(group) = groups
        .iter()
        .position(|group| find_hook_command(group).is_some())
    else {
        return false;
    };
    let Some(states) = config["hooks"]["state"].as_object() else {
        return false;
    };
    let file_prefix = format!("{}:", hooks_file.display());
    let our_position = format!("{}:{group}:0", event_name.to_lowercase());
    states
        .iter()
        .filter(|(_, state)| state["trusted_hash"].is_string())
        .filter_map(|(key, _)| key.strip_prefix(&file_prefix))
        .any(|position| position.replace('_', "") == our_position)
}

fn decode(event_name: &str, payload: &mut Value) -> Option<Hook> {
    let happened = match event_name {
        "SessionStart" => vec![What::Start],
        "SubagentStart" => Vec::new(),
        // A subagent's prompt is its parent's words, not the user's.
        "UserPromptSubmit" if payload["agent_id"].is_null() => {
            let text = take_string(payload, "prompt")?;
            vec![What::Prompt { text }]
        }
        "PreToolUse" => return Hook::before_command(payload, "Bash"),
        "PostToolUse" => decode_tool(payload)?,
        "Stop" => {
            let text = take_string(payload, "last_assistant_message")?;
            vec![What::Answer { text }]
        }
        "SubagentStop" => {
            // The turn that it names is the subagent's own, and the report joins its parent's.
            take_string(payload, "turn_id");
            let text = take_string(payload, "last_assistant_message")?;
            vec![What::Report { text }]
        }
        "SessionEnd" => vec![What::End { title: None }],
        _ => return None,
    };
    let moment = usual_moment(event_name, payload);
    let mut hook = Hook::new(payload, "turn_id", happened, moment);
    hook.set_prompt_author(|| prompt_author(payload).unwrap_or_default());
    Some(hook)
}

/// A payload does not say who wrote its prompt, but the session's transcript does.
fn prompt_author(payload: &Value) -> Option<Author> {
    let path = string(&payload["transcript_path"])?;
    transcript::read_author(path.as_ref())
}

fn decode_tool(payload: &mut Value) -> Option<Vec<What>> {
    let input = take_string(payload.get_mut("tool_input")?, "command")?;
    let output = take_string(payload, "tool_response").unwrap_or_default();
    let cwd = &payload["cwd"];
    match payload["tool_name"].as_str()? {
        "Bash" => Some(vec![decode_command(input, output, None, cwd)]),
        "apply_patch" => Some(decode_patch(&input, cwd)),
        _ => None,
    }
}

/// Codex has no tool for reading, so a command that prints one file counts as a read.
fn decode_command(command: String, output: String, failed: Option<bool>, cwd: &Value) -> What {
    let words = shlex::split(&command).unwrap_or_default();
    let before_pipe: Vec<_> = words
        .iter()
        .map(String::as_str)
        .take_while(|&word| word != "|")
        .collect();
    if let ["cat", path] | ["nl", "-ba", path] | ["sed", "-n", _, path] = before_pipe[..] {
        let program = before_pipe[0];
        let printed_error = output.starts_with(&format!("{program}: "));
        if failed != Some(true) && !printed_error {
            let path = resolve_path(cwd, path);
            return What::Read { path };
        }
    }
    What::Command {
        command,
        output,
        failed,
    }
}

/// An edit of each file that a patch changes.
pub(super) fn decode_patch(patch: &str, cwd: &Value) -> Vec<What> {
    patch
        .lines()
        .filter_map(patched_path)
        .map(|path| What::Edit {
            path: resolve_path(cwd, path),
        })
        .collect()
}

fn patched_path(line: &str) -> Option<&str> {
    PATCH_FILE_MARKERS
        .iter()
        .find_map(|marker| line.strip_prefix(marker))
        .map(str::trim)
}
