//! Counting calls against the daily cap, and leaving a failing provider alone for a while.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::base::{ErrorKind, Result, time};
use crate::db::{Db, Transaction};
use crate::distil::{Completion, Distilling, Failure, Prompt};
use crate::model::{Scope, Spent, keys};

const DAYS_KEPT: usize = 90;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);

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
    pub async fn read(db: &Db) -> Result<Self> {
        Ok(db.state(keys::SPENDING).await?.unwrap_or_default())
    }

    pub fn today(&self) -> Spent {
        self.days
            .get(&time::day(time::now()))
            .copied()
            .unwrap_or_default()
    }

    /// Whether calls are to wait. No wait is longer than a day, unless the clock has been set back.
    pub fn is_resting(&self, now: Timestamp) -> bool {
        now < self.resting_until && self.resting_until <= now + time::days(1)
    }

    pub async fn change(db: &Db, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let scope = Scope::default();
        let mut write = Transaction::begin_unchecked(db, &scope).await?;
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
pub async fn call<T: serde::de::DeserializeOwned>(
    db: &Db,
    distilling: &Distilling,
    prompt: Prompt,
) -> Result<T> {
    let today = time::day(time::now());
    let count = |ledger: &mut Ledger| {
        let (spent, cap) = (
            ledger.days.entry(today).or_default(),
            distilling.settings.daily_calls,
        );
        spent.calls += 1;
        let error = || {
            ErrorKind::Limit
                .error(format!("today's {cap} calls to the model are used up"))
                .hint("raise daily_calls in config.toml")
        };
        if spent.calls > cap {
            Err(error())
        } else {
            Ok(())
        }
    };
    Ledger::change(db, count).await?;
    let (result, tokens) = match distilling.model.complete(prompt).await {
        Ok(Completion { text, tokens }) => (parse(&text).map_err(Failure::from), tokens),
        Err(failure) => (Err(failure), 0),
    };
    let note = |ledger: &mut Ledger| {
        let spent = ledger.days.entry(today).or_default();
        spent.tokens = spent.tokens.saturating_add(tokens);
        match &result {
            Ok(_) => {
                (ledger.last_success, ledger.last_error, ledger.failures) =
                    (Some(time::now()), None, 0)
            }
            Err(Failure { error, retry_after }) => {
                let backoff = SignedDuration::from_secs(if error.kind == ErrorKind::Denied {
                    900
                } else {
                    2 * 4i64.pow(ledger.failures.min(8))
                });
                let asked = retry_after
                    .map(|wait| SignedDuration::from_secs(wait.as_secs().min(86_400) as i64));
                ledger.resting_until =
                    time::now() + backoff.min(LONGEST_WAIT).max(asked.unwrap_or_default());
                (ledger.last_error, ledger.failures) =
                    (Some(error.explained()), ledger.failures + 1);
            }
        }
        Ok(())
    };
    Ledger::change(db, note).await?;
    result.map_err(|failure| failure.error)
}

/// The JSON object in a model's answer, which may stand in a code fence or after its reasoning.
fn parse<T: serde::de::DeserializeOwned>(answer: &str) -> crate::base::Result<T> {
    let answer = answer.rsplit("</think>").next().unwrap_or(answer);
    let object = answer
        .find('{')
        .zip(answer.rfind('}'))
        .and_then(|(start, end)| answer.get(start..=end));
    // The parser's message could quote the answer, and so a record.
    object
        .and_then(|json| serde_json::from_str(json).ok())
        .ok_or_else(|| {
            crate::base::ErrorKind::Invalid
                .error("the model did not answer with the JSON that was asked for")
        })
}
