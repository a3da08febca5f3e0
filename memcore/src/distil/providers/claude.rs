//! Running the user's own `claude -p`, with no tools, hooks, servers, attachments or transcript.

use std::collections::BTreeMap;
use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::outcome::{provider_error, timeout_error, total_tokens};
use crate::base::{Error, ErrorKind, Result, env};
use crate::config;
use crate::distil::{Completion, Distiller, Failure, OWN_CALL_VARIABLE, Prompt};

/// The variable that tells `claude` where to send its requests.
pub const BASE_URL_VARIABLE: &str = "ANTHROPIC_BASE_URL";

const FIXED_ARGUMENTS: &str = "-p --safe-mode --effort low --strict-mcp-config \
    --disable-slash-commands --no-session-persistence --max-turns 3 --output-format json";
/// Variables that any program needs, and that have no say in where records go.
const MACHINE_VARIABLES: &str = "HOME PATH USER LOGNAME LANG SHELL TMPDIR TEMP TMP \
    XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS USERPROFILE USERNAME APPDATA LOCALAPPDATA \
    PROGRAMDATA PROGRAMFILES SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT";
const LOGIN_VARIABLES: [&str; 6] = [
    "CLAUDE_CONFIG_DIR",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
];
/// Parts of words that show that an error is about the login or its credit.
const LOGIN_ERROR_WORDS: [&str; 9] = [
    "login",
    "log in",
    "logged",
    "401",
    "403",
    "authenticat",
    "authoriz",
    "oauth",
    "credit",
];

/// The variables of this process by which `claude` finds the user's login and the network. `setup`
/// keeps them.
pub fn login_environment() -> BTreeMap<String, String> {
    LOGIN_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name.into(), env::variable(name)?)))
        .collect()
}

pub struct ClaudeProgram {
    settings: config::Distiller,
}

impl ClaudeProgram {
    pub fn new(settings: config::Distiller) -> Self {
        Self { settings }
    }

    fn command(&self, prompt: &Prompt) -> Command {
        let mut command = Command::new(env::expand_home(&self.settings.program));
        command
            .args(FIXED_ARGUMENTS.split(' '))
            .args(["--tools", ""])
            .args(["--model", &self.settings.model])
            .args(["--system-prompt", &prompt.system])
            .args(["--json-schema", &prompt.schema.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        self.set_environment(&mut command);
        #[cfg(unix)]
        command.process_group(0);
        // The child ends even if the service is killed.
        #[cfg(target_os = "linux")]
        // SAFETY: `prctl` is async-signal-safe.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
        command
    }

    fn set_environment(&self, command: &mut Command) {
        // The service has the environment of whichever session started it, with that one's address
        // and login.
        command.env_clear();
        for (name, value) in std::env::vars_os() {
            if is_machine_variable(&name.to_string_lossy()) {
                command.env(name, value);
            }
        }
        if !self.settings.url.is_empty() {
            command.env(BASE_URL_VARIABLE, &self.settings.url);
        }
        command.envs(&self.settings.env);
        // Without this, `@file` in a record would send that file.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
        command.env(OWN_CALL_VARIABLE, "1");
    }

    fn parse_output(&self, output: &Output) -> Result<Completion> {
        let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let tokens = total_tokens(&json["usage"]);
        let structured = &json["structured_output"];
        if structured.is_object() {
            let text = structured.to_string();
            return Ok(Completion { text, tokens });
        }
        let result = json["result"].as_str().unwrap_or_default();
        let is_success = json["is_error"].as_bool() == Some(false);
        // Running out of turns means that the model kept missing the schema.
        let is_out_of_turns = json["subtype"]
            .as_str()
            .is_some_and(|subtype| subtype.starts_with("error_max"));
        if is_success || is_out_of_turns {
            let text = result.into();
            return Ok(Completion { text, tokens });
        }
        let lowercase = result.to_lowercase();
        if LOGIN_ERROR_WORDS
            .iter()
            .any(|word| lowercase.contains(word))
        {
            let error = provider_error(ErrorKind::Denied, result);
            return Err(error.hint("start claude, and log in again"));
        }
        let message = format!(
            "{} failed ({}) {result}",
            self.settings.program, output.status
        );
        Err(provider_error(ErrorKind::Unavailable, &message))
    }
}

#[async_trait]
impl Distiller for ClaudeProgram {
    async fn complete(&self, prompt: Prompt) -> Result<Completion, Failure> {
        let child = self.command(&prompt).spawn().map_err(|error| {
            ErrorKind::Denied
                .error(format!(
                    "{} could not be run: {error}",
                    self.settings.program
                ))
                .hint("set `program` under [distiller] to its full path")
        })?;
        let _group = ProcessGroup { leader: child.id() };
        let time_limit = Duration::from_secs(self.settings.timeout_seconds);
        let output = timeout(time_limit, send_and_wait(child, &prompt.input))
            .await
            .map_err(|_| timeout_error())?
            .map_err(Error::from)?;
        Ok(self.parse_output(&output)?)
    }
}

async fn send_and_wait(mut child: Child, input: &str) -> io::Result<Output> {
    if let Some(mut stdin) = child.stdin.take() {
        // If the program exits without reading, its output says why.
        let _ = stdin.write_all(input.as_bytes()).await;
    }
    child.wait_with_output().await
}

fn is_machine_variable(name: &str) -> bool {
    MACHINE_VARIABLES
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(name))
}

/// Kills a child's whole process group when dropped.
struct ProcessGroup {
    leader: Option<u32>,
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.leader {
            // SAFETY: it takes no pointers, and the group is that of a child of ours.
            unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
        }
    }
}
