//! Compiling the patterns of `cues.txt`, whose first lines describe its format.

use regex::{Captures, Match, Regex};

const CUES: &str = concat!(
    include_str!("cues.txt"),
    include_str!("candidates.txt"),
    include_str!("../exchange/cues.txt"),
    include_str!("../habit/practices.txt"),
    include_str!("../habit/requests.txt"),
);

/// The sections that other sections use as a part, by writing their name.
const PARTS: [&str; 2] = ["<clause>", "<句>"];

/// Declares a static regular expression for each named section. It is compiled on first use.
macro_rules! sections {
    ($($name:ident = $section:literal,)+) => {
        $(
            static $name: std::sync::LazyLock<regex::Regex> =
                std::sync::LazyLock::new(|| $crate::policy::capture::cues::compile($section));
        )+
    };
}
pub(crate) use sections;

/// `sentence` as the patterns expect it: in lower case, with straight apostrophes.
pub fn normalised(sentence: &str) -> String {
    sentence.to_lowercase().replace('’', "'")
}

/// The last group that took part in a match. Where each alternative of a section has one group,
/// that is the group of the alternative that matched.
pub(super) fn last_group<'t>(captures: &Captures<'t>) -> Option<Match<'t>> {
    captures.iter().flatten().last()
}

pub(crate) fn section_names() -> impl Iterator<Item = &'static str> {
    CUES.lines()
        .filter_map(heading)
        .filter(|name| !PARTS.contains(name))
}

/// The regular expression that matches any alternative of `section`.
pub(crate) fn compile(section: &str) -> Regex {
    let mut pattern = alternatives(section);
    for part in PARTS {
        pattern = pattern.replace(part, &alternatives(part));
    }
    let pattern = pattern
        .replace("<space>", " ")
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\w", "[a-z0-9_à-ÿ]");
    Regex::new(&pattern).expect("a test compiles every section")
}

/// The alternatives of `section` joined with `|`, each put together from its lines.
fn alternatives(section: &str) -> String {
    let mut pattern = String::new();
    for line in lines_of(section) {
        let piece = line.trim();
        if piece.is_empty() || piece.starts_with('#') {
            continue;
        }
        let starts_an_alternative = !line.starts_with(' ');
        if starts_an_alternative && !pattern.is_empty() {
            pattern.push('|');
        }
        pattern += piece;
    }
    pattern
}

/// The lines between the heading of `section` and the next heading.
fn lines_of(section: &str) -> impl Iterator<Item = &'static str> {
    CUES.lines()
        .skip_while(move |line| heading(line) != Some(section))
        .skip(1)
        .take_while(|line| heading(line).is_none())
}

/// The texts that `section` gives as examples.
#[cfg(test)]
pub(crate) fn examples(section: &str) -> impl Iterator<Item = &'static str> {
    lines_of(section).filter_map(|line| line.strip_prefix("# e.g. "))
}

/// The name of the section that `line` begins, if it begins one.
fn heading(line: &str) -> Option<&str> {
    line.strip_prefix("== ")
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_two_sections_have_one_name() {
        assert_eq!(section_names().duplicates().next(), None);
    }

    #[test]
    fn every_section_of_the_cues_compiles() {
        for section in section_names() {
            assert!(!compile(section).is_match(""), "{section}");
        }
    }

    #[test]
    fn every_section_matches_its_examples() {
        for section in section_names() {
            let pattern = compile(section);
            for example in examples(section) {
                assert!(pattern.is_match(example), "{section}: {example}");
            }
        }
    }
}
