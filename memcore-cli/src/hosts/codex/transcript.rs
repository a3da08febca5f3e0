//! Reading Codex's transcripts, which it calls rollouts.
//!
//! Newer ones list finished items. Older ones list the model's calls and their outputs.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::Path;

use memcore::capture::{Author, What};
use memcore::transfer;
use serde_json::Value;

use super::{decode_command, decode_patch};
use crate::hosts::json::{items, parse_json, resolve_path, string, text_of};
use crate::hosts::transcript::{Reader, Session, open_regular_file};

/// Kinds of line that hold nothing to keep.
const BOOKKEEPING: [&str; 4] = [
    "turn_context",
    "world_state",
    "token_usage_record",
    "inter_agent_communication_metadata",
];

/// The end of what Codex puts before each summary.
const SUMMARY_PREAMBLE_END: &str = "assist with your own analysis:";
/// The end of what an editor puts before a prompt.
const PROMPT_PREAMBLE_END: &str = "## My request for Codex:";
/// The start and the end of what Codex puts before a subagent's final answer.
const REPORT_PREAMBLE_START: &str = "Message Type: FINAL_ANSWER";
const REPORT_PREAMBLE_END: &str = "Payload:\n";

pub fn recognises(line: &Value) -> bool {
    let has_known_type = matches!(
        line["type"].as_str(),
        Some("session_meta" | "event_msg" | "response_item")
    );
    has_known_type && line["payload"].is_object()
}

pub fn new_reader(_: &Path) -> Box<dyn Reader> {
    Box::<Rollout>::default()
}

/// Reads who writes the prompts of the session whose rollout is at `path`.
pub fn read_author(path: &Path) -> Option<Author> {
    let file = open_regular_file(path)?;
    let (_, first_line) = transfer::lines(BufReader::new(file)).next()?;
    let first_line = parse_json(&first_line.ok()?)?;
    Some(author(&first_line["payload"]))
}

/// Who writes the prompts of the session that has this `session_meta`.
fn author(meta: &Value) -> Author {
    if meta["source"] == "exec" || meta["originator"] == "codex_exec" {
        Author::Script
    } else {
        Author::Person
    }
}

/// A call that waits for its output.
enum PendingCall {
    Shell(ShellCall),
    Patch(Vec<What>),
}

struct ShellCall {
    /// The id of the call that started the command. Its output may come under a later call's.
    id: String,
    command: String,
    cwd: Value,
}

#[derive(Default)]
struct Rollout {
    session: Session,
    cwd: Value,
    is_subagent: bool,
    /// By the id of a call, or of a process that is still running.
    pending_calls: HashMap<String, PendingCall>,
}

