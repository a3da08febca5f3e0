//! Finding a phrase in a text that may have reformatted it, or cut it short.

use std::ops::Range;

use super::terms::is_unspaced;

/// The least of a phrase, in bytes of letters, that counts as its start before an ellipsis.
const SHORTEST_START: usize = 8;

/// The letters and digits of a text in lower case, and where each of their bytes came from.
struct Letters {
    folded: String,
    origins: Vec<Range<usize>>,
}

impl Letters {
    fn of(text: &str) -> Self {
        let mut folded = String::new();
        let mut origins = Vec::new();
        for (at, letter) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
            folded.extend(letter.to_lowercase());
            origins.resize(folded.len(), at..at + letter.len_utf8());
        }
        Self { folded, origins }
    }

    /// The part of the text that these folded bytes came from.
    fn span(&self, bytes: Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start..self.origins[bytes.end - 1].end
    }
}

/// Whether `at` lies between two letters of one word.
fn splits_a_word(text: &str, at: usize) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    text[..at].ends_with(is_letter) && text[at..].starts_with(is_letter)
}

/// Where `text` has the words of `phrase`, whatever their letter case, spacing and punctuation.
/// The start of the phrase counts too where an ellipsis cuts it short. The spans are in order.
pub fn find_phrase(text: &str, phrase: &str) -> Vec<Range<usize>> {
    let wanted = Letters::of(phrase).folded;
    if wanted.is_empty() {
        return Vec::new();
    }
    let letters = Letters::of(text);
    let mut spans = Vec::new();
    for (start, _) in letters.folded.match_indices(&wanted) {
        let span = letters.span(start..start + wanted.len());
        if !splits_a_word(text, span.start) && !splits_a_word(text, span.end) {
            spans.push(span);
        }
    }
    for (ellipsis, _) in text.match_indices('…') {
        let end = letters
            .origins
            .partition_point(|origin| origin.end <= ellipsis);
        let before = &letters.folded.as_bytes()[..end];
        let mut lengths = (SHORTEST_START..wanted.len().min(end + 1)).rev();
        if let Some(length) = lengths.find(|&length| before.ends_with(&wanted.as_bytes()[..length]))
        {
            spans.push(letters.span(end - length..end));
        }
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| later.start < earlier.end);
    spans
}

/// Whether [`find_phrase`] finds anything.
pub fn has_phrase(text: &str, phrase: &str) -> bool {
    !find_phrase(text, phrase).is_empty()
}

/// `text` with `filler` in place of each of `spans`, which are in order.
pub fn replaced(text: &str, spans: Vec<Range<usize>>, filler: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut from = 0;
    for span in spans {
        kept += &text[from..span.start];
        kept += filler;
        from = span.end;
    }
    kept + &text[from..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(text: &str, phrase: &str) -> String {
        replaced(text, find_phrase(text, phrase), "_")
    }

    #[test]
    fn a_phrase_is_found_reformatted_or_cut_short_but_not_inside_a_word() {
        assert_eq!(
            without("OK: **never**  deploy\nto Oslo.", "Never deploy to Oslo!"),
            "OK: **_."
        );
        assert_eq!(
            without("Asked: Never deploy to…", "Never deploy to Oslo"),
            "Asked: _…"
        );
        assert_eq!(without("the cart, a cartoon", "cart"), "the _, a cartoon");
        assert_eq!(without("好的，周五不上线了", "周五不上线"), "好的，_了");
    }

    #[test]
    fn any_text_can_be_searched_for_any_other() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let phrase = super::super::awkward(&mut random);
            let text = format!("{}… {phrase} …", super::super::awkward(&mut random));
            let has_letters = phrase.contains(char::is_alphanumeric);
            assert_eq!(without(&text, &phrase) != text, has_letters, "{text:?}");
        }
    }
}
