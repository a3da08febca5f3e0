//! Claude Code's transcripts.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use memcore::capture::What;
use memcore::internal::policy::is_machine_written;
use serde_json::{Value, json};

use crate::hosts::{Reader, Session, string, text_of};

/// Kinds of record that hold nothing to keep.
const BOOKKEEPING: [&str; 19] = [
    "system",
    "progress",
    "file-history-snapshot",
    "queue-operation",
    "last-prompt",
    "permission-mode",
    "mode",
    "pr-link",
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
const BUILT_IN: [&str; 14] = [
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

pub fn recognises(line: &Value) -> bool {
    line["type"].is_string()
        && ["sessionId", "leafUuid", "snapshot"]
            .iter()
            .any(|field| !line[field].is_null())
}

pub fn reader(_: &Path) -> Box<dyn Reader> {
    Box::<Transcript>::default()
}

fn title_in(line: &Value) -> Option<String> {
    string(&line["customTitle"]).or_else(|| string(&line["aiTitle"]))
}

/// The session's title, which the client repeats often enough to be near the end.
pub fn title(path: &Path) -> Option<String> {
    let (mut file, mut end) = (
        std::fs::File::open(Some(path).filter(|path| path.is_file())?).ok()?,
        Vec::new(),
    );
    file.seek(SeekFrom::Start(
        file.metadata().ok()?.len().saturating_sub(128 << 10),
    ))
    .ok()?;
    file.read_to_end(&mut end).ok()?;
    end.rsplit(|&byte| byte == b'\n')
        .filter(|line| line.len() < 600)
        .find_map(|line| title_in(&serde_json::from_slice(line).ok()?))
}

#[derive(Default)]
struct Transcript {
    session: Session,
    /// Tool calls that wait for their results: the name, the input that matters, and the folder.
    calls: BTreeMap<String, (String, Value, Value)>,
    /// The message that the pending answer is part of.
    message: Value,
    title: Option<String>,
    has_main_thread: bool,
}

impl Reader for Transcript {
    fn line(&mut self, line: &Value) -> bool {
        let session = &mut self.session;
        session.id = string(&line["sessionId"]).unwrap_or(std::mem::take(&mut session.id));
        session.folder = session
            .folder
            .take()
            .or_else(|| string(&line["cwd"]).map(Into::into));
        session.note_time(&line["timestamp"]);
        if let Some(entry_point) = line["entrypoint"].as_str() {
            session.author = super::author(Some(entry_point));
        }
        let (main_thread, attachment) = (line["isSidechain"] != true, &line["attachment"]);
        match line["type"].as_str().unwrap_or_default() {
            "user" => self.user(line, main_thread),
            "assistant" => self.assistant(line, main_thread),
            // A message typed while the agent works joins the turn under way.
            "attachment"
                if attachment["type"] == "queued_command"
                    && attachment["commandMode"] == "prompt"
                    && main_thread =>
            {
                session.push(
                    What::Prompt {
                        text: typed(&attachment["prompt"]),
                    },
                    line["uuid"].as_str(),
                );
            }
            "ai-title" | "custom-title" => self.title = title_in(line),
            // Older clients put other sessions' titles here too, so these are not used.
            "attachment" | "summary" => {}
            kind => return BOOKKEEPING.contains(&kind),
        }
        true
    }

    fn finish(&mut self) {
        // A read whose result is missing changed nothing either way. Other calls may never have
        // run.
        for (id, (name, input, cwd)) in std::mem::take(&mut self.calls)
            .into_iter()
            .filter(|(_, (name, ..))| name == "Read")
        {
            super::tool(&name, &input, &cwd, String::new(), false)
                .into_iter()
                .for_each(|what| self.session.push(what, Some(&id)));
        }
        if self.has_main_thread {
            self.session.end(self.title.take());
        }
    }

    fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}

impl Transcript {
    fn user(&mut self, line: &Value, main_thread: bool) {
        let (content, session) = (&line["message"]["content"], &mut self.session);
        let results: Vec<_> = content
            .as_array()
            .into_iter()
            .flatten()
            .filter(|block| block["type"] == "tool_result")
            .collect();
        // A subagent of an older client names no turn, so its work is a turn of its own.
        let turn = string(&line["promptId"]).or_else(|| string(&line["agentId"]));
        if !main_thread && (turn.is_some() || !self.has_main_thread) {
            session.turn = turn.or(session.turn.take());
        } else if results.is_empty() && main_thread && line["isMeta"] != true {
            let text = typed(content);
            if line["isCompactSummary"] == true {
                return session.push(
                    What::Compaction {
                        text: text_of(content),
                    },
                    None,
                );
            }
            session.end_turn();
            (session.turn, self.has_main_thread) = (turn, true);
            let by_host = line["promptSource"] == "system" && !is_machine_written(&text);
            if !by_host && !BUILT_IN.contains(&text.split(' ').next().unwrap_or_default()) {
                session.push(What::Prompt { text }, line["uuid"].as_str());
            }
        }
        for result in results {
            let id = result["tool_use_id"].as_str().unwrap_or_default();
            let Some((name, input, cwd)) = self.calls.remove(id) else {
                continue;
            };
            let (output, failed) = (text_of(&result["content"]), result["is_error"] == true);
            // Any other error is a refusal or an interruption: the command did not run to its end.
            let ran = !failed
                || ![
                    "The user doesn't want",
                    "[Request interrupted",
                    "<tool_use_error>",
                    "Permission ",
                    "This command requires",
                ]
                .iter()
                .any(|start| output.starts_with(start));
            if let Some(what) = super::tool(&name, &input, &cwd, output, failed)
                .filter(|_| ran && !super::is_unfinished(&line["toolUseResult"]))
            {
                session.push(what, Some(id));
            }
        }
    }

    fn assistant(&mut self, line: &Value, main_thread: bool) {
        let (message, session) = (&line["message"], &mut self.session);
        let text = text_of(&message["content"]);
        if main_thread
            && !text.is_empty()
            && line["isApiErrorMessage"] != true
            && message["model"] != "<synthetic>"
        {
            // One reply is several records, a block each.
            let earlier = session
                .answer
                .take()
                .filter(|_| self.message == message["id"] && !self.message.is_null());
            let text = if let Some(What::Answer { text: earlier }) = earlier.map(|event| event.what)
            {
                format!("{earlier}\n{text}")
            } else {
                text
            };
            (session.answer, self.message) = (
                Some(session.event(What::Answer { text }, None)),
                message["id"].clone(),
            );
        }
        for call in message["content"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|block| block["type"] == "tool_use")
        {
            session.answer.take_if(|_| main_thread);
            let input = &call["input"];
            let input = json!({"command": input["command"], "file_path": input["file_path"], "notebook_path": input["notebook_path"]});
            self.calls.extend(
                string(&call["id"])
                    .zip(string(&call["name"]))
                    .map(|(id, name)| (id, (name, input, line["cwd"].clone()))),
            );
        }
    }
}

/// A prompt as the user typed it: a slash command unexpanded, and without what an editor attached.
fn typed(content: &Value) -> String {
    let blocks = content
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|block| block["text"].as_str());
    let own: Vec<_> = blocks
        .filter(|text| !text.starts_with("<ide_") && !text.starts_with("<system-reminder>"))
        .collect();
    let text = string(content).unwrap_or_else(|| own.join("\n"));
    let tag = |name: &str| {
        Some(
            text.split_once(&format!("<{name}>"))?
                .1
                .split_once(&format!("</{name}>"))?
                .0,
        )
    };
    let command = tag("command-name").filter(|_| text.starts_with("<command-"));
    command.map_or(text.clone(), |command| {
        format!("{command} {}", tag("command-args").unwrap_or_default())
            .trim()
            .into()
    })
}
