//! `memcore history`.

use memcore::internal::{text, time};
use memcore::{Filter, Id, Memory, Record, Result, Status};

use crate::invocation::Invocation;
use crate::output::{self, MAX_WORDING_BYTES, ProjectName};

/// Shows a record after those that it replaced and before those that replaced it, each with its
/// earlier wordings.
pub async fn run(invocation: &Invocation, id: Id) -> Result<()> {
    let memory = invocation.memory()?;
    let mut chain = memory.get(vec![id]).await?;
    let filter = Filter {
        statuses: vec![Status::Superseded],
        ..Filter::default()
    };
    let superseded = memory.list(filter.into()).await?;

    while let Some(id) = missing_successor(&chain) {
        let Ok(successor) = memory.get(vec![id]).await else {
            break;
        };
        chain.extend(successor);
    }
    while let Some(predecessor) = missing_predecessor(&chain, &superseded) {
        chain.insert(0, predecessor.clone());
    }
    invocation.print_list(&chain, "", describe)
}

/// The record that replaced the last one of the chain, unless the chain has it.
fn missing_successor(chain: &[Record]) -> Option<Id> {
    let id = chain.last()?.superseded_by?;
    if contains(chain, id) { None } else { Some(id) }
}

/// A record that one in the chain replaced, and that the chain does not have.
fn missing_predecessor<'a>(chain: &[Record], superseded: &'a [Record]) -> Option<&'a Record> {
    superseded
        .iter()
        .filter(|record| !contains(chain, record.id))
        .find(|record| record.superseded_by.is_some_and(|id| contains(chain, id)))
}

fn contains(chain: &[Record], id: Id) -> bool {
    chain.iter().any(|record| record.id == id)
}

fn describe(record: &Record) -> String {
    let wording = text::one_line(&record.text, MAX_WORDING_BYTES);
    let mut description = output::record_line(record, &wording, ProjectName::Hidden);
    for revision in record.history.iter().rev() {
        let until = time::local(revision.until);
        let wording = text::one_line(&revision.text, MAX_WORDING_BYTES);
        description += &format!("\n    until {until}: {wording}");
    }
    description
}
