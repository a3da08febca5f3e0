//! Keys and tokens that are known by how they start.

use super::scan::{self, Name, Words, has_lowercase, leading, trailing};
use super::value::JUDGED_LENGTH;
use super::{Findings, harmless, randomness};
use crate::base::text::{has_digit, head, tail};

/// No key is shorter than this, its prefix included.
const SHORTEST_KEY: usize = 16;

/// One form of key: a prefix, and a random body.
pub struct Vendor {
    pub kind: &'static str,
    pub prefixes: Words,
    body: Body,
    /// A body that must be found after each of the prefixes. `~` stands for 12 random letters and
    /// digits.
    #[cfg_attr(not(test), expect(dead_code))]
    pub sample: &'static str,
}

enum Body {
    /// At least so many letters, digits, `-` and `_`.
    Token(usize),
    /// The same, in parts with dots between them.
    Dotted(usize),
    /// At least so many letters and digits. For prefixes that are too short to mean much.
    Alphanumeric(usize),
    /// Just so many capitals and digits.
    Capitals(usize),
}

const fn vendor(
    kind: &'static str,
    prefixes: &'static str,
    body: Body,
    sample: &'static str,
) -> Vendor {
    Vendor {
        kind,
        prefixes: Words(prefixes),
        body,
        sample,
    }
}

const ACCESS_TOKEN: &str = "access token";

pub const VENDORS: [Vendor; 20] = [
    vendor("API key", "sk-", Body::Token(20), "ant-api03-~~~"),
    vendor(
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
        Body::Token(20),
        "~~~",
    ),
    vendor(
        "GitLab token",
        "glpat- glrt- gldt- glptt- glcbt- gloas- glagent- GR1348941",
        Body::Dotted(20),
        "~~",
    ),
    vendor(
        "AWS key",
        "AKIA ASIA",
        Body::Capitals(16),
        "Q7Q7Q7Q7Q7Q7Q7Q7",
    ),
    vendor("Google key", "AIza GOCSPX-", Body::Token(20), "~~~"),
    vendor("Google key", "ya29.", Body::Dotted(20), "~.~~"),
    vendor(
        "Slack token",
        "xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-",
        Body::Token(12),
        "1-22-~~",
    ),
    vendor(
        "Stripe key",
        "sk_live_ sk_test_ rk_live_ rk_test_ whsec_",
        Body::Token(12),
        "~~",
    ),
    vendor("SendGrid key", "SG.", Body::Dotted(32), "~~.~~~"),
    vendor("team token", "memcore_", Body::Alphanumeric(48), "~~~~"),
    // Models and the services around them.
    vendor(
        "API key",
        "xai- pplx- nvapi- tvly- csk- lsv2_ pcsk_ jina_ ABSK",
        Body::Token(28),
        "~~~",
    ),
    vendor(
        "API key",
        "hf_ gsk_ r8_ fw_ fc- sk_ key- tgp_v1_",
        Body::Alphanumeric(30),
        "~~~",
    ),
    // Package registries.
    vendor(
        ACCESS_TOKEN,
        "dckr_pat_ dckr_oat_ pypi-Ag rubygems_ AKCp cmVmdGtu CLOJARS_",
        Body::Token(24),
        "~~~",
    ),
    vendor(ACCESS_TOKEN, "npm_ oy2", Body::Alphanumeric(30), "~~~"),
    // Clouds, hosts and databases.
    vendor(ACCESS_TOKEN, "LTAI AKID AKLT", Body::Alphanumeric(12), "~~"),
    vendor(
        ACCESS_TOKEN,
        "dop_v1_ doo_v1_ dor_v1_ sbp_ nfp_ fo1_ fm2_ pscale_ AVNS_ HRKU- tskey-",
        Body::Token(16),
        "~~",
    ),
    vendor(
        ACCESS_TOKEN,
        "dapi rnd_ napi_ pul- vcp_ sqp_ squ_ sqa_ bkua_",
        Body::Alphanumeric(24),
        "~~~",
    ),
    // Stores of secrets.
    vendor(
        ACCESS_TOKEN,
        "hvs. hvb. dp.st. dp.pt. dp.ct. atlasv1. AGE-SECRET-KEY- ops_eyJ",
        Body::Dotted(20),
        "~~~",
    ),
    // Monitoring, planning, shops and mail.
    vendor(
        ACCESS_TOKEN,
        "glsa_ glc_ sntrys_ sntryu_ NRAK- NRII- phx_ lin_api_ ATATT ATBB figd_ PMAK- CFPAT- shpat_ \
         shpss_ shpca_ shppa_ sq0atp- sq0csp- xkeysib- xsmtpsib- pat-na1- pat-eu1- CCIPAT_",
        Body::Token(20),
        "~~~",
    ),
    vendor(
        ACCESS_TOKEN,
        "ntn_ secret_ EAAA EAAB EAAC EAAG",
        Body::Alphanumeric(40),
        "~~~~",
    ),
];

/// Words by which a vendor that is not listed marks its keys: `acme_live_…`, `acme_pat_…`.
const MARKERS: Words = Words("live sk pat secret token apikey api");

