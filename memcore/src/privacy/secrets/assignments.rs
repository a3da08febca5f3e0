//! A label, a separator and a value, in configuration and in code.

use super::Findings;
use super::judge::{self, Look};
use super::labels::{Category, Label};
use super::scan::{self, BLANKS, QUOTES, Words, is_name_character, leading, skip_blanks};
use super::value::Value;
use crate::base::text::{has_digit, head, tail};

pub const KIND: &str = "assigned secret";

const OPERATORS: [&str; 15] = [
    ":=", "=>", "===", "==", "!==", "!=", "?=", "||=", "<-", "->", "→", "=", ":", "：", "＝",
];

/// The fields that hold the value when the label is itself the value of a field: `name: PASSWORD`,
/// `value: …`.
const VALUE_FIELDS: Words = Words("value default defaultvalue parametervalue string");

/// How surely the syntax says that what follows is the label's value.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `PASSWORD=…`, where even words about secrets are the value.
    Environment,
    /// `password: "…"`, or a line of a configuration file.
    Data,
    /// `password = …`, `password: …` and `setPassword(…)`, which may be code or prose.
    Loose,
}

/// Finds the value that is assigned to `label`.
pub fn find<'a>(label: Label<'a>, findings: &mut Findings<'a>) {
    // Some services take a key in the place of a login.
    let takes_a_key = label.name.text.ends_with("login") || label.name.text.ends_with("ADMIN");
    if label.category == Category::Account && !takes_a_key {
        return;
    }
    let candidates = [
        after_operator(label),
        after_flag(label),
        in_element(label),
        in_value_field(label),
        in_call(label),
    ];
    for (link, value) in candidates.into_iter().flatten() {
        if is_secret(label, link, value) {
            findings.add(KIND, value.text);
        }
    }
}

fn is_secret(label: Label, link: Link, value: Value) -> bool {
    let look = judge::look(value);
    match label.category {
        Category::Password => is_password(link, value.text, look),
        Category::Pin => judge::is_pin(value.text, look),
        Category::Secret => is_named_secret(link, value.text, look),
        Category::Token => is_token(link, value.text, look),
        Category::Key => is_key(value, look),
        Category::Account => value.text.len() >= 32 && is_key(value, look),
    }
}

fn is_password(link: Link, text: &str, look: Look) -> bool {
    match link {
        Link::Environment => look >= Look::Plain || is_made_up(text, look),
        Link::Data => look >= Look::Plain && !is_caption(text, look),
        Link::Loose => text.len() >= 4 && look >= Look::Weak || is_passphrase(text, look),
    }
}

fn is_named_secret(link: Link, text: &str, look: Look) -> bool {
    let is_convincing = match link {
        Link::Environment => look >= Look::Plain || is_made_up(text, look),
        Link::Data => look >= Look::Weak || look == Look::Plain && text.contains(' '),
        Link::Loose => look >= Look::Strong || is_weak_password(text, look),
    };
    is_convincing && text.len() >= 6
}

fn is_token(link: Link, text: &str, look: Look) -> bool {
    let may_be_weak = link == Link::Environment && text.len() >= 8;
    look >= Look::Strong || may_be_weak && is_weak_password(text, look)
}

fn is_key(value: Value, look: Look) -> bool {
    let is_generated = look == Look::Generated && judge::has_form_of_key(value.text);
    let is_typed =
        value.is_literal && value.text.len() >= 10 && judge::has_password_mix(value.text);
    is_generated || is_typed && look >= Look::Strong
}

/// `my-super-secret-key` is in use as a secret, while `password` and `DB_PASSWORD` stand for one.
fn is_made_up(text: &str, look: Look) -> bool {
    look == Look::Name && scan::has_lowercase(text) && Words("super very top").any_in(text)
}

/// Translation files give each label a word with a capital: `"password": "Kennwort"`.
fn is_caption(text: &str, look: Look) -> bool {
    let is_capitalized =
        text.starts_with(char::is_uppercase) && !text.contains('-') && !has_digit(text);
    look == Look::Plain && (is_capitalized || !text.is_ascii())
}

fn is_passphrase(text: &str, look: Look) -> bool {
    look == Look::Plain && judge::is_joined_passphrase(text)
}

