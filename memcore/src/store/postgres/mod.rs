//! A store in PostgreSQL, which several stateless servers can share.

mod connection;
mod sql;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use futures::TryStreamExt;
use tokio::sync::Mutex;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config};

use self::connection::LazyConnection;
use self::writer::PostgresWriter;
use super::encoding::{Columns, FORMAT, check_format, damaged};
use super::{Changes, Head, Lease, Store, Writer};
use crate::base::{Error, Result};
use crate::model::{Id, ProjectId, Row};

/// A [`Store`] in PostgreSQL. Scrubbing vacuums the tables; the database's own log and backups are
/// its operator's to expire.
#[derive(Clone)]
pub struct PostgresStore {
    config: Arc<Config>,
    read_connection: Arc<Mutex<LazyConnection>>,
    write_connection: Arc<Mutex<LazyConnection>>,
    scrub_due: Arc<AtomicBool>,
}

impl PostgresStore {
    /// Connects to the database at `url`, and makes the tables if they are not there.
    /// Beyond this machine it uses TLS unless `sslmode=disable`, and checks the certificate against
    /// the system's roots.
    pub async fn connect(url: &str) -> Result<Self> {
        let store = Self {
            config: connection::parse_config(url)?.into(),
            read_connection: Arc::default(),
            write_connection: Arc::default(),
            // A process may have died between an erasure and its vacuum.
            scrub_due: Arc::new(AtomicBool::new(true)),
        };
        let client = store.reader().await?;
        prepare_schema(&client).await?;
        Ok(store)
    }

    async fn reader(&self) -> Result<Arc<Client>> {
        self.read_connection.lock().await.get(&self.config).await
    }

    /// The rows that meet `condition`, in which `$1` is `value`. An erased row is `None`.
    async fn query_rows(&self, condition: &str, value: i64) -> Result<Vec<(Id, Option<Arc<Row>>)>> {
        let query = format!(
            "SELECT id, project, text, fields, trace, vectors FROM memcore_rows WHERE {condition}"
        );
        let client = self.reader().await?;
        let rows = client
            .query_typed_raw(&query, [(value, Type::INT8)])
            .await?;
        rows.map_err(Error::from)
            .and_then(async |row| decode(&row))
            .try_collect()
            .await
    }

    async fn vacuum(&self) -> Result<()> {
        let client = connection::open(&self.config).await?;
        client
            .batch_execute("VACUUM memcore_rows, memcore_state")
            .await?;
        Ok(())
    }
}

/// Makes the tables if they are missing, checks their format, and turns their statistics off.
async fn prepare_schema(client: &Client) -> Result<()> {
    // `IF NOT EXISTS` is not enough: making an index that exists still waits for every writer.
    let has_schema: bool = client.query_one(sql::HAS_SCHEMA, &[]).await?.get(0);
    if !has_schema {
        let statements = format!(
            "{} INSERT INTO memcore_marks SELECT {FORMAT}, 0, 0 \
             WHERE NOT EXISTS (SELECT FROM memcore_marks)",
            sql::SCHEMA
        );
        client.batch_execute(&statements).await?;
    }
    let marks = client
        .query_one("SELECT format FROM memcore_marks", &[])
        .await?;
    check_format(marks.get::<_, i32>(0) as u32)?;
    let has_statistics: bool = client.query_one(sql::HAS_STATISTICS, &[]).await?.get(0);
    if has_statistics {
        client.batch_execute(sql::DISABLE_STATISTICS).await?;
    }
    Ok(())
}

fn decode(row: &tokio_postgres::Row) -> Result<(Id, Option<Arc<Row>>)> {
    let id = row.get::<_, i64>(0) as Id;
    let Some(project) = row.get::<_, Option<i64>>(1) else {
        return Ok((id, None));
    };
    let columns = Columns {
        id,
        project: project as ProjectId,
        text: str::from_utf8(row.try_get(2)?).map_err(damaged)?,
        fields: row.try_get(3)?,
        trace: row.try_get(4)?,
        vectors: row.try_get(5)?,
    };
    Ok((id, Some(columns.decode()?)))
}

/// `locking_clause` is empty or `FOR UPDATE`.
async fn query_head(client: &Client, locking_clause: &str) -> Result<Head> {
    let query = format!("SELECT sequence, last_id FROM memcore_marks {locking_clause}");
    let marks = client.query_typed_one(&query, &[]).await?;
    Ok(Head {
        sequence: marks.get::<_, i64>(0) as u64,
        last_id: marks.get::<_, i64>(1) as u64,
    })
}

#[async_trait]
impl Store for PostgresStore {
    async fn head(&self) -> Result<Head> {
        let client = self.reader().await?;
        query_head(&client, "").await
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        let rows = self.query_rows("project = $1", project.into()).await?;
        Ok(rows.into_iter().filter_map(|(_, row)| row).collect())
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        // The rows may be newer than the head. They then come again next time, which does no harm.
        let head = self.head().await?;
        let rows = self.query_rows("sequence > $1", sequence as i64).await?;
        Ok(Some(Changes {
            head,
            rows: rows.into_iter().collect(),
        }))
    }

    async fn state(&self, key: &str) -> Result<Option<String>> {
        let query = "SELECT value FROM memcore_state WHERE key = $1";
        let client = self.reader().await?;
        let rows = client.query_typed(query, &[(&key, Type::TEXT)]).await?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        // `chr(126)` is `~`, the last printable ASCII character.
        let query = "SELECT key, value FROM memcore_state \
            WHERE key >= $1 AND key < $1 || chr(126) ORDER BY key";
        let client = self.reader().await?;
        let rows = client.query_typed(query, &[(&prefix, Type::TEXT)]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        Ok(Box::new(PostgresWriter::begin(self).await?))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        // The lock lasts as long as its connection.
        let client = connection::open(&self.config).await?;
        let query = "SELECT pg_try_advisory_lock(hashtext('memcore ' || $1))";
        let is_acquired: bool = client.query_one(query, &[&job]).await?.get(0);
        if !is_acquired {
            return Ok(None);
        }
        Ok(Some(Box::new(client)))
    }

    async fn maintain(&self, _thorough: bool) -> Result<()> {
        if !self.scrub_due.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let vacuumed = self.vacuum().await;
        if vacuumed.is_err() {
            self.scrub_due.store(true, Ordering::Relaxed);
        }
        vacuumed
    }
}
