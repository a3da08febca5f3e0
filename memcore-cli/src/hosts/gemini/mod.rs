//! Gemini CLI: its hooks and settings.

mod transcript;

use std::path::PathBuf;

use memcore::capture::{Author, What};
use memcore::context::Moment;
use serde_json::{Value, json};

use super::{Hook, Host, Transcripts, resolve, string, text_of};
use crate::install::{Edit, Setup};

pub static HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    afterwards: None,
    program: "gemini",
    settings,
    is_agent_shell: || super::is_set("GEMINI_CLI"),
    edits,
    hooks: Some(decode),
    transcripts: Some(Transcripts {
        folders: || vec![settings().join("tmp")],
        recognises: transcript::recognises,
        reader: transcript::reader,
    }),
    diagnose: None,
};

const EVENTS: [(&str, Option<&str>); 5] = [
    ("SessionStart", None),
    ("BeforeAgent", None),
    (
        "AfterTool",
        Some("read_file|replace|write_file|run_shell_command"),
    ),
    ("AfterAgent", None),
    ("SessionEnd", None),
];

/// How it reports a command that has neither passed nor failed.
const UNFINISHED: [&str; 5] = [
    "Command was automatically cancelled",
    "Command was cancelled by user",
    "Command moved to background",
    "Command is running in background",
    "Signal: ",
];

fn settings() -> PathBuf {
    super::folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn edits(setup: &Setup) -> Vec<Edit> {
    let file = setup
        .project
        .as_ref()
        .map_or_else(settings, |root| root.join(".gemini"))
        .join("settings.json");
    let command = if cfg!(windows) {
        setup.powershell_hook(&HOST)
    } else {
        setup.hook(&HOST)
    };
    // Its timeouts are in milliseconds.
    let mut edits = setup.hook_groups(&command, &file, &EVENTS, 10_000);
    edits.push(Edit::key(
        &file,
        &["mcpServers", "memcore"],
        setup.server(json!({})),
    ));
    edits
}

fn decode(payload: &Value) -> Option<Hook> {
    let (what, moment) = match payload["hook_event_name"].as_str()? {
        // Context at the start makes Gemini drop the user's message on resume, so the brief comes
        // with a prompt.
        "SessionStart" => (What::Start, None),
        "BeforeAgent" => (
            What::Prompt {
                text: typed(&string(&payload["prompt"])?),
            },
            Some(Moment::BriefAndPrompt),
        ),
        "AfterTool" => {
            let (name, response) = (payload["tool_name"].as_str()?, &payload["tool_response"]);
            (
                tool(
                    name,
                    &payload["tool_input"],
                    &payload["cwd"],
                    &text_of(&response["llmContent"]),
                    !response["error"].is_null(),
                )?,
                Some(Moment::File),
            )
        }
        "AfterAgent" => (
            What::Answer {
                text: string(&payload["prompt_response"])
                    .filter(|text| text != "[no response text]")?,
            },
            None,
        ),
        "SessionEnd" => (What::End { title: None }, None),
        _ => return None,
    };
    Some(Hook {
        instructions: &["GEMINI.md"],
        ..Hook::new(payload, "turn_id", vec![what], moment)
            .launched_in("GEMINI_PROJECT_DIR")
            .written_by(author)
    })
}

/// Who writes the prompts of the client that runs this hook. Only its command line shows that it is
/// headless.
fn author() -> Author {
    let arguments = parent_arguments().unwrap_or_default();
    let mut words = arguments
        .split(['\0', ' '])
        .skip_while(|word| !word.contains("gemini"));
    let is_headless =
        words.any(|word| ["-p", "--prompt"].contains(&word) || word.starts_with("--prompt="));
    if is_headless {
        Author::Script
    } else {
        Author::Person
    }
}

#[cfg(target_os = "linux")]
fn parent_arguments() -> Option<String> {
    std::fs::read_to_string(format!(
        "/proc/{}/cmdline",
        std::os::unix::process::parent_id()
    ))
    .ok()
}

#[cfg(all(unix, not(target_os = "linux")))]
fn parent_arguments() -> Option<String> {
    let parent = std::os::unix::process::parent_id().to_string();
    let listed = std::process::Command::new("ps")
        .args(["-o", "args=", "-p", &parent])
        .output()
        .ok()?;
    String::from_utf8(listed.stdout).ok()
}

#[cfg(not(unix))]
fn parent_arguments() -> Option<String> {
    None
}

/// A prompt without the files that it names with `@`, which Gemini appends to it.
fn typed(prompt: &str) -> String {
    prompt
        .split("--- Content from referenced ")
        .next()
        .unwrap_or_default()
        .into()
}

/// What a tool call did, if it is of a kind that is kept.
fn tool(name: &str, input: &Value, cwd: &Value, output: &str, failed: bool) -> Option<What> {
    let path = || {
        Some(resolve(
            cwd,
            input["file_path"]
                .as_str()
                .or(input["absolute_path"].as_str())?,
        ))
    };
    match name {
        "run_shell_command"
            if UNFINISHED
                .iter()
                .any(|start| output.lines().any(|line| line.starts_with(start))) =>
        {
            None
        }
        "run_shell_command" => {
            let code = output
                .lines()
                .rev()
                .find_map(|line| line.strip_prefix("Exit Code: "));
            let is_frame = |line: &str| {
                line.contains("untrusted_context>")
                    || line.starts_with("Exit Code: ")
                    || line.starts_with("Process Group PGID")
            };
            let lines: Vec<_> = output
                .lines()
                .filter(|line| !is_frame(line))
                .map(|line| line.strip_prefix("Output: ").unwrap_or(line))
                .collect();
            Some(What::Command {
                command: string(&input["command"])?,
                output: lines.join("\n"),
                failed: Some(failed || code.is_some_and(|code| code != "0")),
            })
        }
        "read_file" if !failed => Some(What::Read { path: path()? }),
        "replace" | "write_file" if !failed => Some(What::Edit { path: path()? }),
        _ => None,
    }
}
