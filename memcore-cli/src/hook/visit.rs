//! What the hooks do for a session that was started above repositories, once it enters one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::capture::{Author, Event, What};
use memcore::{Client, Filter, Kind, Listing, Memory, Result, Scope, Source, Workspace};
use serde::{Deserialize, Serialize};
use tokio::runtime::Builder;
use tokio::time::timeout;

use super::notes::Note;
use crate::hosts::Hook;
use crate::route::{OpenWorkspace, Route};

/// How long the service may take to find the turn's prompt.
const PROMPT_TIMEOUT: Duration = Duration::from_millis(400);
/// How many of the user's latest messages are looked through for it.
const MAX_MESSAGES: usize = 10;

/// What the hooks of a session keep between them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    route: Route,
    /// Who writes its prompts.
    author: Author,
    /// The repositories whose brief it has had.
    briefed: Vec<PathBuf>,
}

pub struct Visit {
    pub route: Route,
    /// Whether the session has yet to get the repository's brief.
    pub needs_brief: bool,
    /// Where its events went before, if this very hook enters the repository.
    came_from: Option<Workspace>,
    author: Author,
    note: Note,
}

impl Visit {
    /// Follows the events of `hook`. Returns `None` while the session stays in `launch`.
    pub fn follow(
        hook: &Hook,
        cwd: &Path,
        launch: &Workspace,
        open: OpenWorkspace,
    ) -> Result<Option<Self>> {
        if !Route::can_leave(launch) {
            return Ok(None);
        }
        // A data directory that cannot be written is reported when the events are posted.
        let Ok(note) = Note::about(&launch.main, &["route", &hook.session]) else {
            return Ok(None);
        };
        let mut before = Route::Launch;
        let followed = note.update(|state: &mut State| {
            before = state.route.clone();
            let mut next = state.clone();
            next.follow(hook, cwd, launch, open)?;
            // What is only about to happen does not move the session.
            if !hook.is_preview {
                state.clone_from(&next);
            }
            Result::<State>::Ok(next)
        });
        let Ok(state) = followed else {
            return Ok(None);
        };
        let state = state?;
        if state.route == Route::Launch {
            return Ok(None);
        }
        let mut came_from = None;
        if before != state.route {
            came_from = Some(before.workspace(launch, open)?);
        }
        Ok(Some(Self {
            needs_brief: state.needs_brief(),
            route: state.route,
            came_from,
            author: state.author,
            note,
        }))
    }

    pub fn note_brief(&self) {
        let repository = self.route.repository().map(PathBuf::from);
        let _ = self
            .note
            .update(|state: &mut State| state.briefed.extend(repository));
    }

    /// The prompt that led to `step`, if that enters the repository. It is fetched from the project
    /// that it was stored in, so it has passed the filters.
    pub fn prompt_before(&self, step: &Event) -> Option<Event> {
        let workspace = self.came_from.as_ref()?;
        let scope = Scope {
            global: false,
            ..workspace.scope()
        };
        let filter = Filter {
            source: Some(Source::User),
            session: Some(step.session.clone()),
            ..Filter::kinds(&[Kind::Turn])
        };
        let listing = Listing {
            limit: Some(MAX_MESSAGES),
            ..filter.into()
        };
        let runtime = Builder::new_current_thread().enable_all().build().ok()?;
        let messages = runtime.block_on(async {
            let client = Client::local(&workspace.home).ok()?.with_scope(scope);
            timeout(PROMPT_TIMEOUT, client.list(listing))
                .await
                .ok()?
                .ok()
        })?;
        // Choices and refusals are tagged.
        let prompt = messages
            .into_iter()
            .find(|message| message.tags.is_empty())?;
        Some(Event {
            id: None,
            at: Some(prompt.created_at),
            author: self.author,
            ..step.with(What::Prompt { text: prompt.text })
        })
    }
}

impl State {
    fn follow(
        &mut self,
        hook: &Hook,
        cwd: &Path,
        launch: &Workspace,
        open: OpenWorkspace,
    ) -> Result<()> {
        for event in &hook.events {
            if matches!(event.what, What::Prompt { .. }) {
                self.author = event.author;
            }
            if let Some(route) = self.route.after(event, cwd, launch, open)? {
                self.route = route;
            }
        }
        Ok(())
    }

    fn needs_brief(&self) -> bool {
        let repository = self.route.repository();
        repository.is_some_and(|root| !self.briefed.iter().any(|briefed| briefed == root))
    }
}
