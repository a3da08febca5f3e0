//! Secrets that code passes by position: `connect(host, "ann", "…")`, `jwt.sign(claims, "…")`.

use super::judge::{self, Look};
use super::scan::{self, Name, QUOTES, REACH, Words};
use super::value::Value;
use super::{Findings, randomness};
use crate::base::text::head;

const KIND: &str = "secret in a call";

/// How the names of functions that take a user and a password end.
const LOGIN_FUNCTIONS: Words = Words(
    "login logon signin auth authenticate authentication connect connection credential credentials \
     pdo mysqli bind basic ftp superuser begin",
);

/// How the names of functions that take a key end.
const KEY_FUNCTIONS: Words =
    Words("hmac fernet cipher cipheriv decipheriv encrypt decrypt spec client sign init");

/// Finds the secret among the arguments, if `callee` is a function that takes one.
pub fn find<'a>(callee: Name<'a>, findings: &mut Findings<'a>) {
    let Some(list) = callee
        .after
        .strip_prefix('(')
        .or_else(|| assigned_tuple(callee.after))
    else {
        return;
    };
    let Some(action) = scan::words(callee.text).last() else {
        return;
    };
    let is_signing = Words("jwt hmac aes").any_in(callee.text);
    let is_login = LOGIN_FUNCTIONS.has(action) || callee.text.ends_with("pw_set");
    if !is_signing && !is_login && !KEY_FUNCTIONS.has(action) {
        return;
    }
    let arguments = arguments(list);
    for (position, argument) in arguments.iter().enumerate() {
        let Some(value) = Value::quoted(argument.trim_start_matches("Some(")) else {
            continue;
        };
        let follows_a_string = position > 0 && Value::quoted(arguments[position - 1]).is_some();
        let follows_the_host = position == 1 && action.eq_ignore_ascii_case("connect");
        let is_secret = if is_login {
            position > 0 && is_password(value, follows_a_string && !follows_the_host)
        } else {
            is_key(value) || is_signing && position == 1 && is_password(value, true)
        };
        if is_secret {
            findings.add(KIND, value.text);
        }
    }
}

/// Finds the string after `user`, if that is a well-known user in quotes: `open("shop", "root",
/// "…")`.
pub fn find_after_user<'a>(user: Name<'a>, findings: &mut Findings<'a>) {
    if !matches!(user.text, "root" | "admin" | "sa" | "postgres") || !user.before.ends_with(QUOTES)
    {
        return;
    }
    let Some(rest) = user
        .after
        .strip_prefix(QUOTES)
        .and_then(|rest| rest.strip_prefix(','))
    else {
        return;
    };
    let Some(value) = Value::quoted(scan::skip_blanks(rest)) else {
        return;
    };
    if judge::look(value) >= Look::Strong
        && !value.after.starts_with(':')
        && judge::has_password_mix(value.text)
    {
        findings.add(KIND, value.text);
    }
}

/// What follows the bracket of `auth=("ann", "…")`.
fn assigned_tuple(after_name: &str) -> Option<&str> {
    after_name
        .strip_prefix("=(")
        .or_else(|| after_name.strip_prefix(" = ("))
}

/// A weak password is taken only after a string, which would be the user.
fn is_password(value: Value, follows_a_string: bool) -> bool {
    match judge::look(value) {
        Look::Generated | Look::Strong => !randomness::is_uuid(value.text),
        Look::Weak => {
            follows_a_string && value.text.len() >= 6 && !value.text.contains(['_', '-', '.', ' '])
        }
        _ => false,
    }
}

fn is_key(value: Value) -> bool {
    judge::look(value) == Look::Generated && !randomness::is_uuid(value.text)
}

/// The arguments at the start of `list`, up to the bracket that closes it.
fn arguments(list: &str) -> Vec<&str> {
    let list = head(list, REACH);
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    let mut open_quote = None;
    for (at, c) in list.char_indices() {
        match c {
            _ if open_quote == Some(c) => open_quote = None,
            _ if open_quote.is_some() => {}
            '"' | '\'' => open_quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                arguments.push(list[start..at].trim());
                start = at + 1;
                if c == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}
