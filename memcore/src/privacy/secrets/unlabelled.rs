//! Values that are secrets with no label to say so.

use super::Findings;
use super::judge::{self, Look};
use super::labels::{HARMLESS_QUALIFIERS, PROPERTIES};
use super::randomness::{self, is_password_symbol};
use super::scan::{Name, QUOTES, has_lowercase, has_uppercase, leading};
use super::value::Value;
use crate::base::text::{has_digit, head};

pub const KIND: &str = "random value";

/// Finds a secret that starts with `name`, or is assigned to it.
pub fn find<'a>(name: Name<'a>, findings: &mut Findings<'a>) {
    if let Some(secret) =
        generated_password(name, findings.text).or_else(|| key_in_environment(name))
    {
        findings.add(KIND, secret);
    }
}

/// Random capitals, small letters and digits around a symbol. Ids, hashes and base64 have no such
/// symbols.
fn generated_password<'a>(name: Name<'a>, text: &'a str) -> Option<&'a str> {
    let is_before_a_symbol = name
        .after
        .starts_with(|c| is_password_symbol(c) && !matches!(c, '+' | '?' | '~'));
    if !is_before_a_symbol
        || !name
            .before
            .chars()
            .next_back()
            .is_none_or(is_outside_a_word)
    {
        return None;
    }
    let rest = &text[name.before.len()..];
    let word = leading(head(rest, 40), |c| {
        c.is_ascii_alphanumeric() || is_password_symbol(c) || c == '-'
    });
    let stands_alone = rest[word.len()..]
        .trim_start_matches(['.', ','])
        .chars()
        .next()
        .is_none_or(is_outside_a_word);
    let has_every_class = has_uppercase(word) && has_lowercase(word) && has_digit(word);
    let is_url_encoded = ["%0", "%2", "%3"]
        .iter()
        .any(|escape| word.contains(escape));
    let is_random =
        word.len() >= 10 && randomness::is_random(word) && randomness::score(word) >= 10;
    (stands_alone && has_every_class && is_random && !is_url_encoded).then_some(word)
}

fn is_outside_a_word(c: char) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || !c.is_ascii()
}

/// `MAILGUN=…`: an environment variable that holds random text, and is not named as an id or a
/// hash.
fn key_in_environment(name: Name<'_>) -> Option<&str> {
    let rest = name.after.strip_prefix('=')?;
    if has_lowercase(name.text) || name.text.len() < 4 {
        return None;
    }
    let value = Value::read(rest);
    let is_key = value.text.len() >= 24
        && judge::has_form_of_key(value.text)
        && !judge::could_be_an_id(value.text);
    let is_other_data = PROPERTIES.any_in(name.text) || HARMLESS_QUALIFIERS.any_in(name.text);
    (is_key && !is_other_data && judge::look(value) == Look::Generated).then_some(value.text)
}
