//! What `forget` takes, and what it leaves.

use memcore::capture::What;
use memcore::{Draft, Engine, ErrorKind, Filter, Forget, Id, Kind, Memory, Record, Update};

use crate::support::*;

const RULE: &str = "Always lint with ruff, never flake8.";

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

fn of_session(session: &str) -> Forget {
    by_filter(Filter {
        session: Some(session.into()),
        ..Filter::default()
    })
}

async fn as_json(memory: &Engine) -> String {
    serde_json::to_string(&everything(memory).await).unwrap()
}

#[tokio::test]
async fn forgetting_an_agents_copy_leaves_the_users_rule_and_its_turn() {
    for quote in [None, Some(RULE.to_owned())] {
        let memory = engine().await;
        memory
            .observe(turn("s", "1", [prompt(RULE)]))
            .await
            .unwrap();
        let before = everything(&memory).await;
        let copy = agent_of(&memory)
            .remember(Draft {
                quote,
                ..RULE.into()
            })
            .await
            .unwrap()
            .record
            .id;
        let forgotten = memory.forget(vec![copy].into()).await.unwrap();
        assert_eq!(forgotten.mentions, [1, 2]);
        assert_eq!(everything(&memory).await, before);
    }
}

#[tokio::test]
async fn a_rule_that_the_user_stood_by_outlives_its_source() {
    let changes = [
        Update {
            pinned: Some(true),
            ..Update::default()
        },
        Update {
            confirm: true,
            ..Update::default()
        },
        Update {
            text: Some("Lint with ruff".into()),
            ..Update::default()
        },
        Update {
            tags: Some(vec!["style".into()]),
            ..Update::default()
        },
    ];
    for change in changes {
        for request in [of_session("s"), vec![1].into()] {
            let memory = engine().await;
            memory
                .observe(turn("s", "1", [prompt(RULE)]))
                .await
                .unwrap();
            let rule = memory
                .update(Update {
                    id: 2,
                    ..change.clone()
                })
                .await
                .unwrap()
                .record;
            memory.forget(request).await.unwrap();
            assert_eq!(everything(&memory).await, [rule]);
        }
    }
}

#[tokio::test]
async fn a_rule_goes_with_its_session_unless_another_stated_it_too() {
    let memory = engine().await;
    memory
        .observe(turn(
            "a",
            "1",
            [prompt(&format!("{RULE} Never use tabs in YAML."))],
        ))
        .await
        .unwrap();
    memory
        .observe(turn("b", "2", [prompt(RULE)]))
        .await
        .unwrap();
    memory.forget(of_session("a")).await.unwrap();
    assert_eq!(texts(&memory, &[Kind::Rule]).await, [RULE]);
}

