//! What the tests share.

use memcore::capture::{Event, What};
use memcore::store::MemoryStore;
use memcore::{Draft, Engine, Filter, Kind, Memory, Query, Record, Scope};

/// An engine in memory, on keywords alone.
pub async fn engine() -> Engine {
    Engine::builder(MemoryStore::default())
        .open()
        .await
        .unwrap()
}

/// A draft from `days` ago.
pub fn aged(text: &str, days: i64) -> Draft {
    Draft {
        created_at: Some(memcore::internal::time::now() - memcore::internal::time::days(days)),
        ..text.into()
    }
}

pub async fn found(memory: &dyn Memory, query: impl Into<Query>) -> Vec<String> {
    memory
        .recall(query.into())
        .await
        .unwrap()
        .into_iter()
        .map(|hit| hit.record.text)
        .collect()
}

/// The texts of the records of these kinds that hold, oldest first.
pub async fn texts(memory: &dyn Memory, kinds: &[Kind]) -> Vec<String> {
    memory
        .list(Filter::kinds(kinds).into())
        .await
        .unwrap()
        .into_iter()
        .rev()
        .map(|record| record.text)
        .collect()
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

pub fn command(command: &str, error: Option<&str>) -> What {
    What::Command {
        command: command.into(),
        output: error.unwrap_or_default().into(),
        failed: Some(error.is_some()),
    }
}

/// The events of one turn, each with an id.
pub fn turn(session: &str, turn: &str, happened: impl IntoIterator<Item = What>) -> Vec<Event> {
    let event = |(at, what)| Event {
        turn: Some(turn.into()),
        id: Some(format!("{turn}.{at}")),
        ..Event::new(session, what)
    };
    happened.into_iter().enumerate().map(event).collect()
}

/// An agent's handle on the same project.
pub fn agent_of(memory: &Engine) -> Engine {
    memory.with_scope(Scope {
        agent: true,
        global: true,
        ..memory.scope().clone()
    })
}

/// Every record of every project, by id.
pub async fn everything(memory: &Engine) -> Vec<Record> {
    memory
        .with_scope(Scope {
            all: true,
            ..Scope::default()
        })
        .export(Default::default())
        .await
        .unwrap()
}

/// The newest record of this kind that holds.
pub async fn newest(memory: &dyn Memory, kind: Kind) -> Record {
    memory
        .list(Filter::kinds(&[kind]).into())
        .await
        .unwrap()
        .remove(0)
}
