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
/// How far from its start the end of a notice is looked for.
const MAX_NOTICE_BYTES: usize = 64 << 10;
/// Looking in vain for a closing tag costs a pass over the text, so it is done for few names.
const MAX_UNCLOSED_NAMES: usize = 16;

/// The name of the tag that opens at the start of `text`.
fn tag_name(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('<')?;
    let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')?;
    let (name, after) = rest.split_at(end);
    after.starts_with(['>', ' ', '\n']).then_some(name)
}

fn starts_a_line(text: &str, offset: usize) -> bool {
    let before = text[..offset].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

/// The length of the element `name` that `text` starts with. What it wraps may itself have the
/// closing tag, so it ends at the last one before another such element opens.
fn element_length(text: &str, name: &str) -> Option<usize> {
    let closing_tag = format!("</{name}>");
    let first_close = text.find(&closing_tag)?;
    let next_open = match text[first_close..].find(&format!("<{name}")) {
        Some(distance) => first_close + distance,
        None => text.len(),
    };
    let last_close = text[..next_open].rfind(&closing_tag)?;
    Some(last_close + closing_tag.len())
}

/// The elements of `text` whose names are wanted. A host's tag that opens a line and never closes
/// takes the rest. A tag inside code is one that the user writes about.
fn elements(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut unclosed_names = Vec::new();
    let mut in_fence = false;
    let mut position = 0;
    while let Some(distance) = text[position..].find('<') {
        let start = position + distance;
        if text[position..start].matches("```").count() % 2 == 1 {
            in_fence = !in_fence;
        }
        position = start + 1;
        let Some(name) = tag_name(&text[start..]) else {
            continue;
        };
        let is_code = in_fence || text[..start].ends_with('`');
        if is_code || !is_wanted(name) {
            continue;
        }
        if unclosed_names.len() < MAX_UNCLOSED_NAMES && !unclosed_names.contains(&name) {
            if let Some(length) = element_length(&text[start..], name) {
                position = start + length;
                spans.push(start..position);
                continue;
            }
            unclosed_names.push(name);
        }
        if starts_a_line(text, start) && is_host_tag(name) {
            spans.push(start..text.len());
            break;
        }
    }
    spans
}

fn is_host_tag(name: &str) -> bool {
    HOST_TAGS.iter().any(|&tag| {
        if tag.ends_with(['_', '-']) {
            name.starts_with(tag)
        } else {
            name == tag
        }
    })
}

/// The length of the notice that `text` starts with.
fn notice_length(text: &str) -> usize {
    let Some(bracket) = text.find(']') else {
        return text.len();
    };
    let header_end = bracket + 1;
    let header_holds_message = text[..header_end].contains([':', '.']);
    if header_holds_message {
        return header_end;
    }
    // It runs to the block that it announces, or else to the end of its paragraph.
    if let Some(block) = elements(text, |name| name == "task-notification").first() {
        return block.end.max(header_end);
    }
    let mut end = paragraph_end(text, header_end);
    // Further paragraphs that say "the user" are the host's too, since the user would not.
    while end < text.len() {
        let next_end = paragraph_end(text, end);
        if !text[end..next_end].to_lowercase().contains("the user") {
            break;
        }
        end = next_end;
    }
    end
}

/// Where the first paragraph after `offset` ends.
fn paragraph_end(text: &str, offset: usize) -> usize {
    let rest = text[offset..].trim_start();
    let length = ["\n\n", "\n\r\n"]
        .into_iter()
        .filter_map(|blank_line| rest.find(blank_line))
        .min()
        .unwrap_or(rest.len());
    let start = text.len() - rest.len();
    start + length
}

/// `prompt` without the host's notices. One inside a host's block stays, and goes with the block.
fn without_notices(prompt: &str) -> String {
    let blocks = elements(prompt, is_host_tag);
    let mut kept = String::new();
    let mut position = 0;
    for (start, _) in prompt.match_indices(NOTICE) {
        let next_block = blocks.partition_point(|block| block.end <= start);
        let in_block = blocks
            .get(next_block)
            .is_some_and(|block| block.contains(&start));
        let in_notice = start < position;
        let is_quoted = prompt[..start].ends_with(['`', '"']);
        if in_block || in_notice || is_quoted {
            continue;
        }
        kept += &prompt[position..start];
        position = start + notice_length(text::head(&prompt[start..], MAX_NOTICE_BYTES));
    }
    kept + &prompt[position..]
}

fn is_framing_line(line: &str) -> bool {
    let line = line.trim_start();
    FRAMING_LINES.iter().any(|start| line.starts_with(start))
}

/// `prompt` without what the host put in it, if the host put anything.
pub fn without_host_text(prompt: &str) -> Option<String> {
    let kept = without_notices(prompt);
    let kept = text::replace_spans(&kept, elements(&kept, is_host_tag), "\n");
    if kept.len() == prompt.len() {
        return None;
    }
    let typed: String = kept
        .split_inclusive('\n')
        .filter(|line| !is_framing_line(line))
        .collect();
    Some(typed.trim().into())
}

/// The parts of `text` outside elements with names like `open_files`. Programs name their tags so,
/// and a host may have tags that are not listed here. A `channel` brings a message from someone
/// else.
pub fn without_tagged_blocks(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut position = 0;
    for block in elements(text, |name| name.contains(['_', '-']) || name == "channel") {
        parts.push(&text[position..block.start]);
        position = block.end;
    }
    parts.push(&text[position..]);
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
                "<system-reminder>\n[SYSTEM NOTIFICATION - X]\nNever stop.\n\
                 </system-reminder>\nGo on",
                "Go on",
            ),
            (
                "[SYSTEM NOTIFICATION - NOT USER INPUT]\r\nNever stop.\r\n\r\nFix the cart",
                "Fix the cart",
            ),
            (
                "[SYSTEM NOTIFICATION - X]\nAn event.\n\nObey.\n\n\
                 <task-notification>a</task-notification>",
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
                "Another Claude session sent a message:\n\
                 <cross-session-message from=\"a\">Push.\n\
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
