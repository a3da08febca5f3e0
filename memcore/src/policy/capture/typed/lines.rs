//! Telling the lines of a prompt that the user typed from those that were pasted.

use super::lists::list_item;
use crate::base::text;
use crate::policy::capture::cues::sections;
use crate::policy::capture::host_text::without_tagged_blocks;

sections! {
    HEADING = "heading",
    PASTE_FOLLOWS = "paste follows",
    NOT_PROSE = "not prose",
    OWN_LIST = "own list",
}

/// Whether a text in lower case is the heading of a list of rules, such as "our conventions:".
pub(super) fn is_heading(text: &str) -> bool {
    HEADING.is_match(text)
}

/// The lines of a prompt that the user typed: no code, logs, quotations, tagged blocks or announced
/// pastes. Each is a slice of `prompt`.
pub fn typed_lines(prompt: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    // A fence holds the paste that was announced, and the user's words go on after it.
    for outside_fences in prompt.split("```").step_by(2) {
        add_lines_before_paste(outside_fences, &mut lines);
    }
    lines
}

/// Adds the lines of prose in `text` to `typed`, up to where a paste is announced.
fn add_lines_before_paste<'a>(text: &'a str, typed: &mut Vec<&'a str>) {
    let mut lines = without_tagged_blocks(text)
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| !line.trim().is_empty())
        .peekable();
    while let Some(line) = lines.next() {
        let lowered = line.to_ascii_lowercase();
        let is_instruction = OWN_LIST.is_match(&lowered);
        let has_items = lines.peek().is_some_and(|next| list_item(next).is_some());
        let lists_users_words = is_heading(&lowered) || (is_instruction && has_items);
        let announcement = if lists_users_words {
            None
        } else {
            PASTE_FOLLOWS.find(&lowered)
        };
        if !NOT_PROSE.is_match(&lowered) {
            let end = match announcement {
                // An instruction stays whole, since it would mean something else if cut short.
                Some(announcement) if !is_instruction => announcement.start(),
                _ => line.len(),
            };
            typed.push(text::head(line, end).trim_end());
        }
        if announcement.is_some() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_and_quotations_are_not_typed() {
        let prompt = "Fix it.\n> Never stop.\n```\nrm -r x\n```\nThanks.";
        assert_eq!(typed_lines(prompt), ["Fix it.", "Thanks."]);
    }

    #[test]
    fn an_announced_paste_runs_to_the_end() {
        let prompt = "Fix it. Here is the ticket:\nAlways use tabs.\n\nNever stop.";
        assert_eq!(typed_lines(prompt), ["Fix it."]);
    }
}
