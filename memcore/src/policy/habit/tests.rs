use jiff::Timestamp;

use super::*;
use crate::model::{Record, Status, Trace};

/// A project whose habits are learned after each session.
#[derive(Default)]
struct Project {
    sessions: Vec<Vec<Arc<Row>>>,
    rules: Vec<Arc<Row>>,
}

impl Project {
    fn after(prompts: &[&str]) -> Self {
        let mut project = Self::default();
        for prompt in prompts {
            project.session(Source::User, prompt);
        }
        project
    }

    fn session(&mut self, source: Source, text: &str) {
        let record = Record {
            id: self.sessions.len() as u64,
            kind: Kind::Turn,
            source,
            text: text.into(),
            ..Record::default()
        };
        let mut row = Row::clone(&row_of(record));
        row.trace = Some(Trace::default().into());
        self.sessions.insert(0, vec![Arc::new(row)]);

        let evidence = Evidence::gather(&self.sessions);
        for change in plan(&evidence, &self.rules, Timestamp::UNIX_EPOCH) {
            self.rules.retain(|row| Some(row) != change.old.as_ref());
            self.rules.push(row_of(change.new));
        }
    }

    fn wait(&mut self, sessions: usize) {
        for _ in 0..sessions {
            self.session(Source::User, "fix the cart");
        }
    }

    fn habits(&self) -> Vec<(&str, u32)> {
        let records = self.rules.iter().map(|row| &row.record);
        records
            .filter(|rule| rule.is_habit() && !rule.candidate && rule.status == Status::Active)
            .map(|habit| (habit.text.as_str(), habit.times_asked))
            .collect()
    }
}

fn row_of(record: Record) -> Arc<Row> {
    Arc::new(Row {
        record,
        ..Row::default()
    })
}

const TWICE: [&str; 2] = [
    "Add the footer, and make small commits",
    "ok, split these 3 fixes into separate commits",
];

#[test]
fn two_sessions_make_a_habit_in_the_plainest_words() {
    assert_eq!(Project::after(&TWICE[..1]).habits(), []);
    assert_eq!(Project::after(&TWICE).habits(), [("make small commits", 2)]);
    let chinese = Project::after(&["修一下登录，先写测试", "加个导出，先写测试"]);
    assert_eq!(chinese.habits(), [("先写测试", 2)]);
}

#[test]
fn a_habit_leaves_out_the_task_that_it_came_with() {
    let project = Project::after(&[
        "build the export page in a new worktree",
        "try the second parser design in a new worktree",
    ]);
    assert_eq!(project.habits(), [("in a new worktree", 2)]);
}

#[test]
fn an_unknown_practice_must_be_repeated_word_for_word() {
    let mut project = Project::after(&[
        "Fix the cart. Keep prices in integer cents.",
        "Add coupons, keep prices in integer cents",
    ]);
    assert_eq!(project.habits(), []);
    project.session(Source::User, "Refunds next; keep prices in integer cents");
    assert_eq!(project.habits().len(), 1);
}

#[test]
fn chores_tasks_and_resent_prompts_make_no_habit() {
    let long = "The checkout page loses its coupon when a guest changes the shipping country after \
        paying with a gift card, and the receipt shows a wrong tax line. Do it on a new branch.";
    for prompts in [
        ["commit all the changes and push"; 4],
        [long; 4],
        ["add it without tests"; 4],
        ["Fix the cart. Do not:\n- squash the commits\n- add tests"; 4],
        [
            "add the steps for installing with Homebrew on older Macs to the README",
            "fix the cart",
            "fix the footer",
            "update the README to list every flag of the new export command",
        ],
    ] {
        assert_eq!(Project::after(&prompts).habits(), [], "{}", prompts[0]);
    }
}

#[test]
fn a_long_history_needs_more_evidence() {
    let mut project = Project::default();
    project.wait(40);
    project.session(Source::User, TWICE[0]);
    project.session(Source::User, TWICE[1]);
    assert_eq!(project.habits(), []);
    project.session(Source::User, "use atomic commits");
    assert_eq!(project.habits().len(), 1);
}

#[test]
fn a_habit_fades_unless_it_is_followed_or_asked_for_again() {
    let mut project = Project::after(&TWICE);
    project.wait(FADING_SESSIONS);
    assert_eq!(project.habits(), []);
    project.session(Source::User, "make small commits");
    assert_eq!(project.habits(), [("make small commits", 3)]);

    project.wait(FADING_SESSIONS - 2);
    project.session(Source::Assistant, "Done. Making small commits helped.");
    project.wait(FADING_SESSIONS - 2);
    assert_eq!(project.habits().len(), 1);
}

#[test]
fn the_users_later_word_silences_a_habit() {
    let mut project = Project::after(&TWICE);
    project.session(Source::User, "no need for separate commits this time");
    assert_eq!(project.habits().len(), 1);
    project.session(Source::User, "stop making small commits");
    assert_eq!(project.habits(), []);

    let mut project = Project::after(&TWICE);
    project.rules.push(row_of(Record {
        kind: Kind::Rule,
        text: "Always make one commit per ticket".into(),
        ..Record::default()
    }));
    project.wait(1);
    assert_eq!(project.habits(), []);
}

#[test]
fn a_dismissed_habit_stays_dismissed() {
    let mut project = Project::after(&TWICE);
    Arc::make_mut(&mut project.rules[0]).record.status = Status::Archived;
    for _ in 0..3 {
        project.session(Source::User, "use atomic commits");
    }
    assert_eq!(project.habits(), []);
}

#[test]
fn any_text_can_be_a_prompt() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut project = Project::default();
    for _ in 0..40 {
        let before = text::awkward(&mut random);
        let after = text::awkward(&mut random);
        let prompt = format!("{before} and update the docs ({after}), ok, {after}");
        project.session(Source::User, &prompt);
    }
    assert!(project.rules.iter().all(|row| !row.record.text.is_empty()));
}
