//! One run of a hook: read the payload, record its events, fetch context, and reply.

use std::io::{Read, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{panic, process, thread};

use jiff::Timestamp;
use memcore::capture::{Event, What};
use memcore::context::{Block, ContextRequest, Moment};
use memcore::distil::OWN_CALL_VARIABLE;
use memcore::internal::client::inbox::InboxEntry;
use memcore::internal::client::{EventFilter, inbox, log};
use memcore::internal::env::variable;
use memcore::internal::{files, limits};
use memcore::{Client, Error, Memory, Result, Scope, Workspace};
use serde_json::{Value, json};
use tokio::runtime::Builder;
use tokio::time::timeout;

use crate::hosts::{self, Hook, Host, Reply};
use crate::notice::{self, Failure};

/// The event that `doctor` sends, which a hook answers and does not record.
pub const PROBE: &str = "MemcoreDoctor";

/// How long a hook waits for the service.
const SERVICE_TIMEOUT: Duration = Duration::from_millis(800);
/// A hook exits after this long, whatever holds it up.
const MAX_LIFETIME: Duration = Duration::from_millis(950);
const WATCHDOG_STACK_BYTES: usize = 64 << 10;

/// Handles the payload that `host` writes to standard input. It never fails.
pub fn run(host: &Host) {
    panic::set_hook(Box::new(|_| process::exit(0)));
    start_watchdog();

    let Some(mut hook) = receive(host) else {
        return;
    };
    let Some(location) = Location::of(&hook) else {
        return;
    };

    let mut inbox_file = None;
    let context = match record_events(&location, &mut hook) {
        Ok(recorded) => {
            inbox_file = recorded.inbox_file.clone();
            fetch_context(&location, &hook, recorded)
        }
        Err(error) => Err(Failure::Other(error)),
    };
    let notice = notice_for_user(&location, &hook, context.as_ref().err());
    reply(&hook, context.unwrap_or_default(), notice);

    // This waits for the disk, so it comes after the reply.
    if let Some(file) = inbox_file {
        sync_inbox_file(&file);
    }
}

fn start_watchdog() {
    let watchdog = thread::Builder::new().stack_size(WATCHDOG_STACK_BYTES);
    let _ = watchdog.spawn(|| {
        thread::sleep(MAX_LIFETIME);
        // Taking the lock first keeps a reply from being cut in half.
        let _stdout = stdout().lock();
        process::exit(0)
    });
}

/// Reads and decodes the payload. Returns `None` if there is nothing more to do about it.
fn receive(host: &Host) -> Option<Hook> {
    let mut input = Vec::new();
    let _ = stdin()
        .take(limits::MAX_LINE_BYTES as u64)
        .read_to_end(&mut input);
    let received_at = Timestamp::now();
    let payload = hosts::parse_json(&input)?;

    let is_distillers_session = variable(OWN_CALL_VARIABLE).is_some();
    if is_distillers_session {
        return None;
    }
    if payload["hook_event_name"] == PROBE {
        answer_probe();
        return None;
    }
    let mut hook = host.decode(payload)?;
    for event in &mut hook.events {
        event.at.get_or_insert(received_at);
    }
    Some(hook)
}

/// Tells `doctor` that the hook works, unless the settings cannot be read.
fn answer_probe() {
    if Workspace::of(Path::new(".")).is_ok() {
        print(&json!({"result": memcore::VERSION}));
    }
}

/// Where a hook runs, and the settings that apply there.
struct Location {
    folder: PathBuf,
    workspace: Workspace,
    scope: Scope,
    /// Why the settings could not be read.
    settings_error: Option<Error>,
}

impl Location {
    fn of(hook: &Hook) -> Option<Self> {
        let folder = match &hook.folder {
            Some(folder) => folder.clone(),
            None => std::env::current_dir().ok()?,
        };
        let (workspace, settings_error) = match Workspace::of(&folder) {
            Ok(workspace) => (workspace, None),
            Err(error) => (Workspace::without_settings(&folder).ok()?, Some(error)),
        };
        let scope = workspace.scope();
        Some(Self {
            folder,
            workspace,
            scope,
            settings_error,
        })
    }

    fn log_entry(&self, session: &str, event: &str, outcome: &str) -> log::Entry {
        log::Entry::new(&self.scope, session, event, outcome)
    }

    /// Puts events in the service's inbox.
    fn post(&self, events: Vec<Event>, unchecked: Option<PathBuf>) -> Result<Recorded> {
        let entry = InboxEntry {
            scope: self.scope.clone(),
            events,
            unchecked,
        };
        let inbox_file = inbox::post(&self.workspace.home, &entry)?;
        Ok(Recorded {
            events: entry.events,
            inbox_file: Some(inbox_file),
        })
    }
}

/// What became of a hook's events.
#[derive(Default)]
struct Recorded {
    /// The events that passed the filter, reduced to what may be kept.
    events: Vec<Event>,
    /// The file of the inbox that holds them, if they were posted.
    inbox_file: Option<PathBuf>,
}

/// Takes the events out of `hook`, filters them, and posts what is left to the service's inbox.
fn record_events(location: &Location, hook: &mut Hook) -> Result<Recorded> {
    let mut events = std::mem::take(&mut hook.events);
    if location.workspace.excluded {
        log_excluded(location, &events);
        return Ok(Recorded::default());
    }
    let tree = &location.workspace.folder;
    for event in &mut events {
        event.branch = tree.branch();
        event.subfolder = tree.subfolder(&location.folder);
    }
    let events = filter_events(location, &hook.session, events)?;
    if events.is_empty() || hook.is_preview {
        return Ok(Recorded {
            events,
            inbox_file: None,
        });
    }
    // Without settings, the service is left to check later whether the folder is excluded.
    let mut unchecked = None;
    if location.settings_error.is_some() {
        unchecked = Some(location.folder.clone());
    }
    location.post(events, unchecked)
}

fn log_excluded(location: &Location, events: &[Event]) {
    let outcome = "dropped: the project is excluded";
    let entries: Vec<_> = events
        .iter()
        .map(|event| location.log_entry("", event.what.name(), outcome))
        .collect();
    log::append(&location.workspace.home, &entries);
}

/// Reduces the events to what may be kept, and logs those that are dropped.
fn filter_events(location: &Location, session: &str, events: Vec<Event>) -> Result<Vec<Event>> {
    let placeholders: Vec<_> = events.iter().filter_map(private_placeholder).collect();
    let mut filter = EventFilter::open(&location.workspace, session)?;
    let mut kept = Vec::new();
    let mut dropped = Vec::new();
    for event in events {
        let name = event.what.name();
        match filter.screen(event) {
            Ok(events) => kept.extend(events),
            Err(reason) => dropped.push(location.log_entry(session, name, reason)),
        }
    }
    if let Err(error) = filter.save() {
        // Later hooks cannot learn from the session's file whether this turn is private, so the
        // service is told that it is.
        if !placeholders.is_empty() {
            location.post(placeholders, None)?;
        }
        return Err(error);
    }
    log::append(&location.workspace.home, &dropped);
    Ok(kept)
}

/// If `event` is a prompt: the same prompt, with an empty private span in place of its text.
fn private_placeholder(event: &Event) -> Option<Event> {
    if !matches!(event.what, What::Prompt { .. }) {
        return None;
    }
    let text = "<private></private>".into();
    Some(Event {
        branch: None,
        subfolder: None,
        ..event.with(What::Prompt { text })
    })
}

/// Returns the context for the agent, which may be empty.
fn fetch_context(location: &Location, hook: &Hook, recorded: Recorded) -> Result<String, Failure> {
    let workspace = &location.workspace;
    if workspace.excluded || location.settings_error.is_some() {
        return Ok(String::new());
    }
    let Some(request) = context_request(workspace, hook, recorded.events) else {
        // Without a request, the service would not know that events wait.
        if recorded.inbox_file.is_some() {
            Client::nudge(&workspace.home)?;
        }
        return Ok(String::new());
    };
    let moment = serde_json::to_value(request.moment)?;
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let block = runtime.block_on(ask_service(location, request));
    log_context(location, hook, moment.as_str().unwrap_or_default(), &block);
    Ok(block?.text)
}

/// What to ask the service for, if anything. `events` are those that passed the filter.
fn context_request(
    workspace: &Workspace,
    hook: &Hook,
    events: Vec<Event>,
) -> Option<ContextRequest> {
    let moment = hook.moment?;
    if workspace.main.is_paused() {
        return None;
    }
    let (moment, text) = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => (moment, String::new()),
        _ => events
            .into_iter()
            .find_map(|event| subject_of(event, moment))?,
    };
    Some(ContextRequest {
        moment: Some(moment),
        text,
        session: Some(hook.session.clone()),
        instructions: Some(hook.instructions.iter().map(|&file| file.into()).collect()),
        // A hook cannot wait for the model to load.
        timeout: Some(0),
        ..workspace.config.context.request()
    })
}

