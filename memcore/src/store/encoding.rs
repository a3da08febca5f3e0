//! A row as the columns that every durable store keeps.

use std::fmt::Display;
use std::sync::Arc;

use serde::ser::{SerializeMap, Serializer};

use crate::base::{Error, ErrorKind, Result, is_default};
use crate::model::{Id, ProjectId, Record, Row, Vectors};

/// The version of the stored format. A store of a higher one is refused, untouched.
pub const FORMAT: u32 = 1;

/// Refuses a store that a newer release wrote.
pub fn check_format(format: u32) -> Result<()> {
    if format > FORMAT {
        let message =
            format!("the store has format {format}, and this release reads up to {FORMAT}");
        return Err(ErrorKind::Incompatible
            .error(message)
            .hint("upgrade memcore"));
    }
    Ok(())
}

/// The error for stored files that cannot be read.
pub fn damaged(cause: impl Display) -> Error {
    let error = ErrorKind::Damaged.error(format!("the store is damaged: {cause}"));
    error.hint("`memcore doctor` says what can be saved")
}

/// The record's fields, other than its id and text, as JSON without those that have their default.
pub fn encode_fields(record: &Record) -> Result<String> {
    let mut json = serde_json::Serializer::new(Vec::with_capacity(128));
    let mut map = json.serialize_map(None)?;
    macro_rules! write_if_set {
        ($($name:ident)+) => {
            // The pattern has no `..`, so a field that is missing below is a compile error.
            let Record { id: _, text: _, $($name),+ } = record;
            $(
                if !is_default($name) {
                    map.serialize_entry(stringify!($name), $name)?;
                }
            )+
        };
    }
    write_if_set! {
        project owner kind source speaker title tags files session metadata key created_at
        updated_at expires_at status superseded_by pinned derived_from repeats times_asked candidate
        confirmed_at edited_at erase_at team_id checkout history
    }
    map.end()?;
    String::from_utf8(json.into_inner()).map_err(damaged)
}

/// The row's trace as JSON, or an empty string if it has none.
pub fn encode_trace(row: &Row) -> Result<String> {
    match &row.trace {
        Some(trace) => Ok(serde_json::to_string(trace)?),
        None => Ok(String::new()),
    }
}

/// The stored columns of one row.
pub struct Columns<'a> {
    pub id: Id,
    pub project: ProjectId,
    pub text: &'a str,
    pub fields: &'a str,
    pub trace: &'a str,
    pub vectors: &'a [u8],
}

impl Columns<'_> {
    pub fn decode(self) -> Result<Arc<Row>> {
        let unreadable = |error| damaged(format!("record #{}: {error}", self.id));
        let mut record: Record = serde_json::from_str(self.fields).map_err(unreadable)?;
        record.id = self.id;
        record.text = self.text.into();
        let trace = if self.trace.is_empty() {
            None
        } else {
            Some(serde_json::from_str(self.trace).map_err(unreadable)?)
        };
        Ok(Arc::new(Row {
            project: self.project,
            record,
            vectors: Vectors::from_bytes(self.vectors),
            trace,
        }))
    }
}