impl Reader for Rollout {
    fn read_line(&mut self, line: &Value) -> bool {
        let payload = &line["payload"];
        self.session.update_time(&line["timestamp"]);
        match line["type"].as_str().unwrap_or_default() {
            "session_meta" => self.read_meta(payload),
            "event_msg" => self.read_event(payload),
            "response_item" if payload["type"] == "agent_message" => self.read_report(payload),
            "response_item" => self.read_response_item(payload),
            "compacted" => self.read_compaction(payload),
            kind => return BOOKKEEPING.contains(&kind),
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

impl Rollout {
    /// Only the first `session_meta` that has an id counts.
    fn read_meta(&mut self, meta: &Value) {
        if !self.session.id.is_empty() {
            return;
        }
        self.is_subagent = !meta["source"]["subagent"].is_null();
        self.session.id = if self.is_subagent
            && let Some(parent) = parent_id(meta)
        {
            parent
        } else {
            string(&meta["id"]).unwrap_or_default()
        };
        self.session.folder = string(&meta["cwd"]).map(Into::into);
        self.session.remote = string(&meta["git"]["repository_url"]);
        self.session.update_branch(&meta["git"]["branch"]);
        self.session.author = author(meta);
        self.cwd = meta["cwd"].clone();
    }

    fn read_compaction(&mut self, payload: &Value) {
        let message = payload["message"].as_str().unwrap_or_default();
        let summary = after_preamble(message, SUMMARY_PREAMBLE_END);
        if !summary.is_empty() {
            let text = summary.into();
            self.session.push(What::Compaction { text }, None);
        }
    }

    fn read_event(&mut self, payload: &Value) {
        let item = &payload["item"];
        let kind = item["type"].as_str().or(payload["type"].as_str());
        match kind.unwrap_or_default() {
            "task_started" => {
                self.session.end_turn();
                self.session.turn = string(&payload["turn_id"]);
            }
            "user_message" | "UserMessage" if !self.is_subagent => self.read_prompt(payload),
            "agent_message" | "AgentMessage" if !self.is_subagent => self.read_answer(payload),
            "turn_aborted" => self.session.pending_answer = None,
            "thread_rolled_back" => {
                let turns = payload["num_turns"].as_u64().unwrap_or_default() as usize;
                let position = self.session.rewinds.len().saturating_sub(turns);
                self.session.rewind_to(position);
            }
            "CommandExecution" => self.read_command_item(item),
            "FileChange" => self.read_file_change_item(item),
            _ => {}
        }
    }

    fn read_prompt(&mut self, payload: &Value) {
        let session = &mut self.session;
        session.end_turn();
        // A fork copies the turn's id, so that is what shows a prompt to be a copy.
        let id = session
            .turn
            .clone()
            .or(session.time.map(|time| time.to_string()));
        let text = after_preamble(&message_text(payload), PROMPT_PREAMBLE_END).into();
        session.push(What::Prompt { text }, id.as_deref());
    }

    fn read_answer(&mut self, payload: &Value) {
        if payload["phase"] == "commentary" || payload["item"]["phase"] == "commentary" {
            self.session.pending_answer = None;
        } else {
            self.session.set_pending_answer(message_text(payload));
        }
    }

    /// Takes the last of the messages that a subagent sends to the session.
    fn read_report(&mut self, payload: &Value) {
        let message = text_of(&payload["content"]);
        if !self.is_subagent
            && message.starts_with(REPORT_PREAMBLE_START)
            && let Some((_, report)) = message.split_once(REPORT_PREAMBLE_END)
        {
            let text = report.into();
            self.session.push(What::Report { text }, None);
        }
    }

    fn read_command_item(&mut self, item: &Value) {
        if item["exit_code"].is_number()
            && let Some(command) = command_line(&item["command"])
        {
            let output = text_of(&item["aggregated_output"]);
            let failed = Some(item["exit_code"] != 0);
            let what = decode_command(command, output, failed, &self.cwd);
            self.session.push(what, item["id"].as_str());
        }
    }

    fn read_file_change_item(&mut self, item: &Value) {
        if item["status"] == "failed" || item["status"] == "declined" {
            return;
        }
        let Some(changes) = item["changes"].as_object() else {
            return;
        };
        for path in changes.keys() {
            let path = resolve_path(&self.cwd, path);
            self.session.push(What::Edit { path }, item["id"].as_str());
        }
    }

    /// Reads a call of the model's, or the output of one.
    fn read_response_item(&mut self, payload: &Value) {
        let Some(id) = string(&payload["call_id"]) else {
            return;
        };
        if !payload["output"].is_null() {
            self.read_output(&id, &payload["output"]);
        } else if let Some(call) = self.read_call(&id, payload) {
            self.session.pending_answer = None;
            self.pending_calls.insert(id, call);
        }
    }

    /// Returns what waits for the output of this call, if it is of a kind that is kept.
    fn read_call(&mut self, id: &str, payload: &Value) -> Option<PendingCall> {
        let arguments = payload["arguments"].as_str().unwrap_or_default();
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let cwd = if arguments["workdir"].is_string() {
            &arguments["workdir"]
        } else {
            &self.cwd
        };
        match payload["name"].as_str()? {
            "shell" | "shell_command" | "exec_command" => {
                let command = command_line(&arguments["cmd"])
                    .or_else(|| command_line(&arguments["command"]))?;
                Some(PendingCall::Shell(ShellCall {
                    id: id.into(),
                    command,
                    cwd: cwd.clone(),
                }))
            }
            "apply_patch" => {
                let patch = payload["input"].as_str().or(arguments["input"].as_str())?;
                Some(PendingCall::Patch(decode_patch(patch, cwd)))
            }
            // This call goes on with a command that is still running.
            "write_stdin" => self
                .pending_calls
                .remove(&arguments["session_id"].to_string()),
            _ => None,
        }
    }

    fn read_output(&mut self, id: &str, output: &Value) {
        let Some(call) = self.pending_calls.remove(id) else {
            return;
        };
        let text = text_of(output);
        let output = CallOutput::parse(&text);
        match call {
            PendingCall::Shell(call) => self.read_shell_output(call, &output),
            PendingCall::Patch(edits) => {
                if output.exit_code() == Some(0) || text.starts_with("Success") {
                    for edit in edits {
                        self.session.push(edit, Some(id));
                    }
                }
            }
        }
    }

    fn read_shell_output(&mut self, call: ShellCall, output: &CallOutput) {
        if let Some(code) = output.exit_code() {
            let failed = Some(code != 0);
            let what = decode_command(call.command, output.printed().into(), failed, &call.cwd);
            self.session.push(what, Some(&call.id));
        } else if let Some(process_id) = output.header_value("running with session ID ") {
            self.pending_calls
                .insert(process_id.into(), PendingCall::Shell(call));
        }
    }
}

/// The output of a call. It is either JSON, or a header followed by what the command printed.
struct CallOutput<'a> {
    json: Value,
    header: &'a str,
    body: &'a str,
}

impl<'a> CallOutput<'a> {
    fn parse(text: &'a str) -> Self {
        let json = serde_json::from_str(text).unwrap_or_default();
        let (header, body) = text.split_once("Output:\n").unwrap_or((text, ""));
        Self { json, header, body }
    }

    /// The rest of the header's line after `label`.
    fn header_value(&self, label: &str) -> Option<&str> {
        let (_, rest) = self.header.split_once(label)?;
        rest.lines().next().map(str::trim)
    }

    fn exit_code(&self) -> Option<i64> {
        if let Some(code) = self.json["metadata"]["exit_code"].as_i64() {
            return Some(code);
        }
        let code = self
            .header_value("exited with code ")
            .or_else(|| self.header_value("Exit code: "))?;
        code.parse().ok()
    }

    fn printed(&self) -> &str {
        self.json["output"].as_str().unwrap_or(self.body)
    }
}

/// The id of the session that started a subagent.
fn parent_id(meta: &Value) -> Option<String> {
    let spawn = &meta["source"]["subagent"]["thread_spawn"];
    string(&meta["parent_thread_id"]).or_else(|| string(&spawn["parent_thread_id"]))
}

fn message_text(payload: &Value) -> String {
    string(&payload["message"]).unwrap_or_else(|| text_of(&payload["item"]["content"]))
}

/// What follows the last `preamble_end`, or the whole text if it has none.
fn after_preamble<'a>(text: &'a str, preamble_end: &str) -> &'a str {
    match text.rsplit_once(preamble_end) {
        Some((_, rest)) => rest,
        None => text,
    }
}

/// The script of `["bash", "-lc", script]`, or any other command as one line.
fn command_line(command: &Value) -> Option<String> {
    let words: Vec<_> = items(command).iter().filter_map(Value::as_str).collect();
    match words[..] {
        [] => string(command),
        [_, "-lc" | "-c" | "-Command", script] => Some(script.into()),
        _ => Some(words.join(" ")),
    }
}
