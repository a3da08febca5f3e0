//! Splitting a rule into words. Chinese, and English with several spellings, become one plain
//! English wording, so that one grammar reads them all.

use super::vocabulary::{Class, TOOLS, TRUNKS};

/// The end of a sentence.
pub const END: &str = ";";
pub const COMMA: &str = ",";
/// A colon, dash or bracket.
pub const BREAK: &str = ":";

/// A plain wording, and the phrases that stand for it. The longest phrase that fits is taken.
const PHRASES: &[(&str, &[&str])] = &[
    ("never", &["don't", "don’t", "dont", "do not", "no longer"]),
    ("never", &["must not", "mustn't", "should not", "shouldn't"]),
    ("never", &["avoid", "no", "no more", "not allowed to"]),
    ("never", &["不要", "别", "禁止", "严禁", "不准", "不许"]),
    ("never", &["不得", "不能", "不可以", "不允许", "避免", "勿"]),
    ("never use", &["stop using", "不用", "不使用", "不再使用"]),
    ("never use", &["quit using", "stay away from"]),
    ("never run", &["stop running", "quit running", "stop doing"]),
    ("never run", &["hold off on", "don't start", "don't do"]),
    ("never run", &["never do", "never start", "do not start"]),
    ("not", &["instead of", "rather than", "而不是", "而非"]),
    ("forbidden", &["banned", "prohibited", "not allowed"]),
    ("forbidden", &["off limits", "off-limits"]),
    ("use", &["using", "用", "使用"]),
    ("run", &["running", "execute", "invoke"]),
    ("run", &["运行", "执行", "跑"]),
    (
        "force-push",
        &["force push", "force pushes", "force-pushes"],
    ),
    ("force-push", &["force pushing", "force-pushing"]),
    ("force-push", &["强推", "强制推送", "强制 push"]),
    ("push", &["pushing", "推送", "推"]),
    ("commit", &["committing", "提交"]),
    ("rebase", &["rebasing", "变基"]),
    ("merge", &["merging", "合并"]),
    ("amend", &["amending"]),
    ("hard-reset", &["hard reset"]),
    ("except", &["other than", "apart from", "除了"]),
    ("unless", &["除非"]),
    ("without", &["未经", "没有", "不加", "不带"]),
    ("fine", &["ok", "okay", "allowed", "可以", "除外"]),
    ("asking", &["允许", "同意", "确认", "要求"]),
    ("production", &["生产", "生产环境", "线上", "线上环境"]),
    ("staging", &["测试环境", "预发环境"]),
    ("local", &["本地", "本地环境"]),
    ("feature", &["功能", "特性"]),
    ("branch", &["分支"]),
    ("default branch", &["主分支", "主干"]),
    ("code", &["代码"]),
    ("in", &["在"]),
    ("to", &["到", "往", "向"]),
    ("with", &["加", "带"]),
    ("or", &["nor", "或", "或者", "和", "、"]),
    ("", &["from now on", "going forward", "以后", "今后", "请"]),
    ("", &["永远", "千万", "绝对", "一律", "都", "再", "直接"]),
    ("", &["我们", "你", "这个项目", "本项目", "命令", "也"]),
    ("", &["先", "任何情况下", "pls", "plz"]),
    ("", &["了", "上", "里", "中", "下"]),
    (END, &["。", "；", "！", ";", "\n"]),
    (COMMA, &["，", ",", "否则"]),
    (BREAK, &["：", "—", "–", "(", ")", "（", "）"]),
];

#[derive(Clone, Debug)]
pub struct Word {
    /// In lower case, unless it is a flag or code.
    pub text: String,
    /// Whether it stood in backticks.
    pub is_code: bool,
}

impl Word {
    pub fn prose(text: &str) -> Self {
        Self {
            text: text.into(),
            is_code: false,
        }
    }

    /// Whether it is this word of the prose.
    pub fn is(&self, text: &str) -> bool {
        !self.is_code && self.text == text
    }

