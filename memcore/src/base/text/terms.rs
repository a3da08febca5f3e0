//! The words that a text is found by.

use std::borrow::Cow;
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::iter;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

use super::head;
use super::references::each_reference;

/// A hashed word. Terms are never stored, so the hash may change between releases.
pub type Term = u64;

/// Words too common to say what a text is about.
static STOP_WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by \
     can could d did do does doing for from had has have having he her here hers him his how i if \
     in into is it its just ll m me my of on or our ours please re s she should so some such t \
     than that the their them then there these they this those to too us ve very was we were what \
     when where which while who whom why will with would you your yours \
     的 了 是 在 和 与 吗 呢 吧 啊 我 你 他 她 它 这 那 个 们 么 什 哪 就 都 也 把 被 请 \
     什么 怎么 哪些 哪个 为什 如何 我们 你们 这个 那个 一下 一个 帮我 是否 多少"
        .split(' ')
        .collect()
});

/// Longer runs, such as base64, are found by this many of their first bytes.
const MAX_WORD_BYTES: usize = 128;
/// The length at which git abbreviates a commit hash.
const SHORT_HASH_LENGTH: usize = 7;

/// Whether `c` belongs to a script that is written without spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
            | '\u{1000}'..='\u{109f}' // Myanmar
            | '\u{1780}'..='\u{17ff}' // Khmer
            | '\u{3041}'..='\u{30fa}' // Hiragana and Katakana
            | '\u{30fc}' // The Japanese long vowel mark
            | '\u{3400}'..='\u{9fff}' // Chinese characters
            | '\u{ac00}'..='\u{d7af}' // Hangul
            | '\u{20000}'..='\u{323af}' // Rare Chinese characters
    )
}

/// Whether `word` is too common to say anything.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word.to_lowercase().as_str())
}

/// The distinct terms of `text`, sorted.
pub fn terms(text: &str) -> Vec<Term> {
    let mut terms = terms_with_repeats(text);
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// The terms of `text`, in order and with repeats.
pub fn terms_with_repeats(text: &str) -> Vec<Term> {
    /// Stemming takes most of the time, so each thread keeps the stems of this many words.
    const MAX_KEPT_STEMS: usize = 14_000;
    thread_local! {
        static TOKENIZER: RefCell<Tokenizer> = RefCell::default();
    }
    let mut terms = Vec::new();
    TOKENIZER.with_borrow_mut(|tokenizer| {
        tokenizer.run(text, &mut terms);
        if tokenizer.stems.len() > MAX_KEPT_STEMS {
            *tokenizer = Tokenizer::default();
        }
    });
    terms
}

/// Turns text into terms: stemmed words, identifiers and paths whole and in parts, and the
/// characters and character pairs of unspaced scripts. It remembers the words it has seen.
#[derive(Default)]
pub struct Tokenizer {
    /// From the hash of a word as it was written to the term of its stem. A stop word has none.
    stems: FxHashMap<Term, Option<Term>>,
}

impl Tokenizer {
    /// Appends the terms of `text` to `out`, in order and with repeats. Last comes a term for
    /// each pull request or issue that it names, which all spellings share.
    pub fn run(&mut self, text: &str, out: &mut Vec<Term>) {
        let text = without_accents(text);
        let mut rest = &*text;
        while let Some(start) = rest.find(|c: char| c.is_alphanumeric() || is_unspaced(c)) {
            rest = &rest[start..];
            if rest.starts_with(is_unspaced) {
                let (run, after) = split_run(rest, is_unspaced);
                push_characters_and_pairs(run, out);
                rest = after;
            } else {
                let (name, after) = split_run(rest, is_name_character);
                if is_language_name(name, after) {
                    out.push(hash_lowercase(&format!("{name}{}", &after[..1])));
                } else {
                    self.push_name(name.trim_end_matches(is_joiner), out);
                }
                rest = after;
            }
        }
        out.extend(each_reference(&text).map(|number| term(&format!("#{number}"))));
    }

    /// Appends the terms of a path, a dotted name or a single identifier.
    fn push_name(&mut self, name: &str, out: &mut Vec<Term>) {
        // This shortcut serves most names.
        if is_plain_word(name) {
            out.extend(self.stem(name));
            return;
        }
        if name.contains(is_separator) {
            out.push(hash_lowercase(&name.replace('\\', "/")));
            if let Some((_, file_name)) = name.rsplit_once(['/', '\\'])
                && file_name.contains('.')
            {
                out.push(hash_lowercase(file_name));
            }
        }
        for identifier in name.split(is_separator).filter(|part| !part.is_empty()) {
            self.push_identifier(head(identifier, MAX_WORD_BYTES), out);
        }
    }

    /// Appends the terms of each word of an identifier, and of its words run together.
    fn push_identifier(&mut self, identifier: &str, out: &mut Vec<Term>) {
        if is_hash(identifier) {
            out.push(hash_lowercase(identifier));
            if identifier.len() > SHORT_HASH_LENGTH {
                out.push(hash_lowercase(&identifier[..SHORT_HASH_LENGTH]));
            }
            return;
        }
        let mut word_count = 0;
        for word in identifier.split(['_', '-']).flat_map(camel_case_words) {
            word_count += 1;
            out.extend(self.stem(word));
        }
        if word_count > 1 {
            out.extend(self.stem(&identifier.replace(['_', '-'], "")));
        }
    }

    /// [`stem_term`], computed once for each word.
    fn stem(&mut self, word: &str) -> Option<Term> {
        *self
            .stems
            .entry(term(word))
            .or_insert_with(|| stem_term(word))
    }
}

/// The term of a word's stem, unless it is a stop word.
fn stem_term(word: &str) -> Option<Term> {
    let word = word.to_lowercase();
    if STOP_WORDS.contains(word.as_str()) {
        return None;
    }
    let is_cyrillic = word.starts_with(|c| ('а'..='я').contains(&c));
    let algorithm = if is_cyrillic {
        Algorithm::Russian
    } else {
        Algorithm::English
    };
    Some(term(&Stemmer::new(algorithm).stem(&word)))
}

/// `text` without accents, and with ordinary characters for variants such as half-width ones.
fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    Cow::Owned(text.nfkd().filter(|c| !is_accent(c)).nfc().collect())
}

