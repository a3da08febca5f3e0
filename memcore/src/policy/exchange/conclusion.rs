//! Choosing the few sentences of an answer that say what came of the work, or what is left.

use super::sentence::{Sentence, informative_sentences, joined};
use crate::base::text::{self, Term};
use crate::policy::capture::cues::sections;
use crate::policy::overlap::shared_terms;

sections! {
    ABOUT_TESTS = "about tests",
    TELLING_HEADING = "telling heading",
    LEFT = "left",
    LEFT_HEADING = "left heading",
    NOTHING_LEFT = "nothing left",
}

// What a sentence gains or loses. These were set by reading the results.
const FIRST_SENTENCE: f32 = 1.3;
const GIVES_A_CAUSE: f32 = 1.5;
const TELLS_AN_OUTCOME: f32 = 0.7;
const UNDER_TELLING_HEADING: f32 = 1.0;
const NAMES_CODE: f32 = 0.3;
const MATCHES_REQUEST: f32 = 1.2;
const MATCHES_FOCUS: f32 = 2.5;
const IS_SHORT: f32 = -0.7;
const LISTS_TESTS: f32 = -1.2;
const LEADS_UP: f32 = -0.7;
const LEADS_UP_TO_NOTHING: f32 = -1.5;
const REFERS_BACK: f32 = -1.5;
const FOLLOWS_A_CHOSEN_ONE: f32 = 0.7;
const COMPLETES_A_CHOSEN_ONE: f32 = 3.0;
const IS_THE_FIRST_OUTCOME: f32 = 0.7;

/// The gain of the first sentence is halved this many sentences on.
const HALVING_DISTANCE: f32 = 2.0;
/// A heading tells of this many sentences under it.
const HEADING_REACH: usize = 2;
/// With this many terms in common, a sentence matches a request or a focus in full. A long one
/// shares terms with any sentence, so one more is needed for each so many of its own.
const FULL_MATCH_TERMS: usize = 4;
const TERMS_PER_EXTRA_MATCH: usize = 12;
/// A reader asks about a text if the two share this many terms, and this share of those of either.
const MIN_ASKED_TERMS: usize = 2;
const ASKED_SHARE: f32 = 0.4;
/// A sentence is known if a text that the reader has seen holds this share of its terms.
const KNOWN_SHARE: f32 = 0.7;
/// A sentence is added to the best one only with this score.
const MIN_FURTHER_SCORE: f32 = 1.2;
const MAX_SENTENCES: usize = 4;
/// What is left is said among this many of the last sentences, or under a heading of its own.
const CLOSING_SENTENCES: usize = 4;

/// Whom a conclusion is for.
#[derive(Clone, Default)]
pub struct Reader {
    /// The terms of what the reader asks now.
    pub focus: Vec<Term>,
    /// The terms of each text that the reader has seen.
    pub known: Vec<Vec<Term>>,
}

impl Reader {
    /// Whether a text with these sorted terms is about what the reader asks.
    pub fn asks_about(&self, terms: &[Term]) -> bool {
        let shared = shared_terms(terms, &self.focus);
        let is_much_of = |all: usize| shared as f32 >= ASKED_SHARE * all as f32;
        shared >= MIN_ASKED_TERMS.min(self.focus.len()).max(1)
            && (is_much_of(terms.len()) || is_much_of(self.focus.len()))
    }

    fn knows(&self, sentence: &Sentence) -> bool {
        let needed = KNOWN_SHARE * sentence.terms.len() as f32;
        let holds = |known: &Vec<Term>| shared_terms(&sentence.terms, known) as f32 >= needed;
        self.known.iter().any(holds)
    }
}

/// The sentences of one text that could be its conclusion, each with its score.
pub struct Candidates {
    scored: Vec<(Sentence, f32)>,
}

