//! One run of a hook: read the payload, record its events, fetch context, and reply.

mod clear;
mod context;
mod hold;
mod location;
mod notes;
mod record;
mod visit;

use std::io::{Read, Write, stdin, stdout};
use std::path::Path;
use std::time::Duration;
use std::{panic, process, thread};

use jiff::Timestamp;
use memcore::Workspace;
use memcore::capture::What;
use memcore::context::{Block, Moment};
use memcore::distil::OWN_CALL_VARIABLE;
use memcore::internal::env::variable;
use memcore::internal::{files, limits};
use serde_json::{Value, json};

use self::context::fetch_context;
use self::location::Location;
use self::record::record_events;
use crate::hosts::{self, Hook, Host, Reply};
use crate::notice::{self, Failure};

/// The event that `doctor` sends, which a hook answers and does not record.
pub const PROBE: &str = "MemcoreDoctor";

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
    let Ok(location) = Location::of(&hook) else {
        return;
    };
    if hook.moment == Some(Moment::Command) {
        if let Some(reason) = hold::reason_to_deny(&location, &hook) {
            let receipt = receipt(&location, &reason);
            reply(&hook, reason.text, receipt);
        }
        return;
    }
    let _ = clear::note_end(&location.workspace, &hook);
    let last_event = hook.events.last();
    let ends_session = last_event.is_some_and(|event| matches!(event.what, What::End { .. }));

    let mut inbox_file = None;
    let context = match record_events(&location, &mut hook) {
        Ok(recorded) => {
            inbox_file = recorded.inbox_file.clone();
            fetch_context(&location, &hook, recorded)
        }
        Err(error) => Err(Failure::Other(error)),
    };
    let notice = notice_for_user(&location, &hook, context.as_ref().err());
    let block = context.unwrap_or_default();
    let receipt = receipt(&location, &block);
    reply(&hook, block.text, notice.or(receipt));

    // This waits for the disk, so it comes after the reply.
    if let Some(file) = inbox_file {
        sync_inbox_file(&file);
    }
    if ends_session {
        notes::remove_old(&location.workspace.main);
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

/// The receipt of `block`, if it has one and the user wants it.
fn receipt(location: &Location, block: &Block) -> Option<String> {
    let is_shown = location.workspace.config.context.receipts && !block.receipt.is_empty();
    is_shown.then(|| block.receipt.clone())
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
