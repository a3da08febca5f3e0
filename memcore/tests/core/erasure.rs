//! What `forget` takes, and what it leaves.

use std::fs;

use fastrand::Rng;
use memcore::capture::What;
use memcore::{
    Draft, Engine, ErrorKind, Filter, Forget, Forgotten, Id, Kind, Memory, Metadata, Record, Update,
};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::*;

const RULE: &str = "Always lint with ruff, never flake8.";

fn by_id(id: Id) -> Forget {
    Forget::from(vec![id])
}

fn by_filter(filter: Filter) -> Forget {
    Forget {
        filter: Some(filter),
        ..Forget::default()
    }
}

fn by_query(query: &str) -> Forget {
    Forget {
        query: Some(query.into()),
        ..Forget::default()
    }
}

fn by_session(session: &str) -> Forget {
    by_filter(Filter {
        session: Some(session.into()),
        ..Filter::default()
    })
}

fn dry_run(request: Forget) -> Forget {
    Forget {
        dry_run: true,
        ..request
    }
}

async fn export_json(memory: &Engine) -> String {
    serde_json::to_string(&export_all(memory).await).unwrap()
}

#[tokio::test]
async fn forgetting_an_agents_copy_leaves_the_users_rule_and_its_turn() {
    for quote in [None, Some(RULE.to_owned())] {
        let memory = engine().await;
        observe(&memory, turn("s", "1", [prompt(RULE)])).await;
        let before = export_all(&memory).await;
        let draft = Draft {
            quote,
            ..RULE.into()
        };
        let copy = remember(&agent_of(&memory), draft).await;

        let forgotten = memory.forget(by_id(copy.id)).await.unwrap();
        assert_eq!(forgotten.mentions, [1, 2]);
        assert_eq!(export_all(&memory).await, before);
    }
}

#[tokio::test]
async fn a_rule_that_the_user_stood_by_outlives_its_source() {
    let turn_id = 1;
    let rule_id = 2;
    let changes = [
        pinning(rule_id),
        confirming(rule_id),
        rewording(rule_id, "Lint with ruff"),
        Update {
            id: rule_id,
            tags: Some(vec!["style".into()]),
            ..Update::default()
        },
    ];
    for change in changes {
        for request in [by_session("s"), by_id(turn_id)] {
            let memory = engine().await;
            observe(&memory, turn("s", "1", [prompt(RULE)])).await;
            let rule = update(&memory, change.clone()).await;

            memory.forget(request).await.unwrap();
            assert_eq!(export_all(&memory).await, [rule]);
        }
    }
}

#[tokio::test]
async fn a_rule_goes_with_its_session_unless_another_stated_it_too() {
    let memory = engine().await;
    let two_rules = prompt(&format!("{RULE} Never use tabs in YAML."));
    observe(&memory, turn("a", "1", [two_rules])).await;
    observe(&memory, turn("b", "2", [prompt(RULE)])).await;

    memory.forget(by_session("a")).await.unwrap();
    assert_eq!(texts(&memory, &[Kind::Rule]).await, [RULE]);
}

#[tokio::test]
async fn clearing_history_by_kind_or_age_leaves_what_was_learned() {
    let by_kind = Filter::kinds(&[Kind::Turn, Kind::Episode]);
    let by_age = Filter {
        until: Some(days_ago(-1)),
        ..Filter::default()
    };
    let by_age_and_session = Filter {
        session: Some("s".into()),
        ..by_age.clone()
    };
    for filter in [by_kind, by_age, by_age_and_session] {
        let memory = engine().await;
        let message = prompt(&format!("{RULE}\nTODO: tidy the cart"));
        observe(&memory, turn("s", "1", [message, edit("a.rs")])).await;
        let note = Draft {
            derived_from: vec![1],
            .."A note".into()
        };
        remember(&memory, note).await;

        memory.forget(by_filter(filter)).await.unwrap();
        assert_eq!(
            texts(&memory, &[]).await,
            [RULE, "TODO: tidy the cart", "A note"]
        );
    }
}

