//! The agent programs that memcore works with. Each is one module and one row of [`HOSTS`], and
//! nothing outside this module names one.

mod claude_code;
mod codex;
mod cursor;
mod gemini;
mod mcp_only;
mod opencode;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memcore::capture::{Author, Event, What};
use memcore::context::Moment;
use memcore::internal::env::{user_home, variable};
use memcore::{ErrorKind, Result};
use serde_json::{Value, json};

use crate::install::{Edit, Setup};

/// Every host.
pub static HOSTS: [&Host; 7] = [
    &claude_code::HOST,
    &codex::HOST,
    &gemini::HOST,
    &opencode::HOST,
    &cursor::HOST,
    &mcp_only::WINDSURF,
    &mcp_only::COPILOT,
];

/// An agent program.
pub struct Host {
    /// Its name on the command line.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    /// What the user must still do after `install`.
    pub afterwards: Option<&'static str>,
    /// Its program, and its settings folder: either shows that it is on this machine.
    program: &'static str,
    settings: fn() -> PathBuf,
    /// Whether this process runs in the shell of its agent.
    is_agent_shell: fn() -> bool,
    /// The entries that `install` makes in its settings.
    edits: fn(&Setup) -> Vec<Edit>,
    hooks: Option<fn(&Value) -> Option<Hook>>,
    pub(crate) transcripts: Option<Transcripts>,
    /// What is wrong with a setup whose entries are all there.
    pub(crate) diagnose: Option<fn(&Setup) -> Option<memcore::Error>>,
}

/// A host's transcripts.
pub(crate) struct Transcripts {
    /// Where they usually are.
    pub folders: fn() -> Vec<PathBuf>,
    /// Whether a line is one of theirs.
    pub recognises: fn(&Value) -> bool,
    pub reader: fn(&Path) -> Box<dyn Reader>,
}

/// Turns the lines of one transcript into events.
pub(crate) trait Reader: Send {
    /// Reads a line. False if it is of an unknown kind.
    fn line(&mut self, line: &Value) -> bool;

    /// Adds what the end of the file completes.
    fn finish(&mut self) {}

    fn session(&mut self) -> &mut Session;
}

/// What a [`Reader`] has found so far.
#[derive(Default)]
pub(crate) struct Session {
    pub id: String,
    /// Where it was started, and that folder's remote.
    pub folder: Option<PathBuf>,
    pub remote: Option<String>,
    /// Events that were not yet taken.
    pub events: Vec<Event>,
    /// Who writes its prompts.
    author: Author,
    turn: Option<String>,
    at: Option<jiff::Timestamp>,
    /// The assistant's latest words, which are its answer unless it goes on working.
    answer: Option<Event>,
}

impl Session {
    fn note_time(&mut self, time: &Value) {
        self.at = time.as_str().and_then(|time| time.parse().ok()).or(self.at);
    }

    fn event(&self, what: What, id: Option<&str>) -> Event {
        Event {
            turn: self.turn.clone(),
            id: id.map(Into::into),
            at: self.at,
            imported: true,
            author: self.author,
            ..Event::new(&self.id, what)
        }
    }

    fn push(&mut self, what: What, id: Option<&str>) {
        self.events.push(self.event(what, id));
    }

    fn end_turn(&mut self) {
        self.events.extend(self.answer.take());
    }

    fn end(&mut self, title: Option<String>) {
        self.end_turn();
        self.push(What::End { title }, None);
    }
}

/// A hook's payload, in memcore's terms.
pub(crate) struct Hook {
    pub session: String,
    /// The folder that decides the project.
    pub folder: Option<PathBuf>,
    pub events: Vec<Event>,
    /// The events are only about to happen: they may bring context, and are not kept.
    pub is_preview: bool,
    /// Whether the host takes context now. After a tool it is `File`, and the events decide.
    pub moment: Option<Moment>,
    /// The files that this host gives its agent anyway.
    pub instructions: &'static [&'static str],
    /// The output for a payload, with context for the model and a notice for the user.
    pub reply: fn(&Value, Option<String>, Option<String>) -> Value,
}

impl Hook {
    /// A hook of the shape that most hosts share. `turn` is the field with the turn's id.
    fn new(payload: &Value, turn: &str, happened: Vec<What>, moment: Option<Moment>) -> Self {
        let session = string(&payload["session_id"])
            .or_else(|| string(&payload["conversation_id"]))
            .unwrap_or_default();
        let event = |what| Event {
            turn: string(&payload[turn]),
            id: string(&payload["tool_use_id"]),
            ..Event::new(&session, what)
        };
        let (folder, events) = (
            string(&payload["cwd"]).map(Into::into),
            happened.into_iter().map(event).collect(),
        );
        Self {
            session,
            folder,
            events,
            is_preview: false,
            moment,
            instructions: &["AGENTS.md"],
            reply,
        }
    }

