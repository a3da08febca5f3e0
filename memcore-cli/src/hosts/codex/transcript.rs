//! Codex's rollouts. Newer ones list finished items; older ones, the model's calls and their
//! outputs.

use std::collections::HashMap;
use std::path::Path;

use memcore::capture::{Author, What};
use serde_json::Value;

use super::{command, patched};
use crate::hosts::{Reader, Session, resolve, string, text_of};

const BOOKKEEPING: [&str; 4] = [
    "turn_context",
    "world_state",
    "token_usage_record",
    "inter_agent_communication_metadata",
];

/// The end of what Codex puts before each summary.
const PREAMBLE_END: &str = "assist with your own analysis:";

pub fn recognises(line: &Value) -> bool {
    line["payload"].is_object()
        && ["session_meta", "event_msg", "response_item"]
            .iter()
            .any(|kind| line["type"] == *kind)
}

pub fn reader(_: &Path) -> Box<dyn Reader> {
    Box::<Rollout>::default()
}

/// Who writes the prompts of the session that has this `session_meta`.
fn author(meta: &Value) -> Author {
    if meta["source"] == "exec" || meta["originator"] == "codex_exec" {
        Author::Script
    } else {
        Author::Person
    }
}

/// The same for the session whose rollout is at `path`. A hook's payload does not say.
pub fn author_of(path: &Path) -> Option<Author> {
    let file = std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    let (_, first_line) = memcore::transfer::lines(std::io::BufReader::new(file)).next()?;
    Some(author(&crate::hosts::parse(&first_line.ok()?)?["payload"]))
}

/// A call that waits for its output.
enum Call {
    /// A command, with its call's id and folder.
    Shell(String, String, Value),
    Patch(Vec<What>),
}

#[derive(Default)]
struct Rollout {
    session: Session,
    cwd: Value,
    is_subagent: bool,
    /// By the id of a call, or of a process that is still running.
    calls: HashMap<String, Call>,
}

impl Reader for Rollout {
    fn line(&mut self, line: &Value) -> bool {
        let (payload, session) = (&line["payload"], &mut self.session);
        session.note_time(&line["timestamp"]);
        match line["type"].as_str().unwrap_or_default() {
            "session_meta" if session.id.is_empty() => {
                let parent = string(&payload["parent_thread_id"]).or_else(|| {
                    string(&payload["source"]["subagent"]["thread_spawn"]["parent_thread_id"])
                });
                self.is_subagent = !payload["source"]["subagent"].is_null();
                session.id = parent
                    .filter(|_| self.is_subagent)
                    .or_else(|| string(&payload["id"]))
                    .unwrap_or_default();
                (session.folder, session.remote) = (
                    string(&payload["cwd"]).map(Into::into),
                    string(&payload["git"]["repository_url"]),
                );
                session.author = author(payload);
                self.cwd = payload["cwd"].clone();
            }
            "event_msg" => self.event(payload),
            "response_item" => self.call(payload).unwrap_or_default(),
            "compacted" => {
                let summary = payload["message"]
                    .as_str()
                    .and_then(|text| text.rsplit(PREAMBLE_END).next());
                summary
                    .filter(|text| !text.is_empty())
                    .into_iter()
                    .for_each(|text| session.push(What::Compaction { text: text.into() }, None))
            }
            kind => return kind == "session_meta" || BOOKKEEPING.contains(&kind),
        }
        true
    }

