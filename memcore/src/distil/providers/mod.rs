//! The models that the settings can name.

mod api;
mod claude;
mod outcome;

use std::sync::Arc;

use self::api::Api;
use self::claude::ClaudeProgram;
pub use self::claude::login_environment;
use super::{Distiller, Distilling};
use crate::base::{Error, ErrorKind, Result};
use crate::config::{self, Home};

/// The file with the provider's key, in the data directory's `keys` folder.
pub const KEY_FILE: &str = "distiller";

/// Each provider's name, address and default model. All but the first two speak OpenAI's protocol.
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

/// The model that the settings name, or `None` if they name none.
pub fn provider(settings: &config::Distiller, home: &Home) -> Result<Option<Distilling>> {
    if ["", "none", "off"].contains(&settings.provider.as_str()) {
        return Ok(None);
    }
    let settings = with_defaults(settings)?;
    let model: Arc<dyn Distiller> = if settings.provider == "claude" {
        Arc::new(ClaudeProgram::new(settings.clone()))
    } else {
        Arc::new(Api::new(settings.clone(), home.key(KEY_FILE)?)?)
    };
    Ok(Some(Distilling { model, settings }))
}

/// Where these settings send records, in words.
pub fn destination(settings: &config::Distiller) -> Result<String> {
    let settings = with_defaults(settings)?;
    let url = match settings.env.get(claude::BASE_URL_VARIABLE) {
        Some(url) if settings.provider == "claude" => url,
        _ => &settings.url,
    };
    if url.is_empty() {
        Ok("Anthropic, through your own `claude` login".into())
    } else {
        Ok(url.clone())
    }
}

/// The settings with their provider's address and model where they name none.
fn with_defaults(settings: &config::Distiller) -> Result<config::Distiller> {
    let preset = PROVIDERS
        .into_iter()
        .find(|[name, ..]| name.eq_ignore_ascii_case(settings.provider.trim()));
    let Some([name, default_url, default_model]) = preset else {
        let names = PROVIDERS.map(|[name, ..]| name).join(", ");
        let message = format!("{:?} is not one of {names}", settings.provider);
        return Err(invalid_setting(message));
    };
    let settings = config::Distiller {
        provider: name.into(),
        url: value_or(&settings.url, default_url),
        model: value_or(&settings.model, default_model),
        ..settings.clone()
    };
    if settings.model.is_empty() {
        return Err(invalid_setting(format!("{name} needs a `model`")));
    }
    Ok(settings)
}

/// `value`, or `default` if it is empty, without trailing slashes.
fn value_or(value: &str, default: &str) -> String {
    let value = if value.is_empty() { default } else { value };
    value.trim_end_matches('/').to_owned()
}

fn invalid_setting(message: String) -> Error {
    ErrorKind::Invalid
        .error(message)
        .at("[distiller] in config.toml")
}
