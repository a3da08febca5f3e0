//! Counting calls against the daily cap, and leaving a failing provider alone for a while.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Completion, Distilling, Failure, Prompt};
use crate::engine::{Core, Transaction, keys};
use crate::{ErrorKind, Result, Scope, time};

const DAYS_KEPT: usize = 90;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);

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

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    pub days: BTreeMap<Date, Spent>,
    pub last_success: Option<Timestamp>,
    pub last_error: Option<String>,
    /// Calls in a row that did not succeed.
    failures: u32,
    /// No call is made before this.
    pub resting_until: Timestamp,
}

impl Ledger {
    pub async fn read(core: &Core) -> Result<Self> {
        Ok(core.state(keys::SPENDING).await?.unwrap_or_default())
    }

    pub fn today(&self) -> Spent {
        self.days.get(&time::day(time::now())).copied().unwrap_or_default()
    }

    /// Whether calls are to wait. No wait is longer than a day, unless the clock has been set back.
    pub fn is_resting(&self, now: Timestamp) -> bool {
        now < self.resting_until && self.resting_until <= now + time::days(1)
    }

    pub async fn change(core: &Core, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let scope = Scope::default();
        let mut write = Transaction::bare(core, &scope).await?;
        let mut ledger: Self = write.state(keys::SPENDING).await?.unwrap_or_default();
        change(&mut ledger)?;
        while ledger.days.len() > DAYS_KEPT {
            ledger.days.pop_first();
        }
        write.set(keys::SPENDING.into(), &ledger)?;
        write.commit().await
    }

    /// Forgets a run of failures, as when the user asks for a try or changes the settings.
    pub fn wake(&mut self) {
        (self.failures, self.resting_until) = Default::default();
    }
}

/// Calls the model within the cap, and reads its answer. The call is counted first, so that a
/// process which dies during it cannot spend without end.
pub async fn call<T: serde::de::DeserializeOwned>(core: &Core, distilling: &Distilling, prompt: Prompt) -> Result<T> {
    let today = time::day(time::now());
    let count = |ledger: &mut Ledger| {
        let (spent, cap) = (ledger.days.entry(today).or_default(), distilling.settings.daily_calls);
        spent.calls += 1;
        let error = || {
            ErrorKind::Limit
                .error(format!("today's {cap} calls to the model are used up"))
                .hint("raise daily_calls in config.toml")
        };
        if spent.calls > cap { Err(error()) } else { Ok(()) }
    };
    Ledger::change(core, count).await?;
    let (result, tokens) = match distilling.model.complete(prompt).await {
        Ok(Completion { text, tokens }) => (super::parse(&text).map_err(Failure::from), tokens),
        Err(failure) => (Err(failure), 0),
    };
    let note = |ledger: &mut Ledger| {
        let spent = ledger.days.entry(today).or_default();
        spent.tokens = spent.tokens.saturating_add(tokens);
        match &result {
            Ok(_) => (ledger.last_success, ledger.last_error, ledger.failures) = (Some(time::now()), None, 0),
            Err(Failure { error, retry_after }) => {
                let backoff = SignedDuration::from_secs(if error.kind == ErrorKind::Denied {
                    900
                } else {
                    2 * 4i64.pow(ledger.failures.min(8))
                });
                let asked = retry_after.map(|wait| SignedDuration::from_secs(wait.as_secs().min(86_400) as i64));
                ledger.resting_until = time::now() + backoff.min(LONGEST_WAIT).max(asked.unwrap_or_default());
                (ledger.last_error, ledger.failures) = (Some(error.explained()), ledger.failures + 1);
            }
        }
        Ok(())
    };
    Ledger::change(core, note).await?;
    result.map_err(|failure| failure.error)
}
