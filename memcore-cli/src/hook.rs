//! One run of a hook: keep the event, and if the moment allows, fetch context in time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::capture::{Event, What};
use memcore::context::{ContextRequest, Moment};
use memcore::distil::OWN_CALL;
use memcore::internal::client::inbox::InboxEntry;
use memcore::internal::client::{EventFilter, FAULT, inbox, log};
use memcore::internal::env::variable;
use memcore::internal::{files, text};
use memcore::{Client, Error, ErrorKind, Home, Memory, Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::hosts::{Hook, Host};

/// How long a hook waits for the service.
const DEADLINE: Duration = Duration::from_millis(800);
/// A service that is late this many times in a row is stuck, and not just starting.
const LATE_TIMES: u32 = 3;
/// The event that `doctor` sends, which a hook answers and does not record.
pub(crate) const PROBE: &str = "MemcoreDoctor";

/// Why a hook has no context to give.
enum Failure {
    /// The service did not answer before the deadline.
    Late,
    Other(Error),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Failure {
    fn error(&self) -> Error {
        match self {
            Self::Late => ErrorKind::Unavailable
                .error("the service did not answer in time")
                .hint("run `memcore doctor`"),
            Self::Other(error) => error.clone(),
        }
    }

    /// How many hooks in a row must meet it before the user is told.
    fn times_before_notice(&self) -> u32 {
        match self {
            Self::Late => LATE_TIMES,
            Self::Other(_) => 1,
        }
    }
}

/// Handles one payload of `host`, and gives `print` the reply if there is one. It never fails.
pub fn run(host: &Host, payload: &[u8], print: impl FnOnce(String)) {
    let mut posted = None;
    if let Some(reply) = answer(host, payload, &mut posted) {
        print(reply);
    }
    // This waits for the disk, so it comes after the reply. Often the service has taken the file by
    // now.
    if let Some(file) = posted
        && files::sync(&file).is_ok()
    {
        let _ = file.parent().map(files::sync);
    }
}

/// The reply to a payload. `posted` gets the file that its events were put in.
fn answer(host: &Host, payload: &[u8], posted: &mut Option<PathBuf>) -> Option<String> {
    let at = jiff::Timestamp::now();
    let payload = crate::hosts::parse(payload).filter(|_| variable(OWN_CALL).is_none())?;
    if payload["hook_event_name"] == PROBE {
        return Workspace::of(".".as_ref())
            .ok()
            .map(|_| serde_json::json!({"result": memcore::VERSION}).to_string());
    }
    let mut hook = host.decode(&payload)?;
    hook.events.iter_mut().for_each(|event| event.at = Some(at));
    let path = hook
        .folder
        .clone()
        .or_else(|| std::env::current_dir().ok())?;
    let (workspace, broken) = match Workspace::of(&path) {
        Ok(workspace) => (workspace, None),
        Err(error) => (Workspace::without_settings(&path).ok()?, Some(error)),
    };
    let reply = hook.reply;
    let moment = hook.moment;
    let result = handle(&workspace, &path, hook, broken.is_some(), posted);
    let notice = match (moment, broken) {
        // Nothing is captured until the settings are mended, so each session hears of it.
        (Some(moment), Some(error)) => notice(&workspace.home, Some(&error.clone().into()), moment)
            .or_else(|| (moment == Moment::Start).then(|| worded(&error))),
        (Some(moment), None) if !workspace.excluded => {
            notice(&workspace.home, result.as_ref().err(), moment)
        }
        _ => None,
    };
    let context = result.ok().filter(|context| !context.is_empty());
    (context.is_some() || notice.is_some()).then(|| reply(&payload, context, notice).to_string())
}

/// Returns the context, which may be empty. `unchecked` says that the settings could not be read.
fn handle(
    workspace: &Workspace,
    path: &Path,
    hook: Hook,
    unchecked: bool,
    posted: &mut Option<PathBuf>,
) -> Result<String, Failure> {
    let (scope, home) = (workspace.scope(), &workspace.home);
    let entry = |event: &str, outcome: &str| log::Entry::new(&scope, &hook.session, event, outcome);
    if workspace.excluded {
        let entries = hook.events.iter().map(|event| {
            log::Entry::new(
                &scope,
                "",
                event.what.name(),
                "dropped: the project is excluded",
            )
        });
        log::append(home, &entries.collect::<Vec<_>>());
        return Ok(String::new());
    }
    let (mut event_filter, mut events, mut dropped) = (
        EventFilter::open(workspace, &hook.session)?,
        Vec::new(),
        Vec::new(),
    );
    for mut event in hook.events.iter().cloned() {
        match event_filter.pass(&mut event) {
            Ok(()) => events.push(event),
            Err(reason) => dropped.push(entry(event.what.name(), reason)),
        }
    }
    if let Err(error) = event_filter.close() {
        hide_turn_in_store(workspace, &hook)?;
        return Err(error.into());
    }
    log::append(home, &dropped);
    let request = hook
        .moment
        .filter(|_| !workspace.main.is_paused())
        .and_then(|moment| request(workspace, &hook, moment, &events));
    let posts = !events.is_empty() && !hook.is_preview;
    if posts {
        let posting = InboxEntry {
            scope: scope.clone(),
            events,
            unchecked: unchecked.then(|| path.into()),
        };
        *posted = Some(inbox::post(home, &posting)?);
    }
    if unchecked {
        return Ok(String::new());
    }
    let Some(request) = request else {
        if posts {
            Client::nudge(home)?;
        }
        return Ok(String::new());
    };
    let moment = serde_json::to_value(request.moment)?;
    let fetch = async {
        let client = Client::local(home)?.with_scope(scope.clone());
        match tokio::time::timeout(DEADLINE, client.context(request)).await {
            Ok(block) => Ok(block?),
            Err(_) => Err(Failure::Late),
        }
    };
    let block = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(fetch);
    let (outcome, ids) = block.as_ref().map_or_else(
        |failure| (format!("nothing: {}", failure.error()), Vec::new()),
        |block| (block.reason.clone(), block.ids.clone()),
    );
    log::append(
        home,
        &[log::Entry {
            ids,
            ..entry(
                &format!("context at {}", moment.as_str().unwrap_or_default()),
                &outcome,
            )
        }],
    );
    Ok(block?.text)
}

/// Tells the service that a prompt was private, for when later hooks cannot learn that from its
/// file.
fn hide_turn_in_store(workspace: &Workspace, hook: &Hook) -> Result<()> {
    let prompts = hook
        .events
        .iter()
        .filter(|event| matches!(event.what, What::Prompt { .. }));
    let blank = |event: &Event| Event {
        what: What::Prompt {
            text: "<private></private>".into(),
        },
        ..event.clone()
    };
    let events: Vec<_> = prompts.map(blank).collect();
    if !events.is_empty() {
        inbox::post(
            &workspace.home,
            &InboxEntry {
                scope: workspace.scope(),
                events,
                unchecked: None,
            },
        )?;
    }
    Ok(())
}

/// What to ask for, in the words that passed the gate. `None` if those are not there.
fn request(
    workspace: &Workspace,
    hook: &Hook,
    moment: Moment,
    events: &[Event],
) -> Option<ContextRequest> {
    let about = events.iter().find_map(|event| match &event.what {
        What::Prompt { text } => Some((moment, text)),
        What::Read { path } | What::Edit { path } => Some((Moment::File, path)),
        What::Command { output, .. } if !output.is_empty() => Some((Moment::Failure, output)),
        _ => None,
    });
    let (moment, text) = match moment {
        Moment::Start | Moment::Compacted | Moment::Subagent => (moment, String::new()),
        _ => about.map(|(moment, text)| (moment, text.clone()))?,
    };
    let instructions = Some(hook.instructions.iter().map(|&file| file.into()).collect());
    Some(ContextRequest {
        moment: Some(moment),
        text,
        session: Some(hook.session.clone()),
        instructions,
        timeout: Some(0),
        ..workspace.config.context.request()
    })
}

/// The fault that hooks last met.
#[derive(Default, Serialize, Deserialize)]
struct Met {
    fault: String,
    times: u32,
}

/// What to tell the user: a lasting fault, once. Where that cannot be noted, once a session.
fn notice(home: &Home, failure: Option<&Failure>, moment: Moment) -> Option<String> {
    let read = |name| text::read_file(&home.join(name)).ok().flatten();
    let of_service = read(FAULT)
        .and_then(|json| serde_json::from_str::<Error>(&json).ok())
        .map(Failure::Other);
    let file = home.join("hook.fault");
    let Some(failure) = failure.or(of_service.as_ref()) else {
        return files::remove(&file).ok().and(None);
    };
    let error = failure.error();
    let fault = text::digest(&[&error.message]);
    let met = read("hook.fault")
        .and_then(|json| serde_json::from_str::<Met>(&json).ok())
        .filter(|met| met.fault == fault)
        .unwrap_or_default();
    let due = failure.times_before_notice();
    let unnoted = met.times < due
        && files::replace(
            &file,
            &serde_json::to_vec(&Met {
                fault,
                times: met.times + 1,
            })
            .ok()?,
        )
        .is_err();
    let tells = if unnoted {
        moment == Moment::Start
    } else {
        met.times + 1 == due
    };
    tells.then(|| worded(&error))
}

fn worded(error: &Error) -> String {
    format!("memcore: {}", error.explained())
}
