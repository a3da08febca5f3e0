//! The words that a text is found by.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use unicode_normalization::UnicodeNormalization;

/// A hashed word. Terms are never stored, so the hash may change between releases.
pub type Term = u64;

/// Words too common to say what a text is about.
static STOP_WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "a about after again all also am an and any are as at be because been before being both but by can \
     could d did do does doing for from had has have having he her here hers him his how i if in into is \
     it its just ll m me my of on or our ours please re s she should so some such t than that the their \
     them then there these they this those to too us ve very was we were what when where which while who \
     whom why will with would you your yours \
     的 了 是 在 和 与 吗 呢 吧 啊 我 你 他 她 它 这 那 个 们 么 什 哪 就 都 也 把 被 请 \
     什么 怎么 哪些 哪个 为什 如何 我们 你们 这个 那个 一下 一个 帮我 是否 多少"
        .split(' ')
        .collect()
});

/// Longer runs, such as base64, are found by this many of their first bytes.
const LONGEST: usize = 128;
/// The length at which git abbreviates a commit hash.
const SHORT_HASH: usize = 7;

/// Whether `c` belongs to a script that is written without spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3041}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{20000}'..='\u{323af}')
}

/// Whether `word` is too common to say anything.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word.to_lowercase().as_str())
}

/// The distinct terms of `text`, sorted.
pub fn terms(text: &str) -> Vec<Term> {
    let mut terms = Vec::new();
    Tokenizer::default().run(text, &mut terms);
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Turns text into terms: stemmed words, identifiers and paths whole and in parts, and the
/// characters and character pairs of unspaced scripts. It remembers the words it has seen.
#[derive(Default)]
pub struct Tokenizer {
    stems: FxHashMap<Term, Option<Term>>,
}

impl Tokenizer {
    /// Appends the terms of `text` to `out`, in order and with repeats.
    pub fn run(&mut self, text: &str, out: &mut Vec<Term>) {
        let text: Cow<str> = if text.is_ascii() {
            text.into()
        } else {
            let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
            text.nfkd()
                .filter(|c| !is_accent(c))
                .nfc()
                .collect::<String>()
                .into()
        };
        let in_name = |c: char| (c.is_alphanumeric() || is_joiner(c)) && !is_unspaced(c);
        let mut rest = &*text;
        while let Some(start) = rest.find(|c: char| c.is_alphanumeric() || is_unspaced(c)) {
            rest = &rest[start..];
            let unspaced = rest.starts_with(is_unspaced);
            let end = rest.find(|c| {
                if unspaced {
                    !is_unspaced(c)
                } else {
                    !in_name(c)
                }
            });
            let run;
            (run, rest) = rest.split_at(end.unwrap_or(rest.len()));
            if unspaced {
                characters_and_pairs(run, out);
            } else if matches!(rest.as_bytes(), [b'+', b'+', ..] | [b'#', ..]) && run.len() == 1 {
                out.push(hash_lowercase(&format!("{run}{}", &rest[..1])));
            } else {
                self.name(run.trim_end_matches(is_joiner), out);
            }
        }
    }

    /// A path, a dotted name or a single identifier.
    fn name(&mut self, name: &str, out: &mut Vec<Term>) {
        // Most names are one plain word.
        if name.len() <= LONGEST
            && name.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
            && !is_hash(name)
        {
            return out.extend(self.word(name));
        }
        let separates = |c| matches!(c, '/' | '\\' | '.');
        if name.contains(separates) {
            out.push(hash_lowercase(&name.replace('\\', "/")));
            let file = name.rsplit_once(['/', '\\']).map(|(_, file)| file);
            out.extend(file.filter(|file| file.contains('.')).map(hash_lowercase));
        }
        for identifier in name.split(separates).filter(|part| !part.is_empty()) {
            self.identifier(super::head(identifier, LONGEST), out);
        }
    }

    fn identifier(&mut self, identifier: &str, out: &mut Vec<Term>) {
        if is_hash(identifier) {
            out.push(hash_lowercase(identifier));
            out.extend(
                (identifier.len() > SHORT_HASH).then(|| hash_lowercase(&identifier[..SHORT_HASH])),
            );
            return;
        }
        let mut parts = 0;
        for word in identifier.split(['_', '-']).flat_map(humps) {
            parts += 1;
            out.extend(self.word(word));
        }
        if parts > 1 {
            out.extend(self.word(&identifier.replace(['_', '-'], "")));
        }
    }

    fn word(&mut self, word: &str) -> Option<Term> {
        *self.stems.entry(term(word)).or_insert_with(|| {
            let word = word.to_lowercase();
            let cyrillic = word.starts_with(|c| ('а'..='я').contains(&c));
            let stemmer = Stemmer::new(if cyrillic {
                Algorithm::Russian
            } else {
                Algorithm::English
            });
            (!STOP_WORDS.contains(word.as_str())).then(|| term(&stemmer.stem(&word)))
        })
    }
}

fn is_hash(word: &str) -> bool {
    word.len() >= SHORT_HASH
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
}

fn is_joiner(c: char) -> bool {
    matches!(c, '_' | '-' | '.' | '/' | '\\')
}

/// The term for a word that is already stemmed and in lower case.
pub fn term(word: &str) -> Term {
    // Sketches take the smallest terms as a random sample, so the high bits must be well mixed.
    FxBuildHasher
        .hash_one(word)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn hash_lowercase(word: &str) -> Term {
    term(&super::head(word, LONGEST).to_lowercase())
}

/// `parseHTTPConfig` as `parse`, `HTTP`, `Config`.
fn humps(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let starts_hump = |bytes: &[u8], at: usize| {
            let word_follows = bytes
                .get(at + 1..at + 3)
                .is_some_and(|next| next.iter().all(u8::is_ascii_lowercase));
            bytes[at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || word_follows)
        };
        let end = (1..rest.len()).find(|&at| starts_hump(rest.as_bytes(), at));
        let hump;
        (hump, rest) = rest.split_at(end.unwrap_or(rest.len()));
        (!hump.is_empty()).then_some(hump)
    })
}

fn characters_and_pairs(run: &str, out: &mut Vec<Term>) {
    let mut previous = None;
    for (at, c) in run.char_indices() {
        let end = at + c.len_utf8();
        let pieces = [
            Some(&run[at..end]),
            previous.replace(at).map(|start| &run[start..end]),
        ];
        out.extend(
            pieces
                .into_iter()
                .flatten()
                .filter(|piece| !STOP_WORDS.contains(piece))
                .map(term),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        let (query, text) = (terms(query), terms(text));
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
            ("postgresql", "PostgreSQL"),
        ] {
            assert!(finds(query, text), "{query} in {text}");
        }
        assert!(!finds("C++", "C# and C"));
    }

    #[test]
    fn a_text_keeps_its_terms_among_other_text() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let [before, text, after] = [(); 3].map(|()| super::super::awkward(&mut random));
            let all = terms(&format!("{before} {text} {after}"));
            assert!(
                terms(&text).iter().all(|term| all.contains(term)),
                "{text:?}"
            );
        }
    }
}
