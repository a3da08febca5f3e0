//! `POST /v1/<operation>`: reading a body and writing a reply, for every kind of listener.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use memcore::{Error, ErrorKind, Result};
use serde::Serialize;

/// A reply as JSON, or an error as JSON with the status that fits its kind.
pub fn respond(result: Result<impl Serialize>) -> Response {
    match result.and_then(|reply| Ok(serde_json::to_vec(&reply)?)) {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(error) => refuse(status(&error), error),
    }
}

pub fn refuse(status: StatusCode, error: Error) -> Response {
    (status, axum::Json(error)).into_response()
}

fn status(error: &Error) -> StatusCode {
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

/// A request's body, refused as soon as it is known to be over `limit` bytes.
pub async fn body(request: axum::extract::Request, limit: usize) -> Result<axum::body::Bytes> {
    let declared = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    memcore::internal::limits::check("bytes in a request", declared.unwrap_or(0), limit)?;
    if let Err(refusal) = memcore::internal::headroom::check(0, declared.unwrap_or(0)) {
        // A client reads the answer only once it has sent everything.
        let mut chunks = request.into_body().into_data_stream();
        while let Some(Ok(_)) = chunks.next().await {}
        return Err(refusal);
    }
    let bytes = axum::body::to_bytes(request.into_body(), limit).await;
    bytes.map_err(|_| {
        ErrorKind::Limit.error(format!(
            "the request is cut short, or over the limit of {limit} bytes"
        ))
    })
}
