//! What is known of an embedding model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The model that is used unless the settings name another.
pub const DEFAULT_MODEL: &str = "ibm-granite/granite-embedding-97m-multilingual-r2";

/// Whether an [`Embedder`] can answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ModelState {
    /// Nothing has needed it yet.
    #[default]
    Idle,
    /// A file is being fetched.
    Fetching {
        /// Which one.
        file: String,
        /// Bytes so far.
        done: u64,
        /// Bytes in all, or 0 if that is not known.
        total: u64,
    },
    /// Its files are being read.
    Loading,
    /// It answers at once.
    Ready,
    /// There is none, so search uses keywords.
    Unavailable {
        /// Why.
        reason: String,
    },
}
