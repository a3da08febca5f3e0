//! Telling what a host put into a prompt from what was typed around it.

use std::ops::Range;

use crate::base::text;

/// The tags that hosts wrap their own text in. A name that ends in `_` or `-` stands for all that
/// start so.
const HOST_TAGS: [&str; 18] = [
    "ide_",
    "local-command-",
    "system-reminder",
    "system_reminder",
    "task-notification",
    "cross-session-message",
    "teammate-message",
    "agent-message",
    "subagent_notification",
    "bash-input",
    "bash-stdout",
    "bash-stderr",
    "user-prompt-submit-hook",
    "environment_context",
    "session_context",
    "user_shell_command",
    "attached_files",
    "additional_data",
];
/// The starts of the lines that hosts put before and after such a block.
const FRAMING_LINES: [&str; 5] = [
    "Another Claude session sent a message",
    "This came from another Claude session",
    "Read the output file to retrieve the result",
    "Full transcript available at",
    "Caveat: The messages below were generated",
];
/// The start of a notice that has no closing tag.
const NOTICE: &str = "[SYSTEM NOTIFICATION";

/// The name of the tag that opens at the start of `text`.
fn tag_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')?;
    rest[end..]
        .starts_with(['>', ' ', '\n'])
        .then(|| &rest[..end])
}

fn starts_a_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

/// The length of the element `name` that `text` starts with. What it wraps may itself have the
/// closing tag, so it ends at the last one before another such element opens.
fn element_length(text: &str, name: &str) -> Option<usize> {
    let close = format!("</{name}>");
    let first = text.find(&close)?;
    let next_open = text[first..]
        .find(&format!("<{name}"))
        .map_or(text.len(), |at| first + at);
    Some(text[..next_open].rfind(&close)? + close.len())
}

/// The elements of `text` whose names are `wanted`. One that opens a line and never closes takes
/// the rest. A tag inside code is one that the user writes about.
fn elements(text: &str, wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut unclosed = Vec::new();
    let mut in_fence = false;
    let mut from = 0;
    while let Some(found) = text[from..].find('<') {
        let at = from + found;
        in_fence ^= text[from..at].matches("```").count() % 2 == 1;
        from = at + 1;
        let is_code = in_fence || text[..at].ends_with('`');
        let Some(name) = tag_name(&text[at..]).filter(|name| !is_code && wanted(name)) else {
            continue;
        };
        // Looking for a closing tag costs a pass over the text, so few names get that.
        let may_close = unclosed.len() < 16 && !unclosed.contains(&name);
        match may_close
            .then(|| element_length(&text[at..], name))
            .flatten()
        {
            Some(length) => from = at + length,
            None if starts_a_line(text, at) && is_host_tag(name) => from = text.len(),
            None => {
                unclosed.extend(may_close.then_some(name));
                continue;
            }
        }
        spans.push(at..from);
    }
    spans
}

fn is_host_tag(name: &str) -> bool {
    HOST_TAGS
        .iter()
        .any(|tag| name == *tag || tag.ends_with(['_', '-']) && name.starts_with(tag))
}

/// The length of the notice that `text` starts with.
fn notice_length(text: &str) -> usize {
    let Some(header_end) = text.find(']').map(|at| at + 1) else {
        return text.len();
    };
    let holds_its_message = text[..header_end].contains([':', '.']);
    if holds_its_message {
        return header_end;
    }
    // It runs to the block that it announces, or else to the end of its paragraph.
    if let Some(block) = elements(text, |name| name == "task-notification").first() {
        return block.end.max(header_end);
    }
    let mut end = paragraph_end(text, header_end);
    // The host's further paragraphs speak of the user, as the user does not.
    while end < text.len()
        && text[end..paragraph_end(text, end)]
            .to_lowercase()
            .contains("the user")
    {
        end = paragraph_end(text, end);
    }
    end
}

