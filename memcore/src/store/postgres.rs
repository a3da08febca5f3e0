//! A store in PostgreSQL, which several stateless servers can share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::TryStreamExt;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::encoding::{Columns, FORMAT, damaged};
use super::{Batch, Changes, Head, Lease, Store, Writer, encoding};
use crate::base::{Error, ErrorKind, Result};
use crate::model::{Id, ProjectId, Row};

/// Text is kept as bytes, since PostgreSQL's own has no room for NUL. An erased row has no project.
const SCHEMA: &str = r#"
    SELECT pg_advisory_xact_lock(hashtext('memcore'));
    CREATE TABLE IF NOT EXISTS memcore_marks (format integer NOT NULL, sequence bigint NOT NULL, last_id bigint NOT NULL);
    CREATE TABLE IF NOT EXISTS memcore_rows (
        id bigint PRIMARY KEY, sequence bigint NOT NULL, project bigint, text bytea, fields text, trace text, vectors bytea);
    CREATE INDEX IF NOT EXISTS memcore_rows_sequence ON memcore_rows (sequence);
    CREATE INDEX IF NOT EXISTS memcore_rows_project ON memcore_rows (project);
    CREATE TABLE IF NOT EXISTS memcore_state (key text COLLATE "C" PRIMARY KEY, value text NOT NULL);"#;

/// `ANALYZE` would copy texts into the catalogue, where erasure does not reach. Restating a type
/// drops what it copied.
const NO_STATISTICS: &str = "
    ALTER TABLE memcore_rows ALTER text TYPE bytea, ALTER fields TYPE text, ALTER trace TYPE text, ALTER vectors TYPE bytea,
        ALTER text SET STATISTICS 0, ALTER fields SET STATISTICS 0, ALTER trace SET STATISTICS 0, ALTER vectors SET STATISTICS 0;
    ALTER TABLE memcore_state ALTER value TYPE text, ALTER value SET STATISTICS 0;";
const HAS_STATISTICS: &str = "SELECT attstattarget IS DISTINCT FROM 0 FROM pg_attribute WHERE attrelid = 'memcore_rows'::regclass AND attname = 'text'";

/// How long a connection may be silent before its other end is taken to be gone.
const SILENCE: Duration = Duration::from_secs(30);

const PUT_ROWS: &str = "
    INSERT INTO memcore_rows
    SELECT id, $1, project, text, fields, trace, vectors
    FROM unnest($2::bigint[], $3::bigint[], $4::bytea[], $5::text[], $6::text[], $7::bytea[]) AS given (id, project, text, fields, trace, vectors)
    ON CONFLICT (id) DO UPDATE SET (sequence, project, text, fields, trace, vectors)
        = (excluded.sequence, excluded.project, excluded.text, excluded.fields, excluded.trace, excluded.vectors)";

const PUT_STATE: &str = "
    WITH given AS (SELECT * FROM unnest($1::text[], $2::text[]) AS given (key, value)),
    erased AS (DELETE FROM memcore_state WHERE key IN (SELECT key FROM given WHERE value IS NULL))
    INSERT INTO memcore_state SELECT * FROM given WHERE value IS NOT NULL ON CONFLICT (key) DO UPDATE SET value = excluded.value";

/// Rows sent in one statement.
const BATCH_ROWS: usize = 500;

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        // The detail of a database's error can quote a row.
        error
            .as_db_error()
            .map_or_else(
                || Self::caused(ErrorKind::Unavailable, &error),
                |own| ErrorKind::Storage.error(own.message()),
            )
            .at("PostgreSQL")
    }
}

/// A [`Store`] in PostgreSQL. Scrubbing vacuums the tables; the database's own log and backups are
/// its operator's to expire.
#[derive(Clone)]
pub struct PostgresStore {
    config: Arc<Config>,
    reader: Arc<Mutex<Option<Arc<Client>>>>,
    writer: Arc<Mutex<Option<Arc<Client>>>>,
    scrub_due: Arc<AtomicBool>,
}

fn is_remote(config: &Config) -> bool {
    let is_remote_name =
        |host: &Host| matches!(host, Host::Tcp(name) if !crate::base::net::is_loopback(name));
    config.get_hosts().iter().any(is_remote_name)
        || config
            .get_hostaddrs()
            .iter()
            .any(|address| !address.is_loopback())
}

