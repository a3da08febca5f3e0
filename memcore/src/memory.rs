//! The operations of a memory, listed once for the trait, the wire and the client.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::{Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::capture::{Event, Observed};
use crate::context::{Block, ContextRequest};
use crate::distil::{Answer, Distil, Estimate};
use crate::reply::*;
use crate::request::*;
use crate::service::Envelope;
use crate::tend::{Activity, Concern, Pack, Topic, TopicChange};
use crate::{Draft, ErrorKind, Id, Record, Result, Scope};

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
}

/// Reads an [`Envelope`]. Tracking the place of an error is slow, so that is done only once there is one.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<(Scope, T)> {
    if let Ok(Envelope { scope, request: Some(request) }) = serde_json::from_slice(body) {
        return Ok((scope, request));
    }
    let (scope, request) = unopened(body)?;
    let request = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(request));
    Ok((scope, request.map_err(|error| ErrorKind::Invalid.error(error))?))
}

/// An [`Envelope`], with its request still as JSON.
fn unopened(body: &[u8]) -> Result<(Scope, &str)> {
    let Envelope::<&RawValue> { scope, request } = serde_json::from_slice(if body.is_empty() { b"{}" } else { body })?;
    Ok((scope, request.map_or("{}", RawValue::get)))
}

/// Reads a call with a request, or one without.
macro_rules! read {
    ($body:ident, $call:expr, $request:ty) => {
        parse::<$request>($body).map(|(scope, request)| (scope, $call(request)))
    };
    ($body:ident, $call:expr) => {
        unopened($body).map(|(scope, _)| (scope, $call()))
    };
}

macro_rules! operations {
    ($($(#[doc = $doc:literal])+ fn $name:ident($($argument:ident: $request:ty)?) -> $reply:ty;)+) => {
        /// A memory, as its callers use it. A handle is bound to one [`Scope`].
        ///
        /// # Promises
        ///
        /// - A write is durable when it returns, and is found by its words at once, by every handle.
        /// - A failed write changes nothing.
        /// - No call reads, changes or reveals a record outside the scope.
        /// - Secrets and `<private>` spans are removed before anything is stored, unless the scope opts out.
        #[async_trait]
        pub trait Memory: Send + Sync {
            /// What this handle is bound to.
            fn scope(&self) -> &Scope;

            /// A handle on the same memory with another scope.
            fn scoped(&self, scope: Scope) -> Arc<dyn Memory>;

            /// A handle on the project of this name. It reaches no other project, even if this one does.
            fn project(&self, name: &str) -> Arc<dyn Memory> {
                let project = crate::ProjectRef::Name(name.into());
                self.scoped(Scope { project, all: false, ..self.scope().clone() })
            }

            $($(#[doc = $doc])+ async fn $name(&self $(, $argument: $request)?) -> Result<$reply>;)+
        }

        /// Every operation of [`Memory`].
        #[allow(unused_parens)]
        pub const OPERATIONS: &[Operation] = &[$(Operation {
            name: stringify!($name),
            about: concat!($($doc),+),
            request: SchemaGenerator::subschema_for::<($($request)?)>,
            reply: SchemaGenerator::subschema_for::<$reply>,
        }),+];

        /// A call of one operation, as data: what servers and language bindings pass along.
        #[allow(non_camel_case_types, missing_docs, clippy::large_enum_variant)]
        pub enum Call { $($name($($request)?),)+ }

        /// What a [`Call`] gave. It serialises as the reply alone.
        #[allow(non_camel_case_types, missing_docs, clippy::large_enum_variant)]
        #[derive(serde::Serialize)]
        #[serde(untagged)]
        pub enum Reply { $($name($reply),)+ }

        impl Call {
            /// Reads the [`Envelope`] of the operation called `name`. A request of optional fields may be left out.
            pub fn read(name: &str, body: &[u8]) -> Result<(Scope, Self)> {
                crate::headroom::check_request(body)?;
                match name {
                    $(stringify!($name) => read!(body, Self::$name $(, $request)?),)+
                    _ => Err(ErrorKind::NotFound.error(format!("there is no operation {name:?}"))),
                }
            }

            /// Makes the call.
            pub async fn on(self, memory: &dyn Memory) -> Result<Reply> {
                match self { $(Self::$name($($argument)?) => memory.$name($($argument)?).await.map(Reply::$name),)+ }
            }
        }

        #[async_trait]
        impl Memory for crate::Client {
            fn scope(&self) -> &Scope {
                &self.scope
            }

            fn scoped(&self, scope: Scope) -> Arc<dyn Memory> {
                Arc::new(self.with_scope(scope))
            }

            $(async fn $name(&self $(, $argument: $request)?) -> Result<$reply> {
                self.call(stringify!($name), &($($argument)?)).await
            })+
        }
    };
}

operations! {
    /// Stores one record. A rule or decision that was said before is strengthened instead, and one
    /// that says what it replaces supersedes that.
    fn remember(draft: Draft) -> Written;
    /// Stores several records in one commit.
    fn remember_many(drafts: Vec<Draft>) -> Vec<Written>;
    /// Finds the records that bear on a query, the best first. Nonsense finds nothing.
    fn recall(query: Query) -> Vec<Hit>;
    /// The records with these ids, whatever their status. An unknown id is an error.
    fn get(ids: Vec<Id>) -> Vec<Record>;
    /// The records that pass a filter, newest first.
    fn list(listing: Listing) -> Vec<Record>;
    /// A record with those before and after it, oldest first.
    fn timeline(timeline: Timeline) -> Vec<Record>;
    /// Changes a record.
    fn update(update: Update) -> Written;
    /// Marks a record as replaced by another. Making it active again undoes that.
    fn supersede(supersede: Supersede) -> Record;
    /// Erases records, and cuts their text from the history that it came from or was copied into.
    /// When it returns, no file of the store holds what went.
    fn forget(forget: Forget) -> Forgotten;
    /// For each wording, whether a record that had it was forgotten. One that is merely absent was not.
    fn was_forgotten(wordings: Vec<Wording>) -> Vec<bool>;
    /// Adds records from elsewhere, under new ids.
    fn import(import: Import) -> Imported;
    /// Every record, in a form that `import` takes.
    fn export(export: Export) -> Vec<Record>;
    /// Waits until every record has its vector, if there is a model. Fails, saying why, if the model does.
    fn flush() -> ();
    /// Captures what happened in a session, and says what came of each event. An event that is
    /// observed twice changes nothing.
    fn observe(events: Vec<Event>) -> Vec<Observed>;
    /// What to tell an agent at some moment, within a budget. It may be nothing.
    fn context(request: ContextRequest) -> Block;
    /// The records on a topic or a question, packed into a budget for an agent to read.
    fn pack(pack: Pack) -> Block;
    /// Has the distiller's model answer a question from the records, or without one gives the records.
    fn ask(question: Pack) -> Answer;
    /// The project's saved filters.
    fn topics() -> Vec<Topic>;
    /// Saves or removes a topic.
    fn change_topic(change: TopicChange) -> ();
    /// What needs a person: likely conflicts, near copies, and records that nobody has confirmed.
    fn review() -> Vec<Concern>;
    /// Makes what waits for the distiller due now, or says what that would take.
    fn distil(distil: Distil) -> Estimate;
    /// What was recorded, injected and spent lately.
    fn activity() -> Activity;
    /// How much is stored, and whether the model works.
    fn status() -> Health;
    /// The projects in scope.
    fn projects() -> Vec<ProjectInfo>;
    /// Renames, merges or erases a project.
    fn change_project(change: ProjectChange) -> ();
}
