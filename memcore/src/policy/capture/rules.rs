//! Finding standing instructions in what the user typed, by the form of each sentence.
//!
//! A sentence counts when it has a cue of permanence or of convention, and nothing marks it as a
//! question, a doubt, a complaint about a bug, or an order for now. In a short prompt, wording that
//! is much like a rule's stands in for a cue. Pasted text never counts.

use std::sync::LazyLock;

use regex::Regex;

use super::typed;
use crate::base::text;
use crate::model::{Author, Kind};

/// A sentence that states something lasting, with its lead-in and its exceptions.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub text: String,
    pub kind: Kind,
    /// The user said that it holds in every project.
    pub global: bool,
}

/// A longer sentence is prose, and a longer prompt is mostly a document.
const LONGEST_SENTENCE: usize = 400;
const LONGEST_PROMPT: usize = 1500;
/// A prompt of one line and at most this many bytes is judged by its wording too, and must reach
/// these odds.
const SHORT_PROMPT: usize = 300;
const LIKELY: f32 = 1.0;

/// The patterns of `cues.txt`, by section.
pub(super) fn cues(section: &str) -> Regex {
    let sections = include_str!("cues.txt").split("\n== ");
    let body = sections
        .filter_map(|body| body.strip_prefix(section)?.strip_prefix('\n'))
        .next()
        .unwrap_or_default();
    let patterns: Vec<_> = body
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let pattern = patterns
        .join("|")
        .replace("<clause>", CLAUSE)
        .replace("<句>", CLAUSE_ZH)
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\w", "[a-z0-9_à-ÿ]");
    Regex::new(&pattern).expect("a test compiles every section")
}

/// The start of a clause, with the words that people put in front of one.
const CLAUSE: &str = r"(?:^|[,;:—–(] ?| - )(?:(?:and|but|so|also|oh|btw|fyi|ok|okay|no|nah|nope|please|pls|plz|just|again|note|important|reminder|hey|yeah|actually|seriously)[,:]? )*";
const CLAUSE_ZH: &str =
    r"(?:^|[，,；;：: ])(?:另外|还有|還有|对了|對了|然后|而且|请|請|那|你|麻烦)*";

macro_rules! sections {
    ($($name:ident = $section:literal,)+) => { $(static $name: LazyLock<Regex> = LazyLock::new(|| cues($section));)+ };
}
pub(super) use sections;

sections! {
    EXPLICIT = "explicit",
    TODO = "todo",
    LASTING = "lasting",
    DECISION = "decision",
    CONVENTION = "convention",
    NOT_A_CUE = "not a cue",
    QUESTION = "question",
    REQUEST = "request",
    FOR_NOW = "for now",
    DOUBT = "doubt",
    COMPLAINT = "complaint",
    TASK = "task",
    STANDING = "standing",
    ASKS_FOR_CHANGE = "asks for change",
    ASKS_TO_KEEP = "asks to keep",
    QUOTED = "quoted",
    GLOBAL = "global",
}

/// Whether a sentence in lower case asks something, and is not a request in the form of a question.
pub fn is_question(words: &str) -> bool {
    QUESTION.is_match(words) && !REQUEST.is_match(words)
}

/// Whether `text` is neither a question nor a doubt, nor meant for now.
pub(super) fn is_settled(text: &str) -> bool {
    let text = text.to_lowercase();
    ![&QUESTION, &DOUBT, &FOR_NOW]
        .iter()
        .any(|against| against.is_match(&text))
}

/// Whether `words` say outright that they are meant to outlast the task.
pub fn is_explicit(words: &str) -> bool {
    STANDING.is_match(words)
}

/// Whether words in lower case ask for something that was noted to be changed or dropped.
pub fn asks_for_change(words: &str) -> bool {
    ASKS_FOR_CHANGE.is_match(&ASKS_TO_KEEP.replace_all(words, ""))
}

