//! Passwords that a command takes by a short flag, by position or on its standard input.
//! Flags such as `--password` are [assignments](super::assignments).

use super::judge::{self, Look};
use super::scan::{self, BLANKS, Name, REACH, Words, is_number, skip_blanks};
use super::value::Value;
use super::{Findings, REDACTED, labels};
use crate::base::text::tail;

const KIND: &str = "password in a command";

/// The letter of a flag, and the programs or subcommands in which it gives a password.
const PASSWORD_FLAGS: [(char, Words); 7] = [
    (
        'p',
        Words(
            "mongo mongosh mongodump mongorestore mongoexport mongoimport sshpass login cqlsh \
             cypher-shell 7z 7za rar unrar rabbitmqadmin smbmap evil-winrm useradd unlock-keychain \
             create-keychain",
        ),
    ),
    (
        'P',
        Words("sqlcmd bcp osql isql tsql zip unzip ipmitool mosquitto_pub mosquitto_sub import"),
    ),
    ('a', Words("redis-cli valkey-cli keydb-cli redis-benchmark")),
    (
        'w',
        Words(
            "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password \
             beeline",
        ),
    ),
    ('k', Words("openssl nuget")),
    ('N', Words("ssh-keygen")),
    ('c', Words("snmpwalk snmpget")),
];

/// In these, the password touches its flag: `-p shop` asks for one and opens the database `shop`.
const MYSQL_PROGRAMS: Words =
    Words("mysql mysqldump mysqladmin mysqlimport mysqlsh mysqlcheck mariadb mariadb-dump");

/// Programs that take a user and a password in one argument.
const CLIENTS: Words = Words("curl http https xh etcdctl smbclient rpcclient lftp ab");

/// Programs and flags that read a secret from a pipe.
const READERS: Words = Words(
    "password-stdin with-token chpasswd passwd smbpasswd login secret kinit cryptsetup \
     passphrase-fd openconnect keyring vncpasswd",
);

/// Finds the password that `name` leads to, if it is a flag or a program.
pub fn find<'a>(name: Name<'a>, findings: &mut Findings<'a>) {
    let text = findings.text;
    let password = if name.is_flag() {
        after_short_flag(name, text)
            .or_else(|| after_user(name, text))
            .or_else(|| as_value_of_secret(name))
    } else {
        match name.text {
            "echo" | "printf" => piped(name),
            "ConvertTo-SecureString"
            | "htpasswd"
            | "mosquitto_passwd"
            | "add_user"
            | "change_password"
            | "wpa_passphrase"
            | "SETUSER"
            | "AUTH"
            | "net"
            | "mc"
            | "vault"
            | "cargo" => by_position(name),
            "sqlplus" | "sqlldr" | "impdp" | "expdp" | "rman" | "conn" | "CONNECT" => {
                oracle_login(name)
            }
            "send" if speaks_of_a_secret(tail(name.before, REACH)) => typed_by_expect(name),
            "p" | "P" => after_windows_flag(name),
            _ => None,
        }
    };
    if let Some(password) = password {
        findings.add(KIND, password);
    }
}

/// The words of the command that `before` ends in, which may have begun on an earlier line.
fn command_so_far(before: &str) -> impl Iterator<Item = &str> {
    let near = tail(before, REACH);
    let line_breaks = near.rmatch_indices('\n').map(|(at, _)| at);
    let mut ends = line_breaks.filter(|at| !near[..*at].trim_end().ends_with(['\\', '`', '^']));
    let line = &near[ends.next().unwrap_or(0)..];
    let words = line
        .split_whitespace()
        .rev()
        .take_while(|word| !matches!(*word, "|" | "&&" | "||" | ";"));
    words.map(|word| {
        scan::trailing(
            word.trim_end_matches([',', '"', '\'']),
            scan::is_name_character,
        )
    })
}

fn runs(programs: Words, flag: Name) -> bool {
    command_so_far(flag.before).any(|word| programs.has(word.trim_end_matches(".exe")))
}

