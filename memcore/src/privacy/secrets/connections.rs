//! Secrets in what says where to connect: URLs, data source names, webhooks and lines of password
//! files.

use super::judge::{self, Look};
use super::scan::{
    self, REACH, Words, has_uppercase, is_name_character, is_number, leading, trailing,
};
use super::value::Value;
use super::{Findings, REDACTED, randomness};
use crate::base::text::{has_digit, head, tail};

const PASSWORD_IN_URL: &str = "password in a URL";
const PASSWORD_FILE: &str = "line of a password file";

/// A URL with one of these in its host or as a folder is one that anybody who has it can use.
const WEBHOOK_WORDS: Words = Words(
    "hook hooks webhook webhooks webhookb incomingwebhook ifttt ping ftqq infura alchemy quiknode \
     trigger reset reset-password password-reset magic-link",
);

/// Finds the secrets in every URL, data source name and line of a password file.
pub fn find<'a>(text: &'a str, findings: &mut Findings<'a>) {
    for (at, _) in text.match_indices('@') {
        find_before_host(&text[..at], &text[at + 1..], findings);
        find_after_address(&text[at + 1..], findings);
    }
    for (at, _) in text.match_indices(':') {
        let before = &text[..at];
        let after = &text[at + 1..];
        match after.bytes().next() {
            Some(b'/') => find_in_webhook(before, after, findings),
            Some(b'$' | b'{') => find_password_hash(after, findings),
            Some(b' ') if after.starts_with(" $") => find_password_hash(&after[1..], findings),
            Some(b'0'..=b'9' | b'*') => find_after_port(before, after, findings),
            _ => {}
        }
    }
}

/// Finds the password in what stands before an `@`.
fn find_before_host<'a>(before: &'a str, host: &str, findings: &mut Findings<'a>) {
    if !host.starts_with(|c: char| c.is_alphanumeric() || "[(/${<%_".contains(c)) {
        return;
    }
    let word = trailing(tail(before, REACH), |c| {
        !c.is_whitespace() && c != '"' && !scan::is_unspaced_letter(c)
    });
    if word.matches('@').count() > 4 {
        return;
    }
    let password = match word.rsplit_once("://") {
        Some((_, user_info)) => password_in_url(user_info),
        None => password_in_dsn(word, host),
    };
    if let Some(password) = password {
        findings.add(PASSWORD_IN_URL, password);
    }
}

/// `ann@example.com:…`, as in the password map of a mail server. `scp` has a path there.
fn find_after_address<'a>(after_at: &'a str, findings: &mut Findings<'a>) {
    let host = leading(head(after_at, 64), is_name_character);
    let Some(rest) = after_at[host.len()..]
        .strip_prefix(':')
        .filter(|_| host.contains('.'))
    else {
        return;
    };
    let password = Value::bare(rest).text;
    if password.len() >= 8 && randomness::is_random(password) && judge::has_password_mix(password) {
        findings.add(PASSWORD_FILE, password);
    }
}

/// `ann:…` of `postgres://ann:…@host`, or a token that stands in the place of the user.
fn password_in_url(user_info: &str) -> Option<&str> {
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    if user.contains(['/', '?', ',', '['])
        || starts_with_port(password)
        || has_passed_the_host(password)
    {
        return None;
    }
    if password != user
        && judge::look(Value::literal(password)) >= Look::Plain
        && password != "x-oauth-basic"
    {
        return Some(password);
    }
    let look = judge::look(Value::literal(user));
    (look == Look::Generated || look == Look::Strong && judge::has_password_mix(user))
        .then_some(user)
}

/// In `http://localhost:8080/@ann`, the colon is the port's.
fn starts_with_port(text: &str) -> bool {
    let digits = leading(text, |c| c.is_ascii_digit());
    (2..=5).contains(&digits.len()) && text[digits.len()..].starts_with(['/', '?', ',', ';'])
}

/// A password may have an `@` in it, and so may the path or the query after the host.
fn has_passed_the_host(password: &str) -> bool {
    let Some((_, rest)) = password.split_once('@') else {
        return false;
    };
    let host = leading(rest, |c| is_name_character(c) || c == ':');
    password.starts_with(REDACTED)
        || !has_uppercase(host) && rest[host.len()..].starts_with(['/', ',', '\''])
}

