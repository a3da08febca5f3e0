//! The journal's one row of marks, which says where the journal and the table stand.

use rusqlite::Connection;

use crate::base::Result;
use crate::store::Head;

/// The version of the table that is known to be whole on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Checkpoint {
    /// Lance's version number. It is 0 before there is a table.
    pub version: u64,
    /// The table holds every change up to here.
    pub head: Head,
    pub rows: u64,
}

impl Checkpoint {
    pub fn has_table(&self) -> bool {
        self.version > 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Marks {
    pub head: Head,
    /// Changes up to this sequence number are in the table alone.
    pub trimmed: u64,
    /// The sequence number of the last commit that asked for scrubbing.
    scrub_due: u64,
    /// The sequence number up to which scrubbing is done.
    scrubbed: u64,
    pub checkpoint: Checkpoint,
}

impl Marks {
    pub fn read(connection: &Connection) -> Result<Self> {
        let mut select = connection.prepare_cached("SELECT * FROM marks")?;
        Ok(select.query_row([], Self::decode)?)
    }

    /// The columns are in the order of the journal's schema.
    fn decode(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let column = |position: usize| row.get::<_, i64>(position).map(|number| number as u64);
        Ok(Self {
            head: Head {
                sequence: column(0)?,
                last_id: column(1)?,
            },
            trimmed: column(2)?,
            scrub_due: column(3)?,
            scrubbed: column(4)?,
            checkpoint: Checkpoint {
                version: column(5)?,
                head: Head {
                    sequence: column(6)?,
                    last_id: column(7)?,
                },
                rows: column(8)?,
            },
        })
    }

    /// How many changes the table lacks.
    pub fn pending_changes(&self) -> u64 {
        self.head.sequence - self.checkpoint.head.sequence
    }

    pub fn needs_scrub(&self) -> bool {
        self.scrub_due > self.scrubbed
    }
}