/// The argument of a flag whose name ends where `rest` starts. It may be the next string of a list.
fn argument(rest: &str) -> Value<'_> {
    let rest = rest
        .strip_prefix("\",")
        .or_else(|| rest.strip_prefix("',"))
        .unwrap_or(rest);
    Value::read(skip_blanks(rest.strip_prefix('=').unwrap_or(rest)))
}

/// `mysql -p…`, `redis-cli -a …`.
fn after_short_flag<'a>(flag: Name<'a>, text: &'a str) -> Option<&'a str> {
    let letter = flag
        .text
        .chars()
        .next()
        .filter(|_| !flag.before.ends_with("--"))?;
    let (_, programs) = PASSWORD_FLAGS.iter().find(|(known, _)| *known == letter)?;
    let rest = &text[flag.before.len() + 1..];
    let is_attached = !rest.starts_with(BLANKS);
    let value = argument(rest);
    if value.text.starts_with('-') || is_port(value.text) {
        return None;
    }
    let look = judge::look(value);
    let is_mysql = letter == 'p' && runs(MYSQL_PROGRAMS, flag);
    let is_password = if is_mysql && is_attached {
        look >= Look::Plain
    } else if is_mysql || runs(*programs, flag) {
        look >= Look::Weak
            || look == Look::Plain && !is_attached && !is_mysql && is_in_command(value)
    } else if letter == 'k' {
        look == Look::Generated && !is_attached && !judge::could_be_an_id(value.text)
    } else {
        matches!(letter, 'p' | 'P') && look >= Look::Strong && judge::has_password_mix(value.text)
    };
    is_password.then_some(value.text)
}

/// `xfreerdp /p:…`. MSBuild has `/p:Name=value`.
fn after_windows_flag(flag: Name<'_>) -> Option<&str> {
    let value = Value::read(flag.after.strip_prefix([':', ' '])?);
    let is_password = flag.before.ends_with(" /")
        && !value.text.contains('=')
        && judge::look(value) >= Look::Weak;
    is_password.then_some(value.text)
}

/// Tells `sshpass -p swordfish ssh host` from "sshpass -p takes the password".
fn is_in_command(value: Value) -> bool {
    let next = scan::first_line(value.after).trim_start();
    value.is_literal && !value.text.contains(' ')
        || next.is_empty()
        || next.starts_with('-')
        || next.starts_with("ssh")
}

/// `3306`, `8080:80`, `127.0.0.1:53:53/udp`.
fn is_port(text: &str) -> bool {
    let text = text.trim_end_matches("/tcp").trim_end_matches("/udp");
    text.split([':', '.'])
        .all(|part| is_number(part) && part.len() <= 5)
}

/// `curl -u ann:…`, `smbclient -U ann%…`.
fn after_user<'a>(flag: Name<'a>, text: &'a str) -> Option<&'a str> {
    let is_long = flag.before.ends_with("--");
    let rest = match flag.text {
        "user" | "proxy-user" | "auth" | "a" | "A" => flag.after,
        cluster if !is_long && cluster.ends_with('u') && flag.after.starts_with(' ') => flag.after,
        short if !is_long && short.starts_with(['u', 'U']) => &text[flag.before.len() + 1..],
        _ => return None,
    };
    let pair = argument(rest);
    let (user, password) = pair.text.split_once([':', '%', ','])?;
    if user.starts_with('+') {
        // The format of `date -u +%Y`.
        return None;
    }
    let least = if runs(CLIENTS, flag) {
        Look::Plain
    } else {
        Look::Strong
    };
    if password.is_empty() || password == "X" {
        // Some services take a key in the place of the user.
        return (judge::look(Value::literal(user)) == Look::Generated).then_some(user);
    }
    let is_password = !password.starts_with("//") && judge::look(Value::literal(password)) >= least;
    is_password.then_some(password)
}