#[tokio::test]
async fn clearing_history_by_kind_or_age_leaves_what_was_learned() {
    let by_age = Filter {
        until: aged("", -1).created_at,
        ..Filter::default()
    };
    let of_session = Filter {
        session: Some("s".into()),
        ..by_age.clone()
    };
    for filter in [
        Filter::kinds(&[Kind::Turn, Kind::Episode]),
        by_age,
        of_session,
    ] {
        let memory = engine().await;
        memory
            .observe(turn(
                "s",
                "1",
                [
                    prompt(&format!("{RULE}\nTODO: tidy the cart")),
                    edit("a.rs"),
                ],
            ))
            .await
            .unwrap();
        memory
            .remember(Draft {
                derived_from: vec![1],
                .."A note".into()
            })
            .await
            .unwrap();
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
    memory
        .observe(turn(
            "s",
            "1",
            [
                prompt("Draft the release notes"),
                answer("The release notes are in."),
            ],
        ))
        .await
        .unwrap();
    let before = everything(&memory).await;
    let todo = memory
        .remember(Draft::new(Kind::Todo, "release notes"))
        .await
        .unwrap()
        .record
        .id;
    memory.forget(vec![todo].into()).await.unwrap();
    assert_eq!(everything(&memory).await, before);
}

#[tokio::test]
async fn a_statement_is_cut_from_its_turn_and_from_what_repeats_that() {
    let memory = engine().await;
    let said = format!(
        "Fix the cart, which {}. Never deploy to Zanzibar.\nUnless it is a drill.",
        "is slow ".repeat(7)
    );
    let happened = [
        prompt(&said),
        edit("a.rs"),
        answer("Fixed the cart. I will **never deploy** to Zanzibar."),
        What::Compaction {
            text: "The user said: never deploy to Zanzibar".into(),
        },
        What::End { title: None },
    ];
    memory.observe(turn("s", "1", happened)).await.unwrap();
    let rule = newest(&memory, Kind::Rule).await.id;
    assert_eq!(
        memory.forget(vec![rule].into()).await.unwrap().erased,
        [rule]
    );
    let left = as_json(&memory).await.to_lowercase();
    assert!(
        left.contains("fix the cart") && !left.contains("deploy") && !left.contains("drill"),
        "{left}"
    );
}

#[tokio::test]
async fn forgetting_an_item_leaves_the_lead_in_of_the_others() {
    let memory = engine().await;
    memory
        .observe(turn(
            "s",
            "1",
            [prompt(
                "Never:\n- push to the main branch\n- skip the tests",
            )],
        ))
        .await
        .unwrap();
    memory.forget(vec![2].into()).await.unwrap();
    assert_eq!(
        texts(&memory, &[Kind::Turn]).await,
        ["Never:\n- [forgotten]\n- skip the tests"]
    );
}

#[tokio::test]
async fn an_episode_outlives_its_answer_without_the_title_that_it_had_from_it() {
    let memory = engine().await;
    memory
        .observe(turn(
            "s",
            "1",
            [
                edit("a.rs"),
                answer("Fixed the **walrus** total for carts."),
            ],
        ))
        .await
        .unwrap();
    memory
        .forget(vec![newest(&memory, Kind::Turn).await.id].into())
        .await
        .unwrap();
    assert_eq!(texts(&memory, &[]).await, ["Changed: a.rs"]);
    assert!(!as_json(&memory).await.contains("walrus"));
}

#[tokio::test]
async fn a_query_reaches_earlier_wordings_hidden_tool_calls_and_every_field() {
    let memory = engine().await;
    let calls = || {
        turn(
            "s",
            "1",
            [
                command("make test", None),
                command("make test WHO=walrus", None),
            ],
        )
    };
    memory.observe(calls()).await.unwrap();
    let metadata = [("client".into(), serde_json::json!({"name": "Walrus"}))]
        .into_iter()
        .collect();
    let drafts = vec![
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
            metadata,
            .."described".into()
        },
    ];
    memory.remember_many(drafts).await.unwrap();
    memory
        .update(Update {
            id: 2,
            text: Some("Ask the otter".into()),
            ..Update::default()
        })
        .await
        .unwrap();
    let forgotten = memory.forget(by_query("walrus")).await.unwrap();
    assert_eq!(
        (forgotten.scrubbed, forgotten.erased),
        (vec![1, 2], vec![3, 4, 5])
    );
    memory.observe(calls()).await.unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    memory.backup(file.path()).await.unwrap();
    assert!(
        !std::fs::read_to_string(file.path())
            .unwrap()
            .to_lowercase()
            .contains("walrus")
    );
    assert_eq!(
        texts(&memory, &[]).await,
        ["Ran: `make test`", "Ask the otter"]
    );
}

#[tokio::test]
async fn a_query_counts_common_words_and_spares_rules_that_lack_its_words() {
    let memory = engine().await;
    memory
        .observe(turn(
            "s",
            "1",
            [prompt(&format!("Write to Will Smith. {RULE}"))],
        ))
        .await
        .unwrap();
    memory.remember("Smith owns the cart".into()).await.unwrap();
    memory.forget(by_query("Will Smith")).await.unwrap();
    assert_eq!(texts(&memory, &[]).await, [RULE, "Smith owns the cart"]);
}

