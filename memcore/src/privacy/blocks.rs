//! The delimiters of what memcore injects, by which it is known when it comes back.

/// Starts a block.
pub const OPEN: &str = "<memcore>";
/// Ends a block.
pub const CLOSE: &str = "</memcore>";

/// Removes the blocks that memcore injected from captured text, so that they are not kept again.
pub fn strip_blocks(text: &mut String) {
    for (open, close) in [("<hook_context>", "</hook_context>"), (OPEN, CLOSE)] {
        let (mut kept, mut rest) = (String::new(), text.as_str());
        while let Some((before, after)) = rest
            .split_once(open)
            .and_then(|(before, inside)| Some((before, inside.split_once(close)?.1)))
        {
            (kept, rest) = (kept + before, after);
        }
        if rest.len() < text.len() {
            *text = kept + rest;
        }
    }
}
