//! Recognising lists in a prompt: what introduces one, and which lines are its items.

use crate::policy::capture::cues::{normalised, sections};
use crate::policy::capture::meaning::negates;

sections! {
    ANNOUNCES = "announces",
    ONLY_NEGATES = "only negates",
    CONDITION = "condition",
}

const BULLETS: [&str; 3] = ["- ", "* ", "• "];
const NUMBER_ENDINGS: [&str; 4] = [". ", ") ", "、", "）"];
const COLONS: [char; 2] = [':', '：'];

/// What `line` is without its bullet or number, if it is an item of a list.
pub(super) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = after_number.len() < line.len();
    let marks: &[&str] = if has_number {
        &NUMBER_ENDINGS
    } else {
        &BULLETS
    };
    marks
        .iter()
        .find_map(|mark| after_number.strip_prefix(mark))
        .map(str::trim)
}

/// Whether these words lead up to a list: "Never:", "Never do the following", or a bare "Never".
pub fn introduces_a_list(words: &str) -> bool {
    let words = normalised(words.trim_matches(['*', '_']));
    words.ends_with(COLONS) || ANNOUNCES.is_match(&words) || ONLY_NEGATES.is_match(&words)
}

/// Whether a list that follows these words would mean something else without them.
pub fn changes_its_list(words: &str) -> bool {
    let words = normalised(words);
    negates(&words) || CONDITION.is_match(words.trim_start_matches(['*', '_', ' ']))
}

/// Whether `sentence` opens with the case that it holds in.
pub fn opens_with_condition(sentence: &str) -> bool {
    CONDITION.is_match(&normalised(sentence))
}

/// How a line is laid out, which decides whether it continues a list.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// It has a bullet or a number.
    pub has_bullet: bool,
    pub indentation: usize,
    pub follows_blank_line: bool,
}

/// A list that is being read.
#[derive(Clone, Copy)]
pub(super) struct List<'a> {
    pub introduction: &'a str,
    /// The least indentation of its items.
    indentation: usize,
    /// Whether its items have bullets, once that is known. One without them ends at a blank line.
    has_bullets: Option<bool>,
}

impl<'a> List<'a> {
    /// The list of rules that follows a heading.
    pub fn under_heading(heading: &'a str) -> Self {
        Self {
            introduction: heading,
            indentation: 0,
            has_bullets: None,
        }
    }

    /// The list that follows `introduction`, which ends a line with this layout.
    pub fn introduced_by(introduction: &'a str, line: Layout) -> Self {
        // The items of an item are indented further.
        let indentation = if line.has_bullet {
            line.indentation + 1
        } else {
            0
        };
        // Only a colon or a bare "never" makes a list of plain lines.
        let may_be_plain =
            introduction.ends_with(COLONS) || ONLY_NEGATES.is_match(&normalised(introduction));
        let has_bullets = if may_be_plain { None } else { Some(true) };
        Self {
            introduction,
            indentation,
            has_bullets,
        }
    }

    /// The list with one more line. `None` if that line ends it.
    pub fn continued(self, line: Layout) -> Option<Self> {
        let has_bullets = self.has_bullets.unwrap_or(line.has_bullet);
        let is_like_its_items =
            line.has_bullet == has_bullets && line.indentation >= self.indentation;
        let is_new_paragraph = !line.has_bullet && line.follows_blank_line;
        if !is_like_its_items || is_new_paragraph {
            return None;
        }
        Some(Self {
            has_bullets: Some(has_bullets),
            ..self
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_has_a_bullet_or_a_number() {
        assert_eq!(list_item("  - tabs"), Some("tabs"));
        assert_eq!(list_item("12) tabs"), Some("tabs"));
        assert_eq!(list_item("12 tabs"), None);
    }

    #[test]
    fn a_negation_or_a_condition_changes_its_list() {
        assert!(changes_its_list("Never:"));
        assert!(changes_its_list("In billing:"));
        assert!(!changes_its_list("Some thoughts:"));
    }
}
