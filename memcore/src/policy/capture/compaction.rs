//! What is kept of the summary that a host writes when it compacts a conversation.

/// Starts the key of a record that holds such a summary.
pub const KEY_PREFIX: &str = "compaction:";

/// What hosts put after the summary itself.
const END_MARKERS: [&str; 3] = [
    "</summary>",
    "If you need specific details from before compaction",
    "Please continue the conversation from",
];

/// A host's summary of a conversation, without its scratch work, its wrapping and any code that it
/// quotes.
pub fn summary(text: &str) -> String {
    let mut summary = text
        .rsplit_once("<summary>")
        .or_else(|| text.split_once("Summary:\n"))
        .map_or(text, |(_, after)| after);
    for marker in END_MARKERS {
        if let Some((before, _)) = summary.split_once(marker) {
            summary = before;
        }
    }
    let outside_fences: String = summary.split("```").step_by(2).collect();
    outside_fences.trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_prose_of_the_summary_is_kept() {
        let text =
            "<analysis>Hm.</analysis><summary>Fixed the cart.\n```\ncode\n```</summary>Go on.";
        assert_eq!(summary(text), "Fixed the cart.");
    }
}