impl PostgresStore {
    /// Connects to the database at `url`, and makes the tables if they are not there.
    /// Beyond this machine it uses TLS unless `sslmode=disable`, and checks the certificate against
    /// the system's roots.
    pub async fn connect(url: &str) -> Result<Self> {
        let mut config: Config = url
            .parse()
            .map_err(|error| Error::caused(ErrorKind::Invalid, &error).at("the database's URL"))?;
        if config.get_ssl_mode() == SslMode::Prefer && is_remote(&config) {
            config.ssl_mode(SslMode::Require);
        }
        config
            .connect_timeout(Duration::from_secs(10))
            .keepalives_idle(SILENCE)
            .tcp_user_timeout(SILENCE);
        let store = Self {
            config: config.into(),
            reader: Arc::default(),
            writer: Arc::default(),
            scrub_due: Arc::default(),
        };
        let client = store.reader().await?;
        // Making an index that exists would still wait for every writer.
        if !client
            .query_one("SELECT to_regclass('memcore_marks') IS NOT NULL", &[])
            .await?
            .get::<_, bool>(0)
        {
            let first = format!(
                "INSERT INTO memcore_marks SELECT {FORMAT}, 0, 0 WHERE NOT EXISTS (SELECT FROM memcore_marks)"
            );
            client.batch_execute(&format!("{SCHEMA} {first}")).await?;
        }
        encoding::check_format(
            client
                .query_one("SELECT format FROM memcore_marks", &[])
                .await?
                .get::<_, i32>(0) as u32,
        )?;
        if client.query_one(HAS_STATISTICS, &[]).await?.get(0) {
            client.batch_execute(NO_STATISTICS).await?;
        }
        Ok(store)
    }

    async fn open(&self) -> Result<Client> {
        let client = if self.config.get_ssl_mode() == SslMode::Require {
            let (tls, _) = MakeRustlsConnect::with_native_certs().map_err(|_| {
                ErrorKind::Unavailable.error("this machine has no root certificates")
            })?;
            self.config
                .connect(tls)
                .await
                .map(|(client, connection)| (client, tokio::spawn(connection)))?
                .0
        } else {
            self.config
                .connect(NoTls)
                .await
                .map(|(client, connection)| (client, tokio::spawn(connection)))?
                .0
        };
        // A frozen or vanished server must not keep its locks, and an acknowledged write must be on
        // disk.
        let settings = "SET idle_in_transaction_session_timeout = '2min'; SET tcp_keepalives_idle = 60; SET synchronous_commit = on";
        client.batch_execute(settings).await?;
        Ok(client)
    }

    async fn reopened(&self, slot: &mut Option<Arc<Client>>) -> Result<Arc<Client>> {
        match slot.take().filter(|client| !client.is_closed()) {
            Some(client) => Ok(slot.insert(client).clone()),
            None => Ok(slot.insert(self.open().await?.into()).clone()),
        }
    }

    async fn reader(&self) -> Result<Arc<Client>> {
        self.reopened(&mut *self.reader.lock().await).await
    }

    async fn rows(&self, condition: &str, value: i64) -> Result<Vec<(Id, Option<Arc<Row>>)>> {
        let query = format!(
            "SELECT id, project, text, fields, trace, vectors FROM memcore_rows WHERE {condition} $1"
        );
        let found = self
            .reader()
            .await?
            .query_typed_raw(&query, [(value, Type::INT8)])
            .await?;
        found
            .map_err(Error::from)
            .and_then(async |row| decode(&row))
            .try_collect()
            .await
    }
}

fn decode(row: &tokio_postgres::Row) -> Result<(Id, Option<Arc<Row>>)> {
    let id = row.get::<_, i64>(0) as Id;
    let Some(project) = row.get::<_, Option<i64>>(1) else {
        return Ok((id, None));
    };
    let text = std::str::from_utf8(row.try_get(2)?).map_err(damaged)?;
    let columns = Columns {
        id,
        project: project as ProjectId,
        text,
        fields: row.try_get(3)?,
        trace: row.try_get(4)?,
        vectors: row.try_get(5)?,
    };
    Ok((id, Some(columns.decode()?)))
}

async fn head(client: &Client, lock: &str) -> Result<Head> {
    let marks = client
        .query_typed_one(
            &format!("SELECT sequence, last_id FROM memcore_marks {lock}"),
            &[],
        )
        .await?;
    Ok(Head {
        sequence: marks.get::<_, i64>(0) as u64,
        last_id: marks.get::<_, i64>(1) as u64,
    })
}

#[async_trait]
impl Store for PostgresStore {
    async fn head(&self) -> Result<Head> {
        head(&*self.reader().await?, "").await
    }

    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>> {
        Ok(self
            .rows("project =", project.into())
            .await?
            .into_iter()
            .filter_map(|(_, row)| row)
            .collect())
    }

    async fn changes(&self, sequence: u64) -> Result<Option<Changes>> {
        // The rows may be newer than the head. They then come again next time, which does no harm.
        let head = self.head().await?;
        Ok(Some(Changes {
            head,
            rows: self
                .rows("sequence >", sequence as i64)
                .await?
                .into_iter()
                .collect(),
        }))
    }

