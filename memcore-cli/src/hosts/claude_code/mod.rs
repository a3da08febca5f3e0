//! Claude Code: its hooks and settings.

mod transcript;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use memcore::capture::{Author, What};
use memcore::context::Moment;
use memcore::internal::READ_TOOLS;
use memcore::internal::env::{user_home, variable};
use serde_json::{Value, json};

use super::{Hook, Host, Transcripts, is_set, resolve, string};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "claude-code",
    title: "Claude Code",
    afterwards: None,
    program: "claude",
    settings,
    is_agent_shell,
    edits,
    hooks: Some(decode),
    transcripts: Some(Transcripts {
        folders: || vec![settings().join("projects")],
        recognises: transcript::recognises,
        reader: transcript::reader,
    }),
    diagnose: Some(diagnose),
};

/// Each event, with the tools that it is wanted for.
const EVENTS: [(&str, Option<&str>); 8] = [
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    (
        "PostToolUse",
        Some("Read|Edit|MultiEdit|Write|NotebookEdit|Bash"),
    ),
    ("PostToolUseFailure", Some("Bash")),
    ("Stop", None),
    ("SubagentStart", None),
    ("PostCompact", None),
    ("SessionEnd", None),
];

/// The sources of a prompt that nobody typed.
const MACHINES: [&str; 4] = ["system", "loop_wakeup", "schedule_wakeup", "poll_event"];

fn settings() -> PathBuf {
    super::folder("CLAUDE_CONFIG_DIR", ".claude")
}

/// An editor's extension sets `CLAUDECODE` in the user's own terminal too, so that alone shows
/// nothing. Clients before 2.1.172 do not mark their children, but name their entry point, and give
/// them no terminal.
fn is_agent_shell() -> bool {
    let of_older_client =
        || is_set("CLAUDECODE") && is_set("CLAUDE_CODE_ENTRYPOINT") && !stdin().is_terminal();
    is_set("CLAUDE_CODE_CHILD_SESSION") || of_older_client()
}

/// Who writes the prompts of a client that was started through this entry point, such as `cli` or
/// `sdk-cli`.
fn author(entry_point: Option<&str>) -> Author {
    let is_headless =
        entry_point.is_some_and(|name| name.starts_with("sdk") || name.ends_with("github-action"));
    if is_headless {
        Author::Script
    } else {
        Author::Person
    }
}

fn edits(setup: &Setup) -> Vec<Edit> {
    // A project's entries have this machine's paths, so they go where the repository does not share
    // them.
    let file = setup.project.as_ref().map_or_else(
        || settings().join("settings.json"),
        |root| root.join(".claude/settings.local.json"),
    );
    let state = variable("CLAUDE_CONFIG_DIR")
        .map_or_else(user_home, Into::into)
        .join(".claude.json");
    let mut edits = setup.hook_groups(&setup.hook(&HOST), &file, &EVENTS, 10);
    let root = setup.project.as_ref().map(|root| root.to_string_lossy());
    let place: Vec<_> = root
        .iter()
        .flat_map(|root| ["projects", root])
        .chain(["mcpServers", "memcore"])
        .collect();
    edits.push(Edit::key(
        &state,
        &place,
        setup.server(json!({"type": "stdio"})),
    ));
    let approvals = READ_TOOLS.iter().filter(|_| setup.approve);
    edits.extend(approvals.map(|tool| {
        Edit::item(
            &file,
            &["permissions", "allow"],
            format!("mcp__memcore__{tool}").into(),
        )
    }));
    edits
}

/// If the plugin of this name is turned on, or has hooks in the user's settings: how to stop it.
pub fn runs_plugin(name: &str) -> Option<String> {
    let path = settings().join("settings.json");
    let settings = crate::install::read(&path).ok()?;
    let mut plugins = settings["enabledPlugins"].as_object().into_iter().flatten();
    let plugin =
        plugins.find(|(id, enabled)| id.split('@').next() == Some(name) && **enabled == true);
    let hooks = || {
        settings["hooks"]
            .to_string()
            .contains(name)
            .then(|| format!("remove them from {}", path.display()))
    };
    plugin
        .map(|(id, _)| format!("claude plugin disable {id}"))
        .or_else(hooks)
}

fn diagnose(_: &Setup) -> Option<memcore::Error> {
    let (path, off) = (settings().join("settings.json"), "disableAllHooks");
    (crate::install::read(&path).ok()?[off] == true).then(|| {
        memcore::ErrorKind::Invalid
            .error("all hooks are turned off")
            .hint(format!("remove {off} from {}", path.display()))
    })
}

fn decode(payload: &Value) -> Option<Hook> {
    let (name, text) = (payload["hook_event_name"].as_str()?, |field: &str| {
        string(&payload[field])
    });
    let call = |output, failed| {
        tool(
            payload["tool_name"].as_str()?,
            &payload["tool_input"],
            &payload["cwd"],
            output,
            failed,
        )
    };
    let (what, moment) = match name {
        "SessionStart" => (Some(What::Start), Some(super::opening(payload))),
        "UserPromptSubmit" if MACHINES.iter().any(|machine| payload["source"] == *machine) => {
            return None;
        }
        "UserPromptSubmit" => (
            Some(What::Prompt {
                text: text("prompt")?,
            }),
            Some(Moment::Prompt),
        ),
        "PreToolUse" | "PostToolUse" if !is_unfinished(&payload["tool_response"]) => {
            let streams = ["stdout", "stderr"].map(|stream| {
                payload["tool_response"][stream]
                    .as_str()
                    .unwrap_or_default()
            });
            (Some(call(streams.join("\n"), false)?), Some(Moment::File))
        }
        "PostToolUseFailure" if payload["is_interrupt"] != true => {
            (Some(call(text("error")?, true)?), Some(Moment::File))
        }
        "Stop" => (
            Some(What::Answer {
                text: text("last_assistant_message")?,
            }),
            None,
        ),
        "SubagentStart" => (None, Some(Moment::Subagent)),
        "PostCompact" => (
            Some(What::Compaction {
                text: text("compact_summary")?,
            }),
            None,
        ),
        "SessionEnd" => (
            Some(What::End {
                title: text("transcript_path").and_then(|path| transcript::title(path.as_ref())),
            }),
            None,
        ),
        _ => return None,
    };
    let hook = Hook::new(payload, "prompt_id", what.into_iter().collect(), moment)
        .launched_in("CLAUDE_PROJECT_DIR")
        .written_by(|| author(variable("CLAUDE_CODE_ENTRYPOINT").as_deref()));
    Some(Hook {
        is_preview: name == "PreToolUse",
        instructions: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
        ..hook
    })
}

/// Whether a tool's result is of a command that was cut short or goes on, and so has neither passed
/// nor failed.
fn is_unfinished(result: &Value) -> bool {
    result["interrupted"] == true || result["backgroundTaskId"].is_string()
}

/// What a tool call did, if it is of a kind that is kept.
pub(super) fn tool(
    name: &str,
    input: &Value,
    cwd: &Value,
    output: String,
    failed: bool,
) -> Option<What> {
    let path = || {
        Some(resolve(
            cwd,
            ["file_path", "notebook_path"]
                .iter()
                .find_map(|field| input[field].as_str())?,
        ))
    };
    match name {
        "Bash" => Some(What::Command {
            command: string(&input["command"])?,
            output,
            failed: Some(failed),
        }),
        "Read" if !failed => Some(What::Read { path: path()? }),
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" if !failed => {
            Some(What::Edit { path: path()? })
        }
        _ => None,
    }
}
