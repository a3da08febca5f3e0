//! Connecting to PostgreSQL, and reconnecting.

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::base::{Error, ErrorKind, Result, net};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may be silent before its other end is taken to be gone.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
/// A frozen or vanished memcore server must not keep its locks, and an acknowledged write must be
/// on disk.
const SESSION_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '2min'; \
    SET tcp_keepalives_idle = 60; SET synchronous_commit = on";

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let error = match error.as_db_error() {
            // Only the message is kept, because the detail can quote a row.
            Some(from_database) => ErrorKind::Storage.error(from_database.message()),
            None => Self::caused(ErrorKind::Unavailable, &error),
        };
        error.at("PostgreSQL")
    }
}

/// A connection that is opened on first use, and again after it has closed.
#[derive(Default)]
pub struct LazyConnection {
    client: Option<Arc<Client>>,
}

impl LazyConnection {
    pub async fn get(&mut self, config: &Config) -> Result<Arc<Client>> {
        let client = match self.client.take() {
            Some(client) if !client.is_closed() => client,
            _ => Arc::new(open(config).await?),
        };
        self.client = Some(client.clone());
        Ok(client)
    }

    /// Lets the connection close once nothing else uses it.
    pub fn discard(&mut self) {
        self.client = None;
    }
}

/// Parses a database's URL, and adds the timeouts and the rule for TLS.
pub fn parse_config(url: &str) -> Result<Config> {
    let mut config: Config = url
        .parse()
        .map_err(|error| Error::caused(ErrorKind::Invalid, &error).at("the database's URL"))?;
    if config.get_ssl_mode() == SslMode::Prefer && is_remote(&config) {
        config.ssl_mode(SslMode::Require);
    }
    config
        .connect_timeout(CONNECT_TIMEOUT)
        .keepalives_idle(SILENCE_TIMEOUT)
        .tcp_user_timeout(SILENCE_TIMEOUT);
    Ok(config)
}

/// Opens a new connection, which closes when the client is dropped.
pub async fn open(config: &Config) -> Result<Client> {
    let client = if config.get_ssl_mode() == SslMode::Require {
        let (tls, _) = MakeRustlsConnect::with_native_certs()
            .map_err(|_| ErrorKind::Unavailable.error("this machine has no root certificates"))?;
        let (client, connection) = config.connect(tls).await?;
        tokio::spawn(connection);
        client
    } else {
        let (client, connection) = config.connect(NoTls).await?;
        tokio::spawn(connection);
        client
    };
    client.batch_execute(SESSION_SETTINGS).await?;
    Ok(client)
}

fn is_remote(config: &Config) -> bool {
    let has_remote_name = config
        .get_hosts()
        .iter()
        .any(|host| matches!(host, Host::Tcp(name) if !net::is_loopback(name)));
    let has_remote_address = config
        .get_hostaddrs()
        .iter()
        .any(|address| !address.is_loopback());
    has_remote_name || has_remote_address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_socket_or_a_loopback_address_is_on_this_machine() {
        let is_remote = |url: &str| is_remote(&url.parse().unwrap());
        assert!(is_remote("postgres://db.example.com/memcore"));
        assert!(is_remote("postgres://localhost,db/memcore"));
        assert!(!is_remote("postgres://localhost/memcore"));
        assert!(!is_remote("postgres://[::1]/memcore"));
        assert!(!is_remote("postgres://test@/memcore?host=/tmp"));
    }
}
