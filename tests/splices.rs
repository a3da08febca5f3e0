//! Seeded splices of realistic text, for the fuzz tests of the core and of the command.

const MARKS: &str = "İ|ß|ǅ|👩‍🔬|\u{301}|\0|\r\n|\n- |\n## Rules\n|```|\"|“|<private>|</private>|password=|://a:b@|, not |instead of |\
    从|换成| is 3|上周|99999999999 days ago|2026-02-30|0月|in march 0000|git commit -m |cd | && |error: |- [x] #1 |---\n";

const CASES: [&str; 2] = [
    include_str!("cases/rules.jsonl"),
    include_str!("cases/updates.jsonl"),
];

/// One pair of texts for each round of a test. `make soak` runs many more rounds.
pub fn pairs() -> impl Iterator<Item = [String; 2]> {
    let rounds = if std::env::var_os("MEMCORE_SOAK").is_some() {
        100_000
    } else {
        1000
    };
    let lines: Vec<_> = CASES.into_iter().flat_map(str::lines).collect();
    let mut random = fastrand::Rng::with_seed(1);
    (0..rounds).map(move |_| [splice(&mut random, &lines), splice(&mut random, &lines)])
}

fn splice(random: &mut fastrand::Rng, lines: &[&str]) -> String {
    let marks: Vec<_> = MARKS.split('|').collect();
    let piece = |_| match random.bool() {
        true => marks[random.usize(..marks.len())].to_owned(),
        false => lines[random.usize(..lines.len())]
            .chars()
            .skip(random.usize(9..30))
            .take(random.usize(..60))
            .collect(),
    };
    (0..6).map(piece).collect()
}
