//! The team server: the HTTP API and MCP, for the holders of tokens.

mod metrics;
mod openapi;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Path, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use memcore::{Call, Engine, Error, ErrorKind, Member, ProjectRef, Result, Scope, config};
use tokio::task::JoinHandle;

use self::metrics::Metrics;
pub use self::openapi::description as openapi;
use crate::api;
use crate::service::Service;

/// Names the project of an MCP client whose token has several.
const PROJECT_HEADER: &str = "memcore-project";
/// How long a client may take to send a request.
const UPLOAD: Duration = Duration::from_secs(60);

/// What makes a service a team server.
pub struct TeamServer {
    /// Where it listens.
    pub address: SocketAddr,
    /// Makes the `/mcp` route, given the engine and the most bytes that a request may have.
    /// The route gets only requests with a valid token.
    pub mcp: fn(Engine, usize) -> Router,
}

struct Team {
    service: Arc<Service>,
    limit: usize,
    metrics: Metrics,
}

/// Listens until the service stops.
pub(crate) async fn start(
    service: Arc<Service>,
    TeamServer { address, mcp }: TeamServer,
    settings: config::Server,
) -> Result<JoinHandle<std::io::Result<()>>> {
    if service.engine.tokens().await?.is_empty() {
        return Err(ErrorKind::Denied
            .error("a team server needs a token, and there is none")
            .hint("run `memcore token create NAME --project PROJECT --write`"));
    }
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .map_err(|error| ErrorKind::Unavailable.error(error).at(address))?;
    eprintln!("memcore serves http://{}", listener.local_addr()?);
    let team = Arc::new(Team {
        service: service.clone(),
        limit: settings.request_megabytes << 20,
        metrics: Metrics::new(settings.requests_per_second),
    });
    let routes = Router::new()
        .route("/v1/{operation}", post(call))
        .route("/metrics", get(metrics))
        .merge(mcp(service.engine.clone(), team.limit).with_state(()))
        .layer(middleware::from_fn_with_state(team.clone(), admit))
        .route("/health", get(health))
        .route("/openapi.json", get(async || Json(openapi::description())))
        .with_state(team);
    let engine = service.engine.clone();
    tokio::spawn(async move { engine.load_model().await });
    let listener =
        axum::serve::ListenerExt::tap_io(listener, |stream| drop(stream.set_nodelay(true)));
    Ok(tokio::spawn(
        axum::serve(listener, routes)
            .with_graceful_shutdown(service.stopped())
            .into_future(),
    ))
}

/// The scope of an MCP request that was let through.
pub fn mcp_scope(request: Option<&Parts>) -> Result<Scope> {
    let member = request
        .and_then(|request| request.extensions.get::<Member>())
        .ok_or_else(|| ErrorKind::Denied.error("a token is needed"))?;
    let project = request
        .and_then(|request| request.headers.get(PROJECT_HEADER))
        .and_then(|name| std::str::from_utf8(name.as_bytes()).ok());
    let scope = Scope {
        agent: true,
        global: true,
        ..project.map(Scope::named).unwrap_or_default()
    };
    Ok(confined(scope, member.clone()))
}

/// The caller's scope within what its token allows. One that names no project gets the token's
/// first.
fn confined(scope: Scope, member: Member) -> Scope {
    let unnamed = scope.project == ProjectRef::default()
        && !member.projects.iter().any(|name| name == "default");
    let project = member
        .projects
        .first()
        .filter(|_| unnamed)
        .cloned()
        .map_or(scope.project, ProjectRef::Name);
    Scope {
        project,
        unredacted: false,
        member: Some(member),
        ..scope
    }
}

/// Lets through a request with a valid token that keeps to its rate.
async fn admit(State(team): State<Arc<Team>>, mut request: Request, next: Next) -> Response {
    let (start, path) = (Instant::now(), request.uri().path().to_owned());
    let bearer = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let token = bearer
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    let refuse = |status, error: Error, (name, value)| {
        let mut response = api::refuse(status, error);
        response
            .headers_mut()
            .insert::<header::HeaderName>(name, HeaderValue::from_static(value));
        response
    };
    let response = match team.service.engine.authenticate(token).await {
        Ok(Some(token)) if team.metrics.allows(&token.id) => {
            request.extensions_mut().insert(token.member);
            next.run(request).await
        }
        Ok(Some(_)) => refuse(
            StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Limit
                .error("too many requests with this token")
                .hint("wait a second"),
            (header::RETRY_AFTER, "1"),
        ),
        Ok(None) => refuse(
            StatusCode::UNAUTHORIZED,
            ErrorKind::Denied.error("the token is missing, wrong or revoked"),
            (header::WWW_AUTHENTICATE, "Bearer"),
        ),
        Err(_) => api::respond(Err::<(), _>(
            ErrorKind::Unavailable.error("the store does not answer"),
        )),
    };
    team.metrics
        .count(&path, response.status(), start.elapsed());
    response
}

async fn call(
    State(team): State<Arc<Team>>,
    Extension(member): Extension<Member>,
    Path(operation): Path<String>,
    request: Request,
) -> Response {
    let answer = async {
        let body = tokio::time::timeout(UPLOAD, api::body(request, team.limit))
            .await
            .map_err(|_| ErrorKind::Limit.error("the request took too long to arrive"))?;
        let (scope, call) = Call::read(&operation, &body?)?;
        let memory = team.service.engine.with_scope(confined(scope, member));
        tokio::spawn(async move { call.on(&memory).await }).await?
    };
    api::respond(answer.await.map_err(without_server_details))
}

/// An error as a member may see it. The server's own troubles can name its files and other
/// projects' records.
pub fn without_server_details(error: Error) -> Error {
    if !matches!(error.kind, ErrorKind::Storage | ErrorKind::Damaged) {
        return error;
    }
    tracing::error!("{error}");
    error
        .kind
        .error("the server's store failed")
        .hint("its operator can see why in service.log")
}

async fn health(State(team): State<Arc<Team>>) -> Response {
    let reachable = team
        .service
        .engine
        .authenticate("")
        .await
        .map_err(|_| ErrorKind::Unavailable.error("the store does not answer"));
    api::respond(
        reachable.map(|_| serde_json::json!({"status": "ok", "version": memcore::VERSION})),
    )
}

async fn metrics(
    State(team): State<Arc<Team>>,
) -> ([(header::HeaderName, &'static str); 1], String) {
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4")],
        team.metrics.prometheus(),
    )
}
