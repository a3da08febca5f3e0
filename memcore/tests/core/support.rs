//! Builders of test data, and calls that are expected to succeed.

use jiff::Timestamp;
use memcore::capture::{Event, What};
use memcore::internal::time;
use memcore::store::MemoryStore;
use memcore::{Draft, Engine, Export, Filter, Id, Kind, Memory, Query, Record, Scope, Update};

/// An empty list to compare with, so that a failure shows the unexpected texts.
pub const NO_TEXTS: [&str; 0] = [];

/// An engine in memory, on keywords alone.
pub async fn engine() -> Engine {
    Engine::builder(MemoryStore::default())
        .open()
        .await
        .unwrap()
}

/// An agent's handle on the same project.
pub fn agent_of(memory: &Engine) -> Engine {
    memory.with_scope(Scope {
        agent: true,
        global: true,
        ..memory.scope().clone()
    })
}

pub fn all_projects() -> Scope {
    Scope {
        all: true,
        ..Scope::default()
    }
}

/// A negative number of days gives a time in the future.
pub fn days_ago(days: i64) -> Timestamp {
    time::now() - time::days(days)
}

/// A draft from `days` ago.
pub fn aged(text: &str, days: i64) -> Draft {
    Draft {
        created_at: Some(days_ago(days)),
        ..text.into()
    }
}

pub fn rule(text: &str) -> Draft {
    Draft::new(Kind::Rule, text)
}

/// An update of a record's text alone.
pub fn rewording(id: Id, text: &str) -> Update {
    Update {
        id,
        text: Some(text.into()),
        ..Update::default()
    }
}

pub fn pinning(id: Id) -> Update {
    Update {
        id,
        pinned: Some(true),
        ..Update::default()
    }
}

pub fn confirming(id: Id) -> Update {
    Update {
        id,
        confirm: true,
        ..Update::default()
    }
}

pub fn prompt(text: &str) -> What {
    What::Prompt { text: text.into() }
}

pub fn answer(text: &str) -> What {
    What::Answer { text: text.into() }
}

pub fn edit(path: &str) -> What {
    What::Edit { path: path.into() }
}

pub fn compaction(summary: &str) -> What {
    What::Compaction {
        text: summary.into(),
    }
}

pub fn passed_command(command: &str) -> What {
    What::Command {
        command: command.into(),
        output: String::new(),
        failed: Some(false),
    }
}

pub fn failed_command(command: &str, error: &str) -> What {
    What::Command {
        command: command.into(),
        output: error.into(),
        failed: Some(true),
    }
}

/// The events of one turn, each with an id.
pub fn turn(session: &str, turn: &str, steps: impl IntoIterator<Item = What>) -> Vec<Event> {
    let event = |(index, what)| Event {
        turn: Some(turn.into()),
        id: Some(format!("{turn}.{index}")),
        ..Event::new(session, what)
    };
    steps.into_iter().enumerate().map(event).collect()
}

pub async fn observe(memory: &dyn Memory, events: Vec<Event>) {
    memory.observe(events).await.unwrap();
}

pub async fn remember(memory: &dyn Memory, draft: impl Into<Draft>) -> Record {
    memory.remember(draft.into()).await.unwrap().record
}

/// Writes the drafts in one call.
pub async fn remember_all(memory: &dyn Memory, drafts: impl IntoIterator<Item: Into<Draft>>) {
    let drafts = drafts.into_iter().map(Into::into).collect();
    memory.remember_many(drafts).await.unwrap();
}

pub async fn update(memory: &dyn Memory, change: Update) -> Record {
    memory.update(change).await.unwrap().record
}

pub async fn get(memory: &dyn Memory, id: Id) -> Record {
    memory.get(vec![id]).await.unwrap().remove(0)
}

/// The texts of a search's hits, best first.
pub async fn recall_texts(memory: &dyn Memory, query: impl Into<Query>) -> Vec<String> {
    let hits = memory.recall(query.into()).await.unwrap();
    hits.into_iter().map(|hit| hit.record.text).collect()
}

/// The active records of these kinds, or of any kind if none is given, newest first.
pub async fn list(memory: &dyn Memory, kinds: &[Kind]) -> Vec<Record> {
    memory.list(Filter::kinds(kinds).into()).await.unwrap()
}

/// The texts of the records that [`list`] gives, oldest first.
pub async fn texts(memory: &dyn Memory, kinds: &[Kind]) -> Vec<String> {
    let oldest_first = list(memory, kinds).await.into_iter().rev();
    oldest_first.map(|record| record.text).collect()
}

/// The newest active record of this kind.
pub async fn newest(memory: &dyn Memory, kind: Kind) -> Record {
    list(memory, &[kind]).await.remove(0)
}

/// Every record in the handle's scope, by id.
pub async fn export(memory: &dyn Memory) -> Vec<Record> {
    memory.export(Export::default()).await.unwrap()
}

/// Every record of every project, by id.
pub async fn export_all(memory: &Engine) -> Vec<Record> {
    export(&memory.with_scope(all_projects())).await
}

pub fn ids(records: &[Record]) -> Vec<Id> {
    records.iter().map(|record| record.id).collect()
}
