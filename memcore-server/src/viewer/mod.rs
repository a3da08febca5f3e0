//! The viewer: a page on loopback, for whoever has its secret address.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use memcore::context::ContextRequest;
use memcore::{Call, ErrorKind, Flag, Folder, Memory, Operation, ProjectRef, Result, Scope};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api;
use crate::service::Service;

macro_rules! assets {
    ($($name:literal,)+) => { &[$(($name, include_str!(concat!("page/", $name)))),+] };
}

/// The page's files. They hold no data, so they need no token.
const ASSETS: &[(&str, &str)] = assets![
    "style.css",
    "icon.svg",
    "app.js",
    "api.js",
    "dom.js",
    "words.js",
    "cards.js",
    "feed.js",
    "record.js",
    "review.js",
    "agent.js",
    "health.js",
];

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];
const REQUEST_BYTES: usize = 4 << 20;

struct Viewer {
    service: Arc<Service>,
    /// Compared by hash, which takes the same time for every guess.
    token: String,
    port: u16,
}

/// Starts listening, and returns the page's address.
pub async fn start(service: Arc<Service>) -> Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let (token, port) = (
        memcore::internal::random::secret()?,
        listener.local_addr()?.port(),
    );
    let viewer = Arc::new(Viewer {
        service,
        token: memcore::internal::text::digest(&[&token]),
        port,
    });
    let routes = Router::new()
        .route(
            "/",
            get(async || axum::response::Html(include_str!("page/index.html"))),
        )
        .route("/assets/{name}", get(asset))
        .route("/v1/{operation}", post(call))
        .route("/settings", post(settings))
        .layer(middleware::from_fn_with_state(viewer.clone(), guard))
        .with_state(viewer);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(format!("http://127.0.0.1:{port}/?token={token}"))
}

async fn guard(State(viewer): State<Arc<Viewer>>, request: Request, next: Next) -> Response {
    let _busy = viewer.service.keep_awake();
    let mut response = match viewer.refusal(&request) {
        Some((status, why)) => api::refuse(status, ErrorKind::Denied.error(why)),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| {
        (
            header::HeaderName::from_static(name),
            HeaderValue::from_static(value),
        )
    }));
    response
}

impl Viewer {
    fn refusal(&self, request: &Request) -> Option<(StatusCode, &'static str)> {
        let value = |name| {
            request
                .headers()
                .get(name)
                .map(|value: &HeaderValue| value.to_str().unwrap_or_default())
        };
        let is_own = |host: &str| {
            ["127.0.0.1", "localhost"]
                .iter()
                .any(|name| host == format!("{name}:{}", self.port))
        };
        if !value(header::HOST).is_some_and(is_own)
            || !value(header::ORIGIN)
                .is_none_or(|origin| origin.strip_prefix("http://").is_some_and(is_own))
        {
            return Some((
                StatusCode::FORBIDDEN,
                "this page answers only at its own address",
            ));
        }
        let in_address = request
            .uri()
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'))
            .find_map(|field| field.strip_prefix("token="));
        let token = value(header::AUTHORIZATION)
            .and_then(|value| value.strip_prefix("Bearer "))
            .or(in_address.filter(|_| request.uri().path() == "/"));
        let admitted = request.uri().path().starts_with("/assets/")
            || token.is_some_and(|token| memcore::internal::text::digest(&[token]) == self.token);
        (!admitted).then_some((
            StatusCode::UNAUTHORIZED,
            "run `memcore ui` for the page's address",
        ))
    }

    /// The scope that an agent in the named project has. The page cannot name a folder itself.
    async fn scope(&self, asked: Scope) -> Result<Scope> {
        let ProjectRef::Name(name) = asked.project else {
            return Err(ErrorKind::Denied.error("name the project"));
        };
        let scope = Scope {
            global: true,
            all: asked.all,
            zone: asked.zone,
            ..Scope::named(&name)
        };
        let folders = self
            .service
            .engine
            .project(&name)
            .projects()
            .await?
            .into_iter()
            .flat_map(|project| project.folders);
        for folder in folders.filter(|folder| folder.exists()) {
            let there = Scope {
                project: ProjectRef::Folder(Folder::of(&folder)),
                all: false,
                ..scope.clone()
            };
            if self
                .service
                .engine
                .scoped(there.clone())
                .projects()
                .await?
                .iter()
                .any(|project| project.name == name)
            {
                return Ok(Scope {
                    all: asked.all,
                    ..there
                });
            }
        }
        Ok(scope)
    }
}

async fn asset(Path(name): Path<String>) -> Response {
    let Some((_, contents)) = ASSETS.iter().find(|(own, _)| *own == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *contents).into_response()
}

async fn call(
    State(viewer): State<Arc<Viewer>>,
    Path(operation): Path<String>,
    request: Request,
) -> Response {
    let answer = async {
        if !Operation::has_flag(&operation, Flag::Viewer) {
            return Err(ErrorKind::Denied.error("the page cannot do this"));
        }
        let (scope, mut call) = Call::read(&operation, &api::body(request, REQUEST_BYTES).await?)?;
        if let Call::context(request) = &mut call {
            *request = ContextRequest {
                text: std::mem::take(&mut request.text),
                ..viewer.service.main.config()?.context.request()
            };
        }
        viewer
            .service
            .answer((viewer.scope(scope).await?, call))
            .await
    };
    api::respond(answer.await)
}

/// The settings that the page can see and change. None is a command, an address or a key.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Everyday {
    paused: bool,
    budget: u32,
    memories: u32,
    threshold: f64,
    exclude: Vec<String>,
}

/// The settings as the page last saw them, and as the user wants them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edited {
    before: Everyday,
    after: Everyday,
}

/// Saves what the user changed, if the request has that, and returns the settings. A pause or an
/// exclusion that was set elsewhere since the page was drawn stays.
async fn settings(State(viewer): State<Arc<Viewer>>, request: Request) -> Response {
    let (main, body) = (
        &viewer.service.main,
        api::body(request, REQUEST_BYTES).await,
    );
    let current = || -> Result<Everyday> {
        let memcore::Config {
            context, capture, ..
        } = main.config()?;
        let threshold = (f64::from(context.threshold) * 100.0).round() / 100.0;
        Ok(Everyday {
            paused: main.is_paused(),
            budget: context.budget as u32,
            memories: context.memories as u32,
            threshold,
            exclude: capture.exclude,
        })
    };
    let save = |body: axum::body::Bytes| {
        let Some(Edited { before, after }) = serde_json::from_slice(&body)? else {
            return Ok(());
        };
        if after.exclude != before.exclude {
            let mut exclude = after.exclude.clone();
            let stored = current()?.exclude.into_iter();
            exclude.extend(
                stored.filter(|own| !before.exclude.contains(own) && !after.exclude.contains(own)),
            );
            main.set(&["capture", "exclude"], json!(exclude))?;
        }
        let old = json!(before);
        let new = json!(after);
        for name in ["budget", "memories", "threshold"]
            .into_iter()
            .filter(|name| old[name] != new[name])
        {
            main.set(&["context", name], new[name].clone())?;
        }
        if after.paused == before.paused {
            Ok(())
        } else {
            main.set_paused(after.paused)
        }
    };
    api::respond(body.and_then(save).and_then(|()| current()))
}
