//! A write transaction in PostgreSQL.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::OwnedMutexGuard;
use tokio_postgres::Client;
use tokio_postgres::types::ToSql;

use super::connection::LazyConnection;
use super::{PostgresStore, query_head, sql};
use crate::base::Result;
use crate::model::{Id, Row};
use crate::store::encoding::{encode_fields, encode_trace};
use crate::store::{Batch, Head, Writer};

const ROWS_PER_STATEMENT: usize = 500;

pub struct PostgresWriter {
    client: Arc<Client>,
    /// Keeps the store's other writers waiting. It is `None` once the transaction has ended.
    guard: Option<OwnedMutexGuard<LazyConnection>>,
    head: Head,
    scrub_due: Arc<AtomicBool>,
}

impl PostgresWriter {
    /// Begins a transaction and locks the head, which waits for the writers of every process.
    pub async fn begin(store: &PostgresStore) -> Result<Self> {
        let mut guard = store.write_connection.clone().lock_owned().await;
        let client = guard.get(&store.config).await?;
        // The writer is made first, so that an error or a cancellation below rolls back.
        let mut writer = Self {
            client,
            guard: Some(guard),
            head: Head::default(),
            scrub_due: store.scrub_due.clone(),
        };
        writer.client.batch_execute("BEGIN").await?;
        writer.head = query_head(&writer.client, "FOR UPDATE").await?;
        Ok(writer)
    }

    /// Writes rows in one statement. An erased row is null in every column of its contents.
    async fn put_rows(&self, rows: &[(&Id, &Option<Arc<Row>>)], sequence: u64) -> Result<()> {
        let mut ids = Vec::with_capacity(rows.len());
        let mut projects = Vec::with_capacity(rows.len());
        let mut texts = Vec::with_capacity(rows.len());
        let mut fields = Vec::with_capacity(rows.len());
        let mut traces = Vec::with_capacity(rows.len());
        let mut vectors = Vec::with_capacity(rows.len());
        for &(&id, row) in rows {
            let row = row.as_deref();
            ids.push(id as i64);
            projects.push(row.map(|row| i64::from(row.project)));
            texts.push(row.map(|row| row.record.text.as_bytes()));
            fields.push(row.map(|row| encode_fields(&row.record)).transpose()?);
            traces.push(row.map(encode_trace).transpose()?);
            vectors.push(row.map(|row| row.vectors.as_bytes()));
        }
        let sequence = sequence as i64;
        let parameters: &[&(dyn ToSql + Sync)] = &[
            &sequence, &ids, &projects, &texts, &fields, &traces, &vectors,
        ];
        self.client.execute(sql::PUT_ROWS, parameters).await?;
        Ok(())
    }
}

#[async_trait]
impl Writer for PostgresWriter {
    async fn commit(mut self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        let head = self.head.after(&batch);
        let rows: Vec<_> = batch.rows.iter().collect();
        for chunk in rows.chunks(ROWS_PER_STATEMENT) {
            self.put_rows(chunk, head.sequence).await?;
        }
        let (keys, values): (Vec<_>, Vec<_>) = batch.state.iter().unzip();
        self.client
            .execute(sql::PUT_STATE, &[&keys, &values])
            .await?;
        let commit = format!(
            "UPDATE memcore_marks SET sequence = {}, last_id = {}; COMMIT",
            head.sequence, head.last_id
        );
        self.client.batch_execute(&commit).await?;
        self.scrub_due.fetch_or(batch.scrub, Ordering::Relaxed);
        self.guard = None;
        Ok(head)
    }
}

impl Drop for PostgresWriter {
    fn drop(&mut self) {
        let Some(mut guard) = self.guard.take() else {
            return;
        };
        let Ok(runtime) = Handle::try_current() else {
            // Closing the connection rolls the transaction back too.
            guard.discard();
            return;
        };
        let client = self.client.clone();
        runtime.spawn(async move {
            let _ = client.batch_execute("ROLLBACK").await;
            // The next writer must wait until the rollback is done.
            drop(guard);
        });
    }
}
