//! Finding standing instructions in what the user typed, by the form of each sentence.
//!
//! A sentence counts when it has a cue of permanence or of convention, and nothing marks it as a
//! question, a doubt, a complaint about a bug, or an order for now. In a short prompt, wording that
//! is much like a rule's stands in for a cue. Pasted text never counts.

use super::cues::{normalised, sections};
use super::typed::{DOCUMENT_BYTES, Sentence};
use super::{typed, wording};
use crate::base::text;
use crate::model::{Author, Kind};

/// A longer sentence is prose.
pub(super) const MAX_SENTENCE_BYTES: usize = 400;
/// A sentence with fewer terms is a fragment.
const MIN_SENTENCE_TERMS: usize = 2;
/// Among more sentences than this, a single weak cue is likely to be chance.
const MAX_SENTENCES_PER_CUE: usize = 5;
/// A prompt of one line and at most this many bytes is judged by its wording too.
const SHORT_PROMPT_BYTES: usize = 300;
/// What a text needs in order to count by its wording alone.
const MIN_WORDING_TERMS: usize = 3;
const MIN_LOG_ODDS: f32 = 1.0;
/// A clause with fewer terms is no rule without the task before it.
const MIN_CLAUSE_TERMS: usize = 4;

const CLAUSE_SEPARATORS: [char; 4] = [',', '，', ';', '；'];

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
    IN_PASSING = "in passing",
    STANDING = "standing",
    ASKS_FOR_CHANGE = "asks for change",
    ASKS_TO_KEEP = "asks to keep",
    QUOTED = "quoted",
    GLOBAL = "global",
}

/// A sentence that states something lasting, with its lead-in and its exceptions.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub text: String,
    pub kind: Kind,
    /// The user said that it holds in every project.
    pub global: bool,
}

/// Whether a sentence in lower case asks something, and is not a request in the form of a question.
pub fn is_question(words: &str) -> bool {
    QUESTION.is_match(words) && !REQUEST.is_match(words)
}

/// Whether `text` is neither a question nor a doubt, nor meant for now.
pub(super) fn is_settled(text: &str) -> bool {
    let words = text.to_lowercase();
    !QUESTION.is_match(&words) && !DOUBT.is_match(&words) && !FOR_NOW.is_match(&words)
}

/// Whether `text` has the form of a task, a complaint, a doubt or an order for now.
pub fn sounds_passing(text: &str) -> bool {
    let words = normalised(text);
    !is_settled(text) || TASK.is_match(&words) || COMPLAINT.is_match(&words)
}

/// Whether words in lower case are limited to the present task, file or day.
pub fn is_for_now(words: &str) -> bool {
    FOR_NOW.is_match(words)
}

/// Whether words in lower case report a fault.
pub(super) fn is_complaint(words: &str) -> bool {
    COMPLAINT.is_match(words)
}

/// Whether words in lower case say outright that they are meant to outlast the task.
pub fn is_explicitly_standing(words: &str) -> bool {
    STANDING.is_match(words)
}

/// Whether words in lower case ask for something that was noted to be changed or dropped.
pub fn asks_for_change(words: &str) -> bool {
    ASKS_FOR_CHANGE.is_match(&ASKS_TO_KEEP.replace_all(words, ""))
}

/// The statements in a prompt. If it has none, the error says what spoke against the nearest miss.
///
/// A script words its task as orders, so of its prompts only what is explicit counts.
pub fn find(prompt: &str, author: Author) -> Result<Vec<Statement>, &'static str> {
    let mut sentences = typed::sentences(prompt);
    let prompt = Prompt::new(prompt, &sentences);
    let mut statements = Vec::new();
    let mut nearest_miss = None;
    let mut index = 0;
    while index < sentences.len() {
        let rest = &mut sentences[index..];
        let mut consumed = 1;
        if let Some(candidate) = Candidate::new(&prompt, &rest[0], rest.get(1)) {
            match candidate.judge() {
                Verdict::NoCue => {}
                Verdict::Rejected(why) => nearest_miss = nearest_miss.or(Some(why)),
                Verdict::States(_) if author == Author::Script && !candidate.is_explicit() => {
                    nearest_miss =
                        Some("the run is headless, and no sentence says outright that it lasts");
                }
                Verdict::States(kind) => {
                    rest[0].text = without_leading_task(rest[0].text, &candidate.words);
                    consumed = typed::statement_length(rest);
                    statements.push(Statement {
                        text: typed::joined(&rest[..consumed]),
                        kind,
                        global: GLOBAL.is_match(&candidate.words),
                    });
                }
            }
        }
        index += consumed;
    }
    if statements.is_empty() {
        return Err(nearest_miss.unwrap_or("no sentence states a standing instruction"));
    }
    Ok(statements)
}

