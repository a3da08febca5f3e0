//! Claude Code: its hooks and settings.

mod reasons;
mod tail;
mod transcript;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use memcore::capture::{Author, What};
use memcore::internal::READ_TOOLS;
use memcore::internal::env::{user_home, variable};
use memcore::{Error, ErrorKind};
use serde_json::{Value, json};

use self::tail::Tail;
use super::hook::usual_moment;
use super::json::{string, take_string};
use super::{Hook, Host, ToolCall, TranscriptFormat, folder_from_variable, is_set};
use crate::install::{Edit, HookEvent, Setup, read_settings};

pub static HOST: Host = Host {
    name: "claude-code",
    title: "Claude Code",
    next_step: None,
    program: "claude",
    settings_folder,
    is_agent_shell,
    edits,
    hooks: Some(decode),
    transcripts: Some(TranscriptFormat {
        folders: || vec![settings_folder().join("projects")],
        recognises: transcript::recognises,
        new_reader: transcript::new_reader,
    }),
    diagnose: Some(diagnose),
};

const CAPTURED_TOOLS: &str =
    "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|ExitPlanMode|AskUserQuestion|Agent|Task";

const EVENTS: [HookEvent; 9] = [
    HookEvent::new("SessionStart"),
    HookEvent::new("UserPromptSubmit"),
    HookEvent::for_tools("PreToolUse", "Bash"),
    HookEvent::for_tools("PostToolUse", CAPTURED_TOOLS),
    HookEvent::for_tools("PostToolUseFailure", "Bash"),
    HookEvent::new("Stop"),
    HookEvent::new("SubagentStart"),
    HookEvent::new("PostCompact"),
    HookEvent::new("SessionEnd"),
];

const HOOK_TIMEOUT_SECONDS: u32 = 10;
const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// The sources of a prompt that nobody typed.
const AUTOMATIC_SOURCES: [&str; 4] = ["system", "loop_wakeup", "schedule_wakeup", "poll_event"];

fn settings_folder() -> PathBuf {
    folder_from_variable("CLAUDE_CONFIG_DIR", ".claude")
}

fn user_settings_file() -> PathBuf {
    settings_folder().join("settings.json")
}

fn is_agent_shell() -> bool {
    if is_set("CLAUDE_CODE_CHILD_SESSION") {
        return true;
    }
    // Clients before 2.1.172 do not mark their children, but they name their entry point and give
    // them no terminal. `CLAUDECODE` alone shows nothing, because an editor's extension sets it in
    // the user's own terminal too.
    is_set("CLAUDECODE") && is_set("CLAUDE_CODE_ENTRYPOINT") && !stdin().is_terminal()
}

/// Who writes the prompts of a client that was started through this entry point, such as `cli` or
/// `sdk-cli`.
fn author(entry_point: &str) -> Author {
    if entry_point.starts_with("sdk") || entry_point.ends_with("github-action") {
        Author::Script
    } else {
        Author::Person
    }
}

fn edits(setup: &Setup) -> Vec<Edit> {
    // A project's entries have this machine's paths, so they go in the file that the repository
    // does not share.
    let file = setup
        .in_project(".claude/settings.local.json")
        .unwrap_or_else(user_settings_file);
    let command = setup.hook_command(&HOST);
    let mut edits = Edit::hook_groups(&file, &EVENTS, &command, HOOK_TIMEOUT_SECONDS);
    edits.push(server_edit(setup));
    if setup.approve_read_tools {
        for tool in READ_TOOLS {
            let permission = format!("mcp__memcore__{tool}").into();
            edits.push(Edit::item(&file, &["permissions", "allow"], permission));
        }
    }
    edits
}

/// The MCP server goes in the client's state file, which also has a part for each project.
fn server_edit(setup: &Setup) -> Edit {
    let folder = variable("CLAUDE_CONFIG_DIR").map_or_else(user_home, PathBuf::from);
    let file = folder.join(".claude.json");
    let server = setup.server_entry(json!({"type": "stdio"}));
    match &setup.project {
        Some(root) => {
            let root = root.to_string_lossy();
            Edit::key(&file, &["projects", &root, "mcpServers", "memcore"], server)
        }
        None => Edit::key(&file, &["mcpServers", "memcore"], server),
    }
}

/// How to stop the plugin of this name, if it is turned on or has hooks in the user's settings.
pub fn how_to_stop_plugin(name: &str) -> Option<String> {
    let file = user_settings_file();
    let settings = read_settings(&file).ok()?;
    if let Some(plugins) = settings["enabledPlugins"].as_object() {
        for (id, enabled) in plugins {
            // An id has the form `plugin@marketplace`.
            if id.split('@').next() == Some(name) && *enabled == true {
                return Some(format!("claude plugin disable {id}"));
            }
        }
    }
    if settings["hooks"].to_string().contains(name) {
        return Some(format!("remove them from {}", file.display()));
    }
    None
}

