//! Who is let in to a team server, and what a member can reach and see.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use memcore::{Error, ErrorKind, Member, ProjectRef, Result, Scope};

use super::{Team, store_unavailable};
use crate::api;

/// Names the project of an MCP client whose token has several.
const PROJECT_HEADER: &str = "memcore-project";

/// Lets through a request with a valid token that keeps to its rate.
pub(super) async fn admit(
    State(team): State<Arc<Team>>,
    mut request: Request,
    next: Next,
) -> Response {
    let start = Instant::now();
    let path = request.uri().path().to_owned();
    let secret = bearer_token(&request).unwrap_or_default();
    let response = match team.service.engine.authenticate(secret).await {
        Ok(Some(token)) => {
            if team.rate_limiter.try_acquire(&token.id) {
                request.extensions_mut().insert(token.member);
                next.run(request).await
            } else {
                too_many_requests()
            }
        }
        Ok(None) => unauthorized(),
        Err(_) => api::refuse(StatusCode::SERVICE_UNAVAILABLE, store_unavailable()),
    };
    team.metrics
        .record(&path, response.status(), start.elapsed());
    response
}

fn bearer_token(request: &Request) -> Option<&str> {
    let authorization = request.headers().get(header::AUTHORIZATION)?;
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("bearer") {
        return None;
    }
    Some(token.trim())
}

fn too_many_requests() -> Response {
    let error = ErrorKind::Limit
        .error("too many requests with this token")
        .hint("wait a second");
    let mut response = api::refuse(StatusCode::TOO_MANY_REQUESTS, error);
    let seconds = HeaderValue::from_static("1");
    response.headers_mut().insert(header::RETRY_AFTER, seconds);
    response
}

fn unauthorized() -> Response {
    let error = ErrorKind::Denied.error("the token is missing, wrong or revoked");
    let mut response = api::refuse(StatusCode::UNAUTHORIZED, error);
    let scheme = HeaderValue::from_static("Bearer");
    response
        .headers_mut()
        .insert(header::WWW_AUTHENTICATE, scheme);
    response
}

/// The scope of an MCP request that was let through.
pub fn mcp_scope(request: Option<&Parts>) -> Result<Scope> {
    let no_token = || ErrorKind::Denied.error("a token is needed");
    let request = request.ok_or_else(no_token)?;
    let member = request.extensions.get::<Member>().ok_or_else(no_token)?;
    let project = request
        .headers
        .get(PROJECT_HEADER)
        .and_then(|name| str::from_utf8(name.as_bytes()).ok());
    let scope = Scope {
        agent: true,
        global: true,
        ..project.map(Scope::named).unwrap_or_default()
    };
    Ok(confine(scope, member.clone()))
}

/// Limits the caller's scope to what its token allows. A scope that names no project gets the
/// token's first.
pub(super) fn confine(mut scope: Scope, member: Member) -> Scope {
    let has_default_project = member.projects.iter().any(|name| name == "default");
    if scope.project == ProjectRef::default()
        && !has_default_project
        && let Some(first) = member.projects.first()
    {
        scope.project = ProjectRef::Name(first.clone());
    }
    Scope {
        unredacted: false,
        member: Some(member),
        ..scope
    }
}

/// An error as a member may see it. An error of the store can name the server's files and other
/// projects' records, so its text goes to the log alone.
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
