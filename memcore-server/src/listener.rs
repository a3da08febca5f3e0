//! The service's private socket, or on Windows its named pipe.

use std::io;
use std::path::Path;
use std::time::Duration;

use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};

/// The pause after a connection could not be accepted.
const RETRY_DELAY: Duration = Duration::from_millis(100);

pub struct LocalListener(Listener);

impl LocalListener {
    /// Listens at `path`. The caller holds the service's lock, so any socket there was left by a
    /// dead service and can be replaced.
    pub fn bind(path: &Path) -> io::Result<Self> {
        ListenerOptions::new()
            .name(path.to_fs_name::<GenericFilePath>()?)
            .try_overwrite(true)
            .create_tokio()
            .map(Self)
    }
}

impl axum::serve::Listener for LocalListener {
    type Io = Stream;
    type Addr = ();

    async fn accept(&mut self) -> (Stream, ()) {
        loop {
            match self.0.accept().await {
                Ok(stream) => return (stream, ()),
                Err(error) => {
                    tracing::warn!("a connection was not accepted: {error}");
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
