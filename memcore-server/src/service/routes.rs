//! The HTTP routes of the service's private socket.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use memcore::internal::client::VERSION_HEADER;
use memcore::internal::limits;
use memcore::{Call, ErrorKind, Reply, Result, VERSION};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::Service;
use crate::listener::LocalListener;
use crate::{admin, api};

/// Answers on `listener` until the service stops.
pub fn start(service: &Arc<Service>, listener: LocalListener) -> JoinHandle<io::Result<()>> {
    let routes = Router::new()
        .route("/{group}/{operation}", post(handle))
        .with_state(service.clone());
    let server = axum::serve(listener, routes).with_graceful_shutdown(service.clone().stopped());
    tokio::spawn(server.into_future())
}

async fn handle(
    State(service): State<Arc<Service>>,
    Path((group, operation)): Path<(String, String)>,
    request: Request,
) -> Response {
    if is_from_newer_client(&request) {
        return refuse_newer_client(&service);
    }
    let _busy = service.keep_awake();
    match (group.as_str(), operation.as_str()) {
        ("admin", "nudge") => {
            service.capture_in_background();
            api::respond(Ok(()))
        }
        ("admin", "stop") => {
            service.begin_stopping();
            api::respond(Ok(()))
        }
        ("admin", _) => api::respond(answer_admin_call(&service, &operation, request).await),
        _ => api::respond(answer_call(&service, &operation, request).await),
    }
}

async fn answer_admin_call(service: &Arc<Service>, name: &str, request: Request) -> Result<Value> {
    let body = api::read_body(request, limits::MAX_REQUEST_BYTES).await?;
    admin::answer(service, name, &body).await
}

async fn answer_call(service: &Arc<Service>, operation: &str, request: Request) -> Result<Reply> {
    let body = api::read_body(request, limits::MAX_REQUEST_BYTES).await?;
    let (scope, call) = Call::read(operation, &body)?;
    // The body of an import can be very large.
    drop(body);
    service.answer(scope, call).await
}

fn is_from_newer_client(request: &Request) -> bool {
    let header = request.headers().get(VERSION_HEADER);
    let Some(client_version) = header.and_then(|version| version.to_str().ok()) else {
        return false;
    };
    version_numbers(client_version) > version_numbers(VERSION)
}

fn version_numbers(version: &str) -> Vec<u32> {
    version
        .split('.')
        .map(|number| number.parse().unwrap_or(0))
        .collect()
}

fn refuse_newer_client(service: &Service) -> Response {
    // A client replaces a service that asks for an upgrade, which would take a team's server away.
    let status = if service.serves_team {
        StatusCode::CONFLICT
    } else {
        StatusCode::UPGRADE_REQUIRED
    };
    let message = format!("the service is release {VERSION}, and older than its client");
    let error = ErrorKind::Incompatible
        .error(message)
        .hint("install memcore and memcore-mcp together");
    api::refuse(status, error)
}
