//! Reading Claude Code's transcripts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;
use memcore::capture::{Event, What};
use memcore::internal::policy::is_machine_written;
use serde_json::{Value, json};

use super::reasons::{decode_refusal, decode_result, notified_reports};
use super::{author, decode_tool, is_unfinished};
use crate::hosts::ToolCall;
use crate::hosts::json::{block_texts, items, string, text_of};
use crate::hosts::transcript::{Reader, Session};

/// Kinds of line that hold nothing to keep.
const BOOKKEEPING: [&str; 18] = [
    "system",
    "progress",
    "file-history-snapshot",
    "queue-operation",
    "last-prompt",
    "permission-mode",
    "mode",
    "tag",
    "agent-name",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "prompt_snapshot",
    "atis-latch",
    "tools-used",
    "call-started",
    "cost-state",
];

/// Slash commands that the client handles itself, so that no hook sees them.
const BUILT_IN_COMMANDS: [&str; 14] = [
    "/model",
    "/compact",
    "/clear",
    "/config",
    "/resume",
    "/login",
    "/mcp",
    "/plugin",
    "/effort",
    "/rename",
    "/export",
    "/add-dir",
    "/permissions",
    "/theme",
];

/// How the error of a call starts if the call was refused or interrupted, and did not run to its
/// end.
const REFUSALS: [&str; 5] = [
    "The user doesn't want",
    "[Request interrupted",
    "<tool_use_error>",
    "Permission ",
    "This command requires",
];

pub fn recognises(line: &Value) -> bool {
    let has_known_field = ["sessionId", "leafUuid", "snapshot"]
        .iter()
        .any(|field| !line[field].is_null());
    line["type"].is_string() && has_known_field
}

pub fn new_reader(_: &Path) -> Box<dyn Reader> {
    Box::<Transcript>::default()
}

pub fn title_in(line: &Value) -> Option<String> {
    string(&line["customTitle"]).or_else(|| string(&line["aiTitle"]))
}

/// A tool call that waits for its result.
struct PendingCall {
    name: String,
    /// Only the fields of the input that an event needs.
    input: Value,
    cwd: Value,
}

impl PendingCall {
    /// The call, taken to have succeeded with this output.
    fn with_output(&self, output: String) -> ToolCall<'_> {
        ToolCall {
            name: &self.name,
            input: &self.input,
            cwd: &self.cwd,
            output,
            failed: false,
        }
    }
}

#[derive(Default)]
struct Transcript {
    session: Session,
    /// By the id of the call.
    pending_calls: BTreeMap<String, PendingCall>,
    /// The id of the message that the pending answer is part of.
    answer_message_id: Value,
    title: Option<String>,
    /// Whether a turn has begun outside a subagent.
    has_main_thread: bool,
    /// The pull requests that the client linked to this turn, by their addresses.
    pending_links: BTreeMap<String, Event>,
    /// The addresses of the pull requests that have an event.
    known_links: HashSet<String>,
    /// The id of the latest prompt that followed each line, by that line's id.
    prompt_after: HashMap<String, String>,
}

impl Reader for Transcript {
    fn read_line(&mut self, line: &Value) -> bool {
        self.update_session(line);
        match line["type"].as_str().unwrap_or_default() {
            "user" => self.read_user_message(line),
            "assistant" => self.read_assistant_message(line),
            "attachment" => self.read_attachment(line),
            "pr-link" => self.read_link(line),
            "ai-title" | "custom-title" => self.title = title_in(line),
            // Older clients put other sessions' titles in these lines too, so they are not used.
            "summary" => {}
            kind => return BOOKKEEPING.contains(&kind),
        }
        true
    }

