//! Runs the model-labelled cases of `tests/cases/secrets.jsonl`, and checks what must hold for any
//! text.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use super::vendors::VENDORS;
use super::{REDACTED, Removed, redact};

const CASES: &str = include_str!("../../../../tests/cases/secrets.jsonl");

/// A text, and the shape of the secret that takes the place of `{secret}`. A harmless text has no
/// shape.
struct Case {
    text: String,
    shape: Option<String>,
}

impl Case {
    fn parse(line: &str) -> Self {
        let case: Value = serde_json::from_str(line).unwrap();
        Self {
            text: case["text"].as_str().unwrap().into(),
            shape: case["shape"].as_str().map(Into::into),
        }
    }
}

fn cases() -> impl Iterator<Item = Case> {
    CASES.lines().map(Case::parse)
}

/// In a shape, `a`, `A`, `9` and `f` stand for a random small letter, capital, digit and hex digit.
fn draw(shape: &str, random: &mut Rng) -> String {
    let draw_one = |c| match c {
        'a' => random.lowercase(),
        'A' => random.uppercase(),
        '9' => random.digit(10),
        'f' => random.digit(16),
        other => other,
    };
    shape.chars().map(draw_one).collect()
}

fn redacted(text: &str) -> (String, Removed) {
    let mut text = text.to_owned();
    let mut removed = Removed::new();
    redact(&mut text, &mut removed);
    (text, removed)
}

/// Whether six characters in a row of `secret` are in `text`.
fn leaks(secret: &str, text: &str) -> bool {
    secret
        .as_bytes()
        .windows(6)
        .any(|piece| text.as_bytes().windows(6).any(|other| other == piece))
}

#[test]
fn secrets_are_caught() {
    const DRAWS: usize = 20;
    let mut random = Rng::with_seed(1);
    let mut drawn = 0;
    let mut missed = 0;
    for case in cases() {
        let Some(shape) = &case.shape else { continue };
        let secrets = (0..DRAWS).map(|_| draw(shape, &mut random));
        let leaked = secrets
            .filter(|secret| leaks(secret, &redacted(&case.text.replace("{secret}", secret)).0))
            .count();
        // Now and then, a few random letters spell something like a word.
        assert!(leaked <= DRAWS / 2, "{}", case.text);
        drawn += DRAWS;
        missed += leaked;
    }
    assert!(missed * 50 < drawn, "{missed} of {drawn}");
}

/// A shape gives random letters, while people choose words.
#[test]
fn passwords_made_of_words_are_caught() {
    let passwords = [
        "hunter22",
        "Summer2027!",
        "P@ssw0rd",
        "admin123",
        "Welcome#1",
        "correct-horse-battery",
        "123456",
    ];
    let texts = [
        "DB_PASSWORD=~",
        "password: ~",
        "{\"password\": \"~\"}",
        "the password is ~",
        "密码是~",
        "ftp://ann:~@host",
    ];
    for password in passwords {
        for text in texts {
            assert_eq!(
                redacted(&text.replace('~', password)).0,
                text.replace('~', REDACTED)
            );
        }
    }
    for passphrase in ["correct horse battery staple", "Q7 horse battery"] {
        assert_eq!(
            redacted(&format!("password = '{passphrase}'")).0,
            format!("password = '{REDACTED}'")
        );
    }
}

#[test]
fn harmless_texts_are_spared() {
    for case in cases().filter(|case| case.shape.is_none()) {
        assert_eq!(redacted(&case.text), (case.text, Removed::new()));
    }
}

#[test]
fn every_prefix_of_a_vendor_matches_its_sample() {
    for vendor in &VENDORS {
        for prefix in vendor.prefixes.iter() {
            let body = vendor.sample.replace('~', "Q7zK2mX9vB4q");
            let (text, removed) = redacted(&format!("用{prefix}{body}吧"));
            assert_eq!(text, format!("用{REDACTED}吧"));
            assert_eq!(removed, [vendor.kind].into(), "{prefix}");
        }
    }
}