#[tokio::test]
async fn an_erasure_that_would_do_more_than_was_shown_is_refused() {
    let memory = engine().await;
    memory.remember("one walrus".into()).await.unwrap();
    let shown = memory
        .forget(Forget {
            dry_run: true,
            ..by_query("walrus")
        })
        .await
        .unwrap();
    memory.remember("another walrus".into()).await.unwrap();
    let refused = memory
        .forget(Forget {
            expected: Some(shown),
            ..by_query("walrus")
        })
        .await
        .unwrap_err();
    assert_eq!(refused.kind, ErrorKind::Invalid);
    assert_eq!(everything(&memory).await.len(), 2);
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

/// A few sessions and deliberate writes, in two projects, that repeat a few sentences.
async fn random_memory(random: &mut fastrand::Rng) -> Engine {
    let memory = engine().await;
    for number in 0..8 {
        let mut sentence = || SENTENCES[random.usize(..SENTENCES.len())];
        let happened = [
            prompt(&format!("{} {}", sentence(), sentence())),
            command(&format!("make '{}'", sentence()), None),
            answer(sentence()),
            What::End { title: None },
        ];
        let note = Draft::from(sentence());
        let rewording = Some(sentence().to_owned());
        let project = memory.project(if number % 4 == 0 { "other" } else { "default" });
        project
            .observe(turn(
                &format!("s{}", random.u8(..3)),
                &number.to_string(),
                happened,
            ))
            .await
            .unwrap();
        let own = project.export(Default::default()).await.unwrap();
        let id = own[random.usize(..own.len())].id;
        match random.u8(..4) {
            0 => {
                project
                    .remember(Draft {
                        derived_from: vec![id],
                        ..note
                    })
                    .await
            }
            1 => project.remember(note).await,
            2 => {
                project
                    .update(Update {
                        id,
                        text: rewording,
                        ..Update::default()
                    })
                    .await
            }
            _ => {
                project
                    .update(Update {
                        id,
                        pinned: Some(true),
                        ..Update::default()
                    })
                    .await
            }
        }
        .unwrap();
    }
    memory
}

#[tokio::test]
async fn no_record_outside_the_plan_changes_by_a_byte() {
    let mut random = fastrand::Rng::with_seed(14);
    let mut reworded = 0;
    for _ in 0..150 {
        let memory = random_memory(&mut random).await;
        let own: Vec<Id> = memory
            .export(Default::default())
            .await
            .unwrap()
            .iter()
            .map(|record| record.id)
            .collect();
        let request = match random.u8(..5) {
            0 => by_query(["zanzibar", "release notes", "英文"][random.usize(..3)]),
            1 => of_session(&format!("s{}", random.u8(..3))),
            2 => by_filter(Filter::kinds(&[Kind::ALL[random.usize(..Kind::ALL.len())]])),
            _ => vec![own[random.usize(..own.len())]].into(),
        };
        let before = everything(&memory).await;
        let plan = memory
            .forget(Forget {
                dry_run: true,
                ..request.clone()
            })
            .await
            .unwrap();
        assert_eq!(everything(&memory).await, before);
        assert_eq!(memory.forget(request).await.unwrap(), plan);

        let after = everything(&memory).await;
        let bytes = |record: &Record| serde_json::to_vec(record).unwrap();
        for old in &before {
            let new = after.iter().find(|new| new.id == old.id);
            assert_eq!(new.is_none(), plan.erased.contains(&old.id), "{old:?}");
            let is_planned = plan.erased.contains(&old.id) || plan.scrubbed.contains(&old.id);
            assert!(is_planned || new.map(bytes) == Some(bytes(old)), "{old:?}");
            assert!(
                !is_planned || old.project.as_deref() != Some("other"),
                "{old:?}"
            );
        }
        assert_eq!(after.len(), before.len() - plan.erased.len());
        reworded += plan.scrubbed.len();
    }
    assert!(reworded > 20, "the histories must have copies to cut");
}