    async fn state(&self, key: &str) -> Result<Option<String>> {
        let found = self
            .reader()
            .await?
            .query_typed(
                "SELECT value FROM memcore_state WHERE key = $1",
                &[(&key, Type::TEXT)],
            )
            .await?;
        Ok(found.first().map(|row| row.get(0)))
    }

    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let query = "SELECT key, value FROM memcore_state WHERE key >= $1 AND key < $1 || chr(126) ORDER BY key";
        let found = self
            .reader()
            .await?
            .query_typed(query, &[(&prefix, Type::TEXT)])
            .await?;
        Ok(found.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    async fn writer(&self) -> Result<Box<dyn Writer>> {
        let mut turn = self.writer.clone().lock_owned().await;
        let client = self.reopened(&mut turn).await?;
        let mut writer = PostgresWriter {
            client,
            turn: Some(turn),
            head: Head::default(),
            scrub_due: self.scrub_due.clone(),
        };
        writer.client.batch_execute("BEGIN").await?;
        writer.head = head(&writer.client, "FOR UPDATE").await?;
        Ok(Box::new(writer))
    }

    async fn lease(&self, job: &str) -> Result<Option<Lease>> {
        // The lock lasts as long as its connection.
        let client = self.open().await?;
        let taken = client
            .query_one(
                "SELECT pg_try_advisory_lock(hashtext('memcore ' || $1))",
                &[&job],
            )
            .await?;
        Ok(taken.get::<_, bool>(0).then(|| Box::new(client) as Lease))
    }

    async fn maintain(&self, _thorough: bool) -> Result<()> {
        if self.scrub_due.swap(false, Ordering::Relaxed) {
            let vacuum = async {
                Ok::<_, Error>(
                    self.open()
                        .await?
                        .batch_execute("VACUUM memcore_rows, memcore_state")
                        .await?,
                )
            };
            vacuum
                .await
                .inspect_err(|_| self.scrub_due.store(true, Ordering::Relaxed))?;
        }
        Ok(())
    }
}

struct PostgresWriter {
    client: Arc<Client>,
    /// Taken once the transaction has ended.
    turn: Option<OwnedMutexGuard<Option<Arc<Client>>>>,
    head: Head,
    scrub_due: Arc<AtomicBool>,
}

#[async_trait]
impl Writer for PostgresWriter {
    async fn commit(mut self: Box<Self>, batch: Arc<Batch>) -> Result<Head> {
        let (client, head) = (&self.client, self.head.after(&batch));
        for chunk in batch.rows.iter().collect::<Vec<_>>().chunks(BATCH_ROWS) {
            let rows = || chunk.iter().map(|(_, row)| row.as_deref());
            let ids: Vec<_> = chunk.iter().map(|(id, _)| **id as i64).collect();
            let projects: Vec<_> = rows().map(|row| Some(i64::from(row?.project))).collect();
            let texts: Vec<_> = rows()
                .map(|row| Some(row?.record.text.as_bytes()))
                .collect();
            let fields: Vec<_> = rows()
                .map(|row| row.map(|row| encoding::fields(&row.record)).transpose())
                .collect::<Result<_>>()?;
            let traces: Vec<_> = rows()
                .map(|row| row.map(encoding::trace).transpose())
                .collect::<Result<_>>()?;
            let vectors: Vec<_> = rows().map(|row| Some(row?.vectors.as_bytes())).collect();
            let values: [&(dyn ToSql + Sync); 7] = [
                &(head.sequence as i64),
                &ids,
                &projects,
                &texts,
                &fields,
                &traces,
                &vectors,
            ];
            client.execute(PUT_ROWS, &values).await?;
        }
        let (keys, values): (Vec<_>, Vec<_>) = batch.state.iter().unzip();
        client.execute(PUT_STATE, &[&keys, &values]).await?;
        client
            .batch_execute(&format!(
                "UPDATE memcore_marks SET sequence = {}, last_id = {}; COMMIT",
                head.sequence, head.last_id
            ))
            .await?;
        self.scrub_due.fetch_or(batch.scrub, Ordering::Relaxed);
        self.turn = None;
        Ok(head)
    }
}

impl Drop for PostgresWriter {
    fn drop(&mut self) {
        match (self.turn.take(), tokio::runtime::Handle::try_current()) {
            (Some(turn), Ok(runtime)) => {
                let client = self.client.clone();
                runtime.spawn(async move { (client.batch_execute("ROLLBACK").await, turn).0 });
            }
            // Closing the connection rolls the transaction back too.
            (Some(mut turn), Err(_)) => *turn = None,
            (None, _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_socket_or_a_loopback_address_is_on_this_machine() {
        let is_remote = |url: &str| is_remote(&url.parse().unwrap());
        assert!(
            is_remote("postgres://db.example.com/memcore")
                && is_remote("postgres://localhost,db/memcore")
        );
        assert!(
            !is_remote("postgres://localhost/memcore") && !is_remote("postgres://[::1]/memcore")
        );
        assert!(!is_remote("postgres://test@/memcore?host=/tmp"));
    }
}
