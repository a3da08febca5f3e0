//! The one error type of every interface.

use std::fmt::{self, Display};
use std::path::Path;
use std::{io, iter};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinError;

/// The result of any memcore call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs to branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The request, or a file that the user wrote, is malformed.
    Invalid,
    /// No such record or project within the caller's scope.
    NotFound,
    /// The caller may not do this.
    Denied,
    /// The request is past a stated limit.
    Limit,
    /// Reading or writing failed. Nothing was half written, and a retry may succeed.
    Storage,
    /// Stored files are missing or unreadable.
    Damaged,
    /// The store was written by a newer release, or with another embedder.
    Incompatible,
    /// A model could not be loaded or run.
    Model,
    /// The service or a server cannot be reached, or is too busy.
    Unavailable,
}

/// A failure: its kind, what happened, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    /// What went wrong.
    pub kind: ErrorKind,
    /// What happened, in a sentence.
    pub message: String,
    /// The next step, where there is one.
    pub hint: Option<String>,
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl ErrorKind {
    /// An error of this kind.
    pub fn error(self, message: impl Display) -> Error {
        Error {
            kind: self,
            message: message.to_string(),
            hint: None,
        }
    }
}

impl Error {
    /// Names the next step.
    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self {
            hint: Some(hint.to_string()),
            ..self
        }
    }

    /// Says where it happened, in front of the message.
    #[must_use]
    pub fn at(self, place: impl Display) -> Self {
        Self {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }

    /// The message and the hint together.
    pub fn explained(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}. Hint: {hint}", self.message),
            None => self.message.clone(),
        }
    }

    /// For `map_err`: a failure of I/O on `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::from(error).at(path.display())
    }

    /// An error of `kind` from a library's error and all of its causes.
    pub fn caused(kind: ErrorKind, error: &dyn std::error::Error) -> Self {
        let mut causes = iter::successors(Some(error), |error| error.source());
        kind.error(causes.join(": "))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, NotFound, QuotaExceeded, StorageFull};
        match error.kind() {
            NotFound => ErrorKind::NotFound.error(error),
            InvalidData => ErrorKind::Invalid.error(error),
            StorageFull | QuotaExceeded => ErrorKind::Storage
                .error(error)
                .hint("free some disk space, then try again"),
            _ => ErrorKind::Storage.error(error),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        ErrorKind::Invalid.error(error)
    }
}

impl From<JoinError> for Error {
    fn from(error: JoinError) -> Self {
        ErrorKind::Unavailable.error(format!("a background task failed: {error}"))
    }
}
