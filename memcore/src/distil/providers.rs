//! The models that the settings can name.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{Completion, Distiller, Distilling, Failure, Prompt};
use crate::base::{ErrorKind, Result, text};
use crate::config::Home;
use crate::{config, privacy};

/// The provider's key, in the data directory's `keys` folder.
pub const KEY_FILE: &str = "distiller";

/// Each provider's name, address and usual model. All but the first two speak OpenAI's protocol.
pub const PROVIDERS: [[&str; 3]; 8] = [
    ["claude", "", "haiku"],
    ["anthropic", "https://api.anthropic.com", "claude-haiku-4-5"],
    ["openai", "https://api.openai.com/v1", "gpt-6-luna"],
    ["ollama", "http://localhost:11434/v1", ""],
    ["vllm", "http://localhost:8000/v1", ""],
    ["deepseek", "https://api.deepseek.com/v1", "deepseek-flash"],
    ["openrouter", "https://openrouter.ai/api/v1", ""],
    [
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-flash-lite-latest",
    ],
];

/// Tokens of an answer. A hosted model counts its reasoning too, and a local one refuses more than
/// its context.
const MOST_TOKENS: u32 = 8000;
const MOST_TOKENS_LOCALLY: u32 = 4000;
const MOST_BYTES: usize = 1 << 20;

/// The settings with their provider's address and model where they name none.
fn completed(settings: &config::Distiller) -> Result<config::Distiller> {
    let invalid = |why: String| {
        ErrorKind::Invalid
            .error(why)
            .at("[distiller] in config.toml")
    };
    let preset = PROVIDERS
        .iter()
        .find(|[name, ..]| name.eq_ignore_ascii_case(settings.provider.trim()));
    let [name, url, model] = preset.ok_or_else(|| {
        invalid(format!(
            "{:?} is not one of {}",
            settings.provider,
            PROVIDERS.map(|[name, ..]| name).join(", ")
        ))
    })?;
    let or = |own: &str, usual: &str| {
        if own.is_empty() { usual } else { own }
            .trim_end_matches('/')
            .to_owned()
    };
    let settings = config::Distiller {
        provider: (*name).into(),
        url: or(&settings.url, url),
        model: or(&settings.model, model),
        ..settings.clone()
    };
    if settings.model.is_empty() {
        Err(invalid(format!("{name} needs a `model`")))
    } else {
        Ok(settings)
    }
}

/// Where these settings send records, in words.
pub fn destination(settings: &config::Distiller) -> Result<String> {
    let settings = completed(settings)?;
    let url = settings
        .env
        .get("ANTHROPIC_BASE_URL")
        .filter(|_| settings.provider == "claude")
        .unwrap_or(&settings.url);
    Ok(if url.is_empty() {
        "Anthropic, through your own `claude` login".into()
    } else {
        url.clone()
    })
}

/// The model that the settings name, or `None` if they name none.
pub fn provider(settings: &config::Distiller, home: &Home) -> Result<Option<Distilling>> {
    if ["", "none", "off"].contains(&settings.provider.as_str()) {
        return Ok(None);
    }
    let settings = completed(settings)?;
    let model: Arc<dyn Distiller> = if settings.provider == "claude" {
        Arc::new(ClaudeProgram(settings.clone()))
    } else {
        let key = home.key(KEY_FILE)?;
        let (_, http) = crate::client::http_client(&settings.url, key.is_none())?;
        Arc::new(Api {
            http,
            key,
            settings: settings.clone(),
        })
    };
    Ok(Some(Distilling { model, settings }))
}

/// A provider's complaint, short and without any key that it echoes.
fn complaint(kind: ErrorKind, said: &str) -> crate::base::Error {
    let mut said = text::line(said, 160);
    privacy::redact(&mut said, &mut Default::default());
    kind.error(said)
}

fn late() -> Failure {
    ErrorKind::Unavailable
        .error("the model did not answer in time")
        .hint("raise timeout_seconds in config.toml")
        .into()
}

/// Tokens of an Anthropic `usage`, or of an OpenAI one.
fn tokens(usage: &Value) -> u64 {
    let counts = [
        "input_tokens",
        "output_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "prompt_tokens",
        "completion_tokens",
    ];
    counts
        .iter()
        .filter_map(|count| usage[count].as_u64())
        .fold(0, u64::saturating_add)
}

/// Anthropic's Messages API, or any that is compatible with OpenAI's chat completions.
struct Api {
    http: reqwest::Client,
    key: Option<String>,
    settings: config::Distiller,
}