/// Splits `text` before its first character that is not part of the run.
fn split_run(text: &str, is_in_run: impl Fn(char) -> bool) -> (&str, &str) {
    let end = text.find(|c| !is_in_run(c)).unwrap_or(text.len());
    text.split_at(end)
}

/// Whether `name` and the signs after it are a language such as `C++` or `F#`.
fn is_language_name(name: &str, after: &str) -> bool {
    name.len() == 1 && (after.starts_with("++") || after.starts_with('#'))
}

fn is_plain_word(name: &str) -> bool {
    name.len() <= MAX_WORD_BYTES
        && name.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
        && !is_hash(name)
}

fn is_hash(word: &str) -> bool {
    word.len() >= SHORT_HASH_LENGTH
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_name_character(c: char) -> bool {
    (c.is_alphanumeric() || is_joiner(c)) && !is_unspaced(c)
}

/// Whether `c` stands between the identifiers of a path or a dotted name.
fn is_separator(c: char) -> bool {
    matches!(c, '/' | '\\' | '.')
}

/// Whether `c` can stand between the words of a name.
fn is_joiner(c: char) -> bool {
    matches!(c, '_' | '-' | '.' | '/' | '\\')
}

/// The term for a word that is already stemmed and in lower case.
pub fn term(word: &str) -> Term {
    // Sketches take the smallest terms as a random sample, so the high bits must be well mixed.
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    FxBuildHasher.hash_one(word).wrapping_mul(GOLDEN_RATIO)
}

fn hash_lowercase(word: &str) -> Term {
    term(&head(word, MAX_WORD_BYTES).to_lowercase())
}

/// `parseHTTPConfig` as `parse`, `HTTP`, `Config`.
fn camel_case_words(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let end = (1..rest.len()).find(|&index| starts_word(rest.as_bytes(), index));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(word)
    })
}

/// A capital starts a word if it follows a small letter, or if two small letters follow it.
fn starts_word(identifier: &[u8], index: usize) -> bool {
    if !identifier[index].is_ascii_uppercase() {
        return false;
    }
    let follows_lowercase = identifier[index - 1].is_ascii_lowercase();
    let precedes_lowercase = identifier
        .get(index + 1..index + 3)
        .is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
    follows_lowercase || precedes_lowercase
}

/// Appends the terms of a run of an unspaced script: each character, and each pair of neighbours.
fn push_characters_and_pairs(run: &str, out: &mut Vec<Term>) {
    let mut previous_start = None;
    for (start, c) in run.char_indices() {
        let end = start + c.len_utf8();
        push_unless_stop_word(&run[start..end], out);
        if let Some(pair_start) = previous_start {
            push_unless_stop_word(&run[pair_start..end], out);
        }
        previous_start = Some(start);
    }
}

fn push_unless_stop_word(word: &str, out: &mut Vec<Term>) {
    if !STOP_WORDS.contains(word) {
        out.push(term(word));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::awkward;

    fn finds(query: &str, text: &str) -> bool {
        let query = terms(query);
        let text = terms(text);
        !query.is_empty() && query.iter().all(|term| text.contains(term))
    }

    #[test]
    fn spellings_of_one_thing_share_their_terms() {
        let hash = "9fceb02d0ae598e95dc970b74767f19372d61af8";
        for (query, text) in [
            ("parseConfigFile", "call parse_config_file()"),
            ("parse-config-file", "ParseConfigFile"),
            ("cart.py", "see src/shop/cart.py."),
            ("src\\cart.py", "src/cart.py"),
            ("deploying", "Deployed"),
            ("9fceb02", hash),
            (hash, hash),
            ("数据库", "线上数据库只读"),
            ("テスト", "ﾃｽﾄを書く"),
            ("redis", "用Redis做缓存"),
            ("cafe", "Café"),
            ("#53", "pull request 53"),
            ("PR 53", "Opened: PR #53"),
            ("postgresql", "PostgreSQL"),
        ] {
            assert!(finds(query, text), "{query} in {text}");
        }
        assert!(!finds("PR 53", "the PR has 53 files"));
        assert!(!finds("C++", "C# and C"));
    }

    #[test]
    fn a_text_keeps_its_terms_among_other_text() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let before = awkward(&mut random);
            let text = awkward(&mut random);
            let after = awkward(&mut random);
            let all = terms(&format!("{before} {text} {after}"));
            assert!(
                terms(&text).iter().all(|term| all.contains(term)),
                "{text:?}"
            );
        }
    }
}
