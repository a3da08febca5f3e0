//! Seeded splices of realistic text, for the fuzz tests of the core and of the command.

use std::env;

use fastrand::Rng;

const QUICK_ROUNDS: usize = 1000;
const SOAK_ROUNDS: usize = 100_000;
const PIECES_PER_SPLICE: usize = 6;

/// Text that the parsers treat specially, or that is awkward in Unicode.
const SPECIAL_PIECES: &[&str] = &[
    "İ",
    "ß",
    "ǅ",
    "👩‍🔬",
    "\u{301}",
    "\0",
    "\r\n",
    "\n- ",
    "\n## Rules\n",
    "```",
    "\"",
    "“",
    "<private>",
    "</private>",
    "password=",
    "://a:b@",
    ", not ",
    "instead of ",
    "从",
    "换成",
    " is 3",
    "上周",
    "99999999999 days ago",
    "2026-02-30",
    "0月",
    "in march 0000",
    "git commit -m ",
    "cd ",
    " && ",
    "error: ",
    "- [x] #1 ",
    "---\n",
];

const CASES: [&str; 2] = [
    include_str!("cases/rules.jsonl"),
    include_str!("cases/updates.jsonl"),
];

/// One pair of texts for each round of a test. `make soak` runs many more rounds.
pub fn pairs() -> impl Iterator<Item = [String; 2]> {
    let is_soak = env::var_os("MEMCORE_SOAK").is_some();
    let rounds = if is_soak { SOAK_ROUNDS } else { QUICK_ROUNDS };
    let lines: Vec<_> = CASES.into_iter().flat_map(str::lines).collect();
    let mut random = Rng::with_seed(1);
    (0..rounds).map(move |_| [splice(&mut random, &lines), splice(&mut random, &lines)])
}

/// Joins special pieces and stretches of the `lines`, chosen at random.
fn splice(random: &mut Rng, lines: &[&str]) -> String {
    let mut text = String::new();
    for _ in 0..PIECES_PER_SPLICE {
        if random.bool() {
            text.push_str(SPECIAL_PIECES[random.usize(..SPECIAL_PIECES.len())]);
        } else {
            let line = lines[random.usize(..lines.len())];
            // The stretch starts after the line's first JSON key.
            let start = random.usize(9..30);
            let length = random.usize(..60);
            text.extend(line.chars().skip(start).take(length));
        }
    }
    text
}