impl Api {
    fn request(
        &self,
        Prompt {
            system,
            input,
            schema,
        }: Prompt,
    ) -> RequestBuilder {
        let config::Distiller {
            provider,
            url,
            model,
            ..
        } = &self.settings;
        let user = json!({"role": "user", "content": input});
        let most = if url.starts_with("https:") {
            MOST_TOKENS
        } else {
            MOST_TOKENS_LOCALLY
        };
        if provider == "anthropic" {
            let body =
                json!({"model": model, "max_tokens": most, "system": system, "messages": [user]});
            let request = self
                .http
                .post(format!("{}/v1/messages", url.trim_end_matches("/v1")))
                .header("anthropic-version", "2023-06-01");
            return self
                .key
                .iter()
                .fold(request, |request, key| request.header("x-api-key", key))
                .json(&body);
        }
        let strict = json!({"type": "json_schema", "json_schema": {"name": "memory", "strict": true, "schema": schema}});
        let mut body = json!({"model": model, "messages": [{"role": "system", "content": system}, user], "response_format": strict});
        if provider == "deepseek" {
            (body["response_format"], body["thinking"]) =
                (json!({"type": "json_object"}), json!({"type": "disabled"}));
        }
        // It reasons by default, which would use up the answer's tokens. Other models may refuse
        // this value.
        if model == "gpt-6-luna" {
            body["reasoning_effort"] = "none".into();
        }
        // OpenAI's newer models refuse the older name, and other servers know no other.
        let is_openai = url.contains("api.openai.com") || model.starts_with("gpt-6");
        body[if is_openai {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }] = most.into();
        self.key
            .iter()
            .fold(
                self.http.post(format!("{url}/chat/completions")),
                RequestBuilder::bearer_auth,
            )
            .json(&body)
    }
}

/// The completion in an answer, or else whose fault that is, with as much of the reason as may be
/// logged.
fn read(status: StatusCode, body: &Value) -> Result<Completion, (ErrorKind, &str)> {
    // Gemini wraps its errors in a list, and OpenRouter sends some with a status of 200.
    let (error, choice) = (&body.get(0).unwrap_or(body)["error"], &body["choices"][0]);
    let said = error["message"].as_str().unwrap_or_default();
    match status.as_u16() {
        200..300 if choice["finish_reason"] == "length" || body["stop_reason"] == "max_tokens" => {
            Err((ErrorKind::Invalid, "but the model ran out of tokens"))
        }
        200..300 if !error.is_object() => {
            let blocks = body["content"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|block| block["text"].as_str());
            let text = choice["message"]["content"]
                .as_str()
                .into_iter()
                .chain(blocks)
                .collect();
            Ok(Completion {
                text,
                tokens: tokens(&body["usage"]),
            })
        }
        // A refusal of the prompt may quote it.
        403 if !error["metadata"]["flagged_input"].is_null() => {
            Err((ErrorKind::Invalid, "for its content"))
        }
        400 | 413 | 422 => {
            let of_account = ["API key", "credit balance", "usage limits"]
                .iter()
                .any(|sign| said.contains(sign));
            Err(if of_account {
                (ErrorKind::Denied, "over the key, its credit or its limits")
            } else {
                (ErrorKind::Invalid, "")
            })
        }
        401..=404 => Err((ErrorKind::Denied, said)),
        _ => Err((ErrorKind::Unavailable, said)),
    }
}

#[async_trait]
impl Distiller for Api {
    async fn complete(&self, prompt: Prompt) -> Result<Completion, Failure> {
        let broken = |error: reqwest::Error| {
            if error.is_timeout() {
                late()
            } else {
                crate::base::Error::caused(ErrorKind::Unavailable, &error.without_url()).into()
            }
        };
        let mut answer = self
            .request(prompt)
            .timeout(Duration::from_secs(self.settings.timeout_seconds))
            .send()
            .await
            .map_err(broken)?;
        let wait = answer
            .headers()
            .get("retry-after")
            .and_then(|wait| wait.to_str().ok())
            .map(String::from);
        let mut body = Vec::new();
        while let Some(bytes) = answer
            .chunk()
            .await
            .map_err(broken)?
            .filter(|_| body.len() < MOST_BYTES)
        {
            body.extend(bytes);
        }
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let (kind, said) = match read(answer.status(), &body) {
            Ok(completion) => return Ok(completion),
            Err(refusal) => refusal,
        };
        let until = |date: &str| {
            Duration::try_from(
                jiff::Timestamp::now().duration_until(crate::base::time::parse(date).ok()?),
            )
            .ok()
        };
        let retry_after = wait.and_then(|wait| {
            wait.trim()
                .parse()
                .map(Duration::from_secs)
                .ok()
                .or_else(|| until(&wait))
        });
        let said = self.key.iter().fold(
            format!("the provider answered {} {said}", answer.status()),
            |said, key| said.replace(key, privacy::REDACTED),
        );
        Err(Failure {
            error: complaint(kind, &said),
            retry_after,
        })
    }
}

/// The user's own `claude -p`, with no tools, hooks, servers, attachments or transcript.
struct ClaudeProgram(config::Distiller);

