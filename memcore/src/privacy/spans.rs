//! Finding and removing the text between `<private>` tags.

use std::ops::Range;

use super::{PRIVATE_SPAN, Removed};
use crate::base::text::{self, replace_spans};

/// The longest tag that is recognised, with its brackets and any spaces inside them.
const MAX_TAG_BYTES: usize = 24;

/// What a `<private>` tag means when nothing closes it.
#[derive(Clone, Copy, PartialEq)]
pub enum Unclosed {
    /// The rest is private. Right for captured text, where nobody sees what was kept.
    HidesTheRest,
    /// It is a word like any other. Right for a deliberate write.
    IsText,
}

/// A `<private>` or a `</private>`.
struct Tag {
    span: Range<usize>,
    is_closing: bool,
}

/// Removes `<private>` spans, in any letter case and nested to any depth.
pub fn drop_private(text: &mut String, unclosed: Unclosed, removed: &mut Removed) {
    let spans = private_spans(text, unclosed);
    if !spans.is_empty() {
        removed.insert(PRIVATE_SPAN);
        *text = replace_spans(text, spans, "").trim().to_owned();
    }
}

/// Whether `text` may have a private span. This is quicker than finding out.
pub fn may_be_private(text: &str) -> bool {
    tags(text).next().is_some()
}

/// The outermost private spans of `text`, with their tags, in order.
fn private_spans(text: &str, unclosed: Unclosed) -> Vec<Range<usize>> {
    let mut spans = Vec::<Range<usize>>::new();
    // Where each opening tag starts that is not closed yet.
    let mut open = Vec::new();
    // The same for tags that look like code. They open a span only if a closing tag has no other
    // to match.
    let mut open_if_closed = Vec::new();
    let mut in_fence = false;
    let mut scanned = 0;
    for Tag { span, is_closing } in tags(text) {
        let fences = text[scanned..span.start].matches("```").count();
        if fences % 2 == 1 {
            in_fence = !in_fence;
        }
        scanned = span.start;
        if is_closing {
            let Some(start) = open.pop().or_else(|| open_if_closed.pop()) else {
                continue;
            };
            // The new span takes the place of all that lies inside it.
            open_if_closed.truncate(open_if_closed.partition_point(|&other| other < start));
            spans.truncate(spans.partition_point(|other| other.start < start));
            spans.push(start..span.end);
        } else if looks_like_code(text, span.clone(), in_fence) {
            open_if_closed.push(span.start);
        } else {
            open.push(span.start);
        }
    }
    if unclosed == Unclosed::HidesTheRest
        && let Some(&start) = open.first()
    {
        spans.retain(|span| span.start < start);
        spans.push(start..text.len());
    }
    spans
}

fn tags(text: &str) -> impl Iterator<Item = Tag> {
    text.match_indices('<')
        .filter_map(|(start, _)| tag_at(text, start))
}

/// The private tag that begins with the `<` at `start`, if it is one.
fn tag_at(text: &str, start: usize) -> Option<Tag> {
    let window = text::head(&text[start..], MAX_TAG_BYTES);
    let closing_bracket = window.find('>')?;
    let inside = window[1..closing_bracket].trim();
    let name = inside.strip_prefix('/').unwrap_or(inside).trim();
    if !name.eq_ignore_ascii_case("private") {
        return None;
    }
    Some(Tag {
        span: start..start + closing_bracket + 1,
        is_closing: inside.starts_with('/'),
    })
}

/// Whether the opening tag at `tag` is rather a type's argument, as in `Key<Private>`, or is only
/// mentioned, between backticks.
fn looks_like_code(text: &str, tag: Range<usize>, in_fence: bool) -> bool {
    let before = &text[..tag.start];
    let after = &text[tag.end..];
    let name = text[tag].trim_matches(['<', '>', ' ']);

    let follows_name =
        before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_') || before.ends_with("::");
    let precedes_word = after.starts_with(char::is_alphanumeric);
    let precedes_code = after.starts_with(['(', ')', ';', '>']);

    let has_code_around = follows_name || in_fence || precedes_code;
    let is_type = name == "Private" && !precedes_word && has_code_around;
    let is_inside_expression = follows_name && precedes_code;
    let is_mentioned = before.ends_with('`') && after.starts_with('`');
    is_type || is_inside_expression || is_mentioned
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_private(text: &str, unclosed: Unclosed) -> String {
        let mut text = text.to_owned();
        drop_private(&mut text, unclosed, &mut Removed::new());
        text
    }

    #[test]
    fn private_spans_go_in_any_case_and_nesting() {
        for (text, captured, deliberate) in [
            ("a <private>x</private>b", "a b", "a b"),
            (
                "a <PRIVATE>x\n<Private>y</private>z</ private>b",
                "a b",
                "a b",
            ),
            ("a <private>x", "a", "a <private>x"),
            ("a <private>x <private>y</private>z", "a", "a <private>x z"),
            (
                "a </private> Vec<Private_>",
                "a </private> Vec<Private_>",
                "a </private> Vec<Private_>",
            ),
        ] {
            assert_eq!(without_private(text, Unclosed::HidesTheRest), captured);
            assert_eq!(without_private(text, Unclosed::IsText), deliberate);
        }
    }

    #[test]
    fn a_type_called_private_is_no_tag() {
        for code in [
            "fn sign(key: &PKey<Private>) -> Result<Private> { todo!() } and the rest",
            "let key = parse::<Private>(text); and the rest",
            "```tsx\nreturn <Private>\n``` and the rest",
            "Wrap it in `<private>` and the rest",
        ] {
            assert_eq!(without_private(code, Unclosed::HidesTheRest), code);
        }
        for (text, kept) in [
            (
                "Key<Private> <private>a Key<Private> b</private> c",
                "Key<Private>  c",
            ),
            ("pin<Private>1234</Private> c", "pin c"),
            ("pin<private>1234", "pin"),
            ("PIN<Private>1234", "PIN"),
            ("Call Bob<private>: 1234", "Call Bob"),
            ("Key<Private> <Private>1234", "Key<Private>"),
        ] {
            assert_eq!(without_private(text, Unclosed::HidesTheRest), kept);
        }
    }
}