fn is_weak_password(text: &str, look: Look) -> bool {
    look == Look::Weak && !text.contains(['_', '-'])
}

/// `password = …`, `"password": …`, `config["password"] = …`, `**Password:** …`, `password: str =
/// …`.
fn after_operator(label: Label<'_>) -> Option<(Link, Value<'_>)> {
    let after_name =
        head(label.name.after, 8).trim_start_matches(['"', '\'', '`', '\\', ']', '[', '*', '”']);
    let after_name = &label.name.after[scan::offset(label.name.after, after_name)..];
    if let Some(value) = after_type(after_name) {
        return Some((Link::Data, value));
    }
    let at_operator = skip_blanks(after_name);
    let operator = OPERATORS
        .into_iter()
        .find(|operator| at_operator.starts_with(operator))?;
    let rest = &at_operator[operator.len()..];
    if label.name.before.ends_with("${") {
        return default_of_variable(rest);
    }
    if operator == ":" && rest.starts_with(':') {
        return None;
    }
    let rest = rest.strip_prefix("** ").unwrap_or(rest);
    let is_tight = operator == "=" && !after_name.starts_with(BLANKS) && !rest.starts_with(BLANKS);
    let value = read_expression(skip_blanks(rest));
    if is_tight && label.is_upper_case() {
        let is_literal = value.is_literal || !value.text.contains(['(', '[']);
        return Some((
            Link::Environment,
            Value {
                is_literal,
                ..value
            },
        ));
    }
    let is_data = value.is_literal || is_setting(label, value, is_tight, operator);
    Some((if is_data { Link::Data } else { Link::Loose }, value))
}

/// Whether the label and a word without quotes are a line of configuration, or a field of a
/// connection string.
fn is_setting(label: Label, value: Value, is_tight: bool, operator: &str) -> bool {
    let is_alone = scan::last_line(label.name.before)
        .trim_matches([' ', '\t', '-'])
        .is_empty()
        && scan::first_line(value.after)
            .trim()
            .chars()
            .next()
            .is_none_or(|next| next == '#');
    let is_field = label.name.before.ends_with([';', '&', '?']) || label.name.is_flag();
    let ends_command = scan::first_line(value.after).is_empty() || value.after.starts_with(QUOTES);
    let is_argument = label.name.before.ends_with(' ') && ends_command;
    let is_lower_case = !scan::has_uppercase(value.text) && !value.text.contains('_');
    let is_a_sentence = label.name.text.starts_with(char::is_uppercase) && !label.is_upper_case();
    // In Python, `password = other` is code, but there the line is indented or the name is short.
    let is_ini = operator == "=" && !label.name.before.ends_with(BLANKS) && value.text.len() >= 8;
    let is_yaml = operator == ":" && !is_a_sentence;
    is_tight && (is_field || is_argument && is_lower_case)
        || is_alone && is_lower_case && (is_tight || is_ini || is_yaml)
}

/// `${PASSWORD:-…}` in a shell, `${password:…}` in Spring.
fn default_of_variable(rest: &str) -> Option<(Link, Value<'_>)> {
    let (default, _) =
        scan::first_line(rest.strip_prefix(['-', '=']).unwrap_or(rest)).split_once('}')?;
    (!default.starts_with(['?', '+']))
        .then(|| (Link::Data, Value::literal(default.trim_matches(QUOTES))))
}

/// `password: &str = "…"`, `password string = "…"`.
fn after_type(after_name: &str) -> Option<Value<'_>> {
    let rest = skip_blanks(after_name.strip_prefix([':', ' '])?);
    let the_type = leading(head(rest, 32), |c| {
        is_name_character(c) || "&'[]<>?|() ".contains(c)
    });
    let is_text = Words("str string bytes byte varchar nvarchar text").any_in(the_type);
    let value = read_expression(skip_blanks(rest[the_type.len()..].strip_prefix('=')?));
    (is_text && value.is_literal).then_some(value)
}

