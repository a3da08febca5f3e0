//! What stands where a secret could, and is none.

use super::randomness::{self, is_password_symbol};
use super::scan::{
    Words, has_lowercase, has_uppercase, is_name_character, is_number, is_unspaced_letter, leading,
    words,
};
use super::{REDACTED, labels};
use crate::base::text::has_digit;

const PLACEHOLDER_WORDS: Words = Words(
    "your yours here example sample placeholder changeme changeit change replace replaceme insert \
     paste enter todo tbd fixme dummy fake redacted masked hidden removed omitted filtered xxx \
     xxxx yourpassword yourtoken yourkey",
);

/// Keywords, types, settings and states.
const KEYWORDS: Words = Words(
    "null nil none undefined true false yes no on off empty unset unknown default auto string str \
     text bytes int integer number bool boolean any object varchar char required optional include \
     omit same-origin read write inherit enabled disabled missing invalid valid expired incorrect \
     wrong correct set the not new await self this env value n/a ok error failed prompt ask stdin \
     encrypted hashed plain plaintext bearer basic same unchanged",
);

/// Names of algorithms and standards. They are written with digits, as weak passwords are.
const TECHNICAL_WORDS: Words = Words(
    "sha md aes des rsa ed ec ecdsa secp p k r v x hs rs es ps hmac bcrypt scrypt argon id i d \
     pbkdf blake b s base utf oauth ipv tls tlsv ssl http pkcs gcm cbc ctr chacha poly xchacha \
     curve scram ntlm ntlmv wpa psk bip erc rfc iso cve u int uint float bit bits byte bytes char \
     chars character characters digit digits hex encoded hashed based only sum crypt fa h m ms min \
     days hours kb mb gb st nd rd th array with python es log j n l",
);

const FILE_EXTENSIONS: Words = Words(
    "txt json jsonl yaml yml toml ini cfg conf env pem key crt cer pub pfx p12 p8 jks gpg enc age \
     xml csv md html css js jsx ts tsx mjs py rs go rb java kt cs php sh sql log pdf png jpg svg \
     gz zip lock vue swift db properties",
);

const TOP_LEVEL_DOMAINS: Words =
    Words("com org net io dev cn de fr jp uk ai app co local internal example");

/// How public keys, checksums and the ids of well-known services start.
const PUBLIC_PREFIXES: Words = Words(
    "pk_live_ pk_test_ AAAAB3Nza AAAAC3Nza AAAAE2Vj MIIBIjAN MIGfMA0 MFkwEwYH age1 ssh- ecdsa- \
     sha1- sha256- sha384- sha512- sha256: SHA256: h1: arn: urn: bafy bafk k51q 12D3Koo req_ cus_ \
     msg_ toolu_ evt_ price_ prod_ acct_",
);

/// Whether `text` stands in for a secret: a variable, a template, a mask or an instruction to the
/// reader.
pub fn is_placeholder(text: &str) -> bool {
    text.contains(&REDACTED[..REDACTED.len() - 1])
        || is_variable(text)
        || is_template(text)
        || is_masked(text)
        || KEYWORDS.has(text.trim_end_matches(['!', '?']))
        || PLACEHOLDER_WORDS.any_in(text)
            && !randomness::is_random(text)
            && !text.contains(is_password_symbol)
}

/// `$TOKEN`, `$env:TOKEN`, `%TOKEN%`, `@password`, `:password`, `&str`. A password may start with
/// these signs too.
fn is_variable(text: &str) -> bool {
    let Some(name) = text.strip_prefix(['$', '%', '@', ':', '&', '*', '!', '+', '\\']) else {
        return false;
    };
    let name = name.trim_start_matches('$').trim_end_matches(['%', '@']);
    let is_name = name
        .chars()
        .all(|c| is_name_character(c) || ":>[]()/$%'".contains(c));
    let has_few_digits = name.bytes().filter(u8::is_ascii_digit).count() < 2;
    let is_constant = !has_lowercase(name) && (name.contains('_') || has_few_digits);
    is_name && (is_constant || has_few_digits && !randomness::is_random(name))
}

/// `${TOKEN}`, `{{ token }}`, `$(cat file)`, `<token>`, `[PAD]`, `%(password)s`, `ENC(…)`.
fn is_template(text: &str) -> bool {
    let starts_as_one = [
        "${", "$(", "{{", "#{", "%(", "%{", "<%", "<?", "<<", "ENC(", "ENC[", "{cipher}", "\\(",
    ];
    let is_bracketed = text.starts_with(['<', '{', '[', '(']);
    let is_closed = text.ends_with(['>', '}', ']', ')']);
    let has_field = text.contains('{') && text.contains('}') && !randomness::is_random(text);
    starts_as_one.iter().any(|start| text.starts_with(start))
        || is_bracketed && !(randomness::is_random(text) && has_digit(text))
        || is_closed && text.starts_with('<')
        || text.contains("${") && text.contains('}')
        || has_field
}

/// `********`, `sk-...`, `ghp_xxxxxxxx`, `00000000`. A key that is merely cut short shows too much
/// to count.
fn is_masked(text: &str) -> bool {
    const MASKS: Words = Words("*** ... … •• xxxxx XXXXX xxxx- XXXX-");
    let is_revealing = |part: &str| {
        let part = part.trim_matches(['x', 'X']);
        part.len() >= 24
            && !part.to_ascii_lowercase().contains("xxxxx")
            && randomness::is_random(part)
    };
    let has_mask = MASKS.iter().any(|mask| text.contains(mask));
    let is_blank = text
        .chars()
        .all(|c| matches!(c, 'x' | 'X' | '0') || !c.is_alphanumeric());
    is_blank || has_mask && !text.split(['*', '.', '…']).any(is_revealing)
}

