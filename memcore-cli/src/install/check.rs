//! Checking a host's setup by running what its settings name.

use std::process::Stdio;
use std::time::Duration;

use memcore::{Error, ErrorKind, Result};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::edit::{Shape, find_hook_command};
use super::settings::read_entry;
use super::setup::Setup;
use crate::hook::PROBE;
use crate::hosts::Host;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// What a host's settings tell it to run.
#[derive(Default)]
struct Installed {
    hook_command: Option<String>,
    server_entry: Value,
}

/// Runs the hook and the MCP handshake that the settings of `host` name. It says what works, or
/// what does not and how to mend it. Nothing is recorded.
pub async fn check(host: &Host, setup: &Setup) -> Result<&'static str> {
    let installed = read_installed(host, setup)?;
    if let Some(command) = &installed.hook_command {
        check_hook(command)
            .await
            .map_err(|error| with_reinstall_hint(error, host))?;
    }
    check_server(&installed.server_entry)
        .await
        .map_err(|error| with_reinstall_hint(error, host))?;
    if let Some(diagnose) = host.diagnose
        && let Some(problem) = diagnose(setup)
    {
        return Err(problem);
    }
    if installed.hook_command.is_some() {
        Ok("the hook and the MCP server answer")
    } else {
        Ok("the MCP server answers")
    }
}

fn with_reinstall_hint(error: Error, host: &Host) -> Error {
    error.hint(format!("run `memcore install {}`", host.name))
}

/// Reads the host's settings. It fails if an entry is missing or out of date.
fn read_installed(host: &Host, setup: &Setup) -> Result<Installed> {
    let mut installed = Installed::default();
    for edit in host.edits(setup) {
        let file = edit.file.display();
        let Some(entry) = read_entry(&edit)? else {
            let path = edit.path.join(".");
            let error = ErrorKind::NotFound.error(format!("{file} lacks memcore's entry {path}"));
            return Err(with_reinstall_hint(error, host));
        };
        match edit.shape {
            Shape::Key => installed.server_entry = entry,
            Shape::File if entry != edit.value => {
                let error = ErrorKind::Invalid.error(format!("{file} is out of date"));
                return Err(with_reinstall_hint(error, host));
            }
            // The file is a plugin that runs the hook.
            Shape::File => installed.hook_command = Some(setup.hook_command(host)),
            Shape::Item | Shape::Required => {
                if installed.hook_command.is_none() {
                    installed.hook_command = find_hook_command(&entry).map(Into::into);
                }
            }
        }
    }
    Ok(installed)
}

async fn check_hook(hook_command: &str) -> Result<()> {
    let is_powershell = hook_command.starts_with(['$', '&']);
    let mut shell = Command::new(if is_powershell { "powershell" } else { "sh" });
    shell.args(["-c", hook_command]);
    expect_answer(shell, &json!({"hook_event_name": PROBE}))
        .await
        .map_err(|error| error.at(format!("the hook `{hook_command}` does not work")))
}

async fn check_server(entry: &Value) -> Result<()> {
    let words = server_command_line(entry);
    let mut command = Command::new(words.first().unwrap_or(&""));
    command.args(words.iter().skip(1));
    for field in ["env", "environment"] {
        let Some(variables) = entry[field].as_object() else {
            continue;
        };
        for (name, value) in variables {
            if let Some(value) = value.as_str() {
                command.env(name, value);
            }
        }
    }
    let initialize = json!({
        "jsonrpc": "2.0",
        "id": 0,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "memcore doctor", "version": memcore::VERSION},
        },
    });
    expect_answer(command, &initialize).await.map_err(|error| {
        error.at(format!(
            "the MCP server `{}` does not work",
            words.join(" ")
        ))
    })
}

/// The program and arguments of a server's entry. Either field may be a string or a list.
fn server_command_line(entry: &Value) -> Vec<&str> {
    let mut words = Vec::new();
    for field in ["command", "args"] {
        match &entry[field] {
            Value::String(word) => words.push(word.as_str()),
            Value::Array(list) => words.extend(list.iter().filter_map(Value::as_str)),
            _ => {}
        }
    }
    words
}

/// Sends one line of JSON to a program, and expects one with a `result`.
async fn expect_answer(mut command: Command, message: &Value) -> Result<()> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    // The program's input is closed at the end of this block, which a hook waits for.
    if let Some(mut input) = child.stdin.take() {
        let _ = input.write_all(format!("{message}\n").as_bytes()).await;
    }
    let mut line = String::new();
    if let Some(output) = child.stdout.take() {
        let _ = timeout(ANSWER_TIMEOUT, BufReader::new(output).read_line(&mut line)).await;
    }
    let answer: Value = serde_json::from_str(&line).unwrap_or_default();
    if answer["result"].is_null() {
        return Err(ErrorKind::Unavailable.error("it gave no answer"));
    }
    Ok(())
}
