//! `POST /v1/<operation>`: reading a body and writing a reply, for every kind of listener.

use axum::Json;
use axum::body::{Bytes, to_bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use memcore::internal::{headroom, limits};
use memcore::{Error, ErrorKind, Result};
use serde::Serialize;

/// A reply as JSON, or an error as JSON with the status that fits its kind.
pub fn respond(result: Result<impl Serialize>) -> Response {
    match result.and_then(|reply| Ok(serde_json::to_vec(&reply)?)) {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => refuse(status_for(&error), error),
    }
}

/// An error as JSON, with a status of the caller's choice.
pub fn refuse(status: StatusCode, error: Error) -> Response {
    (status, Json(error)).into_response()
}

fn status_for(error: &Error) -> StatusCode {
    match error.kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Denied => StatusCode::FORBIDDEN,
        ErrorKind::Limit => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Incompatible => StatusCode::CONFLICT,
        ErrorKind::Model | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Storage | ErrorKind::Damaged => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Reads a request's body, and refuses it as soon as it is known to be over `max_bytes`.
pub async fn read_body(request: Request, max_bytes: usize) -> Result<Bytes> {
    let declared_bytes = content_length(&request).unwrap_or(0);
    limits::check("bytes in a request", declared_bytes, max_bytes)?;
    if let Err(refusal) = headroom::check(0, declared_bytes) {
        // A client reads the answer only once it has sent everything.
        discard_body(request).await;
        return Err(refusal);
    }
    let body = to_bytes(request.into_body(), max_bytes).await;
    body.map_err(|_| {
        ErrorKind::Limit.error(format!(
            "the request is cut short, or over the limit of {max_bytes} bytes"
        ))
    })
}

fn content_length(request: &Request) -> Option<usize> {
    let length = request.headers().get(header::CONTENT_LENGTH)?;
    length.to_str().ok()?.parse().ok()
}

async fn discard_body(request: Request) {
    let mut chunks = request.into_body().into_data_stream();
    while let Some(Ok(_)) = chunks.next().await {}
}
