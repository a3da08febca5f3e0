//! Keeps other sites, and anyone without the token, out of the viewer.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use memcore::ErrorKind;
use memcore::internal::text;

use super::Viewer;
use crate::api;

const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Lets through the page's own requests, and adds the security headers to every response.
pub async fn admit(State(viewer): State<Arc<Viewer>>, request: Request, next: Next) -> Response {
    let _busy = viewer.service.keep_awake();
    let mut response = if !is_same_origin(&request, viewer.port) {
        let error = ErrorKind::Denied.error("this page answers only at its own address");
        api::refuse(StatusCode::FORBIDDEN, error)
    } else if !is_authorized(&request, &viewer.token_hash) {
        let error = ErrorKind::Denied.error("run `memcore ui` for the page's address");
        api::refuse(StatusCode::UNAUTHORIZED, error)
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    for (name, value) in SECURITY_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Whether the request's host, and its origin if it has one, are the viewer's.
fn is_same_origin(request: &Request, port: u16) -> bool {
    let is_viewer =
        |host: &str| host == format!("127.0.0.1:{port}") || host == format!("localhost:{port}");
    if !header_text(request, header::HOST).is_some_and(is_viewer) {
        return false;
    }
    match header_text(request, header::ORIGIN) {
        Some(origin) => origin.strip_prefix("http://").is_some_and(is_viewer),
        None => true,
    }
}

fn is_authorized(request: &Request, token_hash: &str) -> bool {
    if request.uri().path().starts_with("/assets/") {
        return true;
    }
    let token = bearer_token(request).or_else(|| query_token(request));
    token.is_some_and(|token| text::digest(&[token]) == token_hash)
}

fn bearer_token(request: &Request) -> Option<&str> {
    header_text(request, header::AUTHORIZATION)?.strip_prefix("Bearer ")
}

/// The token in the address. Only the page itself can be asked for in that way.
fn query_token(request: &Request) -> Option<&str> {
    if request.uri().path() != "/" {
        return None;
    }
    let mut fields = request.uri().query()?.split('&');
    fields.find_map(|field| field.strip_prefix("token="))
}

/// A header that is there but is not text counts as empty, not as absent.
fn header_text(request: &Request, name: HeaderName) -> Option<&str> {
    let value = request.headers().get(name)?;
    Some(value.to_str().unwrap_or_default())
}
