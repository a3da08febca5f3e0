//! Finding a phrase in a text that may have reformatted it, or cut it short.

use std::ops::Range;

use super::ELLIPSIS;
use super::terms::is_unspaced;

/// Before an ellipsis, a prefix of a phrase counts as the phrase if its letters have this many
/// bytes.
const MIN_PREFIX_BYTES: usize = 8;

/// The letters and digits of a text in lower case, and where each of their bytes came from.
struct Letters {
    folded: String,
    origins: Vec<Range<usize>>,
}

impl Letters {
    fn of(text: &str) -> Self {
        let mut folded = String::new();
        let mut origins = Vec::new();
        for (index, letter) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
            folded.extend(letter.to_lowercase());
            origins.resize(folded.len(), index..index + letter.len_utf8());
        }
        Self { folded, origins }
    }

    /// The part of the text that these folded bytes came from.
    fn span(&self, bytes: Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start..self.origins[bytes.end - 1].end
    }

    /// The part of the text that has the longest proper prefix of the folded `phrase`, and whose
    /// letters are the last ones before the text's byte `index`.
    fn prefix_before(&self, index: usize, phrase: &str) -> Option<Range<usize>> {
        let end = self.origins.partition_point(|origin| origin.end <= index);
        let before = &self.folded.as_bytes()[..end];
        let max_length = end.min(phrase.len() - 1);
        let length = (MIN_PREFIX_BYTES..=max_length)
            .rev()
            .find(|&length| before.ends_with(&phrase.as_bytes()[..length]))?;
        Some(self.span(end - length..end))
    }
}

/// Whether `index` lies between two letters of one word.
fn splits_a_word(text: &str, index: usize) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() && !is_unspaced(c);
    text[..index].ends_with(is_letter) && text[index..].starts_with(is_letter)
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
    for (ellipsis, _) in text.match_indices(ELLIPSIS) {
        spans.extend(letters.prefix_before(ellipsis, &wanted));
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
pub fn replace_spans(text: &str, spans: Vec<Range<usize>>, filler: &str) -> String {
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
    use crate::base::text::awkward;

    fn without(text: &str, phrase: &str) -> String {
        replace_spans(text, find_phrase(text, phrase), "_")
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
            let phrase = awkward(&mut random);
            let text = format!("{}… {phrase} …", awkward(&mut random));
            let has_letters = phrase.contains(char::is_alphanumeric);
            assert_eq!(without(&text, &phrase) != text, has_letters, "{text:?}");
        }
    }
}
