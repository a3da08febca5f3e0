//! Reading plans, choices, refusals and subagents' reports, which hooks and transcripts give in the
//! same form.

use itertools::Itertools;
use memcore::capture::What;
use serde_json::Value;

use crate::hosts::json::{items, string, text_of};

/// How the error of a call starts if the user refused it.
const REFUSAL_STARTS: [&str; 2] = ["The user doesn't want", "Permission "];
/// What stands before the user's reason in that error.
pub const REASON_LEADS: [&str; 2] = ["he user said:", "reason for the rejection:"];
/// What the client adds after the reason.
const REASON_TRAILER: &str = "\n\nNote: The user's next message";
/// How the reason starts that the client makes up when the user wants to discuss a question.
const STOCK_REASON: &str = "The user wants to clarify";

/// How the result of a subagent starts that goes on in the background.
const LAUNCH_NOTICES: [&str; 2] = ["Async agent launched", "Spawned successfully"];
/// How the lines start that the client adds after a report.
const REPORT_TRAILERS: [&str; 2] = ["\nagentId: ", "\n<usage>"];
const NOTIFICATION_TAG: &str = "<task-notification>";

/// The plan, choice or report in the `result` of a call that succeeded, if it has one.
pub fn decode_result(tool: &str, input: &Value, result: &Value) -> Option<What> {
    match tool {
        "ExitPlanMode" => {
            // The user may have edited the plan before approving it.
            let text = string(&result["plan"]).or_else(|| string(&input["plan"]))?;
            Some(What::Plan { text })
        }
        "AskUserQuestion" => decode_choice(result).or_else(|| decode_choice(input)),
        "Agent" | "Task" => decode_report(result),
        _ => None,
    }
}

fn decode_choice(form: &Value) -> Option<What> {
    let answers = form["answers"].as_object()?;
    let text = answers
        .iter()
        .filter_map(|(question, answer)| {
            choice_line(question, answer, &form["annotations"][question]["notes"])
        })
        .join("\n");
    (!text.is_empty()).then_some(What::Choice { text })
}

/// `question → answer`, on one line. An answer is a text, or a list of the options chosen.
fn choice_line(question: &str, answer: &Value, notes: &Value) -> Option<String> {
    let parts = items(answer).iter().chain([answer, notes]);
    let answer = parts.filter_map(string).join(", ");
    if answer.is_empty() {
        return None;
    }
    Some(
        format!("{question} → {answer}")
            .split_whitespace()
            .join(" "),
    )
}

fn decode_report(result: &Value) -> Option<What> {
    let content = result.get("content").unwrap_or(result);
    let message = text_of(content);
    let is_launch = LAUNCH_NOTICES
        .iter()
        .any(|start| message.starts_with(start));
    if is_launch || message.is_empty() {
        return None;
    }
    let mut report = message.as_str();
    for trailer in REPORT_TRAILERS {
        report = before_last(report, trailer);
    }
    Some(What::Report {
        text: report.into(),
    })
}

/// The reports of the background subagents whose end `prompt` announces.
pub fn notified_reports(prompt: &str) -> Vec<What> {
    // The client puts nothing before a notification but a notice or a tag of its own.
    if !prompt.trim_start().starts_with(['<', '[']) {
        return Vec::new();
    }
    let notifications = prompt.split(NOTIFICATION_TAG).skip(1);
    notifications
        .filter_map(|notification| {
            let (_, from_result) = notification.split_once("<result>")?;
            let (report, _) = from_result.rsplit_once("</result>")?;
            let text = report
                .replace("&lt;", "<")
                .replace("&gt;", ">")
                .replace("&amp;", "&");
            Some(What::Report { text })
        })
        .collect()
}

pub fn is_notification(prompt: &str) -> bool {
    prompt.starts_with(NOTIFICATION_TAG)
}

/// The user's reason in a transcript's `tool_result` block, if it is a refusal that gives one.
pub fn decode_refusal(block: &Value) -> Option<What> {
    if block["is_error"] != true {
        return None;
    }
    let error = text_of(&block["content"]);
    if !REFUSAL_STARTS.iter().any(|start| error.starts_with(start)) {
        return None;
    }
    let (_, reason) = REASON_LEADS
        .iter()
        .find_map(|lead| error.split_once(lead))?;
    let reason = before_last(reason, REASON_TRAILER).trim();
    if reason.is_empty() || reason.starts_with(STOCK_REASON) {
        return None;
    }
    Some(What::Refusal {
        text: reason.into(),
    })
}

fn before_last<'a>(text: &'a str, marker: &str) -> &'a str {
    text.rsplit_once(marker).map_or(text, |(before, _)| before)
}