impl Candidates {
    /// `request` has the terms of the prompt that `markdown` answers.
    pub fn new(markdown: &str, request: &[Term], reader: &Reader) -> Self {
        let mut scored = Vec::new();
        for (position, sentence) in informative_sentences(markdown).into_iter().enumerate() {
            if !reader.knows(&sentence) {
                let score = score(&sentence, position, request, reader);
                scored.push((sentence, score));
            }
        }
        // What it leads up to is code or a table, or is known.
        let numbers: Vec<_> = scored.iter().map(|(sentence, _)| sentence.number).collect();
        for (sentence, score) in &mut scored {
            if sentence.leads_up() && !numbers.contains(&(sentence.number + 1)) {
                *score += LEADS_UP_TO_NOTHING;
            }
        }
        Self { scored }
    }

    pub fn retain(&mut self, keep: impl Fn(&Sentence) -> bool) {
        self.scored.retain(|(sentence, _)| keep(sentence));
    }

    /// The score of the best sentence, if there is any.
    pub fn best_score(&self) -> Option<f32> {
        self.scored.iter().map(|(_, score)| *score).reduce(f32::max)
    }

    /// The best sentences that fit in `bytes`, in the order in which they were written.
    pub fn passage(&self, bytes: usize) -> String {
        let mut chosen: Vec<&Sentence> = Vec::new();
        while chosen.len() < MAX_SENTENCES
            && let Some(next) = self.best_addition(&chosen, bytes)
        {
            chosen.push(next);
        }
        chosen.sort_by_key(|sentence| sentence.number);
        text::one_line(&joined(&chosen), bytes)
    }

    fn best_addition(&self, chosen: &[&Sentence], bytes: usize) -> Option<&Sentence> {
        const SEPARATOR_BYTES: usize = " … ".len();
        let used: usize = chosen
            .iter()
            .map(|other| other.text.len() + SEPARATOR_BYTES)
            .sum();
        let mut best = None;
        let mut best_score = if chosen.is_empty() {
            f32::MIN
        } else {
            MIN_FURTHER_SCORE
        };
        for (sentence, score) in &self.scored {
            let is_chosen = chosen.iter().any(|other| other.number == sentence.number);
            // The best sentence is cut if it must be, and so is what it leads up to.
            let is_needed = match chosen {
                [] => true,
                [only] => only.leads_up() && only.number + 1 == sentence.number,
                _ => false,
            };
            let fits = is_needed || used + sentence.text.len() <= bytes;
            let score = score + gain_beside(sentence, chosen);
            if !is_chosen && fits && score > best_score {
                best = Some(sentence);
                best_score = score;
            }
        }
        best
    }
}

/// `position` is its place among the informative sentences.
fn score(sentence: &Sentence, position: usize, request: &[Term], reader: &Reader) -> f32 {
    let overlap = |terms: &[Term]| {
        let full = FULL_MATCH_TERMS + terms.len() / TERMS_PER_EXTRA_MATCH;
        shared_terms(&sentence.terms, terms).min(full) as f32 / full as f32
    };
    let is_under_telling_heading =
        sentence.depth < HEADING_REACH && TELLING_HEADING.is_match(&sentence.heading);
    let features = [
        (sentence.gives_a_cause, GIVES_A_CAUSE),
        (sentence.tells_an_outcome, TELLS_AN_OUTCOME),
        (is_under_telling_heading, UNDER_TELLING_HEADING),
        (sentence.text.contains('`'), NAMES_CODE),
        (sentence.is_short(), IS_SHORT),
        (ABOUT_TESTS.is_match(&sentence.words), LISTS_TESTS),
        (sentence.leads_up(), LEADS_UP),
        (sentence.number > 0 && sentence.refers_back, REFERS_BACK),
    ];
    let mut score = FIRST_SENTENCE / (1.0 + position as f32 / HALVING_DISTANCE);
    score += MATCHES_REQUEST * overlap(request);
    score += MATCHES_FOCUS * overlap(&reader.focus);
    for (holds, gain) in features {
        if holds {
            score += gain;
        }
    }
    score
}