#[tokio::test]
async fn a_turn_that_merely_has_the_same_words_is_not_reworded() {
    let memory = engine().await;
    let work = [
        prompt("Draft the release notes"),
        answer("The release notes are in."),
    ];
    observe(&memory, turn("s", "1", work)).await;
    let before = export_all(&memory).await;
    let todo = remember(&memory, Draft::new(Kind::Todo, "release notes")).await;

    memory.forget(by_id(todo.id)).await.unwrap();
    assert_eq!(export_all(&memory).await, before);
}

#[tokio::test]
async fn a_statement_is_cut_from_its_turn_and_from_what_repeats_that() {
    let memory = engine().await;
    let message = format!(
        "Fix the cart, which {}. Never deploy to Zanzibar.\nUnless it is a drill.",
        "is slow ".repeat(7)
    );
    let work = [
        prompt(&message),
        edit("a.rs"),
        answer("Fixed the cart. I will **never deploy** to Zanzibar."),
        compaction("The user said: never deploy to Zanzibar"),
        What::End { title: None },
    ];
    observe(&memory, turn("s", "1", work)).await;
    let rule_id = newest(&memory, Kind::Rule).await.id;

    let forgotten = memory.forget(by_id(rule_id)).await.unwrap();
    assert_eq!(forgotten.erased, [rule_id]);
    let remaining = export_json(&memory).await.to_lowercase();
    assert!(remaining.contains("fix the cart"), "{remaining}");
    assert!(!remaining.contains("deploy"), "{remaining}");
    assert!(!remaining.contains("drill"), "{remaining}");
}

#[tokio::test]
async fn forgetting_an_item_leaves_the_lead_in_of_the_others() {
    let memory = engine().await;
    let message = prompt("Never:\n- push to the main branch\n- skip the tests");
    observe(&memory, turn("s", "1", [message])).await;

    memory.forget(by_id(2)).await.unwrap();
    assert_eq!(
        texts(&memory, &[Kind::Turn]).await,
        ["Never:\n- [forgotten]\n- skip the tests"]
    );
}

#[tokio::test]
async fn an_episode_outlives_its_answer_without_the_title_that_it_had_from_it() {
    let memory = engine().await;
    let work = [
        edit("a.rs"),
        answer("Fixed the **walrus** total for carts."),
    ];
    observe(&memory, turn("s", "1", work)).await;
    let answer_id = newest(&memory, Kind::Turn).await.id;

    memory.forget(by_id(answer_id)).await.unwrap();
    assert_eq!(texts(&memory, &[]).await, ["Changed: a.rs"]);
    assert!(!export_json(&memory).await.contains("walrus"));
}

#[tokio::test]
async fn a_query_reaches_earlier_wordings_hidden_tool_calls_and_every_field() {
    let memory = engine().await;
    let commands = [
        passed_command("make test"),
        passed_command("make test WHO=walrus"),
    ];
    let events = turn("s", "1", commands);
    observe(&memory, events.clone()).await;
    let drafts = [
        "Ask the walrus".into(),
        Draft {
            tags: vec!["walrus".into()],
            .."tagged".into()
        },
        Draft {
            files: vec!["src/WALRUS01.rs".into()],
            .."filed".into()
        },
        Draft {
            metadata: Metadata::from_iter([("client".into(), json!({"name": "Walrus"}))]),
            .."described".into()
        },
    ];
    remember_all(&memory, drafts).await;
    update(&memory, rewording(2, "Ask the otter")).await;

    let forgotten = memory.forget(by_query("walrus")).await.unwrap();
    assert_eq!(forgotten.scrubbed, [1, 2]);
    assert_eq!(forgotten.erased, [3, 4, 5]);

    observe(&memory, events).await;
    let file = NamedTempFile::new().unwrap();
    memory.backup(file.path()).await.unwrap();
    let backup = fs::read_to_string(file.path()).unwrap();
    assert!(!backup.to_lowercase().contains("walrus"));
    assert_eq!(
        texts(&memory, &[]).await,
        ["Ran: `make test`", "Ask the otter"]
    );
}

#[tokio::test]
async fn a_query_counts_common_words_and_spares_rules_that_lack_its_words() {
    let memory = engine().await;
    let message = prompt(&format!("Write to Will Smith. {RULE}"));
    observe(&memory, turn("s", "1", [message])).await;
    remember(&memory, "Smith owns the cart").await;

    memory.forget(by_query("Will Smith")).await.unwrap();
    assert_eq!(texts(&memory, &[]).await, [RULE, "Smith owns the cart"]);
}

