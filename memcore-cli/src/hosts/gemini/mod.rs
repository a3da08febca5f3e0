//! Gemini CLI: its hooks and settings.

mod transcript;

#[cfg(unix)]
use std::os::unix::process::parent_id;
use std::path::PathBuf;

use itertools::Itertools;
use memcore::capture::{Author, What};
use memcore::context::Moment;
use serde_json::{Value, json};

use super::json::{string, take_string, text_of};
use super::{Hook, Host, Reply, ToolCall, TranscriptFormat, folder_from_variable, is_set};
use crate::install::{Edit, HookEvent, Setup};

pub static HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    next_step: None,
    program: "gemini",
    settings_folder,
    is_agent_shell: || is_set("GEMINI_CLI"),
    edits,
    hooks: Some(decode),
    transcripts: Some(TranscriptFormat {
        folders: || vec![settings_folder().join("tmp")],
        recognises: transcript::recognises,
        new_reader: transcript::new_reader,
    }),
    diagnose: None,
};

const SHELL_TOOL: &str = "run_shell_command";
const PROJECT_VARIABLE: &str = "GEMINI_PROJECT_DIR";

const EVENTS: [HookEvent; 6] = [
    HookEvent::new("SessionStart"),
    HookEvent::new("BeforeAgent"),
    HookEvent::for_tools("BeforeTool", SHELL_TOOL),
    HookEvent::for_tools(
        "AfterTool",
        "read_file|replace|write_file|run_shell_command",
    ),
    HookEvent::new("AfterAgent"),
    HookEvent::new("SessionEnd"),
];

const HOOK_TIMEOUT_MILLISECONDS: u32 = 10_000;

/// How a line of a command's output starts if the command has neither passed nor failed.
const UNFINISHED: [&str; 5] = [
    "Command was automatically cancelled",
    "Command was cancelled by user",
    "Command moved to background",
    "Command is running in background",
    "Signal: ",
];

const EXIT_CODE_LABEL: &str = "Exit Code: ";

fn settings_folder() -> PathBuf {
    folder_from_variable("GEMINI_CLI_HOME", "").join(".gemini")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let folder = setup.in_project(".gemini").unwrap_or_else(settings_folder);
    let file = folder.join("settings.json");
    let command = if cfg!(windows) {
        setup.powershell_hook_command(&HOST)
    } else {
        setup.hook_command(&HOST)
    };
    let mut edits = Edit::hook_groups(&file, &EVENTS, &command, HOOK_TIMEOUT_MILLISECONDS);
    let server = setup.server_entry(json!({}));
    edits.push(Edit::key(&file, &["mcpServers", "memcore"], server));
    edits
}

fn decode(event_name: &str, payload: &mut Value) -> Option<Hook> {
    if event_name == "BeforeTool" {
        let mut hook = Hook::before_command(payload, SHELL_TOOL)?;
        hook.encode_reply = encode_denial;
        hook.prefer_folder_from_variable(PROJECT_VARIABLE);
        return Some(hook);
    }
    let what = decode_event(event_name, payload)?;
    // Context at the start makes Gemini drop the user's message on resume, so the brief comes with
    // a prompt.
    let moment = match event_name {
        "BeforeAgent" => Some(Moment::BriefAndPrompt),
        "AfterTool" => Some(Moment::File),
        _ => None,
    };
    let mut hook = Hook::new(payload, "turn_id", vec![what], moment);
    hook.instructions = &["GEMINI.md"];
    hook.prefer_folder_from_variable(PROJECT_VARIABLE);
    hook.set_prompt_author(author);
    Some(hook)
}

fn encode_denial(reply: Reply) -> Value {
    reply.with_notice(json!({"decision": "deny", "reason": reply.context}))
}

fn decode_event(event_name: &str, payload: &mut Value) -> Option<What> {
    match event_name {
        "SessionStart" => Some(What::Start),
        "BeforeAgent" => {
            let text = typed_text(take_string(payload, "prompt")?);
            Some(What::Prompt { text })
        }
        "AfterTool" => {
            let response = &payload["tool_response"];
            decode_tool(ToolCall {
                name: payload["tool_name"].as_str()?,
                input: &payload["tool_input"],
                cwd: &payload["cwd"],
                output: text_of(&response["llmContent"]),
                failed: !response["error"].is_null(),
            })
        }
        "AfterAgent" if payload["prompt_response"] != "[no response text]" => {
            let text = take_string(payload, "prompt_response")?;
            Some(What::Answer { text })
        }
        "SessionEnd" => Some(What::End { title: None }),
        _ => None,
    }
}

/// Who writes the prompts of the client that runs this hook. Only its command line shows that it is
/// headless.
fn author() -> Author {
    let command_line = parent_command_line().unwrap_or_default();
    let is_headless = command_line
        .split(['\0', ' '])
        .skip_while(|word| !word.contains("gemini"))
        .any(|word| word == "-p" || word == "--prompt" || word.starts_with("--prompt="));
    if is_headless {
        Author::Script
    } else {
        Author::Person
    }
}

#[cfg(target_os = "linux")]
fn parent_command_line() -> Option<String> {
    std::fs::read_to_string(format!("/proc/{}/cmdline", parent_id())).ok()
}

#[cfg(all(unix, not(target_os = "linux")))]
fn parent_command_line() -> Option<String> {
    let parent = parent_id().to_string();
    let output = std::process::Command::new("ps")
        .args(["-o", "args=", "-p", &parent])
        .output()
        .ok()?;
    String::from_utf8(output.stdout).ok()
}

#[cfg(not(unix))]
fn parent_command_line() -> Option<String> {
    None
}

/// A prompt without the files that it names with `@`, which Gemini appends to it.
fn typed_text(mut prompt: String) -> String {
    if let Some(end) = prompt.find("--- Content from referenced ") {
        prompt.truncate(end);
        prompt.shrink_to_fit();
    }
    prompt
}

/// What a tool call did, if it is of a kind that is kept.
fn decode_tool(call: ToolCall) -> Option<What> {
    const PATH_FIELDS: [&str; 2] = ["file_path", "absolute_path"];
    match call.name {
        SHELL_TOOL => decode_command(&call),
        "read_file" if !call.failed => {
            let path = call.path(&PATH_FIELDS)?;
            Some(What::Read { path })
        }
        "replace" | "write_file" if !call.failed => {
            let path = call.path(&PATH_FIELDS)?;
            Some(What::Edit { path })
        }
        _ => None,
    }
}

fn decode_command(call: &ToolCall) -> Option<What> {
    if call.output.lines().any(reports_unfinished) {
        return None;
    }
    let exit_code = call
        .output
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix(EXIT_CODE_LABEL));
    let failed = call.failed || exit_code.is_some_and(|code| code != "0");
    let output = call
        .output
        .lines()
        .filter(|line| !is_added_by_gemini(line))
        .map(|line| line.strip_prefix("Output: ").unwrap_or(line))
        .join("\n");
    Some(What::Command {
        command: string(&call.input["command"])?,
        output,
        failed: Some(failed),
    })
}

fn reports_unfinished(line: &str) -> bool {
    UNFINISHED.iter().any(|start| line.starts_with(start))
}

/// Whether a line is part of what Gemini puts around a command's output.
fn is_added_by_gemini(line: &str) -> bool {
    line.contains("untrusted_context>")
        || line.starts_with(EXIT_CODE_LABEL)
        || line.starts_with("Process Group PGID")
}
