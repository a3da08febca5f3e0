//! The viewer: a page on loopback, for whoever has its secret address.

mod access;
mod assets;
mod settings;

use std::mem;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Router, middleware};
use memcore::context::ContextRequest;
use memcore::internal::{random, text};
use memcore::{
    Call, Engine, ErrorKind, Flag, Folder, Memory, Operation, ProjectRef, Reply, Result, Scope,
};
use tokio::net::TcpListener;

use crate::api;
use crate::service::Service;

const MAX_REQUEST_BYTES: usize = 4 << 20;

/// The state that the routes share.
struct Viewer {
    service: Arc<Service>,
    /// Tokens are compared by hash, which takes the same time for every guess.
    token_hash: String,
    port: u16,
}

/// Starts listening, and returns the page's address.
pub async fn start(service: Arc<Service>) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let token = random::secret()?;
    let port = listener.local_addr()?.port();
    let viewer = Arc::new(Viewer {
        service,
        token_hash: text::digest(&[&token]),
        port,
    });
    let routes = Router::new()
        .route("/", get(assets::handle_index))
        .route("/assets/{name}", get(assets::handle_asset))
        .route("/v1/{operation}", post(handle_call))
        .route("/settings", post(settings::handle))
        .layer(middleware::from_fn_with_state(
            viewer.clone(),
            access::admit,
        ))
        .with_state(viewer);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(format!("http://127.0.0.1:{port}/?token={token}"))
}

async fn handle_call(
    State(viewer): State<Arc<Viewer>>,
    Path(operation): Path<String>,
    request: Request,
) -> Response {
    api::respond(answer_call(&viewer.service, &operation, request).await)
}

async fn answer_call(service: &Arc<Service>, operation: &str, request: Request) -> Result<Reply> {
    if !Operation::has_flag(operation, Flag::Viewer) {
        return Err(ErrorKind::Denied.error("the page cannot do this"));
    }
    let body = api::read_body(request, MAX_REQUEST_BYTES).await?;
    let (requested_scope, mut call) = Call::read(operation, &body)?;
    if let Call::context(request) = &mut call {
        // The page previews what an agent would be told, so all but the text is from the settings.
        *request = ContextRequest {
            text: mem::take(&mut request.text),
            ..service.main_home.config()?.context.request()
        };
    }
    let scope = agent_scope(&service.engine, requested_scope).await?;
    service.answer(scope, call).await
}

/// The scope that an agent in the named project has. The page cannot name a folder itself.
async fn agent_scope(engine: &Engine, requested: Scope) -> Result<Scope> {
    let ProjectRef::Name(name) = requested.project else {
        return Err(ErrorKind::Denied.error("name the project"));
    };
    let by_name = Scope {
        global: true,
        all: requested.all,
        zone: requested.zone,
        ..Scope::named(&name)
    };

    // An agent works in a folder, so look for one that still exists and leads to the project.
    let projects = engine.project(&name).projects().await?;
    let folders = projects.into_iter().flat_map(|project| project.folders);
    for folder in folders.filter(|folder| folder.exists()) {
        let by_folder = Scope {
            project: ProjectRef::Folder(Folder::of(&folder)),
            all: false,
            ..by_name.clone()
        };
        let reachable = engine.scoped(by_folder.clone()).projects().await?;
        if reachable.iter().any(|project| project.name == name) {
            return Ok(Scope {
                all: requested.all,
                ..by_folder
            });
        }
    }
    Ok(by_name)
}
