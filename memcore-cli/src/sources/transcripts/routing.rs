//! Sorting a transcript's events into the projects that they belong to, and filtering them.

use std::path::Path;

use memcore::capture::{Author, Event, What};
use memcore::internal::client::EventFilter;
use memcore::internal::policy::is_machine_written;
use memcore::{Folder, Result, Workspace};

use crate::hosts::{Host, LocatedEvent, Session};
use crate::route::Route;

/// Events that may be kept, which follow each other in one project.
pub struct Run {
    pub workspace: Workspace,
    pub events: Vec<Event>,
}

/// Follows one session through the batches of its transcripts.
#[derive(Default)]
pub struct Router {
    route: Route,
    /// The user's latest prompt, which goes along into a repository that its turn enters.
    pub prompt: Option<Event>,
}

/// Events that are not filtered yet, and where they go.
struct Stretch {
    workspace: Workspace,
    /// Whether its first event enters the repository.
    is_entry: bool,
    events: Vec<LocatedEvent>,
}

impl Router {
    /// Takes the events that `session` has gathered. It was started in `launch`.
    pub fn take_runs(
        &mut self,
        session: &mut Session,
        launch: &Workspace,
        host: &Host,
    ) -> Result<Vec<Run>> {
        let folder = session.folder.as_ref().unwrap_or(&launch.folder.root);
        let mut events = std::mem::take(&mut session.events);
        for located in &mut events {
            located.event.host = Some(host.name.into());
        }
        let mut runs = Vec::new();
        for stretch in self.split(events, launch, folder)? {
            if !stretch.workspace.excluded {
                runs.push(self.filter(stretch, &session.id, folder)?);
            }
        }
        Ok(runs)
    }

    fn split(
        &mut self,
        events: Vec<LocatedEvent>,
        launch: &Workspace,
        folder: &Path,
    ) -> Result<Vec<Stretch>> {
        let open = |root: &Path| {
            Workspace::new(
                launch.main.clone(),
                launch.config.clone(),
                Folder::of(root),
                root,
            )
        };
        let mut stretches = Vec::new();
        let mut current = Stretch {
            workspace: self.route.workspace(launch, &open)?,
            is_entry: false,
            events: Vec::new(),
        };
        for located in events {
            let cwd = located.cwd.as_deref().unwrap_or(folder);
            if let Some(route) = self.route.after(&located.event, cwd, launch, &open)? {
                self.route = route;
                stretches.push(current);
                current = Stretch {
                    workspace: self.route.workspace(launch, &open)?,
                    is_entry: true,
                    events: Vec::new(),
                };
            }
            current.events.push(located);
        }
        stretches.push(current);
        Ok(stretches)
    }

    fn filter(&mut self, stretch: Stretch, session: &str, folder: &Path) -> Result<Run> {
        let workspace = stretch.workspace;
        let subfolder = workspace.folder.subfolder(folder);
        let mut filter = EventFilter::open(&workspace, session)?;
        let mut events = Vec::new();
        for (index, mut located) in stretch.events.into_iter().enumerate() {
            located.event.subfolder.clone_from(&subfolder);
            let cwd = located.cwd.as_deref().unwrap_or(folder);
            let kept = filter.screen(located.event, cwd).unwrap_or_default();
            if let Some(first) = kept.first() {
                if stretch.is_entry && index == 0 {
                    events.extend(self.prompt_before(first));
                } else if is_users_prompt(first) {
                    self.prompt = Some(first.clone());
                }
            }
            events.extend(kept);
        }
        filter.save()?;
        Ok(Run { workspace, events })
    }

    fn prompt_before(&self, step: &Event) -> Option<Event> {
        let prompt = self.prompt.as_ref()?;
        Some(Event {
            id: None,
            at: prompt.at,
            ..step.with(prompt.what.clone())
        })
    }
}

fn is_users_prompt(event: &Event) -> bool {
    let What::Prompt { text } = &event.what else {
        return false;
    };
    event.author != Author::Host && !is_machine_written(text)
}