#[test]
fn only_the_secret_goes_and_its_kind_is_named() {
    for (kind, sample) in [
        ("assigned secret", "password=\"~\" user=ann"),
        ("assigned secret", "Server=db;Password=~;User Id=sa"),
        ("assigned secret", "https://example.com/a?token=~&page=2"),
        ("stated secret", "The password is ~. Thanks"),
        ("stated secret", "密码是~，别忘了"),
        (
            "password in a URL",
            "postgres://ann:~@db/shop?as=ann@example.com",
        ),
        ("password in a command", "mysql -u root -p~ shop"),
        ("secret in a call", "login(\"ann\", \"~\")"),
        ("secret in a table", "name,password,role\nann,~,admin"),
        ("line of a password file", "db:5432:shop:ann:~"),
        (
            "authorization header",
            "-H 'Authorization: Basic ~' localhost",
        ),
        ("cookie", "Cookie: sid=~; theme=dark"),
    ] {
        let expected = (sample.replace('~', REDACTED), [kind].into());
        assert_eq!(redacted(&sample.replace('~', "Q7zK2mX9vB4q")), expected);
    }
}

#[test]
fn a_long_secret_goes_whole() {
    let body = draw(&"aA9aA".repeat(400), &mut Rng::with_seed(2));
    for sample in [
        "TOKEN=~ next",
        "{\"secret\": \"~\"}",
        "Bearer ~",
        "ghp_~",
        "eyJ~.eyJ~.~",
    ] {
        assert!(
            !leaks(&body, &redacted(&sample.replace('~', &body)).0),
            "{sample}"
        );
    }
}

#[test]
fn the_text_after_a_key_that_was_cut_off_is_kept() {
    let line = draw(&"aA9A".repeat(16), &mut Rng::with_seed(3));
    let text = format!("-----BEGIN RSA PRIVATE KEY-----\n{line}\n{line}\nWhy is it refused?");
    assert_eq!(redacted(&text).0, format!("{REDACTED}\nWhy is it refused?"));
}

/// Pieces of the cases, cut anywhere and joined by awkward characters.
fn jumble(texts: &[String], random: &mut Rng) -> String {
    const JOINTS: [&str; 12] = [
        "",
        " ",
        "\n",
        "\r\n",
        "\"",
        "'",
        "\\",
        "é",
        "İ",
        "密",
        "👩‍🔬",
        REDACTED,
    ];
    let mut jumble = String::new();
    for _ in 0..random.usize(1..8) {
        let text = &texts[random.usize(..texts.len())];
        let start = text.floor_char_boundary(random.usize(..text.len()) / 2);
        let end = text.floor_char_boundary(start + random.usize(..2 * text.len()));
        jumble += &text[start..end];
        jumble += JOINTS[random.usize(..JOINTS.len())];
    }
    jumble
}

#[test]
fn redacting_twice_changes_nothing_more() {
    let mut random = Rng::with_seed(4);
    let fill = |case: Case| {
        case.text.replace(
            "{secret}",
            &draw(&case.shape.unwrap_or_default(), &mut random),
        )
    };
    let texts: Vec<_> = cases().map(fill).collect();
    for _ in 0..5000 {
        let text = jumble(&texts, &mut random);
        let (once, _) = redacted(&text);
        assert_eq!(redacted(&once), (once, Removed::new()), "{text:?}");
    }
}

#[test]
fn repetition_takes_linear_time() {
    for piece in [
        "key=",
        "password ",
        "a:b@",
        "://",
        "pw,pw\n",
        "token:\n- ",
        "-----BEGIN PRIVATE KEY",
        "密码",
        "sk-",
    ] {
        let text = piece.repeat((1 << 17) / piece.len());
        let start = Instant::now();
        redacted(&text);
        assert!(start.elapsed() < Duration::from_secs(5), "{piece}");
    }
}
