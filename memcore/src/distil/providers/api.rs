//! Calling Anthropic's Messages API, or any that is compatible with OpenAI's chat completions.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::{RequestBuilder, Response, StatusCode};
use serde_json::{Value, json};

use super::outcome::{provider_error, timeout_error, total_tokens};
use crate::base::{Error, ErrorKind, Result, time};
use crate::client::http_client;
use crate::distil::{Completion, Distiller, Failure, Prompt};
use crate::{config, privacy};

/// The limit on an answer's tokens. A hosted model counts its reasoning too, and a local one
/// refuses a limit above its context size.
const MAX_HOSTED_TOKENS: u32 = 8000;
const MAX_LOCAL_TOKENS: u32 = 4000;
/// Reading a response stops once it has this many bytes.
const MAX_RESPONSE_BYTES: usize = 1 << 20;
/// Words that show that a bad request is the account's fault, and not the prompt's.
const ACCOUNT_ERROR_WORDS: [&str; 3] = ["API key", "credit balance", "usage limits"];

pub struct Api {
    http: reqwest::Client,
    key: Option<String>,
    settings: config::Distiller,
}

impl Api {
    pub fn new(settings: config::Distiller, key: Option<String>) -> Result<Self> {
        let allows_plain_http = key.is_none();
        let (_, http) = http_client(&settings.url, allows_plain_http)?;
        Ok(Self {
            http,
            key,
            settings,
        })
    }

    fn max_tokens(&self) -> u32 {
        if self.settings.url.starts_with("https:") {
            MAX_HOSTED_TOKENS
        } else {
            MAX_LOCAL_TOKENS
        }
    }

    fn anthropic_request(&self, prompt: &Prompt) -> RequestBuilder {
        let body = json!({
            "model": self.settings.model,
            "max_tokens": self.max_tokens(),
            "system": prompt.system,
            "messages": [{"role": "user", "content": prompt.input}],
        });
        let base_url = self.settings.url.trim_end_matches("/v1");
        let mut request = self
            .http
            .post(format!("{base_url}/v1/messages"))
            .header("anthropic-version", "2023-06-01");
        if let Some(key) = &self.key {
            request = request.header("x-api-key", key);
        }
        request.json(&body)
    }

    fn openai_request(&self, prompt: &Prompt) -> RequestBuilder {
        let config::Distiller {
            provider,
            url,
            model,
            ..
        } = &self.settings;
        let mut body = json!({
            "model": model,
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.input},
            ],
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "memory", "strict": true, "schema": prompt.schema},
            },
        });
        if provider == "deepseek" {
            body["response_format"] = json!({"type": "json_object"});
            body["thinking"] = json!({"type": "disabled"});
        }
        // This model reasons by default, which would use up the answer's tokens. Other models may
        // refuse the value.
        if model == "gpt-6-luna" {
            body["reasoning_effort"] = "none".into();
        }
        // OpenAI's newer models refuse the older name, and other servers know no other.
        let is_openai = url.contains("api.openai.com") || model.starts_with("gpt-6");
        let limit_field = if is_openai {
            "max_completion_tokens"
        } else {
            "max_tokens"
        };
        body[limit_field] = self.max_tokens().into();

        let mut request = self.http.post(format!("{url}/chat/completions"));
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        request.json(&body)
    }

    fn refusal_error(&self, status: StatusCode, refusal: Refusal) -> Error {
        let mut message = format!("the provider answered {status} {}", refusal.reason);
        if let Some(key) = &self.key {
            message = message.replace(key, privacy::REDACTED);
        }
        provider_error(refusal.kind, &message)
    }
}

#[async_trait]
impl Distiller for Api {
    async fn complete(&self, prompt: Prompt) -> Result<Completion, Failure> {
        let request = if self.settings.provider == "anthropic" {
            self.anthropic_request(&prompt)
        } else {
            self.openai_request(&prompt)
        };
        let mut response = request
            .timeout(Duration::from_secs(self.settings.timeout_seconds))
            .send()
            .await
            .map_err(transport_error)?;
        let body = read_json(&mut response).await?;
        parse_completion(response.status(), &body).map_err(|refusal| Failure {
            error: self.refusal_error(response.status(), refusal),
            retry_after: retry_after(&response),
        })
    }
}

