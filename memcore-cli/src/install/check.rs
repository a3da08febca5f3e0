//! Checking a host's setup by running what its settings name.

use std::process::Stdio;
use std::time::Duration;

use memcore::{ErrorKind, Result};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Setup, Shape, hook_command};
use crate::hook::PROBE;
use crate::hosts::Host;

/// Runs the hook and the MCP handshake that the settings of `host` name. Says what works, or what
/// does not and how to mend it. Nothing is recorded.
pub async fn check(host: &Host, setup: &Setup) -> Result<&'static str> {
    let reinstall = format!("run `memcore install {}`", host.name);
    let (mut hook, mut server) = (None, Value::Null);
    for edit in host.edits(setup) {
        let missing = || {
            ErrorKind::NotFound
                .error(format!(
                    "{} lacks memcore's entry {}",
                    edit.file.display(),
                    edit.path.join(".")
                ))
                .hint(&reinstall)
        };
        match (edit.shape, edit.current()?.ok_or_else(missing)?) {
            (Shape::Key, entry) => server = entry,
            (Shape::File, contents) if contents == edit.value => hook = Some(setup.hook(host)),
            (Shape::File, _) => {
                return Err(ErrorKind::Invalid
                    .error(format!("{} is out of date", edit.file.display()))
                    .hint(&reinstall));
            }
            (_, entry) => hook = hook.or(hook_command(&entry).map(Into::into)),
        }
    }
    if let Some(hook) = &hook {
        let mut shell = Command::new(if hook.starts_with(['$', '&']) {
            "powershell"
        } else {
            "sh"
        });
        shell.args(["-c", hook]);
        let answer = exchange(shell, &json!({"hook_event_name": PROBE})).await;
        answer.map_err(|error| {
            error
                .at(format!("the hook `{hook}` does not work"))
                .hint(&reinstall)
        })?;
    }
    let words: Vec<_> = [&server["command"], &server["args"]]
        .into_iter()
        .flat_map(|part| {
            part.as_array()
                .map_or(std::slice::from_ref(part), Vec::as_slice)
        })
        .filter_map(Value::as_str)
        .collect();
    let mut command = Command::new(words.first().unwrap_or(&""));
    let environment = ["env", "environment"]
        .into_iter()
        .filter_map(|name| server[name].as_object())
        .flatten();
    command
        .args(words.iter().skip(1))
        .envs(environment.filter_map(|(name, value)| Some((name, value.as_str()?))));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "memcore doctor", "version": memcore::VERSION}});
    let answer = exchange(
        command,
        &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
    )
    .await;
    answer.map_err(|error| {
        error
            .at(format!(
                "the MCP server `{}` does not work",
                words.join(" ")
            ))
            .hint(&reinstall)
    })?;
    match host.diagnose.and_then(|diagnose| diagnose(setup)) {
        Some(problem) => Err(problem),
        None => Ok(if hook.is_some() {
            "the hook and the MCP server answer"
        } else {
            "the MCP server answers"
        }),
    }
}

/// Sends one line of JSON to a program, and expects one with a `result`.
async fn exchange(mut command: Command, message: &Value) -> Result<()> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let (mut line, streams) = (String::new(), child.stdin.take().zip(child.stdout.take()));
    if let Some((mut input, output)) = streams {
        let _ = input.write_all(format!("{message}\n").as_bytes()).await;
        drop(input);
        let _ = tokio::time::timeout(
            Duration::from_secs(10),
            BufReader::new(output).read_line(&mut line),
        )
        .await;
    }
    let answered =
        serde_json::from_str::<Value>(&line).is_ok_and(|answer| !answer["result"].is_null());
    if answered {
        Ok(())
    } else {
        Err(ErrorKind::Unavailable.error("it gave no answer"))
    }
}
