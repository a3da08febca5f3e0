//! Converting between rows and Arrow record batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, RecordBatch, StringArray, UInt32Array, UInt64Array};
use rayon::prelude::*;

use crate::base::{ErrorKind, Result};
use crate::model::Row;
use crate::store::encoding::{Columns, damaged, encode_fields, encode_trace};

/// Rows in one Arrow batch. With texts at their size limit, its 32-bit offsets still hold.
pub const BATCH_ROWS: usize = 1024;
/// The fewest rows that a thread decodes.
const MIN_ROWS_PER_THREAD: usize = 256;

pub fn encode(rows: &[Arc<Row>]) -> Result<RecordBatch> {
    let ids = UInt64Array::from_iter_values(rows.iter().map(|row| row.record.id));
    let projects = UInt32Array::from_iter_values(rows.iter().map(|row| row.project));
    let texts = StringArray::from_iter_values(rows.iter().map(|row| &row.record.text));
    let fields = json_column(rows, |row| encode_fields(&row.record))?;
    let traces = json_column(rows, encode_trace)?;
    let vectors = BinaryArray::from_iter_values(rows.iter().map(|row| row.vectors.as_bytes()));
    let columns: [(&str, ArrayRef); 6] = [
        ("id", Arc::new(ids)),
        ("project", Arc::new(projects)),
        ("text", Arc::new(texts)),
        ("fields", Arc::new(fields)),
        ("trace", Arc::new(traces)),
        ("vectors", Arc::new(vectors)),
    ];
    RecordBatch::try_from_iter(columns).map_err(|error| ErrorKind::Storage.error(error))
}

fn json_column(rows: &[Arc<Row>], to_json: fn(&Row) -> Result<String>) -> Result<StringArray> {
    let values: Vec<_> = rows.iter().map(|row| to_json(row)).collect::<Result<_>>()?;
    Ok(StringArray::from(values))
}

pub fn decode(batch: &RecordBatch) -> Result<Vec<Arc<Row>>> {
    let arrays = Arrays::of(batch).ok_or_else(|| damaged("the table has other columns"))?;
    (0..batch.num_rows())
        .into_par_iter()
        .with_min_len(MIN_ROWS_PER_THREAD)
        .map(|position| arrays.row(position).decode())
        .collect()
}

/// The columns of a batch, with their types.
struct Arrays<'a> {
    ids: &'a UInt64Array,
    projects: &'a UInt32Array,
    texts: &'a StringArray,
    fields: &'a StringArray,
    traces: &'a StringArray,
    vectors: &'a BinaryArray,
}

impl<'a> Arrays<'a> {
    /// Returns `None` if a column is missing or has another type.
    fn of(batch: &'a RecordBatch) -> Option<Self> {
        Some(Self {
            ids: batch.column_by_name("id")?.as_primitive_opt()?,
            projects: batch.column_by_name("project")?.as_primitive_opt()?,
            texts: batch.column_by_name("text")?.as_string_opt()?,
            fields: batch.column_by_name("fields")?.as_string_opt()?,
            traces: batch.column_by_name("trace")?.as_string_opt()?,
            vectors: batch.column_by_name("vectors")?.as_binary_opt()?,
        })
    }

    fn row(&self, position: usize) -> Columns<'a> {
        Columns {
            id: self.ids.value(position),
            project: self.projects.value(position),
            text: self.texts.value(position),
            fields: self.fields.value(position),
            trace: self.traces.value(position),
            vectors: self.vectors.value(position),
        }
    }
}