    fn finish(&mut self) {
        if !self.is_subagent {
            self.session.end(None);
        }
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

/// The script of `["bash", "-lc", script]`, or any other command as one line.
fn script(command: &Value) -> Option<String> {
    let words: Vec<_> = command
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    match words[..] {
        [] => string(command),
        [_, "-lc" | "-c" | "-Command", script] => Some(script.into()),
        _ => Some(words.join(" ")),
    }
}

impl Rollout {
    fn event(&mut self, payload: &Value) {
        let (item, session) = (&payload["item"], &mut self.session);
        let (id, text) = (
            item["id"].as_str(),
            string(&payload["message"]).unwrap_or_else(|| text_of(&item["content"])),
        );
        match item["type"]
            .as_str()
            .or(payload["type"].as_str())
            .unwrap_or_default()
        {
            "task_started" => {
                session.end_turn();
                session.turn = string(&payload["turn_id"]);
            }
            "user_message" | "UserMessage" if !self.is_subagent => {
                session.end_turn();
                // A fork copies the turn's id, so that is what shows a prompt to be a copy.
                let id = session.turn.clone().or(session.at.map(|at| at.to_string()));
                let text = text
                    .rsplit_once("## My request for Codex:")
                    .map_or(text.as_str(), |(_, typed)| typed)
                    .into();
                session.push(What::Prompt { text }, id.as_deref());
            }
            "agent_message" | "AgentMessage" if !self.is_subagent => {
                let is_aside = payload["phase"] == "commentary" || item["phase"] == "commentary";
                session.answer = (!is_aside).then(|| session.event(What::Answer { text }, None));
            }
            "turn_aborted" => session.answer = None,
            "CommandExecution" if item["exit_code"].is_number() => {
                let (output, failed) = (
                    text_of(&item["aggregated_output"]),
                    Some(item["exit_code"] != 0),
                );
                script(&item["command"]).into_iter().for_each(|line| {
                    session.push(command(line, output.clone(), failed, &self.cwd), id)
                });
            }
            "FileChange" if item["status"] != "failed" && item["status"] != "declined" => {
                let paths = item["changes"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(path, _)| resolve(&self.cwd, path));
                paths.for_each(|path| session.push(What::Edit { path }, id));
            }
            _ => {}
        }
    }

    fn call(&mut self, payload: &Value) -> Option<()> {
        let id = string(&payload["call_id"])?;
        if !payload["output"].is_null() {
            return self.output(&id, &payload["output"]);
        }
        let arguments: Value = payload["arguments"]
            .as_str()
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let cwd = if arguments["workdir"].is_string() {
            &arguments["workdir"]
        } else {
            &self.cwd
        };
        let call = match payload["name"].as_str()? {
            "shell" | "shell_command" | "exec_command" => Call::Shell(
                script(&arguments["cmd"]).or_else(|| script(&arguments["command"]))?,
                id.clone(),
                cwd.clone(),
            ),
            "apply_patch" => Call::Patch(patched(
                payload["input"].as_str().or(arguments["input"].as_str())?,
                cwd,
            )),
            "write_stdin" => self.calls.remove(&arguments["session_id"].to_string())?,
            _ => return None,
        };
        self.session.answer = None;
        self.calls.insert(id, call);
        Some(())
    }

    fn output(&mut self, id: &str, output: &Value) -> Option<()> {
        let (call, text) = (self.calls.remove(id)?, text_of(output));
        let wrapped: Value = serde_json::from_str(&text).unwrap_or_default();
        let (header, body) = text.split_once("Output:\n").unwrap_or((&text, ""));
        let after = |label: &str| Some(header.split_once(label)?.1.lines().next()?.trim());
        let code = wrapped["metadata"]["exit_code"].as_i64().or_else(|| {
            after("exited with code ")
                .or_else(|| after("Exit code: "))?
                .parse()
                .ok()
        });
        match call {
            Call::Shell(..) if code.is_none() => drop(
                self.calls
                    .insert(after("running with session ID ")?.into(), call),
            ),
            Call::Shell(line, id, cwd) => {
                let output = wrapped["output"].as_str().unwrap_or(body).into();
                self.session.push(
                    command(line, output, Some(code != Some(0)), &cwd),
                    Some(&id),
                );
            }
            Call::Patch(edits) if code == Some(0) || text.starts_with("Success") => edits
                .into_iter()
                .for_each(|edit| self.session.push(edit, Some(id))),
            Call::Patch(_) => {}
        }
        Some(())
    }
}
