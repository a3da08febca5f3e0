//! Gemini CLI's chats. A message is written again as it grows, and each tool call is taken once it
//! has ended.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use memcore::capture::What;
use serde_json::Value;

use crate::hosts::{Reader, Session, string, text_of};

pub fn recognises(line: &Value) -> bool {
    line["sessionId"].is_string() && line["projectHash"].is_string()
}

pub fn reader(path: &Path) -> Box<dyn Reader> {
    let root = path
        .ancestors()
        .take(4)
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
    taken: HashSet<String>,
}

impl Reader for Chat {
    fn line(&mut self, line: &Value) -> bool {
        let session = &mut self.session;
        session.note_time(&line["timestamp"]);
        let (id, text) = (
            string(&line["id"]).unwrap_or_default(),
            text_of(&line["content"]),
        );
        match line["type"].as_str() {
            None if recognises(line) => {
                // A subagent's chat is in a folder that is named after its parent's session.
                self.is_subagent = line["kind"] == "subagent";
                let parent = self
                    .path
                    .parent()
                    .and_then(Path::file_name)
                    .filter(|_| self.is_subagent);
                session.id = parent
                    .map(|name| name.to_string_lossy().into())
                    .or_else(|| string(&line["sessionId"]))
                    .unwrap_or_default();
                session.turn = string(&line["sessionId"]).filter(|_| self.is_subagent);
            }
            // `$patch` is not applied: it can remove real prompts.
            None if line["$set"].is_object()
                || line["$patch"].is_object()
                || line["$rewindTo"].is_string() =>
            {
                (self.title, self.is_replaying) = (
                    string(&line["$set"]["summary"]).or(self.title.take()),
                    false,
                );
            }
            Some(_) if self.is_replaying => {}
            Some("user") if text.contains("<state_snapshot>") => {
                self.is_replaying = true;
                session.events.extend(
                    (!self.is_subagent).then(|| session.event(What::Compaction { text }, None)),
                );
            }
            Some("user")
                if !self.is_subagent && !text.is_empty() && self.taken.insert(id.clone()) =>
            {
                session.end_turn();
                session.push(
                    What::Prompt {
                        text: super::typed(&text),
                    },
                    Some(&id),
                );
            }
            Some("gemini") => {
                let calls = line["toolCalls"].as_array().map_or(&[][..], Vec::as_slice);
                session.answer = (calls.is_empty() && !text.is_empty() && !self.is_subagent)
                    .then(|| session.event(What::Answer { text }, None));
                for call in calls
                    .iter()
                    .filter(|call| call["status"] == "success" || call["status"] == "error")
                {
                    let (id, output) = (
                        string(&call["id"]).unwrap_or_default(),
                        text_of(&call["result"][0]["functionResponse"]["response"]["output"]),
                    );
                    let what = super::tool(
                        call["name"].as_str().unwrap_or_default(),
                        &call["args"],
                        &Value::Null,
                        &output,
                        call["status"] == "error",
                    );
                    what.filter(|_| self.taken.insert(id.clone()))
                        .into_iter()
                        .for_each(|what| session.push(what, Some(&id)));
                }
            }
            kind => return matches!(kind, Some("user" | "info" | "warning" | "error")),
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
