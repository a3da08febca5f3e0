//! MCP over HTTP: the `/mcp` route of a team server.

use std::sync::Arc;

use axum::Router;
use memcore::{Engine, Memory};
use memcore_server::team;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use crate::tools::{MemoryProvider, Tools};

pub fn route(engine: Engine, max_request_bytes: usize) -> Router {
    let provider: MemoryProvider = Arc::new(move |context| {
        let scope = team::mcp_scope(context.extensions.get())?;
        Ok(engine.scoped(scope))
    });
    let tools = Tools::new(provider, team::without_server_details);
    // No session is kept, so any server of several can answer any request. The token stands in for
    // a check of the host, and no web page may call it.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .enforce_origin_validation()
        .with_max_request_body_bytes(max_request_bytes);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(tools.clone()), sessions, config);
    Router::new().route_service("/mcp", service)
}
