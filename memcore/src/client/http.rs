//! The [`Memory`](crate::Memory) that calls a service.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use reqwest::{StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::launch;
use crate::api::admin::AdminCall;
use crate::api::{Envelope, Flag, Memory, Operation, with_operations};
use crate::base::env::variable;
use crate::base::net::is_loopback;
use crate::base::{Error, ErrorKind, Result, VERSION, time};
use crate::config::Home;
use crate::model::{
    Activity, Answer, Block, Concern, ContextRequest, Distil, Draft, Estimate, Event, Export,
    Forget, Forgotten, Health, Hit, Id, Import, Imported, Listing, Observed, Pack, ProjectChange,
    ProjectInfo, Query, Record, Scope, Supersede, Timeline, Topic, TopicChange, Update, Wording,
    Written,
};

/// Carries the client's release. An older local service makes way for a newer client.
pub const VERSION_HEADER: &str = "memcore-version";

enum Target {
    /// The service of a data directory, and the program that starts it.
    Local(Home, Option<PathBuf>),
    Server(Url, Option<String>),
}

/// A [`Memory`](crate::Memory) in the local service or on a team server.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    target: Arc<Target>,
    scope: Scope,
}

fn unavailable(error: reqwest::Error) -> Error {
    Error::caused(ErrorKind::Unavailable, &error.without_url())
}

/// An HTTP client for the server at `url`. It follows no redirect, and unless `insecure`, it
/// refuses plain HTTP beyond this machine.
pub(crate) fn http_client(url: &str, insecure: bool) -> Result<(Url, reqwest::Client)> {
    let invalid =
        || ErrorKind::Invalid.error(format!("{url:?} is not an http:// or https:// address"));
    let url = Url::parse(&format!("{}/", url.trim().trim_end_matches('/')))
        .ok()
        .filter(|url| url.scheme().starts_with("http"))
        .ok_or_else(invalid)?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let loopback = is_loopback(host);
    if url.scheme() == "http" && !loopback && !insecure {
        let error = ErrorKind::Denied.error(format!(
            "a key and records would cross the network to {host} unencrypted"
        ));
        return Err(error.hint("use https://, or for a team server pass the `insecure` option"));
    }
    let builder = reqwest::Client::builder()
        .connect_timeout(Duration::from_secs(5))
        .redirect(reqwest::redirect::Policy::none());
    // A proxy is inherited from some session. It only tunnels HTTPS, but would read plain HTTP.
    let http = if loopback || url.scheme() == "http" {
        builder.no_proxy()
    } else {
        builder
    }
    .read_timeout(Duration::from_secs(600))
    .build()
    .map_err(unavailable)?;
    Ok((url, http))
}

impl Client {
    /// A client of the service of `home`, which is started when it is needed.
    pub fn local(home: &Home) -> Result<Self> {
        Self::local_with(home, None)
    }

