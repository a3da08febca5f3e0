//! The delimiters of the blocks that memcore injects, and removing such blocks from captured text.

/// Starts a block.
pub const OPEN: &str = "<memcore>";
/// Ends a block.
pub const CLOSE: &str = "</memcore>";

/// Removes the blocks that memcore injected from captured text, so that they are not kept again.
pub fn strip_blocks(text: &mut String) {
    strip_between(text, "<hook_context>", "</hook_context>");
    strip_between(text, OPEN, CLOSE);
}

/// Removes each span from `open` to the next `close`, with the two delimiters.
fn strip_between(text: &mut String, open: &str, close: &str) {
    let mut kept = String::new();
    let mut rest = text.as_str();
    while let Some((before, inside)) = rest.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        kept += before;
        rest = after;
    }
    let found_any = rest.len() < text.len();
    if found_any {
        *text = kept + rest;
    }
}