/// `gh secret set NAME --body …`, `aws ssm put-parameter --name /db/password --value …`.
fn as_value_of_secret(flag: Name<'_>) -> Option<&str> {
    if !Words("value body b data secret-string").has(flag.text) {
        return None;
    }
    let value = argument(flag.after);
    let is_secret =
        judge::look(value) >= Look::Weak && command_so_far(flag.before).any(speaks_of_a_secret);
    (is_secret && !value.text.contains(' ')).then_some(value.text)
}

/// `echo … | docker login --password-stdin`, `echo ann:… | chpasswd`, `echo … > token.txt`.
fn piped(echo: Name<'_>) -> Option<&str> {
    let line = scan::first_line(echo.after);
    let (printed, reader) = [" |", " >", "|"]
        .into_iter()
        .find_map(|operator| line.split_once(operator))?;
    let value = arguments(printed).last()?;
    let is_encoded = reader.trim() == "base64";
    let password = match value.text.split_once(':') {
        Some((_, password)) if is_encoded || reader.contains("chpasswd") => {
            Value::literal(password)
        }
        _ => value,
    };
    let look = judge::look(password);
    let is_reader = |word: &str| READERS.has(word.trim_start_matches('-'));
    let is_password = if reader.contains("sudo -S")
        || reader.split(' ').any(is_reader) && !reader.contains("grep")
    {
        look >= Look::Plain
    } else {
        let is_likely =
            speaks_of_a_secret(reader) || is_encoded && judge::has_password_mix(password.text);
        is_likely && look >= Look::Strong && !password.text.contains('\\')
    };
    is_password.then_some(password.text)
}

fn speaks_of_a_secret(text: &str) -> bool {
    scan::words(text).any(labels::is_label_word)
}

/// `htpasswd -b file ann …`, `net user ann … /add`, `AUTH …`: the last argument that looks like a
/// password.
fn by_position(program: Name<'_>) -> Option<&str> {
    let line = scan::first_line(program.after).strip_prefix(' ')?;
    let least = match (program.text, line.split(' ').next()?) {
        ("net", "use" | "user") | ("vault", "login" | "operator") | ("mc", "alias" | "config") => {
            Look::Weak
        }
        ("cargo", "login") => Look::Generated,
        ("net" | "vault" | "mc" | "cargo", _) => return None,
        ("AUTH" | "SETUSER", _) => Look::Strong,
        _ => Look::Weak,
    };
    if line.contains(REDACTED) {
        return None;
    }
    let candidates = arguments(line).take(6).map(|value| Value {
        text: value.text.trim_start_matches('>'),
        ..value
    });
    candidates
        .filter(|value| judge::look(*value) >= least)
        .last()
        .map(|value| value.text)
}

/// `sqlplus ann/…`.
fn oracle_login(program: Name<'_>) -> Option<&str> {
    let line = scan::first_line(program.after).strip_prefix(' ')?;
    let (user, rest) = arguments(line)
        .take(2)
        .find_map(|argument| argument.text.split_once('/'))?;
    let password = rest
        .rsplit_once('@')
        .map_or(rest, |(password, _)| password)
        .trim_matches('"');
    let least = if rest.contains('@') {
        Look::Plain
    } else {
        Look::Weak
    };
    (!user.is_empty() && judge::look(Value::literal(password)) >= least).then_some(password)
}

/// `send "…\r"`, after a prompt for a password.
fn typed_by_expect(send: Name<'_>) -> Option<&str> {
    let typed = arguments(scan::first_line(send.after)).next()?.text;
    let password = typed
        .strip_suffix("\\r")
        .or_else(|| typed.strip_suffix("\\n"))?;
    (judge::look(Value::literal(password)) >= Look::Weak).then_some(password)
}

/// The arguments at the start of `line`, without the flags.
fn arguments(mut line: &str) -> impl Iterator<Item = Value<'_>> {
    let all = std::iter::from_fn(move || {
        let value = Value::read(skip_blanks(line));
        line = value.after.trim_start_matches([':', '.', '\\']);
        Some(value).filter(|value| !value.text.is_empty())
    });
    all.filter(|value| !value.text.starts_with('-'))
}
