//! The [`Memory`] trait, and its calls as data.

use crate::model::Session;
use crate::model::SessionInfo;
use crate::model::SessionListing;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::table::with_operations;
use crate::base::{ErrorKind, Result, headroom};
use crate::model::{
    Activity, Answer, Block, Concern, ContextRequest, Distil, Draft, Estimate, Event, Export,
    Forget, Forgotten, Health, Hit, Id, Import, Imported, Listing, Observed, Pack, ProjectChange,
    ProjectInfo, ProjectRef, Query, Record, Scope, Supersede, Timeline, Topic, TopicChange, Update,
    Wording, Written,
};

/// An operation's name, description and JSON Schemas.
pub struct Operation {
    /// The method's name.
    pub name: &'static str,
    /// The method's documentation.
    pub about: &'static str,
    /// What it takes.
    pub request: fn(&mut SchemaGenerator) -> Schema,
    /// What it gives.
    pub reply: fn(&mut SchemaGenerator) -> Schema,
    /// How clients and servers treat it.
    pub flags: &'static [Flag],
}

/// A property of an [`Operation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// It is harmless to send again when a connection breaks under it.
    Retryable,
    /// The viewer's page may call it.
    Viewer,
    /// It changes records, so linked projects are synced after it.
    Syncs,
}

impl Operation {
    /// Whether there is an operation of this name, and it has `flag`.
    pub fn has_flag(name: &str, flag: Flag) -> bool {
        OPERATIONS
            .iter()
            .any(|operation| operation.name == name && operation.flags.contains(&flag))
    }
}

/// The body of `POST /v1/<operation>`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope<T> {
    /// Who calls, and about which project.
    #[serde(default)]
    pub scope: Scope,
    /// What the operation takes.
    pub request: Option<T>,
}

/// Reads an [`Envelope`]. Tracking the path to an error is slow, so that is done in a second pass,
/// only if the first one fails or finds no request.
fn parse_envelope<T: DeserializeOwned>(body: &[u8]) -> Result<(Scope, T)> {
    if let Ok(Envelope { scope, request }) = serde_json::from_slice(body)
        && let Some(request) = request
    {
        return Ok((scope, request));
    }
    let (scope, request_json) = split_envelope(body)?;
    let mut deserializer = serde_json::Deserializer::from_str(request_json);
    let request = serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| ErrorKind::Invalid.error(error))?;
    Ok((scope, request))
}

/// Reads the scope of an [`Envelope`], and leaves its request as JSON. An empty body or a missing
/// request counts as `{}`.
fn split_envelope(body: &[u8]) -> Result<(Scope, &str)> {
    let body = if body.is_empty() { b"{}" } else { body };
    let Envelope::<&RawValue> { scope, request } = serde_json::from_slice(body)?;
    Ok((scope, request.map_or("{}", RawValue::get)))
}

/// Reads a call with a request, or one without.
macro_rules! read_call {
    ($body:ident, $call:expr, $request:ty) => {
        parse_envelope::<$request>($body).map(|(scope, request)| (scope, $call(request)))
    };
    ($body:ident, $call:expr) => {
        split_envelope($body).map(|(scope, _)| (scope, $call()))
    };
}

/// Defines [`Memory`], [`OPERATIONS`], [`Call`] and [`Reply`] from the table of operations.
macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        [$($flag:ident),*]
        fn $name:ident($($argument:ident: $request:ty)?) -> $reply:ty;
    )+) => {
        /// A memory, as its callers use it. A handle is bound to one [`Scope`].
        ///
        /// # Promises
        ///
        /// - A write is durable when it returns, and is found by its words at once, by every
        ///   handle.
        /// - A failed write changes nothing.
        /// - No call reads, changes or reveals a record outside the scope.
        /// - Secrets and `<private>` spans are removed before anything is stored, unless the scope
        ///   opts out.
        #[async_trait]
        pub trait Memory: Send + Sync {
            /// What this handle is bound to.
            fn scope(&self) -> &Scope;

            /// A handle on the same memory with another scope.
            fn scoped(&self, scope: Scope) -> Arc<dyn Memory>;

            /// A handle on the project of this name. It reaches no other project, even if this one
            /// does.
            fn project(&self, name: &str) -> Arc<dyn Memory> {
                let project = ProjectRef::Name(name.into());
                self.scoped(Scope { project, all: false, ..self.scope().clone() })
            }

            $(
                $(#[doc = $doc])+
                async fn $name(&self $(, $argument: $request)?) -> Result<$reply>;
            )+
        }

        /// Every operation of [`Memory`].
        #[allow(unused_parens)]
        pub const OPERATIONS: &[Operation] = &[$(Operation {
            name: stringify!($name),
            about: concat!($($doc),+),
            request: SchemaGenerator::subschema_for::<($($request)?)>,
            reply: SchemaGenerator::subschema_for::<$reply>,
            flags: &[$(Flag::$flag),*],
        }),+];

        /// A call of one operation, as data: what servers and language bindings pass along.
        #[allow(non_camel_case_types, missing_docs, clippy::large_enum_variant)]
        pub enum Call {
            $($name($($request)?),)+
        }

        /// What a [`Call`] gave. It serialises as the reply alone.
        #[allow(non_camel_case_types, missing_docs, clippy::large_enum_variant)]
        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Reply {
            $($name($reply),)+
        }

        impl Call {
            /// Reads the [`Envelope`] of the operation called `name`. A request of optional fields
            /// may be left out.
            pub fn read(name: &str, body: &[u8]) -> Result<(Scope, Self)> {
                headroom::check_request(body)?;
                match name {
                    $(stringify!($name) => read_call!(body, Self::$name $(, $request)?),)+
                    _ => Err(ErrorKind::NotFound.error(format!("there is no operation {name:?}"))),
                }
            }

            /// The name of its operation.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)+
                }
            }

            /// Makes the call.
            pub async fn run_on(self, memory: &dyn Memory) -> Result<Reply> {
                match self {
                    $(Self::$name($($argument)?) => {
                        memory.$name($($argument)?).await.map(Reply::$name)
                    })+
                }
            }
        }
    };
}

with_operations!(operations);
