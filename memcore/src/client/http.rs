//! The [`Memory`](crate::Memory) that calls a service.

use crate::model::Session;
use crate::model::SessionInfo;
use crate::model::SessionListing;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::launch;
use super::socket::{notify, socket};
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

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(600);
/// The most times that one request is sent to the local service.
const MAX_ATTEMPTS: usize = 4;

enum Target {
    /// The service of a data directory.
    Local {
        home: Home,
        /// The program that starts it, if not the usual one.
        server: Option<PathBuf>,
    },
    /// A team server.
    Server { url: Url, token: Option<String> },
}

/// An HTTP response, read to its end.
struct Response {
    status: StatusCode,
    body: Bytes,
}

impl Response {
    /// The reply, or the error that the server sent.
    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        if self.status.is_success() {
            return Ok(serde_json::from_slice(&self.body)?);
        }
        let error = serde_json::from_slice(&self.body).unwrap_or_else(|_| {
            ErrorKind::Unavailable.error(format!("the server answered {}", self.status))
        });
        Err(error)
    }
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
    let url = parse_base_url(url)?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = is_loopback(host);
    let is_plain_http = url.scheme() == "http";
    if is_plain_http && !is_local && !insecure {
        let error = ErrorKind::Denied.error(format!(
            "a key and records would cross the network to {host} unencrypted"
        ));
        return Err(error.hint("use https://, or for a team server pass the `insecure` option"));
    }
    let mut builder = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .redirect(Policy::none());
    // A proxy is inherited from the environment of some session. It only tunnels HTTPS, but it
    // would read plain HTTP.
    if is_local || is_plain_http {
        builder = builder.no_proxy();
    }
    let http = builder.build().map_err(unavailable)?;
    Ok((url, http))
}

/// Reads a server's address, and ends it with a slash so that a path can follow.
fn parse_base_url(text: &str) -> Result<Url> {
    let with_slash = format!("{}/", text.trim().trim_end_matches('/'));
    if let Ok(url) = Url::parse(&with_slash)
        && url.scheme().starts_with("http")
    {
        return Ok(url);
    }
    Err(ErrorKind::Invalid.error(format!("{text:?} is not an http:// or https:// address")))
}

impl Client {
    /// A client of the service of `home`, which is started when it is needed.
    pub fn local(home: &Home) -> Result<Self> {
        Self::local_with(home, None)
    }

    /// The same, where `server` is the `memcore-mcp` to start.
    pub fn local_with(home: &Home, server: Option<PathBuf>) -> Result<Self> {
        let socket = socket(home.prepare()?)?;
        let builder = reqwest::Client::builder()
            .no_proxy()
            .tls_built_in_root_certs(false);
        #[cfg(unix)]
        let builder = builder.unix_socket(socket);
        #[cfg(windows)]
        let builder = builder.windows_named_pipe(socket);
        Ok(Self {
            http: builder.build().map_err(unavailable)?,
            target: Arc::new(Target::Local {
                home: home.clone(),
                server,
            }),
            scope: Scope::default(),
        })
    }

    /// A client of the team server at `url`. The token is sent over plain HTTP only to this
    /// machine, unless `insecure`.
    pub fn connect(url: &str, token: Option<String>, insecure: bool) -> Result<Self> {
        let (url, http) = http_client(url, insecure)?;
        Ok(Self {
            http,
            target: Arc::new(Target::Server { url, token }),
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
        let envelope = Envelope {
            scope: self.scope_to_send(),
            request: Some(request),
        };
        let body = Bytes::from(serde_json::to_vec(&envelope)?);
        let path = format!("{group}/{operation}");
        let mut outcome = self.post(&path, body.clone()).await;
        for _ in 1..MAX_ATTEMPTS {
            if !self.prepare_retry(operation, &outcome).await? {
                break;
            }
            outcome = self.post(&path, body.clone()).await;
        }
        match outcome {
            Ok(response) => response.parse(),
            Err(error) if error.is_connect() => Err(unavailable(error)),
            Err(error) => {
                let hint = "the call may have taken effect: look before repeating it";
                Err(unavailable(error).hint(hint))
            }
        }
    }

    /// The handle's scope, with this process's time zone if the service could not know it.
    fn scope_to_send(&self) -> Scope {
        let mut scope = self.scope.clone();
        // The local service has this machine's zone, so it needs to be told only of `TZ`.
        let is_remote = matches!(*self.target, Target::Server { .. });
        if scope.zone.is_none() && (is_remote || variable("TZ").is_some()) {
            scope.zone = Some(time::system_zone());
        }
        scope
    }

    /// Stops an outdated local service, or starts a missing one, if `outcome` calls for that.
    /// Returns whether the request is to be sent again.
    async fn prepare_retry(
        &self,
        operation: &str,
        outcome: &reqwest::Result<Response>,
    ) -> Result<bool> {
        let Target::Local { home, server } = &*self.target else {
            return Ok(false);
        };
        match outcome {
            Ok(response) if response.status == StatusCode::UPGRADE_REQUIRED => {
                launch::stop(home).await?;
                Ok(true)
            }
            Err(error) if error.is_connect() || Operation::has_flag(operation, Flag::Retryable) => {
                launch::ensure_listening(home, server.as_ref()).await?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    async fn post(&self, path: &str, body: Bytes) -> reqwest::Result<Response> {
        let request = match &*self.target {
            Target::Local { .. } => self.http.post(format!("http://localhost/{path}")),
            Target::Server { url, token } => {
                let request = self.http.post(format!("{url}{path}"));
                match token {
                    Some(token) => request.bearer_auth(token),
                    None => request,
                }
            }
        };
        let response = request
            .header(VERSION_HEADER, VERSION)
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await?;
        Ok(Response {
            status: response.status(),
            body: response.bytes().await?,
        })
    }

    /// Has the service of `home` look at its inbox, starting it if need be, without waiting for it.
    pub fn nudge(home: &Home) -> Result<()> {
        notify(home, "nudge").or_else(|_| launch::spawn(home, None))
    }

    /// Stops the service of `home`, and waits until it is gone. False if none ran.
    pub async fn stop(home: &Home) -> Result<bool> {
        let was_running = launch::is_running(home);
        launch::stop(home).await?;
        Ok(was_running)
    }
}

/// Implements each operation of the table as a `POST /v1/<operation>`.
macro_rules! implement_memory {
    ($(
        $(#[doc = $doc:literal])+
        [$($flag:ident),*]
        fn $name:ident($($argument:ident: $request:ty)?) -> $reply:ty;
    )+) => {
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
