//! Having a language model improve on what capture kept. It is optional, and nothing depends on it.

mod ask;
mod batch;
mod findings;
mod providers;
mod queue;
mod spending;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::ask::Answer;
pub(crate) use self::ask::ask;
pub use self::providers::{KEY_FILE, PROVIDERS, destination, login_environment, provider};
pub(crate) use self::queue::{enqueue, request};
pub(crate) use self::spending::Ledger;
pub use self::spending::{DistillerHealth, Spent};
use crate::Error;

/// The metadata field that marks what a model wrote.
pub const DISTILLED: &str = "distilled";

/// A language model.
///
/// # Promises
///
/// - A call ends within its own time limit, and leaves no process behind, even when it is dropped.
/// - It makes one attempt. The engine retries, and counts each call against the daily cap.
/// - It gives the model nothing but the prompt: no tools, files or earlier calls.
#[async_trait]
pub trait Distiller: Send + Sync {
    /// Has the model answer in JSON.
    async fn complete(&self, prompt: Prompt) -> Result<Completion, Failure>;
}

/// What a model is asked.
#[derive(Clone, Debug)]
pub struct Prompt {
    /// Its instructions.
    pub system: String,
    /// The records to work on.
    pub input: String,
    /// The JSON Schema of its answer.
    pub schema: Value,
}

/// What a model answered. It is not trusted.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    /// The answer, which should be JSON.
    pub text: String,
    /// The tokens that it read and wrote, as the provider counts them.
    pub tokens: u64,
}

/// A call that brought no answer.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What went wrong. With [`Invalid`](crate::ErrorKind::Invalid) the prompt itself was refused;
    /// with [`Denied`](crate::ErrorKind::Denied), the login; anything else may pass by itself.
    pub error: Error,
    /// How long the provider asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, retry_after: None }
    }
}

/// A model, with the settings for its use.
#[derive(Clone)]
pub struct Distilling {
    /// The model.
    pub model: Arc<dyn Distiller>,
    /// Its cap, language and prompt.
    pub settings: crate::config::Distiller,
}

/// Asks for distillation beyond what happens by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Distil {
    /// Whether to queue all history in scope that was never distilled, such as imported sessions.
    pub history: bool,
    /// Whether only to estimate.
    pub dry_run: bool,
}

/// What distilling would take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// Records to send.
    pub records: usize,
    /// Calls to make.
    pub calls: usize,
    /// About how many tokens the model would read.
    pub tokens: usize,
}

/// The JSON object in a model's answer, which may stand in a code fence or after its reasoning.
fn parse<T: serde::de::DeserializeOwned>(answer: &str) -> crate::Result<T> {
    let answer = answer.rsplit("</think>").next().unwrap_or(answer);
    let object = answer.find('{').zip(answer.rfind('}')).and_then(|(start, end)| answer.get(start..=end));
    // The parser's message could quote the answer, and so a record.
    object
        .and_then(|json| serde_json::from_str(json).ok())
        .ok_or_else(|| crate::ErrorKind::Invalid.error("the model did not answer with the JSON that was asked for"))
}