#[tokio::test]
async fn an_erasure_that_would_do_more_than_was_shown_is_refused() {
    let memory = engine().await;
    remember(&memory, "one walrus").await;
    let plan = memory.forget(dry_run(by_query("walrus"))).await.unwrap();
    remember(&memory, "another walrus").await;

    let request = Forget {
        expected: Some(plan),
        ..by_query("walrus")
    };
    let error = memory.forget(request).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);
    assert_eq!(export_all(&memory).await.len(), 2);
}

const SENTENCES: [&str; 7] = [
    RULE,
    "Never deploy to Zanzibar.",
    "TODO: release notes",
    "Fix the release notes for the cart.",
    "以后提交信息都用英文写。",
    "In all my projects, never force-push.",
    "The walrus total is fixed now.",
];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn random_session(random: &mut Rng) -> String {
    format!("s{}", random.u8(..3))
}

/// Adds a turn, and then one deliberate write or change.
async fn add_random_turn(project: &dyn Memory, turn_id: &str, random: &mut Rng) {
    let mut sentence = || pick(random, &SENTENCES);
    let work = [
        prompt(&format!("{} {}", sentence(), sentence())),
        passed_command(&format!("make '{}'", sentence())),
        answer(sentence()),
        What::End { title: None },
    ];
    let note = Draft::from(sentence());
    let new_text = sentence();
    observe(project, turn(&random_session(random), turn_id, work)).await;

    let id = pick(random, &ids(&export(project).await));
    match random.u8(..4) {
        0 => {
            let derived = Draft {
                derived_from: vec![id],
                ..note
            };
            remember(project, derived).await
        }
        1 => remember(project, note).await,
        2 => update(project, rewording(id, new_text)).await,
        _ => update(project, pinning(id)).await,
    };
}

/// A few sessions and deliberate writes, in two projects, that repeat a few sentences.
async fn random_memory(random: &mut Rng) -> Engine {
    let memory = engine().await;
    for number in 0..8 {
        let name = if number % 4 == 0 { "other" } else { "default" };
        add_random_turn(&*memory.project(name), &number.to_string(), random).await;
    }
    memory
}

fn random_request(random: &mut Rng, ids: &[Id]) -> Forget {
    match random.u8(..5) {
        0 => by_query(pick(random, &["zanzibar", "release notes", "英文"])),
        1 => by_session(&random_session(random)),
        2 => by_filter(Filter::kinds(&[pick(random, Kind::ALL)])),
        _ => by_id(pick(random, ids)),
    }
}

fn assert_plan_was_followed(plan: &Forgotten, before: &[Record], after: &[Record]) {
    let bytes = |record: &Record| serde_json::to_vec(record).unwrap();
    for old in before {
        let new = after.iter().find(|new| new.id == old.id);
        let is_erased = plan.erased.contains(&old.id);
        assert_eq!(new.is_none(), is_erased, "{old:?}");
        if is_erased || plan.scrubbed.contains(&old.id) {
            assert_ne!(old.project.as_deref(), Some("other"), "{old:?}");
        } else {
            assert_eq!(new.map(bytes), Some(bytes(old)), "{old:?}");
        }
    }
    assert_eq!(after.len(), before.len() - plan.erased.len());
}

#[tokio::test]
async fn no_record_outside_the_plan_changes_by_a_byte() {
    let mut random = Rng::with_seed(14);
    let mut scrubbed = 0;
    for _ in 0..150 {
        let memory = random_memory(&mut random).await;
        let request = random_request(&mut random, &ids(&export(&memory).await));
        let before = export_all(&memory).await;

        let plan = memory.forget(dry_run(request.clone())).await.unwrap();
        assert_eq!(export_all(&memory).await, before);

        assert_eq!(memory.forget(request).await.unwrap(), plan);
        assert_plan_was_followed(&plan, &before, &export_all(&memory).await);
        scrubbed += plan.scrubbed.len();
    }
    assert!(scrubbed > 20, "the histories must have copies to cut");
}
