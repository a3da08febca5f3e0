//! The operations of a memory, listed once. The trait, the wire format, the client and the OpenAPI
//! description are all made from this table.

/// Passes the table to the macro `$expand`. The brackets before each operation hold its
/// [flags](super::memory::Flag).
macro_rules! with_operations {
    ($expand:ident) => {
        $expand! {
            /// Stores one record. A rule or decision that was said before is strengthened instead,
            /// and one that says what it replaces supersedes that.
            [Viewer, Syncs]
            fn remember(draft: Draft) -> Written;
            /// Stores several records in one commit.
            [Syncs]
            fn remember_many(drafts: Vec<Draft>) -> Vec<Written>;
            /// Finds the records that bear on a query, the best first. Nonsense finds nothing.
            [Retryable, Viewer]
            fn recall(query: Query) -> Vec<Hit>;
            /// The records with these ids, whatever their status. An unknown id is an error.
            [Retryable, Viewer]
            fn get(ids: Vec<Id>) -> Vec<Record>;
            /// The records that pass a filter, newest first.
            [Retryable, Viewer]
            fn list(listing: Listing) -> Vec<Record>;
            /// A record with those before and after it, oldest first.
            [Retryable, Viewer]
            fn timeline(timeline: Timeline) -> Vec<Record>;
            /// The sessions, the latest first, each with its goal and its outcome.
            [Retryable, Viewer]
            fn sessions(listing: SessionListing) -> Vec<SessionInfo>;
            /// One session, by its id or the start of that, or by one of its records, as `#342`.
            [Retryable, Viewer]
            fn session(id: String) -> Session;
            /// Changes a record.
            [Viewer, Syncs]
            fn update(update: Update) -> Written;
            /// Marks a record as replaced by another. Making it active again undoes that.
            [Viewer, Syncs]
            fn supersede(supersede: Supersede) -> Record;
            /// Erases records, and cuts their text from the history that it came from or was copied
            /// into. When it returns, no file of the store holds what went.
            [Viewer, Syncs]
            fn forget(forget: Forget) -> Forgotten;
            /// For each wording, whether a record that had it was forgotten. One that is merely
            /// absent was not.
            [Retryable]
            fn was_forgotten(wordings: Vec<Wording>) -> Vec<bool>;
            /// Adds records from elsewhere, under new ids.
            []
            fn import(import: Import) -> Imported;
            /// Every record, in a form that `import` takes.
            [Retryable]
            fn export(export: Export) -> Vec<Record>;
            /// Waits until habits are learned, and every record has its vector, if there is a
            /// model. Fails, saying why, if the model does.
            [Retryable]
            fn flush() -> ();
            /// Captures what happened in a session, and says what came of each event. An event that
            /// is observed twice changes nothing.
            [Retryable]
            fn observe(events: Vec<Event>) -> Vec<Observed>;
            /// What to tell an agent at some moment, within a budget. It may be nothing.
            [Retryable, Viewer]
            fn context(request: ContextRequest) -> Block;
            /// The records on a topic or a question, packed into a budget for an agent to read.
            [Retryable]
            fn pack(pack: Pack) -> Block;
            /// Has the distiller's model answer a question from the records, or without one gives
            /// the records.
            []
            fn ask(question: Pack) -> Answer;
            /// The project's saved filters.
            [Retryable]
            fn topics() -> Vec<Topic>;
            /// Saves or removes a topic.
            []
            fn change_topic(change: TopicChange) -> ();
            /// What needs a person: likely conflicts, near copies, and records that nobody has
            /// confirmed.
            [Retryable, Viewer]
            fn review() -> Vec<Concern>;
            /// Makes what waits for the distiller due now, or says what that would take.
            []
            fn distil(distil: Distil) -> Estimate;
            /// What was recorded, injected and spent lately.
            [Retryable, Viewer]
            fn activity() -> Activity;
            /// How much is stored, and whether the model works.
            [Retryable, Viewer]
            fn status() -> Health;
            /// The projects in scope.
            [Retryable, Viewer]
            fn projects() -> Vec<ProjectInfo>;
            /// Renames, merges or erases a project.
            []
            fn change_project(change: ProjectChange) -> ();
        }
    };
}

pub(crate) use with_operations;