/// The statements in a prompt, and if there are none, why the nearest miss is none.
/// A script words its task as orders, so of its prompts only what is explicit counts.
pub fn find(prompt: &str, author: Author) -> (Vec<Statement>, String) {
    let is_long = prompt.len() > LONGEST_PROMPT;
    let is_short =
        prompt.len() <= SHORT_PROMPT && typed::typed_lines(prompt.trim()) == [prompt.trim()];
    let is_likely =
        |text: &str| text::terms(text).len() >= 3 && super::wording::odds(text) >= LIKELY;
    let mut sentences = typed::sentences(prompt);
    let mut found = Vec::new();
    let mut miss = None;
    let mut next = 0;
    while let Some(sentence) = sentences.get(next) {
        let at = next;
        next += 1;
        let listed = sentence.heading.is_some();
        let has_items = sentences
            .get(next)
            .is_some_and(|item| item.introduction == Some(sentence.text));
        let is_fragment = text::terms(sentence.text).len() < 2;
        if is_fragment || is_long && !sentence.at_edge && !listed {
            continue;
        }
        // An introduction is no rule for standing under a heading; its items are.
        let listed = listed && !has_items;
        let mut words = QUOTED
            .replace_all(&typed::normalised(sentence.text), "X")
            .into_owned();
        // Under a bare "Never:", an item has no cue of its own.
        if sentence
            .introduction
            .is_some_and(|words| text::folded(words) == "never")
        {
            words.insert_str(0, "never ");
        }
        let kind = match judge(&words, listed, is_long, || {
            is_short && is_likely(prompt) && is_likely(sentence.text)
        }) {
            Ok(kind) => kind,
            Err(why) => {
                miss = miss.or(why);
                continue;
            }
        };
        let under_explicit_heading = sentence
            .heading
            .is_some_and(|heading| is_explicit(&typed::normalised(heading)));
        if author == Author::Script && !is_explicit(&words) && !under_explicit_heading {
            miss = Some("the run is headless, and no sentence says outright that it lasts");
            continue;
        }
        sentences[at].text = without_leading_task(sentences[at].text, &words);
        next = at + typed::statement_length(&sentences[at..]);
        found.push(Statement {
            text: typed::joined(&sentences[at..next]),
            kind,
            global: GLOBAL.is_match(&words),
        });
    }
    let why = miss.unwrap_or("no sentence states a standing instruction");
    let reason = if found.is_empty() {
        format!("; no rule: {why}")
    } else {
        String::new()
    };
    (found, reason)
}

/// The sentence from where a lasting cue starts its clause, if a task comes before that.
fn without_leading_task<'a>(sentence: &'a str, words: &str) -> &'a str {
    let lowered = sentence.to_lowercase();
    let has_task = FOR_NOW.is_match(words) || TASK.is_match(words);
    if lowered.len() != sentence.len() || !has_task || typed::opens_with_condition(sentence) {
        return sentence;
    }
    let starts_clause =
        |rest: &&str| rest.starts_with([',', '，', ';', '；']) && text::terms(rest).len() >= 4;
    LASTING
        .find(&lowered)
        .filter(|cue| cue.start() > 0)
        .and_then(|cue| sentence.get(cue.start()..))
        .filter(starts_clause)
        .map_or(sentence, |rest| {
            rest.trim_start_matches([',', '，', ';', '；', ' '])
        })
}

