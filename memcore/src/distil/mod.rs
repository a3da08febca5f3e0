//! Having a language model improve on what capture kept. It is optional, and nothing depends on it.

#[cfg(feature = "http")]
mod providers;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

#[cfg(feature = "http")]
pub use self::providers::{KEY_FILE, PROVIDERS, destination, login_environment, provider};
use crate::base::Error;
use crate::config;

/// Set in the environment of a model call that memcore makes itself, whose hooks must record
/// nothing.
#[doc(hidden)]
pub const OWN_CALL_VARIABLE: &str = "MEMCORE_OWN_CALL";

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
    /// What went wrong. With [`Invalid`](crate::base::ErrorKind::Invalid) the prompt itself was
    /// refused; with [`Denied`](crate::base::ErrorKind::Denied), the login; anything else may
    /// pass by itself.
    pub error: Error,
    /// How long the provider asked to wait before the next call.
    pub retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            retry_after: None,
        }
    }
}

/// A model, with the settings for its use.
#[derive(Clone)]
pub struct Distilling {
    /// The model.
    pub model: Arc<dyn Distiller>,
    /// Its daily cap, language and prompt.
    pub settings: config::Distiller,
}