fn transport_error(error: reqwest::Error) -> Error {
    if error.is_timeout() {
        timeout_error()
    } else {
        Error::caused(ErrorKind::Unavailable, &error.without_url())
    }
}

/// The response's body, or null if that is not JSON.
async fn read_json(response: &mut Response) -> Result<Value> {
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(transport_error)? {
        if body.len() >= MAX_RESPONSE_BYTES {
            break;
        }
        body.extend(bytes);
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

/// The `Retry-After` header, which is a number of seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?;
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let wait = Timestamp::now().duration_until(time::parse(value).ok()?);
    Duration::try_from(wait).ok()
}

/// Why a response has no completion.
struct Refusal<'a> {
    /// Whose fault it is, as [`Failure::error`] describes.
    kind: ErrorKind,
    /// As much of the reason as may be logged.
    reason: &'a str,
}

fn parse_completion(status: StatusCode, body: &Value) -> Result<Completion, Refusal<'_>> {
    // Gemini wraps its errors in a list, and OpenRouter sends some with a status of 200.
    let error = &body.get(0).unwrap_or(body)["error"];
    let is_cut_short =
        body["choices"][0]["finish_reason"] == "length" || body["stop_reason"] == "max_tokens";
    if status.is_success() && is_cut_short {
        return Err(Refusal {
            kind: ErrorKind::Invalid,
            reason: "but the model ran out of tokens",
        });
    }
    if !status.is_success() || error.is_object() {
        return Err(classify_error(status, error));
    }
    Ok(Completion {
        text: completion_text(body),
        tokens: total_tokens(&body["usage"]),
    })
}

/// The text of OpenAI's first choice, or of Anthropic's content blocks.
fn completion_text(body: &Value) -> String {
    let choice = body["choices"][0]["message"]["content"].as_str();
    let mut text = choice.unwrap_or_default().to_owned();
    if let Some(blocks) = body["content"].as_array() {
        text.extend(blocks.iter().filter_map(|block| block["text"].as_str()));
    }
    text
}

fn classify_error(status: StatusCode, error: &Value) -> Refusal<'_> {
    let message = error["message"].as_str().unwrap_or_default();
    let is_flagged = !error["metadata"]["flagged_input"].is_null();
    let is_about_account = ACCOUNT_ERROR_WORDS
        .iter()
        .any(|words| message.contains(words));
    // A refusal of the prompt may quote it, so its message is not kept.
    let (kind, reason) = match status.as_u16() {
        403 if is_flagged => (ErrorKind::Invalid, "for its content"),
        400 | 413 | 422 if is_about_account => {
            (ErrorKind::Denied, "over the key, its credit or its limits")
        }
        400 | 413 | 422 => (ErrorKind::Invalid, ""),
        401..=404 => (ErrorKind::Denied, message),
        _ => (ErrorKind::Unavailable, message),
    };
    Refusal { kind, reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Also checks that the reason does not quote the prompt, which is "walrus".
    fn assert_refused(status: u16, body: Value, kind: ErrorKind) {
        let status = StatusCode::from_u16(status).unwrap();
        let refusal = parse_completion(status, &body).err().unwrap();
        assert_eq!(refusal.kind, kind, "{body}");
        assert!(!refusal.reason.contains("walrus"), "{body}");
    }

    #[test]
    fn a_refusal_is_blamed_on_the_account_the_prompt_or_the_provider() {
        let error = |message| json!({"error": {"message": message}});
        assert_refused(
            400,
            error("Your credit balance is too low"),
            ErrorKind::Denied,
        );
        assert_refused(400, json!([error("API key not valid")]), ErrorKind::Denied);
        assert_refused(400, error("cannot read: walrus"), ErrorKind::Invalid);
        assert_refused(
            200,
            error("the upstream model failed"),
            ErrorKind::Unavailable,
        );

        let flagged = json!({"message": "walrus", "metadata": {"flagged_input": "walrus"}});
        assert_refused(403, json!({"error": flagged}), ErrorKind::Invalid);
        let cut_short = json!({"message": {"content": "{"}, "finish_reason": "length"});
        assert_refused(200, json!({"choices": [cut_short]}), ErrorKind::Invalid);
    }
}