    fn finish(&mut self) {
        // A read whose result is missing changed nothing either way. Other calls may never have
        // run.
        for (id, call) in std::mem::take(&mut self.pending_calls) {
            if call.name == "Read"
                && let Some(what) = decode_tool(call.with_output(String::new()))
            {
                self.session.push(what, Some(&id));
            }
        }
        self.add_links();
        if self.has_main_thread {
            self.session.end(self.title.take());
        }
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl Transcript {
    /// Takes what a line of any kind may say about the session.
    fn update_session(&mut self, line: &Value) {
        let session = &mut self.session;
        if let Some(id) = string(&line["sessionId"]) {
            session.id = id;
        }
        if let Some(cwd) = string(&line["cwd"]) {
            session.cwd = Some(cwd.into());
        }
        if session.folder.is_none() {
            session.folder.clone_from(&session.cwd);
        }
        session.update_time(&line["timestamp"]);
        session.update_branch(&line["gitBranch"]);
        if let Some(entry_point) = line["entrypoint"].as_str() {
            session.author = author(entry_point);
        }
    }

    /// A message that is typed while the agent works joins the turn under way.
    fn read_attachment(&mut self, line: &Value) {
        let attachment = &line["attachment"];
        let is_queued_prompt =
            attachment["type"] == "queued_command" && attachment["commandMode"] == "prompt";
        if is_queued_prompt && is_main_thread(line) {
            let text = typed_text(&attachment["prompt"]);
            self.session
                .push(What::Prompt { text }, line["uuid"].as_str());
        }
        if attachment["type"] == "queued_command" {
            self.add_reports(&attachment["prompt"]);
        }
    }

    fn add_reports(&mut self, prompt: &Value) {
        for report in notified_reports(&text_of(prompt)) {
            self.session.push(report, None);
        }
    }

    /// The client repeats a link, and may write it before the result of the command that opened the
    /// pull request. So it waits for the end of the turn.
    fn read_link(&mut self, line: &Value) {
        let Some(url) = string(&line["prUrl"]) else {
            return;
        };
        let what = What::Command {
            command: "gh pr create".into(),
            output: url.clone(),
            failed: Some(false),
        };
        let event = self.session.event(what, Some(&url));
        self.pending_links.entry(url).or_insert(event);
    }

    /// Adds the linked pull requests that no command was seen to open.
    fn add_links(&mut self) {
        for (url, event) in std::mem::take(&mut self.pending_links) {
            if self.known_links.insert(url) {
                self.session.push_event(event);
            }
        }
    }

    fn note_opened_links(&mut self, call: &ToolCall) {
        let command = call.input["command"].as_str().unwrap_or_default();
        if command.contains("pr create") || command.contains("mr create") {
            let urls = call.output.lines().filter(|line| line.starts_with("http"));
            self.known_links.extend(urls.map(|url| url.trim().into()));
        }
    }

    /// A line of the user's is a prompt, a compaction's summary, or the results of tool calls.
    fn read_user_message(&mut self, line: &Value) {
        let content = &line["message"]["content"];
        if !is_main_thread(line) {
            if let Some(turn) = turn_id(line) {
                self.session.turn = Some(turn);
            }
        } else if is_prompt(line) {
            self.start_turn(line);
        } else if line["isCompactSummary"] == true && line["isMeta"] != true {
            let text = text_of(content);
            self.session.push(What::Compaction { text }, None);
        }
        for result in blocks_of_type(content, "tool_result") {
            self.read_tool_result(line, result);
        }
    }

    fn start_turn(&mut self, line: &Value) {
        self.add_links();
        self.session.end_turn();
        self.session.turn = turn_id(line);
        self.has_main_thread = true;

        let text = typed_text(&line["message"]["content"]);
        let is_from_host = line["promptSource"] == "system" && !is_machine_written(&text);
        if !is_from_host && !is_machine_written(&text) {
            self.note_rewind(line);
        }
        let first_word = text.split(' ').next().unwrap_or_default();
        if !is_from_host && !BUILT_IN_COMMANDS.contains(&first_word) {
            self.session
                .push(What::Prompt { text }, line["uuid"].as_str());
        }
        self.add_reports(&line["message"]["content"]);
    }

    /// A rewind writes no line. It shows when a prompt follows the same line as an earlier one.
    fn note_rewind(&mut self, prompt: &Value) {
        let Some(parent) = string(&prompt["parentUuid"]) else {
            return;
        };
        let id = string(&prompt["uuid"]).unwrap_or_default();
        if let Some(earlier) = self.prompt_after.insert(parent, id.clone())
            && earlier != id
            && let Some(position) = self.session.position_of(&earlier)
        {
            self.session.rewind_to(position);
        }
    }

    fn read_tool_result(&mut self, line: &Value, result: &Value) {
        let id = result["tool_use_id"].as_str().unwrap_or_default();
        if let Some(refusal) = decode_refusal(result) {
            self.session.push(refusal, Some(id));
        }
        let Some(pending) = self.pending_calls.remove(id) else {
            return;
        };
        let mut call = pending.with_output(text_of(&result["content"]));
        call.failed = result["is_error"] == true;
        let was_refused =
            call.failed && REFUSALS.iter().any(|start| call.output.starts_with(start));
        if was_refused || is_unfinished(&line["toolUseResult"]) {
            return;
        }
        self.note_opened_links(&call);
        // A subagent's transcript has only the text of a result.
        let details = line.get("toolUseResult").unwrap_or(result);
        let reason = decode_result(call.name, call.input, details).filter(|_| !call.failed);
        if let Some(what) = reason.or_else(|| decode_tool(call)) {
            self.session.push(what, Some(id));
        }
    }

    fn read_assistant_message(&mut self, line: &Value) {
        let message = &line["message"];
        let is_from_model = line["isApiErrorMessage"] != true && message["model"] != "<synthetic>";
        if is_main_thread(line) && is_from_model {
            self.read_answer(message);
        }
        for call in blocks_of_type(&message["content"], "tool_use") {
            // The assistant goes on working, so what it said was not its answer.
            if is_main_thread(line) {
                self.session.pending_answer = None;
            }
            self.add_pending_call(call, &line["cwd"]);
        }
    }

    fn read_answer(&mut self, message: &Value) {
        let mut text = text_of(&message["content"]);
        if text.is_empty() {
            return;
        }
        // One message is written as several lines, with a block in each.
        let id = &message["id"];
        let continues_answer = !id.is_null() && *id == self.answer_message_id;
        if continues_answer
            && let Some(answer) = &self.session.pending_answer
            && let What::Answer { text: earlier } = &answer.what
        {
            text = format!("{earlier}\n{text}");
        }
        self.session.set_pending_answer(text);
        self.answer_message_id = id.clone();
    }

    fn add_pending_call(&mut self, call: &Value, cwd: &Value) {
        let Some(id) = string(&call["id"]) else {
            return;
        };
        let Some(name) = string(&call["name"]) else {
            return;
        };
        let input = json!({
            "command": call["input"]["command"],
            "file_path": call["input"]["file_path"],
            "notebook_path": call["input"]["notebook_path"],
            "plan": call["input"]["plan"],
        });
        let cwd = cwd.clone();
        self.pending_calls
            .insert(id, PendingCall { name, input, cwd });
    }
}

/// Whether a line is the agent's own, and not a subagent's.
fn is_main_thread(line: &Value) -> bool {
    line["isSidechain"] != true
}

/// Whether a line of the user's starts a turn.
pub fn is_prompt(line: &Value) -> bool {
    let mut results = blocks_of_type(&line["message"]["content"], "tool_result");
    let is_added_by_client = line["isMeta"] == true || line["isCompactSummary"] == true;
    is_main_thread(line) && results.next().is_none() && !is_added_by_client
}

/// A subagent of an older client names no turn, so its work is a turn of its own.
fn turn_id(line: &Value) -> Option<String> {
    string(&line["promptId"]).or_else(|| string(&line["agentId"]))
}

pub fn blocks_of_type<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(content)
        .iter()
        .filter(move |block| block["type"] == kind)
}

/// A prompt as the user typed it: a slash command unexpanded, and without what an editor attached.
fn typed_text(content: &Value) -> String {
    let text = match string(content) {
        Some(text) => text,
        None => block_texts(content)
            .filter(|text| !is_attached(text))
            .join("\n"),
    };
    if text.starts_with("<command-")
        && let Some(command) = inside_tag(&text, "command-name")
    {
        let arguments = inside_tag(&text, "command-args").unwrap_or_default();
        return format!("{command} {arguments}").trim().into();
    }
    text
}

/// Whether the client or an editor added this block to a prompt.
fn is_attached(block: &str) -> bool {
    block.starts_with("<ide_") || block.starts_with("<system-reminder>")
}

fn inside_tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    let (inside, _) = rest.split_once(&format!("</{name}>"))?;
    Some(inside)
}
