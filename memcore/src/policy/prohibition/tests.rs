use super::*;
use crate::base::text::awkward;

fn holds_on(branch: &str, rule: &str, script: &str) -> bool {
    let surroundings = Surroundings {
        root: Some(Path::new("/shop")),
        subfolder: None,
        branch: Some(branch),
    };
    Command::parse(script, surroundings).is_forbidden_by(rule)
}

/// Each line of the file is a rule, or a command that the rule above holds (`+`) or does not (`-`).
#[test]
fn the_cases_are_held_as_listed() {
    let mut rule = "";
    let mut wrong = Vec::new();
    for line in include_str!("cases.txt").lines() {
        let Some((sign @ ("+" | "-"), case)) = line.split_once(' ') else {
            rule = line;
            continue;
        };
        let on_main = case.strip_prefix("[main] ");
        let branch = if on_main.is_some() { "main" } else { "cart" };
        let script = on_main.unwrap_or(case).replace("\\n", "\n");
        if holds_on(branch, rule, &script) != (sign == "+") {
            wrong.push(format!("{rule} {line}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_shells_folder_can_meet_a_condition() {
    let holds_in = |subfolder| {
        let surroundings = Surroundings {
            subfolder,
            ..Surroundings::default()
        };
        Command::parse("npm ci", surroundings).is_forbidden_by("Don't use npm in the web folder")
    };
    assert!(holds_in(Some("apps/web")));
    assert!(!holds_in(None));
}

#[test]
fn any_text_can_be_a_rule_or_a_command() {
    let mut random = fastrand::Rng::with_seed(5);
    let words: Vec<_> = include_str!("cases.txt").split_whitespace().collect();
    for _ in 0..2000 {
        let mut shuffled = || {
            let picks = (0..8).map(|_| words[random.usize(..words.len())]);
            picks.collect::<Vec<_>>().join(" ")
        };
        let rule = shuffled();
        let script = shuffled();
        let noise = awkward(&mut random);
        let rule = format!("Never use npm. Never {rule} {noise}");
        holds_on(
            "main",
            &rule,
            &format!("npm ci; git push; {script} {noise}"),
        );
        assert!(!holds_on("main", &rule, ""));
    }
}