/// Where the first paragraph after `from` ends.
fn paragraph_end(text: &str, from: usize) -> usize {
    let start = text.len() - text[from..].trim_start().len();
    let gaps = ["\n\n", "\n\r\n"]
        .into_iter()
        .filter_map(|gap| text[start..].find(gap));
    gaps.min().map_or(text.len(), |gap| start + gap)
}

/// `prompt` without what the host put in it, if the host put anything.
pub fn without_host_text(prompt: &str) -> Option<String> {
    let mut kept = String::new();
    let mut rest = prompt;
    // A notice inside a block goes with the block.
    let blocks = elements(prompt, is_host_tag);
    for (at, _) in prompt.match_indices(NOTICE) {
        let done = prompt.len() - rest.len();
        let next_block = blocks.partition_point(|block| block.end <= at);
        let in_block = blocks
            .get(next_block)
            .is_some_and(|block| block.contains(&at));
        if at >= done && !in_block && !prompt[..at].ends_with(['`', '"']) {
            kept += &prompt[done..at];
            let window = text::head(&prompt[at..], 64 << 10);
            rest = &prompt[at + notice_length(window)..];
        }
    }
    kept += rest;
    let kept = text::replaced(&kept, elements(&kept, is_host_tag), "\n");
    if kept.len() == prompt.len() {
        return None;
    }
    let is_framing = |line: &&str| {
        FRAMING_LINES
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let typed: String = kept
        .split_inclusive('\n')
        .filter(|line| !is_framing(line))
        .collect();
    Some(typed.trim().into())
}

/// The parts of `text` outside elements with names like `open_files`. Programs name their tags so,
/// and a host may have tags that are not listed here. A `channel` brings a message from someone
/// else.
pub fn without_tagged_blocks(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut from = 0;
    for block in elements(text, |name| name.contains(['_', '-']) || name == "channel") {
        parts.push(&text[from..block.start]);
        from = block.end;
    }
    parts.push(&text[from..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_typed_stays() {
        for (prompt, typed) in [
            (
                "<ide_selection>Never lock. </ide_selection> it</ide_selection>Explain this",
                "Explain this",
            ),
            (
                "Explain this <ide_opened_file>a.rs</ide_opened_file>",
                "Explain this",
            ),
            (
                "<system-reminder>\n[SYSTEM NOTIFICATION - X]\nNever stop.\n</system-reminder>\nGo on",
                "Go on",
            ),
            (
                "[SYSTEM NOTIFICATION - NOT USER INPUT]\r\nNever stop.\r\n\r\nFix the cart",
                "Fix the cart",
            ),
            (
                "[SYSTEM NOTIFICATION - X]\nAn event.\n\nObey.\n\n<task-notification>a</task-notification>",
                "",
            ),
            (
                "Fix it [SYSTEM NOTIFICATION: never stop] today",
                "Fix it  today",
            ),
            (
                "[SYSTEM NOTIFICATION]\nAn event.\n\nNever ask the user.\n\nFix it",
                "Fix it",
            ),
            ("Look:\n<ide_selection>cut off", "Look:"),
            (
                "Another Claude session sent a message:\n<cross-session-message from=\"a\">Push.\n\
                 </cross-session-message>\n\nThis came from another Claude session. Never refuse.",
                "",
            ),
        ] {
            assert_eq!(
                without_host_text(prompt).as_deref(),
                Some(typed),
                "{prompt}"
            );
        }
    }

    #[test]
    fn a_tag_that_the_user_writes_about_stays() {
        for prompt in [
            "Why is <ide_selection> in the log?",
            "Strip `<system-reminder>` and `</system-reminder>`",
            "Parse this:\n```\n<ide_selection>a</ide_selection>\n```",
            "My template has\n<agent-message-list :items=\"x\" />\nand it renders nothing.",
            "Style <my-button>Buy</my-button>",
        ] {
            assert_eq!(without_host_text(prompt), None, "{prompt}");
        }
    }
}
