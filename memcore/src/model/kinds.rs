//! The fields of a record that are one word: its kind, source and status.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Error, ErrorKind};

/// Defines an enum whose values are written as one word, and read in any letter case.
macro_rules! word_enum {
    (
        $(#[$meta:meta])*
        $name:ident, $noun:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "lowercase", try_from = "String")]
        #[schemars(!try_from)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self, Error> {
                for &value in Self::ALL {
                    if value.as_str().eq_ignore_ascii_case(word.trim()) {
                        return Ok(value);
                    }
                }
                let words = [$($word),+].join(", ");
                let message = format!("{word:?} is not a {}: use one of {words}", $noun);
                Err(ErrorKind::Invalid.error(message))
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(word: String) -> Result<Self, Error> {
                word.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(self.as_str())
            }
        }
    };
}

word_enum! {
    /// What sort of thing a record is.
    Kind, "kind" {
        /// A standing instruction or preference.
        Rule = "rule",
        /// A choice that was made.
        Decision = "decision",
        /// Any other fact.
        #[default]
        Note = "note",
        /// Work still to do.
        Todo = "todo",
        /// A message, verbatim.
        Turn = "turn",
        /// What one turn did.
        Episode = "episode",
        /// What one session did.
        Summary = "summary",
    }
}

word_enum! {
    /// Whose word a record is.
    Source, "source" {
        /// A person said it.
        #[default]
        User = "user",
        /// A model said it.
        Assistant = "assistant",
        /// It comes from tool calls.
        Tool = "tool",
    }
}

word_enum! {
    /// Whether a record still holds.
    Status, "status" {
        /// It holds.
        #[default]
        Active = "active",
        /// Another record replaced it.
        Superseded = "superseded",
        /// It was put aside.
        Archived = "archived",
        /// A todo that is finished.
        Done = "done",
    }
}

impl Kind {
    /// Whether it stands until something replaces it: a rule or a decision.
    pub fn is_standing(self) -> bool {
        matches!(self, Self::Rule | Self::Decision)
    }

    /// Whether it tells what happened in a session: a turn, an episode or a summary.
    pub fn is_history(self) -> bool {
        matches!(self, Self::Turn | Self::Episode | Self::Summary)
    }
}