/// The moment that an event stands for, and the text to find context for.
fn subject_of(event: Event, hook_moment: Moment) -> Option<(Moment, String)> {
    match event.what {
        What::Prompt { text } => Some((hook_moment, text)),
        What::Read { path } | What::Edit { path } => Some((Moment::File, path)),
        What::Command { output, failed, .. } if failed == Some(true) && !output.is_empty() => {
            Some((Moment::Failure, output))
        }
        _ => None,
    }
}

async fn ask_service(location: &Location, request: ContextRequest) -> Result<Block, Failure> {
    let client = Client::local(&location.workspace.home)?.with_scope(location.scope.clone());
    match timeout(SERVICE_TIMEOUT, client.context(request)).await {
        Ok(block) => Ok(block?),
        Err(_) => Err(Failure::Timeout),
    }
}

fn log_context(location: &Location, hook: &Hook, moment: &str, block: &Result<Block, Failure>) {
    let (outcome, ids) = match block {
        Ok(block) => (block.reason.clone(), block.ids.clone()),
        Err(failure) => (format!("nothing: {}", failure.error()), Vec::new()),
    };
    let event = format!("context at {moment}");
    let mut entry = location.log_entry(&hook.session, &event, &outcome);
    entry.ids = ids;
    log::append(&location.workspace.home, &[entry]);
}

/// What to tell the user, if anything. Only a hook that may give context gives a notice.
fn notice_for_user(location: &Location, hook: &Hook, failure: Option<&Failure>) -> Option<String> {
    let moment = hook.moment?;
    let workspace = &location.workspace;
    if let Some(error) = &location.settings_error {
        return notice::about_settings(&workspace.home, error, moment);
    }
    if workspace.excluded {
        return None;
    }
    notice::about_fault(&workspace.home, failure, moment)
}

/// Prints the reply, unless there is nothing to say.
fn reply(hook: &Hook, context: String, notice: Option<String>) {
    if context.is_empty() && notice.is_none() {
        return;
    }
    let reply = Reply {
        event_name: &hook.event_name,
        context,
        notice,
    };
    print(&(hook.encode_reply)(reply));
}

fn print(reply: &Value) {
    // Formatted straight into stdout, a long reply would take many small writes.
    let line = reply.to_string();
    let _ = writeln!(stdout().lock(), "{line}");
}

/// Makes the posted events durable. Often the service has taken their file already.
fn sync_inbox_file(file: &Path) {
    if files::sync(file).is_ok()
        && let Some(inbox) = file.parent()
    {
        let _ = files::sync(inbox);
    }
}
