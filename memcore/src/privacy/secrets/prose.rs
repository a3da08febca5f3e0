//! A secret that is stated in a sentence, or that merely stands near its label.

use super::judge::{self, Look};
use super::labels::{Category, Label};
use super::randomness::{self, is_password_symbol};
use super::scan::{self, Words, has_lowercase, is_name_character, is_number, leading, trailing};
use super::sentence::{Sentence, Tie};
use super::value::Value;
use super::{Findings, REDACTED};
use crate::base::text::{has_digit, tail};

pub const KIND: &str = "stated secret";

/// Words that an id follows, however random it looks.
const ID_WORDS: Words = Words(
    "h commit commits sha md hash checksum digest id ids uuid request trace build revision rev \
     version branch tag fingerprint pod container image job run ticket issue pr public nonce etag \
     in at since see named called",
);

const MOST_EARLIER_WORDS: usize = 10;

/// Finds the secret that the words around `label` give.
pub fn find<'a>(label: Label<'a>, findings: &mut Findings<'a>) {
    let secret = find_groups(label)
        .or_else(|| find_after(label))
        .or_else(|| find_before(label))
        .or_else(|| find_key_earlier(label));
    if let Some(secret) = secret {
        findings.add(KIND, secret);
    }
}

/// "the password is …", "login ann:…".
fn find_after(label: Label<'_>) -> Option<&str> {
    let is_part_of_a_word =
        label.name.text.is_ascii() && label.name.after.starts_with(['@', '#', '<', '+']);
    if is_part_of_a_word {
        return None;
    }
    Sentence::after(label).find_map(|word| {
        let is_found =
            is_secret(label.category, word.tie, word.value) && !ID_WORDS.any_in(word.previous);
        password_of_pair(label.category, word.value).or(is_found.then_some(word.value.text))
    })
}

/// "use … as the password", "… is my API key", "…是密码".
fn find_before(label: Label<'_>) -> Option<&str> {
    const LINKS: Words = Words("is as for ist als es como est comme");
    const UNSPACED_LINKS: Words = Words("是 就是 作为 这是 が");
    if label.category <= Category::Key {
        return None;
    }
    let mut earlier = scan::last_line(tail(label.name.before, 120))
        .split_whitespace()
        .rev();
    if !UNSPACED_LINKS
        .iter()
        .any(|link| label.name.text.starts_with(link))
    {
        earlier.by_ref().take(5).find(|word| LINKS.has(word))?;
    }
    let value = Value::read(trailing(earlier.next()?, |c| c.is_ascii()));
    let is_id = earlier.next().is_some_and(|word| ID_WORDS.has(word));
    (!is_id && is_secret(label.category, Tie::Linked, value)).then_some(value.text)
}

/// "Why does … not work as the API key?"
fn find_key_earlier(label: Label<'_>) -> Option<&str> {
    let is_in_a_sentence =
        label.name.before.ends_with(' ') && !label.name.after.starts_with([':', '=']);
    if label.category < Category::Secret || !is_in_a_sentence {
        return None;
    }
    let earlier: Vec<_> = scan::last_line(label.name.before)
        .split_whitespace()
        .rev()
        .take(MOST_EARLIER_WORDS)
        .collect();
    if earlier.iter().any(|word| word.contains(REDACTED)) {
        return None;
    }
    let long_words = earlier
        .iter()
        .enumerate()
        .filter(|(_, word)| word.len() >= 20);
    let unnamed = long_words.filter(|(at, _)| {
        earlier
            .get(at + 1)
            .is_none_or(|before| !ID_WORDS.any_in(before))
    });
    let mut values = unnamed.map(|(_, word)| Value::read(word));
    values
        .find(|value| is_surely_a_key(value.text, judge::look(*value)))
        .map(|value| value.text)
}

/// A secret with spaces in it and no quotes around it: an app password, or the words that restore a
/// wallet.
fn find_groups(label: Label<'_>) -> Option<&str> {
    let is_seed = label.name.text.eq_ignore_ascii_case("seed");
    if label.category < Category::Secret && !is_seed {
        return None;
    }
    let line = scan::first_line(label.name.after);
    let (_, rest) = line
        .split_once([':', '=', '：'])
        .or_else(|| line.split_once(" is "))?;
    let rest = rest.trim_start_matches([' ', '"', '\'']);
    let groups = leading(rest, |c| c.is_ascii_alphanumeric() || c == ' ').trim_end();
    let count = groups.split(' ').count();
    if count < 3 {
        return None;
    }
    let is_in_fours = groups.len() >= 19 && groups.split(' ').all(|group| group.len() == 4);
    let look = judge::look(Value::literal(groups));
    let expects_words = count >= 12 || Words("passphrase").any_in(label.name.text);
    let is_random = look >= Look::Weak && groups.len() == rest.trim_end().len();
    let is_secret = is_in_fours && randomness::score(groups) >= -4
        || expects_words && look >= Look::Plain
        || is_random;
    is_secret.then_some(groups)
}