fn diagnose(_: &Setup) -> Option<Error> {
    let file = user_settings_file();
    let settings = read_settings(&file).ok()?;
    if settings["disableAllHooks"] != true {
        return None;
    }
    let error = ErrorKind::Invalid
        .error("all hooks are turned off")
        .hint(format!("remove disableAllHooks from {}", file.display()));
    Some(error)
}

fn decode(event_name: &str, payload: &mut Value) -> Option<Hook> {
    let happened = match event_name {
        "PreToolUse" if payload["tool_name"] == "Bash" => {
            let mut hook = Hook::before_command(payload, "Bash")?;
            hook.prefer_folder_from_variable(PROJECT_VARIABLE);
            return Some(hook);
        }
        "SubagentStart" => Vec::new(),
        "UserPromptSubmit" => decode_prompt(payload)?,
        "Stop" | "SessionEnd" => return Some(decode_end(event_name, payload)),
        _ => vec![decode_event(event_name, payload)?],
    };
    Some(new_hook(event_name, payload, happened))
}

fn new_hook(event_name: &str, payload: &Value, happened: Vec<What>) -> Hook {
    let moment = usual_moment(event_name, payload);
    let mut hook = Hook::new(payload, "prompt_id", happened, moment);
    hook.is_preview = event_name == "PreToolUse";
    hook.instructions = &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
    hook.prefer_folder_from_variable(PROJECT_VARIABLE);
    hook.set_prompt_author(|| author(&variable("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default()));
    hook
}

/// The prompt, and after it the reports that it brings.
fn decode_prompt(payload: &mut Value) -> Option<Vec<What>> {
    let text = take_string(payload, "prompt")?;
    if is_automatic_prompt(payload) && !reasons::is_notification(&text) {
        return None;
    }
    let mut happened = reasons::notified_reports(&text);
    happened.insert(0, What::Prompt { text });
    Some(happened)
}

/// The end of a turn or of the session, and before it rewinds and refusals, which fire no hook.
fn decode_end(event_name: &str, payload: &mut Value) -> Hook {
    let tail = Tail::read(payload);
    let end = match event_name {
        "Stop" => take_string(payload, "last_assistant_message").map(|text| What::Answer { text }),
        _ => Some(What::End {
            title: tail.title(),
        }),
    };
    let mut hook = new_hook(event_name, payload, end.into_iter().collect());
    hook.events.splice(..0, tail.refusals(&hook.session));
    hook.events.splice(..0, tail.rewinds(&hook.session));
    hook
}

fn decode_event(event_name: &str, payload: &mut Value) -> Option<What> {
    match event_name {
        "SessionStart" => Some(What::Start),
        "PreToolUse" | "PostToolUse" if !is_unfinished(&payload["tool_response"]) => {
            let response = &payload["tool_response"];
            let stdout = response["stdout"].as_str().unwrap_or_default();
            let stderr = response["stderr"].as_str().unwrap_or_default();
            let call = tool_call(payload, [stdout, stderr].join("\n"))?;
            reasons::decode_result(call.name, call.input, response).or_else(|| decode_tool(call))
        }
        "PostToolUseFailure" if payload["is_interrupt"] != true => {
            let error = take_string(payload, "error")?;
            let mut call = tool_call(payload, error)?;
            call.failed = true;
            decode_tool(call)
        }
        "PostCompact" => {
            let text = take_string(payload, "compact_summary")?;
            Some(What::Compaction { text })
        }
        _ => None,
    }
}

fn is_automatic_prompt(payload: &Value) -> bool {
    AUTOMATIC_SOURCES
        .iter()
        .any(|source| payload["source"] == *source)
}

/// The tool call that a payload reports, taken to have succeeded.
fn tool_call(payload: &Value, output: String) -> Option<ToolCall<'_>> {
    Some(ToolCall {
        name: payload["tool_name"].as_str()?,
        input: &payload["tool_input"],
        cwd: &payload["cwd"],
        output,
        failed: false,
    })
}

/// Whether a tool's result is of a command that was cut short or is still running, and so has
/// neither passed nor failed.
fn is_unfinished(result: &Value) -> bool {
    result["interrupted"] == true || result["backgroundTaskId"].is_string()
}

/// What a tool call did, if it is of a kind that is kept.
pub(super) fn decode_tool(call: ToolCall) -> Option<What> {
    const PATH_FIELDS: [&str; 2] = ["file_path", "notebook_path"];
    match call.name {
        "Bash" => Some(What::Command {
            command: string(&call.input["command"])?,
            output: call.output,
            failed: Some(call.failed),
        }),
        "Read" if !call.failed => {
            let path = call.path(&PATH_FIELDS)?;
            Some(What::Read { path })
        }
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" if !call.failed => {
            let path = call.path(&PATH_FIELDS)?;
            Some(What::Edit { path })
        }
        _ => None,
    }
}