/// What a sentence gains from those that are chosen already.
fn gain_beside(sentence: &Sentence, chosen: &[&Sentence]) -> f32 {
    let mut gain = 0.0;
    if let Some(previous) = chosen
        .iter()
        .find(|other| other.number + 1 == sentence.number)
    {
        gain += if previous.leads_up() {
            COMPLETES_A_CHOSEN_ONE
        } else {
            FOLLOWS_A_CHOSEN_ONE
        };
        if sentence.refers_back {
            gain -= REFERS_BACK;
        }
    }
    if let Some(next) = chosen
        .iter()
        .find(|other| other.number == sentence.number + 1)
        && next.refers_back
    {
        gain += COMPLETES_A_CHOSEN_ONE;
    }
    let lacks_outcome = !chosen.is_empty() && !chosen.iter().any(|other| other.tells_an_outcome);
    if lacks_outcome && sentence.tells_an_outcome {
        gain += IS_THE_FIRST_OUTCOME;
    }
    gain
}

/// The one sentence that best says what came of the work, in at most `bytes`.
pub fn title(answer: &str, bytes: usize) -> Option<String> {
    let candidates = Candidates::new(answer, &[], &Reader::default());
    let best = candidates.best_addition(&[], bytes)?;
    let unpunctuated = best.text.trim_end_matches([':', '：', '.', '。']);
    Some(text::one_line(unpunctuated, bytes))
}

/// What `answer` says is still to do, in at most `bytes`.
pub fn what_is_left(answer: &str, bytes: usize) -> Option<String> {
    let sentences = informative_sentences(answer);
    let mut left: Vec<&Sentence> = Vec::new();
    for (position, sentence) in sentences.iter().enumerate() {
        let is_near_the_end = position + CLOSING_SENTENCES >= sentences.len();
        let completes_the_last = left
            .last()
            .is_some_and(|last| last.leads_up() && last.number + 1 == sentence.number);
        let says_so = (is_near_the_end && LEFT.is_match(&sentence.words))
            || LEFT_HEADING.is_match(&sentence.heading);
        if completes_the_last || (says_so && !NOTHING_LEFT.is_match(&sentence.words)) {
            left.push(sentence);
        }
    }
    if left.is_empty() {
        return None;
    }
    Some(text::one_line(&joined(&left), bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = "Perfect! I read the four handlers and their fixtures.\n\n\
        ## Root cause\nTotals drifted because `sum_lines` rounded every line.\n\n\
        ## Details\nThe invoice printer shares the helper module with exports.\n\
        Totals are now rounded once, in `checkout.py`.\n\n\
        The refund path still needs the same change.";

    #[test]
    fn the_conclusion_has_the_cause_and_the_cure() {
        let request = text::terms("why do totals drift?");
        assert_eq!(
            Candidates::new(ANSWER, &request, &Reader::default()).passage(120),
            "Totals drifted because `sum_lines` rounded every line. … \
             Totals are now rounded once, in `checkout.py`."
        );
        assert_eq!(title("Done.", 100), None);
    }

    #[test]
    fn what_the_reader_has_seen_is_not_said_again() {
        let reader = Reader {
            known: vec![text::terms("Install packages with pnpm")],
            ..Reader::default()
        };
        let echo = Candidates::new("Packages are installed with pnpm.", &[], &reader);
        assert_eq!(echo.best_score(), None);
    }

    #[test]
    fn what_is_left_is_found_by_its_words_or_its_heading() {
        let left = |answer| what_is_left(answer, 200);
        assert_eq!(
            left(ANSWER).unwrap(),
            "The refund path still needs the same change."
        );
        assert_eq!(
            left("## Next steps\n- Port the refund path").unwrap(),
            "Port the refund path"
        );
        assert_eq!(left("No conflict markers remain."), None);
    }
}