    /// Says who wrote its prompt, if it has one.
    fn written_by(mut self, author: impl Fn() -> Author) -> Self {
        for event in self
            .events
            .iter_mut()
            .filter(|event| matches!(event.what, What::Prompt { .. }))
        {
            event.author = author();
        }
        self
    }

    /// Lets the host's own variable name the project, since `cwd` follows the agent around.
    fn launched_in(self, name: &str) -> Self {
        Self {
            folder: variable(name).map(Into::into).or(self.folder),
            ..self
        }
    }
}

fn reply(payload: &Value, context: Option<String>, notice: Option<String>) -> Value {
    let context = context.map(|text| {
        (
            "hookSpecificOutput",
            json!({"hookEventName": payload["hook_event_name"], "additionalContext": text}),
        )
    });
    context
        .into_iter()
        .chain(notice.map(|notice| ("systemMessage", notice.into())))
        .collect()
}

impl Host {
    /// The host of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let name = name.to_lowercase();
        let found = HOSTS.iter().find(|host| {
            [host.name, host.program, &format!("{}-cli", host.name)].contains(&name.as_str())
        });
        found.copied().ok_or_else(|| {
            let names = HOSTS.map(|host| host.name).join(", ");
            ErrorKind::Invalid
                .error(format!("{name:?} is not a host: use one of {names}"))
                .hint("for any other MCP client, see `memcore install --print`")
        })
    }

    /// Whether it seems to be on this machine. It is not run.
    pub fn is_present(&self) -> bool {
        let on_path = |folder: PathBuf| {
            ["", "exe", "cmd"].iter().any(|extension| {
                folder
                    .join(self.program)
                    .with_extension(extension)
                    .is_file()
            })
        };
        (self.settings)().is_dir()
            || std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(on_path)
    }

    /// The entries that `install` makes in its settings.
    pub fn edits(&self, setup: &Setup) -> Vec<Edit> {
        (self.edits)(setup)
    }

    /// The folders of its transcripts that are here and can be imported.
    pub fn history(&self) -> Vec<PathBuf> {
        self.transcripts
            .iter()
            .flat_map(|its| (its.folders)())
            .filter(|folder| folder.is_dir())
            .collect()
    }

    pub(crate) fn decode(&self, payload: &Value) -> Option<Hook> {
        // Cursor runs other hosts' hooks too, with payloads of its own.
        let host = if payload["conversation_id"].is_string() {
            &cursor::HOST
        } else {
            self
        };
        let mut hook = host.hooks?(payload)?;
        hook.events
            .iter_mut()
            .for_each(|event| event.host = Some(host.name.into()));
        Some(hook)
    }
}

pub(crate) use self::claude_code::runs_plugin;

/// Whether this process was started by an agent's shell tool.
pub fn in_agent_shell() -> bool {
    HOSTS.iter().any(|host| (host.is_agent_shell)())
}

fn is_set(name: &str) -> bool {
    variable(name).is_some()
}

/// Reads a host's JSON. Hosts cut strings between the halves of a surrogate pair, which is not
/// valid JSON text, so a lone half becomes a replacement character.
pub(crate) fn parse(json: &[u8]) -> Option<Value> {
    static ESCAPE: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(
            r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})",
        )
        .expect("a test compiles it")
    });
    let json = String::from_utf8_lossy(json);
    let json = json.trim_start_matches('\u{feff}');
    let mended = || {
        ESCAPE.replace_all(json, |found: &regex::Captures| {
            if found.get(1).is_some() {
                "\u{fffd}"
            } else {
                &found[0]
            }
            .to_owned()
        })
    };
    serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(&mended()))
        .ok()
}

fn string(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(Into::into)
}

/// A string, or the texts in a list of blocks.
fn text_of(value: &Value) -> String {
    let blocks = value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|block| block["text"].as_str());
    string(value).unwrap_or_else(|| blocks.collect::<Vec<_>>().join("\n"))
}

/// `path` as seen from the folder `cwd`.
fn resolve(cwd: &Value, path: &str) -> String {
    Path::new(cwd.as_str().unwrap_or_default())
        .join(path)
        .to_string_lossy()
        .into()
}

/// The folder that a variable names, or else this one in the user's home.
fn folder(name: &str, usual: &str) -> PathBuf {
    variable(name).map_or_else(|| user_home().join(usual), Into::into)
}

/// The moment that a `SessionStart` payload stands for.
fn opening(payload: &Value) -> Moment {
    if payload["source"] == "compact" {
        Moment::Compacted
    } else {
        Moment::Start
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        assert_eq!(
            super::parse(br#"["\ud83d\ude00 \\ud83d \ud83d"]"#).unwrap()[0],
            "😀 \\ud83d \u{fffd}"
        );
    }
}