/// The second half of `ann:…` or `ann/…`.
fn password_of_pair(category: Category, pair: Value<'_>) -> Option<&str> {
    let user = leading(pair.text, |c| is_name_character(c) || c == '@');
    let password = pair.text[user.len()..].strip_prefix([':', '/'])?;
    let is_user =
        (1..=32).contains(&user.len()) && !scan::has_uppercase(user) && !ID_WORDS.any_in(user);
    if !is_user || category == Category::Key || password.len() < 6 || password.contains(['/', ':'])
    {
        return None;
    }
    let could_be_an_id = is_number(password) || randomness::is_hex(password);
    let is_convincing = judge::has_password_mix(password)
        || is_random_word(password)
        || category == Category::Password;
    let is_secret = is_secret(
        category,
        Tie::AfterUser,
        Value {
            text: password,
            ..pair
        },
    );
    (is_secret && is_convincing && !could_be_an_id).then_some(password)
}

fn is_secret(category: Category, tie: Tie, value: Value) -> bool {
    if is_ordinary_word(value) {
        return false;
    }
    let look = judge::look(value);
    look >= Look::Plain
        && match category {
            Category::Password => is_password(tie, value, look),
            Category::Pin => tie == Tie::Stated && judge::is_pin(value.text, look),
            Category::Secret if tie == Tie::Stated => look >= Look::Strong,
            Category::Secret | Category::Token => is_token(tie, value.text, look),
            Category::Key => is_key(tie, value.text, look),
            Category::Account => is_password_of_account(tie, value, look),
        }
}

/// Rules out most words at little cost. What is known of randomness holds for ASCII alone.
fn is_ordinary_word(value: Value) -> bool {
    let text = value.text;
    let is_word = !value.is_literal && text.chars().all(char::is_alphabetic);
    text.len() < 4 || is_word && (!text.is_ascii() || randomness::score(text) < -2)
}

fn is_password(tie: Tie, value: Value, look: Look) -> bool {
    let text = value.text;
    match tie {
        Tie::Stated if look == Look::Plain => value.is_literal || judge::is_joined_passphrase(text),
        Tie::Stated | Tie::AfterUser => look >= Look::Weak && text.len() >= 5,
        Tie::Adjacent if look == Look::Plain => is_end_of_statement(value) && text.len() >= 6,
        Tie::Adjacent => look >= Look::Strong || look == Look::Weak && is_made_up(value),
        Tie::Linked | Tie::Near => {
            is_strong_password(text, look) || is_random_word(text) || is_surely_a_key(text, look)
        }
    }
}

fn is_token(tie: Tie, text: &str, look: Look) -> bool {
    let is_mixed = look >= Look::Strong && has_digit(text) && is_random_word(text);
    match tie {
        Tie::Stated | Tie::Adjacent => {
            look == Look::Generated || is_strong_password(text, look) || is_mixed
        }
        Tie::AfterUser => look >= Look::Weak,
        Tie::Linked | Tie::Near => {
            is_key(tie, text, look) || is_strong_password(text, look) && has_symbol(text)
        }
    }
}

fn is_key(tie: Tie, text: &str, look: Look) -> bool {
    // Commits have 40 digits, and most checksums 64.
    let is_hex_key =
        text.len() >= 32 && text.len() != 40 && text.len() != 64 && randomness::is_hex(text);
    match tie {
        Tie::Stated => look == Look::Generated && judge::has_form_of_key(text),
        Tie::Adjacent | Tie::Linked => is_surely_a_key(text, look) || is_hex_key,
        Tie::AfterUser | Tie::Near => is_surely_a_key(text, look),
    }
}

fn is_password_of_account(tie: Tie, value: Value, look: Look) -> bool {
    let text = value.text;
    let is_strong = is_strong_password(text, look);
    match tie {
        Tie::AfterUser => is_strong || look >= Look::Weak && is_made_up(value),
        // This is where the name or the id of the user stands.
        Tie::Stated | Tie::Adjacent => is_strong && has_symbol(text),
        Tie::Linked | Tie::Near => {
            is_strong && text.len() <= 24 && (has_symbol(text) || randomness::is_random(text))
        }
    }
}

fn is_strong_password(text: &str, look: Look) -> bool {
    look >= Look::Strong && judge::has_password_mix(text)
}

fn is_surely_a_key(text: &str, look: Look) -> bool {
    look == Look::Generated
        && text.len() >= 20
        && judge::has_form_of_key(text)
        && !judge::could_be_an_id(text)
}

fn has_symbol(text: &str) -> bool {
    text.contains(is_password_symbol)
}

/// Random letters and digits, in any case, that are not a hash.
fn is_random_word(text: &str) -> bool {
    let is_alphanumeric = text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let least_score = if has_digit(text) && has_lowercase(text) {
        7
    } else {
        12
    };
    is_alphanumeric
        && text.len() >= 8
        && randomness::score(text) >= least_score
        && !randomness::is_hex(text)
}

/// Whether a weak password is more likely than a term or a name with a digit in it.
fn is_made_up(value: Value) -> bool {
    let ends_clause =
        !value.after.starts_with(' ') || value.after[1..].starts_with(|c: char| !c.is_ascii());
    let shortest = if has_digit(value.text) || value.is_literal {
        6
    } else {
        9
    };
    value.text.len() >= shortest
        && !value.text.contains(['_', '-', '.', ':'])
        && (value.is_literal || ends_clause)
}

/// `… PASSWORD 'swordfish';`
fn is_end_of_statement(value: Value) -> bool {
    value.is_literal && (value.after.is_empty() || value.after.starts_with(';'))
}