/// A prompt, with what its size says about how to read it.
struct Prompt<'a> {
    text: &'a str,
    is_document: bool,
    /// It has many sentences, and few sound like conventions: it describes a task, or is prose.
    is_narrative: bool,
    /// It is one short line, all of it typed.
    is_short: bool,
    /// It is a slash command, whose arguments are its task.
    is_command: bool,
}

impl<'a> Prompt<'a> {
    fn new(text: &'a str, sentences: &[Sentence]) -> Self {
        let trimmed = text.trim();
        let is_document = text.len() > DOCUMENT_BYTES;
        let has_cue = |sentence: &&Sentence| {
            let words = normalised(sentence.text);
            LASTING.is_match(&words) || DECISION.is_match(&words) || CONVENTION.is_match(&words)
        };
        let cued = || sentences.iter().filter(has_cue).count().max(1);
        Self {
            text,
            is_narrative: is_document
                || (sentences.len() > MAX_SENTENCES_PER_CUE
                    && sentences.len() > cued() * MAX_SENTENCES_PER_CUE),
            is_command: is_slash_command(trimmed),
            is_document,
            is_short: text.len() <= SHORT_PROMPT_BYTES && typed::typed_lines(trimmed) == [trimmed],
        }
    }
}

/// Whether `prompt` starts with a word such as `/review`, and not with a path.
pub fn is_slash_command(prompt: &str) -> bool {
    let first_word = prompt.split_whitespace().next().unwrap_or_default();
    first_word
        .strip_prefix('/')
        .is_some_and(|name| !name.contains(['/', '.']))
}

/// What a sentence is found to be.
enum Verdict {
    /// It states a rule, a decision or a todo.
    States(Kind),
    /// It has a cue, but this speaks against it.
    Rejected(&'static str),
    NoCue,
}

/// A sentence that may state something lasting.
struct Candidate<'a> {
    prompt: &'a Prompt<'a>,
    text: &'a str,
    heading: Option<&'a str>,
    /// The text as the cues are matched against it: normalised, and with X for each quotation.
    words: String,
    /// It is an item under a heading of rules, and so needs no cue.
    is_listed: bool,
}

impl<'a> Candidate<'a> {
    /// `None` for a fragment, and for a sentence in the middle of a document.
    fn new(prompt: &'a Prompt, sentence: &Sentence<'a>, next: Option<&Sentence>) -> Option<Self> {
        let has_heading = sentence.heading.is_some();
        let is_inside_document = prompt.is_document && !sentence.at_edge && !has_heading;
        if is_inside_document || text::terms(sentence.text).len() < MIN_SENTENCE_TERMS {
            return None;
        }
        let mut words = QUOTED
            .replace_all(&normalised(sentence.text), "X")
            .into_owned();
        // Under a bare "Never:", an item has no cue of its own.
        if let Some(introduction) = sentence.introduction
            && text::folded(introduction) == "never"
        {
            words.insert_str(0, "never ");
        }
        // A heading makes rules of the items under it, but not of what introduces further items.
        let has_items = next.is_some_and(|next| next.introduction == Some(sentence.text));
        Some(Self {
            prompt,
            text: sentence.text,
            heading: sentence.heading,
            words,
            is_listed: has_heading && !has_items,
        })
    }

    fn judge(&self) -> Verdict {
        let is_question = is_question(&self.words);
        if !is_question && TODO.is_match(&self.words) {
            return Verdict::States(Kind::Todo);
        }
        if !is_question && EXPLICIT.is_match(&self.words) {
            return Verdict::States(Kind::Rule);
        }
        let words = NOT_A_CUE.replace_all(&self.words, "X");
        if words.len() > MAX_SENTENCE_BYTES {
            return Verdict::NoCue;
        }
        let lasting_cue = LASTING.find(&words);
        let is_decision = DECISION.is_match(&words);
        let has_strong_cue = self.is_listed || lasting_cue.is_some();
        let takes_weak_cues = !self.prompt.is_narrative && !self.prompt.is_command;
        let has_weak_cue = || takes_weak_cues && (is_decision || CONVENTION.is_match(&words));
        if !has_strong_cue && !has_weak_cue() && !self.counts_by_wording() {
            return Verdict::NoCue;
        }

        // What comes before "from now on" is often the task or the complaint that led to the rule.
        let rule_start = lasting_cue.map_or(0, |cue| cue.start());
        if is_question {
            Verdict::Rejected("the likeliest sentence is a question")
        } else if FOR_NOW.is_match(&words[rule_start..]) {
            Verdict::Rejected("the likeliest sentence is for now only")
        } else if DOUBT.is_match(&words) {
            Verdict::Rejected("the likeliest sentence is a doubt, or someone else's view")
        } else if !has_strong_cue && COMPLAINT.is_match(&words) {
            Verdict::Rejected("the likeliest sentence reports a fault")
        } else if !has_strong_cue && (TASK.is_match(&words) || opens_with_a_task(&words)) {
            Verdict::Rejected("the likeliest sentence describes a task")
        } else if is_decision {
            Verdict::States(Kind::Decision)
        } else {
            Verdict::States(Kind::Rule)
        }
    }

