//! Deliberate writes: remember, update and supersede.

mod remember;
mod supersede;
mod update;

use std::sync::Arc;

pub use self::remember::{declare, remember_many, rewrite, take_vectors};
pub use self::supersede::{retire, supersede};
pub use self::update::update;
use crate::db::Transaction;
use crate::model::{Id, Outcome, Row, Written};
use crate::privacy::Removed;

/// A row as a write left it.
pub struct Stored {
    pub row: Arc<Row>,
    pub outcome: Outcome,
    /// The records that it replaced.
    pub superseded: Vec<Id>,
}

impl Stored {
    pub fn new(row: Arc<Row>, outcome: Outcome) -> Self {
        Self {
            row,
            outcome,
            superseded: Vec::new(),
        }
    }

    /// For the `row` that [`Transaction::edit`] returned, which is `old` itself if nothing changed.
    fn edited(old: &Arc<Row>, row: Arc<Row>) -> Self {
        if Arc::ptr_eq(old, &row) {
            Self::new(row, Outcome::Unchanged)
        } else {
            Self::new(row, Outcome::Updated)
        }
    }

    /// The reply for the caller. `removed` is what redaction took out of the record.
    fn into_reply(self, tx: &Transaction, removed: Removed) -> Written {
        // The row may since have taken over the pin, tags and files of one that it replaced.
        let row = tx.get(self.row.record.id).unwrap_or(self.row);
        Written {
            record: tx.record(&row),
            outcome: self.outcome,
            superseded: self.superseded,
            redacted: removed.into_iter().map(Into::into).collect(),
        }
    }
}