/// A value, or the string that an expression wraps or falls back on: `Secret("…")`, `env.PASSWORD
/// || "…"`.
fn read_expression(text: &str) -> Value<'_> {
    const WRAPPERS: Words =
        Words("some secret str string byte bytes from new of utf text sensitive encode");
    let value = Value::read(text);
    if value.is_literal {
        return value;
    }
    let line = scan::first_line(text);
    let wrapped = line.split_once('(').filter(|(callee, _)| {
        callee.len() < 32
            && WRAPPERS.any_in(callee)
            && scan::words(callee).all(|word| WRAPPERS.has(word))
    });
    let fallback = || {
        [" || ", " ?? ", " ?: ", " or "]
            .into_iter()
            .find_map(|operator| line.split_once(operator))
    };
    let inner = wrapped.or_else(|| fallback().filter(|(first, _)| !first.contains(' ')));
    inner
        .and_then(|(_, rest)| Value::quoted(rest))
        .filter(|inner| inner.is_literal)
        .unwrap_or(value)
}

/// `--password …`, `ENV PASSWORD …`, `requirepass …`: only a space stands between.
fn after_flag(label: Label<'_>) -> Option<(Link, Value<'_>)> {
    const COMMANDS: Words = Words("env set setenv setx define config");
    let name = label.name;
    let rest = skip_blanks(name.after.strip_prefix(BLANKS)?);
    let is_identifier =
        name.text.contains(['_', '.', '-']) || name.text.len() > 8 && name.text.ends_with("pass");
    let starts_line = || scan::last_line(name.before).trim().is_empty();
    let is_command =
        name.is_flag() || COMMANDS.has(name.previous_word()) || is_identifier && starts_line();
    (is_command && !rest.starts_with(['-', '=', ':'])).then(|| (Link::Loose, Value::read(rest)))
}

/// `<password>…</password>`, `<entry key="password">…</entry>`.
fn in_element(label: Label<'_>) -> Option<(Link, Value<'_>)> {
    let (attributes, rest) = scan::first_line(label.name.after).split_once('>')?;
    let is_tag = label.name.before.ends_with(['<', ':'])
        && (attributes.is_empty() || attributes.contains('='));
    if !is_tag && attributes != "\"" {
        return None;
    }
    let content = &label.name.after[scan::offset(label.name.after, rest)..];
    let value = Value::read(content.trim_start());
    let is_closed = head(value.after, 40).contains("</") || value.text.len() > 100;
    is_closed.then_some((
        if is_tag { Link::Data } else { Link::Loose },
        Value {
            is_literal: true,
            ..value
        },
    ))
}

/// `name: PASSWORD` and then `value: …`, as in Kubernetes, .NET, Terraform and property lists.
fn in_value_field(label: Label<'_>) -> Option<(Link, Value<'_>)> {
    const BETWEEN: Words =
        Words("type string sensitive true false sync required secret str name key description");
    let before = tail(label.name.before, 8).trim_end_matches([' ', '\\']);
    if !before.ends_with(['"', '\'', ':', '=', '>']) && !label.name.is_flag() {
        return None;
    }
    let near = head(label.name.after, 120);
    let is_field = |name: &scan::Name| VALUE_FIELDS.has(name.text) && !name.before.ends_with("= ");
    let field = scan::names(near)
        .find(|name| is_field(name) || !BETWEEN.has(name.text))
        .filter(is_field)?;
    let rest = &label.name.after[near.len() - field.after.len()..];
    let rest = skip_blanks(rest.trim_start_matches(['"', '\\'])).strip_prefix([':', '=', '>'])?;
    Some((Link::Data, Value::read(skip_blanks(rest))))
}

/// `setPassword("…")`, `define('PASSWORD', '…')`, `getenv("PASSWORD", "…")`.
fn in_call(label: Label<'_>) -> Option<(Link, Value<'_>)> {
    let name = label.name;
    let is_first_argument = name
        .before
        .trim_end_matches(QUOTES)
        .ends_with(['(', '#', '{']);
    let rest = match name.after.strip_prefix(QUOTES) {
        Some(rest) if is_first_argument || name.is_flag() => rest.strip_prefix(',')?,
        // `find("password").type("…")`
        Some(rest) => rest
            .strip_prefix(").")?
            .trim_start_matches(is_name_character)
            .strip_prefix('(')?,
        None => name.after.strip_prefix('(')?,
    };
    Value::quoted(skip_blanks(rest)).map(|value| (Link::Loose, value))
}