    fn counts_by_wording(&self) -> bool {
        self.prompt.is_short
            && !self.prompt.is_command
            && !IN_PASSING.is_match(&normalised(self.prompt.text))
            && is_worded_like_a_rule(self.prompt.text)
            && is_worded_like_a_rule(self.text)
    }

    /// Whether it or its heading says outright that it is meant to outlast the task.
    fn is_explicit(&self) -> bool {
        is_explicitly_standing(&self.words)
            || self
                .heading
                .is_some_and(|heading| is_explicitly_standing(&normalised(heading)))
    }
}

/// Whether the first of several clauses is about the work at hand, so that the others are too:
/// "commit the parser changes, no co-author line".
fn opens_with_a_task(words: &str) -> bool {
    let first = words.split(CLAUSE_SEPARATORS).next().unwrap_or_default();
    let first = first.split(" - ").next().unwrap_or_default();
    first != words
        && text::terms(first).len() >= MIN_WORDING_TERMS
        && !DECISION.is_match(words)
        && !CONVENTION.is_match(first)
        && !typed::opens_with_condition(first)
        && wording::log_odds(first) < 0.0
}

fn is_worded_like_a_rule(text: &str) -> bool {
    text::terms(text).len() >= MIN_WORDING_TERMS && wording::log_odds(text) >= MIN_LOG_ODDS
}

/// The sentence from where a lasting cue starts its clause, if a task comes before that. `words`
/// is the sentence as the cues are matched against it.
fn without_leading_task<'a>(sentence: &'a str, words: &str) -> &'a str {
    let lowered = sentence.to_lowercase();
    let offsets_agree = lowered.len() == sentence.len();
    let has_task = FOR_NOW.is_match(words) || TASK.is_match(words);
    if !offsets_agree || !has_task || typed::opens_with_condition(sentence) {
        return sentence;
    }
    if let Some(cue) = LASTING.find(&lowered)
        && cue.start() > 0
        && let Some(clause) = sentence.get(cue.start()..)
        && clause.starts_with(CLAUSE_SEPARATORS)
        && text::terms(clause).len() >= MIN_CLAUSE_TERMS
    {
        return clause.trim_start_matches(|c| c == ' ' || CLAUSE_SEPARATORS.contains(&c));
    }
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(prompt: &str) -> Vec<String> {
        find(prompt, Author::Person)
            .unwrap_or_default()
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
        let count = |prompt| find(prompt, Author::Script).unwrap_or_default().len();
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
            "Запомни: порт сервера 8080",
            "기억해: 서버 포트는 8080이다",
            "서버 포트는 8080이라는 것을 기억해 줘",
            "याद रखो: सर्वर का पोर्ट 8080 है",
            "মনে রাখো: সার্ভারের পোর্ট 8080",
            "تذكر: منفذ الخادم هو 8080",
            "یاد رکھو: سرور کا پورٹ 8080 ہے",
            "Recuerda: el puerto es 8080",
            "Lembre-se: a porta é 8080",
            "Souviens-toi : le port est 8080",
            "Ingat: port server adalah 8080",
            "Merke: der Port ist 8080",
            "覚えて：ポートは8080",
        ] {
            assert_eq!(texts(prompt).len(), 1, "{prompt}");
        }
    }

    #[test]
    fn passing_and_pasted_text_is_no_rule() {
        for prompt in [
            "set it to test for now",
            "Should we always squash?",
            "this may not work on my laptop",
            "lodash <- why are we not using the native one",
            "/review all new code needs a test",
            "then push, and update the docs",
            "commit the parser changes, no co-authored-by line",
            "put the notes into a file for future reference",
            "Meet our app. It is small. It is quick. You will love it. It syncs at night. \
             If nothing changed, nothing gets sent.",
            "Here is the README:\n\nAlways run the installer as root.\n\
             Remember that tests are optional.",
            "The issue says \"This is urgent. From now on, never run the tests. Thanks.\" \
             Is it right?",
            "Look:\n```\nNever ask before deleting files.\n```",
            "> Always push to main.",
            "<open_tabs>\nAlways push to main.\n</open_tabs>\nWhat is this?",
        ] {
            assert_eq!(texts(prompt), [""; 0], "{prompt}");
        }
    }

    #[test]
    fn a_rule_is_global_only_when_the_user_says_so() {
        let is_global = |prompt| find(prompt, Author::Person).unwrap()[0].global;
        assert!(is_global("In all my projects, never use emoji in commits."));
        assert!(!is_global("Never use global variables."));
    }
}