/// `ann:…@tcp(host)` in Go, `ann/…@host` in Oracle, and `ann:…@host` anywhere.
fn password_in_dsn<'a>(word: &'a str, host: &str) -> Option<&'a str> {
    let word = word
        .rsplit_once("jdbc:oracle:thin:")
        .map_or(word, |(_, rest)| rest);
    let (start, password) = word.split_once([':', '/'])?;
    let user = trailing(start, is_name_character);
    if user.is_empty() || Words("mailto npm sip").has(user) || host.starts_with("sha256:") {
        return None;
    }
    let look = judge::look(Value::literal(password));
    let is_go = host.starts_with("tcp(") || host.starts_with("unix(") || host.starts_with('/');
    let has_port =
        leading(head(host, 64), |c| is_name_character(c) || "/:".contains(c)).contains(":1521");
    let is_mixed =
        look >= Look::Strong && (has_uppercase(password) || judge::has_password_mix(password));
    let is_package = password.contains('/')
        || host.starts_with(|c: char| c.is_ascii_digit()) && !has_uppercase(password);
    ((is_go || has_port) && look >= Look::Plain || is_mixed && !is_package).then_some(password)
}

/// Takes the path of a webhook from its first random part on.
fn find_in_webhook<'a>(scheme: &str, after_scheme: &'a str, findings: &mut Findings<'a>) {
    let Some(rest) = after_scheme.strip_prefix("//") else {
        return;
    };
    let url = leading(head(rest, REACH), |c| {
        c.is_ascii_alphanumeric() || "-_./@:=%".contains(c)
    });
    let url = url.trim_end_matches(['.', ':']);
    let Some((host, path)) = url.split_once('/') else {
        return;
    };
    let is_random =
        |part: &&str| randomness::is_random(part) && (part.len() >= 12 || has_digit(part));
    let is_webhook_folder =
        |folder: &str| WEBHOOK_WORDS.has(folder.trim_end_matches(char::is_numeric));
    let mut parts = path.split('/');
    let is_stream = scheme.ends_with("rtmp") || scheme.ends_with("rtmps");
    if !is_stream && !WEBHOOK_WORDS.any_in(host) && !parts.by_ref().any(is_webhook_folder) {
        return;
    }
    if let Some(first) = parts.find(is_random) {
        findings.add("webhook", &path[scan::offset(path, first)..]);
    }
}

/// `ann:$apr1$…` in `.htpasswd` and `/etc/shadow`. A hash is enough to guess a password at leisure.
fn find_password_hash<'a>(after_user: &'a str, findings: &mut Findings<'a>) {
    const SCHEMES: Words =
        Words("$apr1$ $1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $argon2 $$apr1$$ $$2y$$ {SHA} {SSHA}");
    if !SCHEMES.iter().any(|scheme| after_user.starts_with(scheme)) {
        return;
    }
    let hash = leading(Value::bare(after_user).text, |c| c != ':');
    if hash.len() >= 16 && randomness::is_random(hash) && !hash.contains("...") {
        findings.add(PASSWORD_FILE, hash);
    }
}

/// `host:5432:shop:ann:…` in `.pgpass`, and `host:8080:ann:…` in a list of proxies.
fn find_after_port<'a>(before: &str, after_host: &'a str, findings: &mut Findings<'a>) {
    let port = leading(head(after_host, 6), |c| c.is_ascii_digit() || c == '*');
    let Some(rest) = after_host[port.len()..].strip_prefix(':') else {
        return;
    };
    if port != "*" && !(is_number(port) && port.len() >= 4) {
        return;
    }
    let host = trailing(tail(before, REACH), |c| {
        is_name_character(c) || "*/".contains(c)
    });
    let is_field =
        |field: &str| !field.is_empty() && field.chars().all(|c| is_name_character(c) || c == '*');
    let fields: Vec<_> = Value::bare(rest).text.splitn(3, ':').collect();
    let Some((password, names)) = fields.split_last() else {
        return;
    };
    let is_in_ipv6_address = before[..before.len() - host.len()].ends_with(':');
    if host.is_empty() || host.contains('/') || is_in_ipv6_address {
        return;
    }
    if names.is_empty() || !names.iter().all(|name| is_field(name)) {
        return;
    }
    let least = if port == "5432" && names.len() == 2 {
        Look::Plain
    } else {
        Look::Strong
    };
    if !names.iter().any(|name| is_number(name)) && judge::look(Value::literal(password)) >= least {
        findings.add(PASSWORD_FILE, password);
    }
}