/// Whether `text` is data of another sort: a location, a public key, a date, the name of an
/// algorithm.
pub fn is_other_data(text: &str) -> bool {
    text.contains("://")
        || text.chars().any(is_unspaced_letter)
        || text.starts_with("--")
        || is_path(text)
        || is_file_or_host(text)
        || is_date_or_version(text)
        || is_technical_term(text)
        || is_ticket(text)
        || is_pattern(text)
        || is_wallet_address(text)
        || PUBLIC_PREFIXES
            .iter()
            .any(|prefix| text.starts_with(prefix))
}

/// Base64 has slashes too, but no words between them.
fn is_path(text: &str) -> bool {
    let is_folder = |part: &str| part.len() >= 3 && !has_digit(part) && is_wordlike(part);
    let is_relative = ["./", "../", "~/", ".\\"]
        .iter()
        .any(|start| text.starts_with(start));
    let is_plain = text
        .chars()
        .all(|c| is_name_character(c) || "/\\:~@$*#".contains(c));
    let has_words = text.split(['/', '\\']).any(is_folder) || !randomness::is_random(text);
    is_relative || text.contains(['/', '\\']) && is_plain && has_words
}

fn is_wordlike(text: &str) -> bool {
    let is_in_ordinary_case = !text.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    is_in_ordinary_case && randomness::score(text) < 0
}

/// `server.key`, `auth.py:12`, `db.example.com`, `ann@example.com`.
fn is_file_or_host(text: &str) -> bool {
    let Some((stem, ending)) = text.rsplit_once('.') else {
        return false;
    };
    let ending = leading(ending, |c| c != ':');
    let is_plain = stem
        .chars()
        .all(|c| is_name_character(c) || "@+/*".contains(c));
    is_plain
        && !has_uppercase(ending)
        && (FILE_EXTENSIONS.has(ending) || TOP_LEVEL_DOMAINS.has(ending))
}

/// `2027-01-31T10:00:00Z`, `1.2.3`, `10.0.0.1:22`, `8-64`, `#1234`.
fn is_date_or_version(text: &str) -> bool {
    let is_numeric = text
        .chars()
        .all(|c| c.is_ascii_digit() || ".,:-/+%#^~<>=TZv".contains(c));
    let is_grouped_code = text.split('-').count() >= 2
        && text
            .split('-')
            .all(|part| part.len() >= 4 && is_number(part));
    is_numeric && !is_number(text) && !is_grouped_code
}

/// `argon2id`, `AES-256-GCM`, `Uint8Array`, `30min`.
fn is_technical_term(text: &str) -> bool {
    let is_plain = text.chars().all(|c| is_name_character(c) || c == '/');
    let has_short_numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .all(|number| number.len() <= 5);
    let is_spelled_out =
        words(text).count() == 1 || words(text).any(|word| word.len() > 1) || text.contains('-');
    let has_words = words(text).next().is_some();
    is_plain
        && has_short_numbers
        && has_words
        && is_spelled_out
        && words(text).all(|word| TECHNICAL_WORDS.has(word))
}

/// A private key of the same form is longer.
fn is_wallet_address(text: &str) -> bool {
    text.len() == 42 && text.starts_with("0x") && randomness::is_hex(text)
}

/// `AUTH-1234`.
fn is_ticket(text: &str) -> bool {
    let Some((project, number)) = text.split_once('-') else {
        return false;
    };
    project.bytes().all(|byte| byte.is_ascii_uppercase()) && is_number(number) && number.len() <= 5
}

/// A regular expression.
fn is_pattern(text: &str) -> bool {
    const SIGNS: Words =
        Words(r"a-z] a-zA-Z A-Z] 0-9] [a-z [A-Z [0-9 (?= (?: (.* (.+ \d+ \d{ \w+ \s* \S+ /^[ .{");
    SIGNS.iter().any(|sign| text.contains(sign))
}

/// Whether `text`, which has no quotes around it, is an expression: `req.body.password`, `read(`,
/// `Option<String>`.
pub fn is_code(text: &str) -> bool {
    let text = text.trim_start_matches(['&', '*', '!', '(', '$', '@']);
    let first = leading(text, |c| c.is_ascii_alphanumeric() || c == '_');
    let rest = &text[first.len()..];
    let operators = [".", "(", "[", "<", "{", "::", "->", "?.", "!(", "![", "!."];
    if !operators.iter().any(|operator| rest.starts_with(operator))
        || first.starts_with(|c: char| c.is_ascii_digit())
    {
        return false;
    }
    let is_member_a_number = rest
        .strip_prefix('.')
        .is_some_and(|member| member.starts_with(|c: char| c.is_numeric()));
    if is_member_a_number && rest.len() > 2 {
        return false;
    }
    let has_long_suffix = rest
        .rsplit_once(['-', '.'])
        .is_some_and(|(_, suffix)| suffix.len() >= 2 && is_number(suffix));
    let has_odd_symbol = rest.contains(['#', '@', '%', '^', '~']) || has_long_suffix;
    let is_call = text.ends_with(['(', '[']) || text.ends_with("()");
    let speaks_of_a_secret = words(text).any(|word| word.len() > 2 && labels::is_label_word(word));
    let bar = if is_call || speaks_of_a_secret {
        20
    } else {
        4 + text.len() as i32 / 6
    };
    !has_odd_symbol && randomness::score(text) < bar
}