    /// The same, where `server` is the `memcore-mcp` to start.
    pub fn local_with(home: &Home, server: Option<PathBuf>) -> Result<Self> {
        let socket = super::socket(home.prepare()?)?;
        let builder = reqwest::Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false);
        #[cfg(unix)]
        let builder = builder.unix_socket(socket);
        #[cfg(windows)]
        let builder = builder.windows_named_pipe(socket);
        Ok(Self {
            http: builder.build().map_err(unavailable)?,
            target: Arc::new(Target::Local(home.clone(), server)),
            scope: Scope::default(),
        })
    }

    /// A client of the team server at `url`. The token is sent over plain HTTP only to this
    /// machine, unless `insecure`.
    pub fn connect(url: &str, token: Option<String>, insecure: bool) -> Result<Self> {
        let (url, http) = http_client(url, insecure)?;
        Ok(Self {
            http,
            target: Arc::new(Target::Server(url, token)),
            scope: Scope::default(),
        })
    }

    /// A handle on the same service with another scope.
    #[must_use]
    pub fn with_scope(&self, scope: Scope) -> Self {
        Self {
            scope,
            ..self.clone()
        }
    }

    /// Calls one of the operations that the local service has for the `memcore` command alone.
    #[doc(hidden)]
    pub async fn admin<C: AdminCall>(&self, call: C) -> Result<C::Reply> {
        self.send("admin", C::NAME, &call).await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        group: &str,
        operation: &str,
        request: &(impl Serialize + Sync),
    ) -> Result<T> {
        // The local service has this machine's zone, so only `TZ` needs telling.
        let own_zone = || {
            (matches!(*self.target, Target::Server(..)) || variable("TZ").is_some())
                .then(time::own_zone)
        };
        let scope = Scope {
            zone: self.scope.zone.clone().or_else(own_zone),
            ..self.scope.clone()
        };
        let body = bytes::Bytes::from(serde_json::to_vec(&Envelope {
            scope,
            request: Some(request),
        })?);
        let mut tries = 1..;
        loop {
            let (answer, last) = (
                self.post(&format!("{group}/{operation}"), body.clone())
                    .await,
                tries.next() == Some(4),
            );
            match (answer, &*self.target) {
                (Ok((status, body)), _) if status.is_success() => {
                    return Ok(serde_json::from_slice(&body)?);
                }
                (Ok((StatusCode::UPGRADE_REQUIRED, _)), Target::Local(home, _)) if !last => {
                    stopped(home).await?
                }
                (Ok((status, body)), _) => {
                    return Err(serde_json::from_slice(&body).unwrap_or_else(|_| {
                        ErrorKind::Unavailable.error(format!("the server answered {status}"))
                    }));
                }
                (Err(error), Target::Local(home, server))
                    if !last
                        && (error.is_connect()
                            || Operation::has_flag(operation, Flag::Retryable)) =>
                {
                    launch::ensure(home, server.as_ref()).await?;
                }
                (Err(error), _) if error.is_connect() => return Err(unavailable(error)),
                (Err(error), _) => {
                    return Err(unavailable(error)
                        .hint("the call may have taken effect: look before repeating it"));
                }
            }
        }
    }

    async fn post(
        &self,
        path: &str,
        body: bytes::Bytes,
    ) -> reqwest::Result<(StatusCode, bytes::Bytes)> {
        let request = match &*self.target {
            Target::Local(..) => self.http.post(format!("http://localhost/{path}")),
            Target::Server(url, token) => token.iter().fold(
                self.http.post(format!("{url}{path}")),
                reqwest::RequestBuilder::bearer_auth,
            ),
        };
        let answer = request
            .header(VERSION_HEADER, VERSION)
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await?;
        Ok((answer.status(), answer.bytes().await?))
    }

    /// Has the service of `home` look at its inbox, starting it if need be, without waiting for it.
    pub fn nudge(home: &Home) -> Result<()> {
        notify(home, "nudge").or_else(|_| launch::spawn(home, None))
    }

    /// Stops the service of `home`, and waits until it is gone. False if none ran.
    pub async fn stop(home: &Home) -> Result<bool> {
        let ran = launch::is_running(home);
        stopped(home).await.map(|()| ran)
    }
}

macro_rules! implement_memory {
    ($($(#[doc = $doc:literal])+ [$($flag:ident),*] fn $name:ident($($argument:ident: $request:ty)?) -> $reply:ty;)+) => {
        #[async_trait]
        impl Memory for Client {
            fn scope(&self) -> &Scope {
                &self.scope
            }

            fn scoped(&self, scope: Scope) -> Arc<dyn Memory> {
                Arc::new(self.with_scope(scope))
            }

            $(async fn $name(&self $(, $argument: $request)?) -> Result<$reply> {
                self.send("v1", stringify!($name), &($($argument)?)).await
            })+
        }
    };
}

with_operations!(implement_memory);

/// Sends a request that needs no answer. An HTTP client would cost a hook more than the rest of its
/// work.
fn notify(home: &Home, what: &str) -> Result<()> {
    let request = format!(
        "POST /admin/{what} HTTP/1.1\r\nhost: localhost\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
    );
    Ok(super::connect(home)?.write_all(request.as_bytes())?)
}

async fn stopped(home: &Home) -> Result<()> {
    let start = std::time::Instant::now();
    while launch::is_running(home) {
        if start.elapsed() > Duration::from_secs(60) {
            return Err(ErrorKind::Unavailable
                .error("the service does not stop")
                .hint("end the `memcore-mcp serve` process; nothing acknowledged is lost"));
        }
        // It may still be starting, and not listen yet.
        let _ = notify(home, "stop");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}