    /// Whether it is a word of the prose, and of this class.
    pub fn is_in(&self, class: Class) -> bool {
        !self.is_code && class.has(&self.text)
    }

    pub fn is_flag(&self) -> bool {
        super::flags::is_flag(&self.text)
    }

    pub fn is_punctuation(&self) -> bool {
        self.is(END) || self.is(COMMA) || self.is(BREAK)
    }
}

/// The words before the first that `is_end`.
pub fn until(words: &[Word], is_end: impl Fn(&Word) -> bool) -> &[Word] {
    words.split(is_end).next().unwrap_or_default()
}

pub fn split(rule: &str) -> Vec<Word> {
    let mut words = Vec::new();
    for (index, span) in rule.split('`').enumerate() {
        let is_code = index % 2 == 1;
        if is_code {
            words.extend(split_code(span));
        } else {
            split_prose(span, &mut words);
        }
    }
    words
}

fn split_code(span: &str) -> impl Iterator<Item = Word> {
    let is_placeholder = |word: &str| word.starts_with('<') || word == "..." || word == "…";
    span.split_whitespace()
        .filter(move |word| !is_placeholder(word))
        .map(|word| Word {
            text: word.into(),
            is_code: true,
        })
}

fn split_prose(span: &str, words: &mut Vec<Word>) {
    let mut rest = span;
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if first == ' ' {
            rest = &rest[length..];
            continue;
        }
        if let Some((phrase, plain)) = leading_phrase(rest) {
            words.extend(plain.split_whitespace().map(Word::prose));
            length = phrase.len();
        } else if is_in_word(first) {
            length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            let follows_code = rest.len() == span.len();
            push_word(&rest[..length], follows_code, words);
        } else if first.is_alphabetic() {
            words.push(Word::prose(&rest[..length]));
        }
        rest = &rest[length..];
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_graphic() && !",;()\"".contains(c)
}

/// The phrase that `text` starts with, and its plain wording.
fn leading_phrase(text: &str) -> Option<(&'static str, &'static str)> {
    let is_inner = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let leads = |phrase: &str| {
        let start = text.as_bytes().get(..phrase.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(phrase.as_bytes()))
            && !(phrase.ends_with(is_inner) && text[phrase.len()..].starts_with(is_inner))
    };
    PHRASES
        .iter()
        .flat_map(|(plain, phrases)| phrases.iter().map(|phrase| (*phrase, *plain)))
        .filter(|(phrase, _)| leads(phrase))
        .max_by_key(|(phrase, _)| phrase.len())
}

/// Adds a run of ASCII characters, which may end in punctuation.
fn push_word(run: &str, follows_code: bool, words: &mut Vec<Word>) {
    // The dot of `git add .` ends no sentence.
    let is_folder = run.starts_with('.') && words.last().is_some_and(|last| last.is("add"));
    if is_folder && !follows_code && run.chars().all(|c| c == '.') {
        words.push(Word::prose("."));
        return;
    }
    if run.chars().all(|c| c == '-') {
        words.push(Word::prose(BREAK));
        return;
    }
    let bare = run.trim_end_matches(['.', '!', '?', ':']);
    let text = bare.trim_matches('\'').trim_matches('*');
    if text.starts_with('-') {
        words.push(Word::prose(text));
    } else if !text.is_empty() {
        push_alternatives(&text.to_lowercase(), words);
    }
    if run.ends_with(':') {
        words.push(Word::prose(BREAK));
    } else if bare.len() < run.len() {
        words.push(Word::prose(END));
    }
}

/// Adds `npm/yarn` as two words with "or" between them, and anything else as it is.
fn push_alternatives(text: &str, words: &mut Vec<Word>) {
    let is_name = |part: &str| TOOLS.has(part) || TRUNKS.has(part);
    match text.split_once('/') {
        Some((first, second)) if is_name(first) && is_name(second) => {
            words.extend([first, "or", second].map(Word::prose));
        }
        _ => words.push(Word::prose(text)),
    }
}
