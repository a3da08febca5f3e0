//! What the distiller is asked, and what it reports.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Id;

/// The metadata field that marks what a model wrote.
pub const DISTILLED: &str = "distilled";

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

/// The answer to a question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    /// The model's answer, or without one the records themselves.
    #[serde(alias = "answer")]
    pub text: String,
    /// The records that it rests on.
    pub sources: Vec<Id>,
    /// Why the text is the records and not a model's answer.
    pub unanswered: Option<String>,
}

/// What was spent on one day.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// Calls made, whether or not they succeeded.
    pub calls: u64,
    /// Tokens read and written.
    pub tokens: u64,
}

/// How distillation is going.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DistillerHealth {
    /// The provider's name.
    pub provider: String,
    /// What was spent today.
    pub today: Spent,
    /// The most calls in a day.
    pub daily_calls: u64,
    /// Records that wait.
    pub backlog: usize,
    /// Records among them that the model failed on. `distil` tries them again.
    pub set_aside: usize,
    /// When a call last succeeded.
    #[schemars(with = "Option<String>")]
    pub last_success: Option<Timestamp>,
    /// What last went wrong, until a call succeeds.
    pub last_error: Option<String>,
}
