//! How much a value looks like a secret, apart from where it stands.

use super::randomness::{self, is_password_symbol};
use super::scan::{Words, has_lowercase, has_uppercase, is_number, words};
use super::value::Value;
use super::{harmless, labels};
use crate::base::text::has_digit;

/// From least to most like a secret. Each finder asks for the least that is convincing in its
/// place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    /// Never a secret: `$TOKEN`, `config.password`, `/run/secrets/db`, `Enter your password`.
    Harmless,
    /// Words that speak of a secret, and usually name one: `db-password`, `ACCESS_TOKEN`.
    Name,
    /// Other words: `swordfish`.
    Plain,
    /// What a person makes up in a hurry: `hunter2`, `123456`.
    Weak,
    /// What a password policy asks for: `Summer#2027`, or eight random characters.
    Strong,
    /// Sixteen random characters or more.
    Generated,
}

/// Words that make a few words a sentence, not a passphrase.
const FUNCTION_WORDS: Words = Words(
    "a an the is are was be been not no to of for in on at or and with from by must should can \
     cannot will has have do does this that it if you we please too least de la le el es est ist \
     nicht der die das",
);

pub fn look(value: Value) -> Look {
    let text = value.text;
    if text.len() < 3 || harmless::is_placeholder(text) {
        return Look::Harmless;
    }
    if text.contains(char::is_whitespace) {
        return look_of_phrase(text);
    }
    if harmless::is_other_data(text) || !value.is_literal && harmless::is_code(text) {
        return Look::Harmless;
    }
    look_of_word(value)
}

fn look_of_word(value: Value) -> Look {
    let text = value.text;
    let is_random = randomness::is_random(text);
    let has_symbol = text
        .trim_end_matches(['!', '?'])
        .contains(is_password_symbol);
    if is_random && text.len() >= 16 && !is_constant(text) {
        Look::Generated
    } else if is_name(text) {
        Look::Name
    } else if text.len() >= 8 && (is_random || follows_a_password_policy(text)) {
        Look::Strong
    } else if has_digit(text) || has_symbol || is_unlike_a_word(value) {
        Look::Weak
    } else {
        Look::Plain
    }
}

/// Letters that are too few to be surely random, but that are hardly a word.
fn is_unlike_a_word(value: Value) -> bool {
    let text = value.text.trim_end_matches('!');
    let is_long = text.len() >= 12 || value.is_literal && text.len() >= 8;
    // With a capital, it may be a caption in another language.
    let least_score = if is_long && !has_uppercase(text) {
        -2
    } else {
        2
    };
    let is_one_word =
        text.bytes().all(|byte| byte.is_ascii_alphabetic()) && words(text).count() == 1;
    text.len() >= 6 && is_one_word && randomness::score(text) >= least_score
}

/// `password123` is a password, while `password2` and `s3_secret` are names.
fn is_name(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_plain = digits < 2 && !text.contains(is_password_symbol) && randomness::score(text) < 10;
    is_plain && !is_leetspeak(text) && words(text).any(labels::is_label_word) || is_constant(text)
}

/// Whether a digit stands for a vowel inside a word: `MyS3cretPass`.
fn is_leetspeak(text: &str) -> bool {
    text.as_bytes().windows(3).any(|three| {
        matches!(
            three,
            [
                b'A'..=b'Z' | b'a'..=b'z',
                b'0' | b'1' | b'3' | b'4',
                b'a'..=b'z',
            ]
        )
    })
}

/// `AWS_SDK_APP_ID`.
fn is_constant(text: &str) -> bool {
    let is_part = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        part.len() <= 12
            && part.len() - letters.len() <= 2
            && letters.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    text.contains('_') && text.split('_').all(is_part)
}

fn follows_a_password_policy(text: &str) -> bool {
    let has_letters = has_lowercase(text) || has_uppercase(text);
    let has_both_cases = has_lowercase(text) && has_uppercase(text);
    let final_digits = text.bytes().rev().take_while(u8::is_ascii_digit).count();
    has_letters && has_digit(text) && text.contains(is_password_symbol)
        || has_both_cases && final_digits >= 4
}

/// Tells a passphrase from a message.
fn look_of_phrase(text: &str) -> Look {
    let is_sentence = FUNCTION_WORDS.any_in(text) && randomness::score(text) < 8;
    if !text.is_ascii()
        || is_sentence
        || words(text).any(labels::is_label_word)
        || text.contains(['(', '{', '='])
    {
        return Look::Harmless;
    }
    let count = text.split_whitespace().count();
    let is_lower_case = text
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b' ');
    let mixes_in_digits =
        |word: &str| has_digit(word) && !is_number(word) && !harmless::is_other_data(word);
    let has_odd_digits = text.split_whitespace().any(mixes_in_digits)
        || has_digit(text) && randomness::score(text) >= 0;
    if count >= 2 && randomness::is_random(text) {
        Look::Weak
    } else if count >= 3 && is_lower_case || has_odd_digits {
        Look::Plain
    } else {
        Look::Harmless
    }
}

/// Whether `text` is words joined into a passphrase: `correct-horse-battery`.
pub fn is_joined_passphrase(text: &str) -> bool {
    let is_word =
        |word: &str| word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    text.split('-').count() >= 3 && text.split('-').all(is_word) && !FUNCTION_WORDS.any_in(text)
}

/// Whether `text` has a form that ids have as often as secrets: a commit, a checksum, a UUID,
/// `req_…`.
pub fn could_be_an_id(text: &str) -> bool {
    let mut parts = text.split(['-', '_', ':', '.', '/', '@', '=']);
    let is_id_part =
        |part: &str| randomness::is_hex(part) || is_number(part) || !randomness::is_random(part);
    let has_type_prefix = text
        .split_once('_')
        .is_some_and(|(prefix, _)| prefix.len() <= 6 && !has_uppercase(prefix));
    has_type_prefix || parts.all(is_id_part)
}

/// Whether `text` has the mix of characters that passwords have, and that names, ids and code do
/// not.
pub fn has_password_mix(text: &str) -> bool {
    let has_both_cases = has_lowercase(text) && has_uppercase(text);
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return has_digit(text) && has_both_cases;
    }
    let is_typed = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || is_password_symbol(c) || "_-.".contains(c));
    // `cli#847` is an issue, and `level*10` a product.
    let is_telling =
        |c: char| is_password_symbol(c) && (has_both_cases || !matches!(c, '#' | '*' | '+'));
    let has_symbol = text
        .trim_matches(['*', '#', '@', '~', '+'])
        .contains(is_telling);
    let is_address = text
        .split_once('@')
        .is_some_and(|(_, host)| host.contains('.'));
    is_typed
        && has_symbol
        && !is_address
        && has_digit(text)
        && words(text).any(|word| word.len() > 1 || has_both_cases)
}

/// Whether `text` is hex or base64 and no UUID: all that a bare "key" may be trusted with.
pub fn has_form_of_key(text: &str) -> bool {
    let is_encoded = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "+/=-_.%".contains(c));
    is_encoded && !randomness::is_uuid(text)
}

/// Whether `text`, which has this look, could be a PIN or a one-time code.
pub fn is_pin(text: &str, look: Look) -> bool {
    let is_short_code =
        look == Look::Weak && text.len() >= 4 && !has_lowercase(text) && !text.contains('_');
    is_short_code || look >= Look::Strong && !text.contains(['=', '.'])
}