/// Finds the key in `name`, if it has a known prefix or form, or a marker before its random part.
pub fn find<'a>(name: Name<'a>, findings: &mut Findings<'a>) {
    if name.text.len() < SHORTEST_KEY {
        return;
    }
    let run = leading(name.text, |c| c.is_ascii());
    if run.len() < SHORTEST_KEY || !could_be_a_body(run) {
        return;
    }
    if let Some((kind, key)) =
        key_with_prefix(name.before, run).or_else(|| key_of_other_form(name.before, run))
    {
        findings.add(kind, key);
    }
}

/// A prefix may start the run, or any of its first parts.
fn key_with_prefix<'a>(before: &str, run: &'a str) -> Option<(&'static str, &'a str)> {
    // The `n` of `\n` and the `D` of `%3D` belong to what is before.
    let first =
        usize::from(before.ends_with('\\') || before.ends_with("%3") || before.ends_with("%2"));
    let others = run
        .match_indices(['-', '_', '.'])
        .map(|(at, _)| at + 1)
        .take(8);
    let mut rests = [first]
        .into_iter()
        .chain(others)
        .map(|start| head(&run[start..], JUDGED_LENGTH));
    rests.find_map(key_at_start)
}

fn key_of_other_form<'a>(before: &str, run: &'a str) -> Option<(&'static str, &'a str)> {
    if let Some(token) = json_web_token(run) {
        Some(("JWT", token))
    } else if is_telegram_token(before, run) {
        Some(("Telegram token", run))
    } else {
        (is_discord_token(run) || is_azure_secret(before, run) || has_marker(run))
            .then_some((ACCESS_TOKEN, run))
    }
}

fn key_at_start(text: &str) -> Option<(&'static str, &str)> {
    if text.len() < SHORTEST_KEY {
        return None;
    }
    VENDORS.iter().find_map(|vendor| {
        let prefix = vendor
            .prefixes
            .iter()
            .find(|prefix| text.starts_with(prefix))?;
        let body = vendor.body.read(&text[prefix.len()..])?;
        Some((vendor.kind, &text[..prefix.len() + body.len()]))
    })
}

impl Body {
    /// The body at the start of `text`, if it has this form.
    fn read<'a>(&self, text: &'a str) -> Option<&'a str> {
        let alphanumeric = leading(text, |c| c.is_ascii_alphanumeric());
        let (body, shortest) = match *self {
            Body::Token(shortest) => (leading(text, |c| c != '.'), shortest),
            Body::Dotted(shortest) => (text.trim_end_matches('.'), shortest),
            Body::Alphanumeric(shortest) => (alphanumeric, shortest),
            Body::Capitals(length) => {
                return Some(alphanumeric)
                    .filter(|body| body.len() == length && !has_lowercase(body) && !is_mask(body));
            }
        };
        (body.len() >= shortest && could_be_a_body(body) && !is_mask(body)).then_some(body)
    }
}

/// Rules out `sk-1234-fix-login-redirect` and `hf_hub_download`.
fn could_be_a_body(text: &str) -> bool {
    let is_unbroken =
        |part: &str| part.len() >= 20 && (has_digit(part) || scan::words(part).count() == 1);
    text.split(['-', '_', '.']).any(is_unbroken) || randomness::is_random(text)
}

fn is_mask(body: &str) -> bool {
    harmless::is_placeholder(body) && !body.ends_with("EXAMPLE")
}

/// Three parts, of which the first is JSON in base64. Without the dots it is more likely the cursor
/// of a page.
fn json_web_token(run: &str) -> Option<&str> {
    let token = run[run.find("eyJ")?..].trim_end_matches('.');
    let (header, rest) = token.split_once('.')?;
    (header.len() >= 10 && rest.len() >= 10).then_some(token)
}

/// The bot's number, a colon, and `AA…`.
fn is_telegram_token(before: &str, run: &str) -> bool {
    let Some(before) = before.strip_suffix(':') else {
        return false;
    };
    let bot = trailing(tail(before, 12), |c| c.is_ascii_digit());
    (8..=11).contains(&bot.len())
        && run.len() >= 32
        && run.starts_with(char::is_uppercase)
        && has_lowercase(run)
}

/// The bot's number in base64, a time and a signature.
fn is_discord_token(run: &str) -> bool {
    let lengths: Vec<_> = run
        .trim_end_matches('.')
        .splitn(4, '.')
        .map(str::len)
        .collect();
    matches!(lengths[..], [23..=28, 6..=7, 27..=40])
        && run.starts_with(['M', 'N', 'O'])
        && randomness::is_random(run)
}

/// The secrets of Microsoft Entra applications have `Q~` as their fifth and sixth characters.
fn is_azure_secret(before: &str, run: &str) -> bool {
    let before =
        tail(before, 8).trim_end_matches(|c: char| c.is_ascii_digit() || "-_.".contains(c));
    (before.ends_with("8Q~") || before.ends_with("7Q~")) && randomness::is_random(run)
}

fn has_marker(run: &str) -> bool {
    let Some((prefix, body)) = run.trim_end_matches('.').rsplit_once('_') else {
        return false;
    };
    let is_public = Words("pk pub public").any_in(prefix);
    let is_marked = prefix.len() <= 20
        && prefix
            .rsplit('_')
            .next()
            .is_some_and(|word| MARKERS.has(word));
    is_marked
        && !is_public
        && body.len() >= 20
        && !body.contains('.')
        && randomness::is_random(body)
        && !is_mask(body)
}
