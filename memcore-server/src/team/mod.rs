//! The team server: the HTTP API and MCP, for the holders of tokens.

mod access;
mod metrics;
mod openapi;
mod rate_limit;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Extension, Json, Router, middleware};
use memcore::{Call, Engine, Error, ErrorKind, Member, Reply, Result, VERSION, config};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub use self::access::{mcp_scope, without_server_details};
use self::metrics::Metrics;
pub use self::openapi::description as openapi;
use self::rate_limit::RateLimiter;
use crate::api;
use crate::service::Service;

/// How long a client may take to send a request.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// What makes a service a team server.
pub struct TeamServer {
    /// Where it listens.
    pub address: SocketAddr,
    /// Makes the `/mcp` route, given the engine and the most bytes that a request may have.
    /// The route gets only requests with a valid token.
    pub mcp: fn(Engine, usize) -> Router,
}

/// The state that the routes share.
struct Team {
    service: Arc<Service>,
    max_request_bytes: usize,
    rate_limiter: RateLimiter,
    metrics: Metrics,
}

/// Listens until the service stops.
pub(crate) async fn start(
    service: Arc<Service>,
    TeamServer { address, mcp }: TeamServer,
    settings: config::Server,
) -> Result<JoinHandle<io::Result<()>>> {
    if service.engine.tokens().await?.is_empty() {
        return Err(ErrorKind::Denied
            .error("a team server needs a token, and there is none")
            .hint("run `memcore token create NAME --project PROJECT --write`"));
    }
    let listener = TcpListener::bind(address)
        .await
        .map_err(|error| ErrorKind::Unavailable.error(error).at(address))?;
    eprintln!("memcore serves http://{}", listener.local_addr()?);

    let team = Arc::new(Team {
        service: service.clone(),
        max_request_bytes: settings.request_megabytes << 20,
        rate_limiter: RateLimiter::new(settings.requests_per_second),
        metrics: Metrics::default(),
    });
    let mcp_route = mcp(service.engine.clone(), team.max_request_bytes);
    let routes = routes(team, mcp_route);

    let engine = service.engine.clone();
    tokio::spawn(async move { engine.load_model().await });

    let listener = listener.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    let server = axum::serve(listener, routes).with_graceful_shutdown(service.stopped());
    Ok(tokio::spawn(server.into_future()))
}

fn routes(team: Arc<Team>, mcp_route: Router) -> Router {
    Router::new()
        .route("/v1/{operation}", post(handle_call))
        .route("/metrics", get(handle_metrics))
        .merge(mcp_route.with_state(()))
        .layer(middleware::from_fn_with_state(team.clone(), access::admit))
        // The routes after the layer need no token.
        .route("/health", get(handle_health))
        .route("/openapi.json", get(async || Json(openapi::description())))
        .with_state(team)
}

async fn handle_call(
    State(team): State<Arc<Team>>,
    Extension(member): Extension<Member>,
    Path(operation): Path<String>,
    request: Request,
) -> Response {
    let result = answer_call(&team, member, &operation, request).await;
    api::respond(result.map_err(without_server_details))
}

async fn answer_call(
    team: &Team,
    member: Member,
    operation: &str,
    request: Request,
) -> Result<Reply> {
    let upload = api::read_body(request, team.max_request_bytes);
    let Ok(body) = timeout(UPLOAD_TIMEOUT, upload).await else {
        return Err(ErrorKind::Limit.error("the request took too long to arrive"));
    };
    let (scope, call) = Call::read(operation, &body?)?;
    let scope = access::confine(scope, member);
    let memory = team.service.engine.with_scope(scope);
    // A task of its own finishes the call even if the client disconnects.
    tokio::spawn(async move { call.run_on(&memory).await }).await?
}

async fn handle_health(State(team): State<Arc<Team>>) -> Response {
    // Looking up any token shows whether the store answers.
    let health = match team.service.engine.authenticate("").await {
        Ok(_) => Ok(json!({"status": "ok", "version": VERSION})),
        Err(_) => Err(store_unavailable()),
    };
    api::respond(health)
}

async fn handle_metrics(State(team): State<Arc<Team>>) -> Response {
    let headers = [(header::CONTENT_TYPE, "text/plain; version=0.0.4")];
    (headers, team.metrics.to_prometheus()).into_response()
}

fn store_unavailable() -> Error {
    ErrorKind::Unavailable.error("the store does not answer")
}
