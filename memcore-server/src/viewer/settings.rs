//! The settings that the viewer's page can see and change.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::Response;
use memcore::{Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{MAX_REQUEST_BYTES, Viewer};
use crate::api;

/// None of these is a command, an address or a key.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PageSettings {
    paused: bool,
    budget: u32,
    memories: u32,
    threshold: f64,
    exclude: Vec<String>,
}

/// The settings as the page last saw them, and as the user wants them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    before: PageSettings,
    after: PageSettings,
}

/// Saves the edit in the request, if it has one, and returns the settings.
pub async fn handle(State(viewer): State<Arc<Viewer>>, request: Request) -> Response {
    api::respond(answer(&viewer.service.main_home, request).await)
}

async fn answer(home: &Home, request: Request) -> Result<PageSettings> {
    let body = api::read_body(request, MAX_REQUEST_BYTES).await?;
    if let Some(edit) = serde_json::from_slice(&body)? {
        save(home, edit)?;
    }
    load(home)
}

fn load(home: &Home) -> Result<PageSettings> {
    let config = home.config()?;
    // Widening an `f32` adds stray digits, so it is rounded to two decimals.
    let threshold = (f64::from(config.context.threshold) * 100.0).round() / 100.0;
    Ok(PageSettings {
        paused: home.is_paused(),
        budget: config.context.budget as u32,
        memories: config.context.memories as u32,
        threshold,
        exclude: config.capture.exclude,
    })
}

/// Saves only what the user changed. So a pause or an exclusion that was set elsewhere since the
/// page was drawn stays.
fn save(home: &Home, Edit { before, after }: Edit) -> Result<()> {
    if after.exclude != before.exclude {
        let added_elsewhere = load(home)?
            .exclude
            .into_iter()
            .filter(|entry| !before.exclude.contains(entry) && !after.exclude.contains(entry));
        let mut exclude = after.exclude.clone();
        exclude.extend(added_elsewhere);
        home.set(&["capture", "exclude"], json!(exclude))?;
    }
    if after.budget != before.budget {
        home.set(&["context", "budget"], json!(after.budget))?;
    }
    if after.memories != before.memories {
        home.set(&["context", "memories"], json!(after.memories))?;
    }
    if after.threshold != before.threshold {
        home.set(&["context", "threshold"], json!(after.threshold))?;
    }
    if after.paused != before.paused {
        home.set_paused(after.paused)?;
    }
    Ok(())
}
