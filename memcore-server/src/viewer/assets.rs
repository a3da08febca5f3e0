//! The files of the viewer's page, built into the program.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

/// The one style sheet. A later part overrides an earlier one.
const STYLE: &str = concat!(
    include_str!("page/style/base.css"),
    include_str!("page/style/frame.css"),
    include_str!("page/style/controls.css"),
    include_str!("page/style/records.css"),
    include_str!("page/style/panel.css"),
    include_str!("page/style/health.css"),
    include_str!("page/style/narrow.css"),
);

/// The files under `/assets/`, by name. They hold no data, so they need no token.
const ASSETS: &[(&str, &str)] = &[
    ("style.css", STYLE),
    ("icon.svg", include_str!("page/icon.svg")),
    ("agent.js", include_str!("page/agent.js")),
    ("api.js", include_str!("page/api.js")),
    ("app.js", include_str!("page/app.js")),
    ("cards.js", include_str!("page/cards.js")),
    ("dom.js", include_str!("page/dom.js")),
    ("feed.js", include_str!("page/feed.js")),
    ("format.js", include_str!("page/format.js")),
    ("health.js", include_str!("page/health.js")),
    ("keyboard.js", include_str!("page/keyboard.js")),
    ("preferences.js", include_str!("page/preferences.js")),
    ("prose.js", include_str!("page/prose.js")),
    ("record.js", include_str!("page/record.js")),
    ("review.js", include_str!("page/review.js")),
    ("settings.js", include_str!("page/settings.js")),
    ("todos.js", include_str!("page/todos.js")),
    ("words.js", include_str!("page/words.js")),
];

pub async fn handle_index() -> Html<&'static str> {
    Html(include_str!("page/index.html"))
}

pub async fn handle_asset(Path(requested): Path<String>) -> Response {
    let Some((name, contents)) = ASSETS.iter().find(|(name, _)| *name == requested) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, content_type)], *contents).into_response()
}