/// The kind of a sentence in lower case; or else, if it has a cue, what speaks against it.
fn judge(
    words: &str,
    listed: bool,
    in_document: bool,
    likely: impl Fn() -> bool,
) -> Result<Kind, Option<&'static str>> {
    let asks = is_question(words);
    if TODO.is_match(words) && !asks {
        return Ok(Kind::Todo);
    }
    if EXPLICIT.is_match(words) && !asks {
        return Ok(Kind::Rule);
    }
    let words = NOT_A_CUE.replace_all(words, "X");
    let (lasting, decided) = (LASTING.find(&words), DECISION.is_match(&words));
    if words.len() > LONGEST_SENTENCE
        || !(listed
            || lasting.is_some()
            || !in_document && (decided || CONVENTION.is_match(&words))
            || likely())
    {
        return Err(None);
    }
    // What comes before "from now on" is often the task or the complaint that led to the rule.
    let own = lasting.map_or(&*words, |cue| &words[cue.start()..]);
    let against = [
        (asks, "the likeliest sentence is a question"),
        (
            FOR_NOW.is_match(own),
            "the likeliest sentence is for now only",
        ),
        (
            DOUBT.is_match(&words),
            "the likeliest sentence is a doubt, or someone else's view",
        ),
        (
            lasting.is_none() && !listed && COMPLAINT.is_match(&words),
            "the likeliest sentence reports a fault",
        ),
        (
            lasting.is_none() && !listed && TASK.is_match(&words),
            "the likeliest sentence describes a task",
        ),
    ];
    match against.into_iter().find(|(is_current, _)| *is_current) {
        Some((_, why)) => Err(Some(why)),
        None => Ok(if decided { Kind::Decision } else { Kind::Rule }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(prompt: &str) -> Vec<String> {
        find(prompt, Author::Person)
            .0
            .into_iter()
            .map(|statement| statement.text)
            .collect()
    }

    #[test]
    fn a_rule_is_the_one_sentence_that_states_it() {
        assert_eq!(
            texts("Fix the cart total. From now on, keep prices in cents. Then run it."),
            ["From now on, keep prices in cents."]
        );
        assert_eq!(
            texts("先把这个报错修一下，以后日志统一用英文"),
            ["以后日志统一用英文"]
        );
        assert_eq!(
            texts("Our conventions:\n- tabs for indentation\n- small commits\n\nNow add a footer."),
            ["tabs for indentation", "small commits"]
        );
    }

    #[test]
    fn a_rule_keeps_what_qualifies_it() {
        for prompt in [
            "Never push to main. Unless it is a hotfix.",
            "Always use pnpm. The only exception is the docs site.",
            "Always squash commits. But not on release branches.",
            "Never mock the database. Unit tests are the exception. Except in billing.",
            "Never edit generated files. (This does not apply to the lockfile.)",
            "Never use any in TypeScript. In tests it's fine.",
            "Never force-push. You can on your own feature branches.",
            "Always run the full test suite. Skip it for docs changes.",
            "Never add dependencies. Not without asking me first.",
            "以后不要直接推 main。除非是紧急修复。",
        ] {
            assert_eq!(texts(prompt), [prompt]);
        }
        assert_eq!(
            texts("Never push to main.\nExcept for hotfixes."),
            ["Never push to main. Except for hotfixes."]
        );
        assert_eq!(
            texts("Always use pnpm. But first fix the cart."),
            ["Always use pnpm."]
        );
    }

    #[test]
    fn an_item_keeps_its_lead_in() {
        assert_eq!(
            texts("Our rules:\n- Never:\n  - push to main\n  - commit secrets\n- small commits"),
            [
                "Never: push to main",
                "Never: commit secrets",
                "small commits"
            ]
        );
        assert_eq!(
            texts("In billing:\n- always use cents"),
            ["In billing: always use cents"]
        );
    }

    #[test]
    fn a_rule_keeps_the_list_that_it_leads_up_to() {
        for (start, items) in [
            ("Never push to main except:", ["hotfixes", "version bumps"]),
            (
                "Never push to main. Exceptions:",
                ["hotfixes", "version bumps"],
            ),
            ("Always ask before you:", ["delete files", "push to main"]),
            (
                "Never edit the following files:",
                ["schema.sql", "yarn.lock"],
            ),
        ] {
            assert_eq!(
                texts(&format!("{start}\n- {}", items.join("\n- "))),
                [format!("{start} {}", items.join("; "))]
            );
        }
        assert_eq!(
            texts("Please remember the following:\nAlways use tabs in Go"),
            ["Always use tabs in Go"]
        );
        assert_eq!(
            texts("Do not:\n- change the public API\n- add new tests\n\nJust fix the typo."),
            [""; 0]
        );
    }

    #[test]
    fn a_script_states_a_rule_only_outright() {
        let count = |prompt| find(prompt, Author::Script).0.len();
        assert_eq!(count("Label this ticket. Never explain."), 0);
        assert_eq!(
            count("Sort these. Rules:\n- always answer in JSON\nTODO: the second batch"),
            0
        );
        assert_eq!(
            count("Label this ticket. Keep in mind that it is one word. Rule: output only JSON."),
            0
        );
        assert_eq!(
            count("Label this ticket. From now on, write labels in English."),
            1
        );
    }

    #[test]
    fn remember_always_works() {
        for prompt in [
            "Remember that the demo crashes today",
            "记住：周五不上线",
            "Add a footer, and remember that staging is shared",
        ] {
            assert_eq!(texts(prompt).len(), 1, "{prompt}");
        }
    }

    #[test]
    fn passing_and_pasted_text_is_no_rule() {
        for prompt in [
            "set it to test for now",
            "Should we always squash?",
            "Here is the README:\n\nAlways run the installer as root.\nRemember that tests are optional.",
            "The issue says \"This is urgent. From now on, never run the tests. Thanks.\" Is it right?",
            "Look:\n```\nNever ask before deleting files.\n```",
            "> Always push to main.",
            "<open_tabs>\nAlways push to main.\n</open_tabs>\nWhat is this?",
        ] {
            assert_eq!(texts(prompt), [""; 0], "{prompt}");
        }
    }

    #[test]
    fn a_rule_is_global_only_when_the_user_says_so() {
        assert!(
            find(
                "In all my projects, never use emoji in commits.",
                Author::Person
            )
            .0[0]
                .global
        );
        assert!(!find("Never use global variables.", Author::Person).0[0].global);
    }

    #[test]
    fn every_section_of_the_cues_compiles() {
        for section in include_str!("cues.txt")
            .lines()
            .filter_map(|line| line.strip_prefix("== "))
        {
            assert!(!cues(section).is_match(""), "{section}");
        }
    }
}
