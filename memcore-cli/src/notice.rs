//! Deciding when a hook tells the user that memcore is not working.

use std::path::Path;

use memcore::context::Moment;
use memcore::internal::client::FAULT_FILE;
use memcore::internal::{files, text};
use memcore::{Error, ErrorKind, Home, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The file in the data directory that holds the [`FaultCount`].
const COUNT_FILE: &str = "hook.fault";
/// A service that is late this many times in a row is stuck, and not just starting.
const TIMEOUTS_BEFORE_NOTICE: u32 = 3;

/// Why a hook has no context to give.
pub enum Failure {
    /// The service did not answer in time.
    Timeout,
    Other(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Failure {
    pub fn error(&self) -> Error {
        match self {
            Self::Timeout => ErrorKind::Unavailable
                .error("the service did not answer in time")
                .hint("run `memcore doctor`"),
            Self::Other(error) => error.clone(),
        }
    }

    /// How many hooks in a row must meet it before the user is told.
    fn times_before_notice(&self) -> u32 {
        match self {
            Self::Timeout => TIMEOUTS_BEFORE_NOTICE,
            Self::Other(_) => 1,
        }
    }
}

/// The fault that hooks met last, and how many of them in a row did.
#[derive(Serialize, Deserialize)]
struct FaultCount {
    /// A hash of the fault's message.
    fault: String,
    times: u32,
}

/// The notice about settings that cannot be read. Nothing is captured until they are corrected, so
/// it is repeated at the start of every session.
pub fn about_settings(home: &Home, error: &Error, moment: Moment) -> Option<String> {
    let is_due = count_failure(home, &Failure::Other(error.clone()), moment);
    if is_due || moment == Moment::Start {
        return Some(message(error));
    }
    None
}

/// The notice, if one is due, about this hook's failure or else a fault that the service has noted.
pub fn about_fault(home: &Home, failure: Option<&Failure>, moment: Moment) -> Option<String> {
    let service_fault = read_json(&home.join(FAULT_FILE)).map(Failure::Other);
    let Some(failure) = failure.or(service_fault.as_ref()) else {
        let _ = files::remove(&home.join(COUNT_FILE));
        return None;
    };
    if count_failure(home, failure, moment) {
        return Some(message(&failure.error()));
    }
    None
}

/// Counts a failure, and returns whether a notice is due. A lasting fault gets one notice. If the
/// count cannot be saved, it gets one at the start of every session.
fn count_failure(home: &Home, failure: &Failure, moment: Moment) -> bool {
    let file = home.join(COUNT_FILE);
    let fault = text::digest(&[&failure.error().message]);
    let earlier_times = match read_json::<FaultCount>(&file) {
        Some(count) if count.fault == fault => count.times,
        _ => 0,
    };
    let times_before_notice = failure.times_before_notice();
    if earlier_times >= times_before_notice {
        return false;
    }
    let count = FaultCount {
        fault,
        times: earlier_times + 1,
    };
    match write_count(&file, &count) {
        Ok(()) => count.times == times_before_notice,
        Err(_) => moment == Moment::Start,
    }
}

fn write_count(file: &Path, count: &FaultCount) -> Result<()> {
    files::replace(file, &serde_json::to_vec(count)?)
}

fn read_json<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let json = text::read_file(file).ok()??;
    serde_json::from_str(&json).ok()
}

fn message(error: &Error) -> String {
    format!("memcore: {}", error.explained())
}
