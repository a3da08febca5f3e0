//! Reading Gemini CLI's transcripts, which it calls chats.
//!
//! A message is written again as it grows, so each tool call is taken once, when it has ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use memcore::capture::What;
use serde_json::Value;

use super::{decode_tool, typed_text};
use crate::hosts::ToolCall;
use crate::hosts::json::{items, string, text_of};
use crate::hosts::transcript::{Reader, Session};

/// How many of a chat's ancestors, itself included, may hold the file that names its project.
const MAX_ANCESTORS: usize = 4;

/// Whether a line is the header of a chat.
pub fn recognises(line: &Value) -> bool {
    line["sessionId"].is_string() && line["projectHash"].is_string()
}

pub fn new_reader(path: &Path) -> Box<dyn Reader> {
    let root = path
        .ancestors()
        .take(MAX_ANCESTORS)
        .find_map(|folder| std::fs::read_to_string(folder.join(".project_root")).ok());
    let session = Session {
        folder: root.map(|root| root.trim().into()),
        ..Session::default()
    };
    Box::new(Chat {
        session,
        path: path.into(),
        ..Chat::default()
    })
}

#[derive(Default)]
struct Chat {
    session: Session,
    path: PathBuf,
    is_subagent: bool,
    /// After a compaction's summary, the turns that it kept come again under new ids, up to the
    /// next change.
    is_replaying: bool,
    title: Option<String>,
    /// The ids of the prompts and tool calls that were taken.
    taken_ids: HashSet<String>,
}

impl Reader for Chat {
    fn read_line(&mut self, line: &Value) -> bool {
        self.session.update_time(&line["timestamp"]);
        match line["type"].as_str() {
            None if recognises(line) => self.read_header(line),
            None if is_change(line) => self.read_change(line),
            Some(_) if self.is_replaying => {}
            Some("user") => self.read_user_message(line),
            Some("gemini") => self.read_model_message(line),
            Some("info" | "warning" | "error") => {}
            _ => return false,
        }
        true
    }

    fn finish(&mut self) {
        if !self.is_subagent {
            self.session.end(self.title.take());
        }
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

/// Whether a line changes what earlier lines said.
fn is_change(line: &Value) -> bool {
    line["$set"].is_object() || line["$patch"].is_object() || line["$rewindTo"].is_string()
}

impl Chat {
    fn read_header(&mut self, line: &Value) {
        self.is_subagent = line["kind"] == "subagent";
        let chat_id = string(&line["sessionId"]);
        if self.is_subagent {
            // A subagent's chat is in a folder that is named after its parent's session.
            let folder_name = self.path.parent().and_then(Path::file_name);
            let parent_id = folder_name.map(|name| name.to_string_lossy().into());
            self.session.id = parent_id.or(chat_id.clone()).unwrap_or_default();
            self.session.turn = chat_id;
        } else {
            self.session.id = chat_id.unwrap_or_default();
            self.session.turn = None;
        }
    }

    /// Takes only the title and a rewind. A `$patch` is not applied: it can remove real prompts.
    fn read_change(&mut self, line: &Value) {
        if let Some(title) = string(&line["$set"]["summary"]) {
            self.title = Some(title);
        }
        let rewound = line["$rewindTo"].as_str();
        if let Some(position) = rewound.and_then(|id| self.session.position_of(id)) {
            self.session.rewind_to(position);
        }
        self.is_replaying = false;
    }

    fn read_user_message(&mut self, line: &Value) {
        let text = text_of(&line["content"]);
        if text.contains("<state_snapshot>") {
            self.is_replaying = true;
            if !self.is_subagent {
                self.session.push(What::Compaction { text }, None);
            }
            return;
        }
        if self.is_subagent || text.is_empty() {
            return;
        }
        let id = string(&line["id"]).unwrap_or_default();
        let is_new = self.taken_ids.insert(id.clone());
        if is_new {
            self.session.end_turn();
            let text = typed_text(text);
            self.session.push(What::Prompt { text }, Some(&id));
        }
    }

    fn read_model_message(&mut self, line: &Value) {
        let text = text_of(&line["content"]);
        let calls = items(&line["toolCalls"]);
        if calls.is_empty() && !text.is_empty() && !self.is_subagent {
            self.session.set_pending_answer(text);
        } else {
            self.session.pending_answer = None;
        }
        for call in calls {
            if call["status"] == "success" || call["status"] == "error" {
                self.read_ended_call(call);
            }
        }
    }

    fn read_ended_call(&mut self, call: &Value) {
        let response = &call["result"][0]["functionResponse"]["response"];
        let what = decode_tool(ToolCall {
            name: call["name"].as_str().unwrap_or_default(),
            input: &call["args"],
            cwd: &Value::Null,
            output: text_of(&response["output"]),
            failed: call["status"] == "error",
        });
        let Some(what) = what else {
            return;
        };
        let id = string(&call["id"]).unwrap_or_default();
        let is_new = self.taken_ids.insert(id.clone());
        if is_new {
            self.session.push(what, Some(&id));
        }
    }
}
