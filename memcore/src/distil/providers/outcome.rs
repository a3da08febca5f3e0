//! What every provider reports in the same way: its errors, and the tokens that a call used.

use serde_json::Value;

use crate::base::{Error, ErrorKind, text};
use crate::privacy;

const MAX_MESSAGE_BYTES: usize = 160;
/// The counts in Anthropic's `usage`, and then those in OpenAI's.
const USAGE_FIELDS: [&str; 6] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "prompt_tokens",
    "completion_tokens",
];

/// An error with a provider's message, shortened and without any secret that it echoes.
pub fn provider_error(kind: ErrorKind, message: &str) -> Error {
    let mut message = text::one_line(message, MAX_MESSAGE_BYTES);
    privacy::redact(&mut message, &mut Default::default());
    kind.error(message)
}

pub fn timeout_error() -> Error {
    ErrorKind::Unavailable
        .error("the model did not answer in time")
        .hint("raise timeout_seconds in config.toml")
}

pub fn total_tokens(usage: &Value) -> u64 {
    USAGE_FIELDS
        .iter()
        .filter_map(|field| usage[field].as_u64())
        .fold(0, u64::saturating_add)
}
