//! Counting calls against the daily cap, and backing off from a provider that fails.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{ErrorKind, Result, time};
use crate::db::{Db, Transaction};
use crate::distil::{Completion, Distilling, Failure, Prompt};
use crate::model::{Scope, Spent, keys};

const DAYS_KEPT: usize = 90;

/// The wait after a first failure. Each further one in a row multiplies it by [`BACKOFF_FACTOR`].
const FIRST_BACKOFF_SECONDS: i64 = 2;
const BACKOFF_FACTOR: i64 = 4;
/// Keeps the multiplication from overflowing.
const MAX_BACKOFF_STEPS: u32 = 8;
const MAX_BACKOFF: SignedDuration = SignedDuration::from_hours(1);
/// The wait after the provider has refused the login.
const DENIED_BACKOFF: SignedDuration = SignedDuration::from_mins(15);
/// The longest wait that a provider can ask for: a day.
const MAX_RETRY_AFTER_SECONDS: u64 = 86_400;

/// What the distiller has spent, and how its last calls went.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub days: BTreeMap<Date, Spent>,
    pub last_success: Option<Timestamp>,
    pub last_error: Option<String>,
    /// Calls in a row that did not succeed.
    failures: u32,
    /// No call is made before this.
    resting_until: Timestamp,
}

impl Ledger {
    pub async fn read(db: &Db) -> Result<Self> {
        Ok(db.state(keys::SPENDING).await?.unwrap_or_default())
    }

    /// Changes the stored ledger in a transaction of its own. Nothing is stored if `change` fails.
    pub async fn change(db: &Db, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let scope = Scope::default();
        let mut tx = Transaction::begin_unchecked(db, &scope).await?;
        let mut ledger: Self = tx.state(keys::SPENDING).await?.unwrap_or_default();
        change(&mut ledger)?;
        while ledger.days.len() > DAYS_KEPT {
            ledger.days.pop_first();
        }
        tx.set(keys::SPENDING.into(), &ledger)?;
        tx.commit().await
    }

    pub fn today(&self) -> Spent {
        let today = time::day(time::now());
        self.days.get(&today).copied().unwrap_or_default()
    }

    /// Whether calls are to wait. A wait that ends more than a day ahead is ignored, since it shows
    /// that the clock has been set back.
    pub fn is_backing_off(&self, now: Timestamp) -> bool {
        now < self.resting_until && self.resting_until <= now + time::days(1)
    }

    /// Forgets a run of failures, as when the user asks for a try or changes the settings.
    pub fn reset_backoff(&mut self) {
        self.failures = 0;
        self.resting_until = Timestamp::default();
    }

    /// Counts one call, or refuses it if the day's cap is reached.
    fn count_call(&mut self, day: Date, cap: u64) -> Result<()> {
        let spent = self.days.entry(day).or_default();
        spent.calls += 1;
        if spent.calls > cap {
            return Err(ErrorKind::Limit
                .error(format!("today's {cap} calls to the model are used up"))
                .hint("raise daily_calls in config.toml"));
        }
        Ok(())
    }

    fn count_tokens(&mut self, day: Date, tokens: u64) {
        let spent = self.days.entry(day).or_default();
        spent.tokens = spent.tokens.saturating_add(tokens);
    }

    fn note_success(&mut self) {
        self.last_success = Some(time::now());
        self.last_error = None;
        self.failures = 0;
    }

    fn note_failure(&mut self, failure: &Failure) {
        self.resting_until = time::now() + backoff(failure, self.failures);
        self.last_error = Some(failure.error.explained());
        self.failures += 1;
    }
}

/// How long to wait after `failure`: at least as long as the provider asked.
fn backoff(failure: &Failure, earlier_failures: u32) -> SignedDuration {
    let wait = if failure.error.kind == ErrorKind::Denied {
        DENIED_BACKOFF
    } else {
        let growth = BACKOFF_FACTOR.pow(earlier_failures.min(MAX_BACKOFF_STEPS));
        SignedDuration::from_secs(FIRST_BACKOFF_SECONDS * growth).min(MAX_BACKOFF)
    };
    let asked_seconds = failure.retry_after.unwrap_or_default().as_secs();
    let asked = SignedDuration::from_secs(asked_seconds.min(MAX_RETRY_AFTER_SECONDS) as i64);
    wait.max(asked)
}

/// Calls the model within the cap, and reads its answer. The call is counted first, so that a
/// process which dies during it cannot spend without end.
pub async fn call<T: DeserializeOwned>(
    db: &Db,
    distilling: &Distilling,
    prompt: Prompt,
) -> Result<T> {
    let today = time::day(time::now());
    let cap = distilling.settings.daily_calls;
    Ledger::change(db, |ledger| ledger.count_call(today, cap)).await?;

    let mut tokens_spent = 0;
    let result = match distilling.model.complete(prompt).await {
        Ok(Completion { text, tokens }) => {
            tokens_spent = tokens;
            parse(&text).map_err(Failure::from)
        }
        Err(failure) => Err(failure),
    };

    let failure = result.as_ref().err();
    Ledger::change(db, |ledger| {
        ledger.count_tokens(today, tokens_spent);
        match failure {
            None => ledger.note_success(),
            Some(failure) => ledger.note_failure(failure),
        }
        Ok(())
    })
    .await?;
    result.map_err(|failure| failure.error)
}

fn parse<T: DeserializeOwned>(answer: &str) -> Result<T> {
    /// The object may stand in a code fence, or between remarks that have braces of their own.
    const MAX_TRIED_BRACES: usize = 20;
    // The parser's own message is dropped, since it could quote the answer, and so a record.
    let after_reasoning = answer.rsplit("</think>").next().unwrap_or(answer);
    let parsed = after_reasoning
        .match_indices('{')
        .take(MAX_TRIED_BRACES)
        .find_map(|(start, _)| {
            let mut json = serde_json::Deserializer::from_str(&after_reasoning[start..]);
            T::deserialize(&mut json).ok()
        });
    parsed.ok_or_else(|| {
        ErrorKind::Invalid.error("the model did not answer with the JSON that was asked for")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::distil::findings::Findings;

    #[test]
    fn remarks_around_the_json_may_have_braces() {
        assert!(parse::<Findings>(r#"As {asked}: {"observations": []} (nothing {new})"#).is_ok());
        assert!(parse::<Findings>(r#"{"observations": [{"title": "cut short"}"#).is_err());
    }
}
