//! The agent programs that memcore works with.
//!
//! Each is one module and one row of [`HOSTS`], and nothing outside this module names one.

mod claude_code;
mod codex;
mod cursor;
mod gemini;
mod mcp_only;
mod opencode;

mod hook;
mod json;
mod transcript;

use std::path::{Path, PathBuf};

use memcore::internal::env::{user_home, variable};
use memcore::{Error, ErrorKind, Result};
use serde_json::Value;

pub use self::claude_code::how_to_stop_plugin;
pub use self::hook::{Clear, Hook, Reply};
pub use self::json::parse_json;
pub use self::transcript::{LocatedEvent, Reader, Session, TranscriptFormat};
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

/// Decodes a hook's payload, given the name of its event. It returns `None` for a payload that is
/// of no interest. A long text is moved out of the payload, and not copied.
type HookDecoder = fn(&str, &mut Value) -> Option<Hook>;

/// An agent program.
pub struct Host {
    /// Its name on the command line.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    /// What the user must still do after `install`.
    pub next_step: Option<&'static str>,
    /// The name of its executable.
    program: &'static str,
    settings_folder: fn() -> PathBuf,
    /// Whether this process runs in the shell of its agent.
    is_agent_shell: fn() -> bool,
    edits: fn(&Setup) -> Vec<Edit>,
    hooks: Option<HookDecoder>,
    pub transcripts: Option<TranscriptFormat>,
    /// Finds what is wrong with a setup whose entries are all there.
    pub diagnose: Option<fn(&Setup) -> Option<Error>>,
}

impl Host {
    /// The host of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let name = name.to_lowercase();
        if let Some(host) = HOSTS.into_iter().find(|host| host.has_name(&name)) {
            return Ok(host);
        }
        let names = HOSTS.map(|host| host.name).join(", ");
        Err(ErrorKind::Invalid
            .error(format!("{name:?} is not a host: use one of {names}"))
            .hint("for any other MCP client, see `memcore install --print`"))
    }

    fn has_name(&self, name: &str) -> bool {
        name == self.name || name == self.program || name.strip_suffix("-cli") == Some(self.name)
    }

    /// Whether its settings folder or its program is on this machine. The program is not run.
    pub fn is_present(&self) -> bool {
        if (self.settings_folder)().is_dir() {
            return true;
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path).any(|folder| self.has_program_in(&folder))
    }

    fn has_program_in(&self, folder: &Path) -> bool {
        let program = folder.join(self.program);
        ["", "exe", "cmd"]
            .iter()
            .any(|extension| program.with_extension(extension).is_file())
    }

    /// The entries that `install` makes in its settings.
    pub fn edits(&self, setup: &Setup) -> Vec<Edit> {
        (self.edits)(setup)
    }

    /// Those of its usual folders of transcripts that exist.
    pub fn transcript_folders(&self) -> Vec<PathBuf> {
        let Some(format) = &self.transcripts else {
            return Vec::new();
        };
        let mut folders = (format.folders)();
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// Decodes a hook's payload. Returns `None` if it is of no interest.
    pub fn decode(&self, mut payload: Value) -> Option<Hook> {
        // Cursor runs other hosts' hooks too, with payloads of its own.
        let host = if payload["conversation_id"].is_string() {
            &cursor::HOST
        } else {
            self
        };
        let decode = host.hooks?;
        let event_name = payload["hook_event_name"].as_str()?.to_owned();
        let mut hook = decode(&event_name, &mut payload)?;
        for event in &mut hook.events {
            event.host = Some(host.name.into());
        }
        Some(hook)
    }
}

/// Whether this process was started by an agent's shell tool.
pub fn in_agent_shell() -> bool {
    HOSTS.iter().any(|host| (host.is_agent_shell)())
}

/// Whether an environment variable is set.
fn is_set(name: &str) -> bool {
    variable(name).is_some()
}

/// The folder that an environment variable names, or else `default` in the user's home.
fn folder_from_variable(name: &str, default: &str) -> PathBuf {
    match variable(name) {
        Some(folder) => folder.into(),
        None => user_home().join(default),
    }
}

/// A finished call of one of a host's tools, from a hook or from a transcript.
struct ToolCall<'a> {
    name: &'a str,
    input: &'a Value,
    /// The folder that paths in the input are relative to.
    cwd: &'a Value,
    output: String,
    failed: bool,
}

impl ToolCall<'_> {
    /// The path in the first of these fields of the input that has one.
    fn path(&self, fields: &[&str]) -> Option<String> {
        let path = fields.iter().find_map(|field| self.input[field].as_str())?;
        Some(json::resolve_path(self.cwd, path))
    }
}