/// Whether a variable is one that any program needs, and has no say in where records go.
fn describes_machine(name: &str) -> bool {
    const NAMES: &str = "HOME PATH USER LOGNAME LANG SHELL TMPDIR TEMP TMP XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS \
        USERPROFILE USERNAME APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT";
    NAMES
        .split(' ')
        .any(|known| known.eq_ignore_ascii_case(name))
}

/// The variables of this process by which `claude` finds the user's login and the network. `setup`
/// keeps them.
pub fn login_environment() -> BTreeMap<String, String> {
    const NAMES: [&str; 6] = [
        "CLAUDE_CONFIG_DIR",
        "HTTPS_PROXY",
        "https_proxy",
        "NO_PROXY",
        "no_proxy",
        "NODE_EXTRA_CA_CERTS",
    ];
    NAMES
        .into_iter()
        .filter_map(|name| Some((name.into(), crate::base::env::variable(name)?)))
        .collect()
}

/// Ends a child's whole process group when dropped.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0 {
            // SAFETY: it takes no pointers, and the group is that of a child of ours.
            unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
        }
    }
}

#[async_trait]
impl Distiller for ClaudeProgram {
    async fn complete(
        &self,
        Prompt {
            system,
            input,
            schema,
        }: Prompt,
    ) -> Result<Completion, Failure> {
        const SAFE: &str = "-p --safe-mode --effort low --strict-mcp-config --disable-slash-commands --no-session-persistence --max-turns 3 --output-format json";
        let (program, mut command) = (
            &self.0.program,
            tokio::process::Command::new(crate::base::env::expanded(&self.0.program)),
        );
        command.args(SAFE.split(' ')).args([
            "--tools",
            "",
            "--model",
            &self.0.model,
            "--system-prompt",
            &system,
            "--json-schema",
            &schema.to_string(),
        ]);
        // The service has the environment of whichever session started it, with that one's address
        // and login.
        command.env_clear().envs(
            std::env::vars_os().filter(|(name, _)| describes_machine(&name.to_string_lossy())),
        );
        if !self.0.url.is_empty() {
            command.env("ANTHROPIC_BASE_URL", &self.0.url);
        }
        command.envs(&self.0.env);
        // Without this, `@file` in a record would send that file.
        command
            .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
            .env(super::OWN_CALL, "1");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: the call is async-signal-safe. It ends the child if the service is killed.
        unsafe {
            command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)));
        }
        let mut child = command.spawn().map_err(|error| {
            ErrorKind::Denied
                .error(format!("{program} could not be run: {error}"))
                .hint("set `program` under [distiller] to its full path")
        })?;
        let _group = Group(child.id());
        let run = async {
            if let Some(mut stdin) = child.stdin.take() {
                let _ = stdin.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let output = tokio::time::timeout(Duration::from_secs(self.0.timeout_seconds), run)
            .await
            .map_err(|_| late())?
            .map_err(crate::base::Error::from)?;
        let result: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let (said, tokens) = (
            result["result"].as_str().unwrap_or_default(),
            tokens(&result["usage"]),
        );
        match &result["structured_output"] {
            answer if answer.is_object() => Ok(Completion {
                text: answer.to_string(),
                tokens,
            }),
            // Running out of turns means that the model kept missing the schema.
            _ if result["is_error"] == false
                || result["subtype"]
                    .as_str()
                    .is_some_and(|kind| kind.starts_with("error_max")) =>
            {
                Ok(Completion {
                    text: said.into(),
                    tokens,
                })
            }
            _ if ["log", "401", "403", "auth", "credit"]
                .iter()
                .any(|sign| said.to_lowercase().contains(sign)) =>
            {
                Err(complaint(ErrorKind::Denied, said)
                    .hint("start claude, and log in again")
                    .into())
            }
            _ => Err(complaint(
                ErrorKind::Unavailable,
                &format!("{program} failed ({}) {said}", output.status),
            )
            .into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_laid_on_the_account_the_prompt_or_the_provider() {
        let error = |message| json!({"error": {"message": message}});
        for (status, body, kind) in [
            (
                400,
                error("Your credit balance is too low"),
                ErrorKind::Denied,
            ),
            (400, json!([error("API key not valid")]), ErrorKind::Denied),
            (400, error("cannot read: walrus"), ErrorKind::Invalid),
            (
                403,
                json!({"error": {"message": "walrus", "metadata": {"flagged_input": "walrus"}}}),
                ErrorKind::Invalid,
            ),
            (
                200,
                error("the upstream model failed"),
                ErrorKind::Unavailable,
            ),
            (
                200,
                json!({"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]}),
                ErrorKind::Invalid,
            ),
        ] {
            let refusal = read(StatusCode::from_u16(status).unwrap(), &body)
                .err()
                .unwrap();
            assert!(refusal.0 == kind && !refusal.1.contains("walrus"), "{body}");
        }
    }
}
