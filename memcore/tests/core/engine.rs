//! The operations of `Memory`.

use memcore::transfer::Entry;
use memcore::{
    Draft, ErrorKind, Export, Filter, Forget, Import, Kind, Listing, Memory, Outcome, Reason,
    Scope, Source, Status, Supersede, Timeline, Update,
};

use crate::support::*;

fn importing(entries: impl IntoIterator<Item = Entry>) -> Import {
    Import {
        records: entries.into_iter().collect(),
        keep_projects: false,
    }
}

async fn exported(memory: &dyn Memory) -> Vec<Entry> {
    let mut lines = Vec::new();
    memcore::transfer::write(memory, &mut lines).await.unwrap();
    memcore::transfer::read(&lines[..]).unwrap()
}

#[tokio::test]
async fn a_key_updates_its_record_and_the_old_wording_is_kept() {
    let memory = engine().await;
    let keyed = |text: &str| Draft {
        key: Some("port".into()),
        ..text.into()
    };
    let written = memory
        .remember_many(vec![keyed("8000"), keyed("8000"), keyed("8080")])
        .await
        .unwrap();
    assert_eq!(
        written
            .iter()
            .map(|one| (one.record.id, one.outcome))
            .collect::<Vec<_>>(),
        [
            (1, Outcome::Created),
            (1, Outcome::Unchanged),
            (1, Outcome::Updated)
        ]
    );
    assert_eq!(written[2].record.history[0].text, "8000");
    assert_eq!(found(&memory, "8000").await, [""; 0]);
}

#[tokio::test]
async fn a_handle_sees_its_project_alone_and_global_records_on_request() {
    let ana = engine().await.project("ana");
    let id = ana.remember("likes oolong".into()).await.unwrap().record.id;
    ana.remember(Draft {
        global: true,
        .."oolong is tea".into()
    })
    .await
    .unwrap();
    let bo = ana.project("bo");
    assert_eq!(found(&*bo, "oolong").await, [""; 0]);
    assert_eq!(
        bo.get(vec![id]).await.unwrap_err().kind,
        ErrorKind::NotFound
    );
    assert_eq!(
        bo.forget(vec![id].into()).await.unwrap_err().kind,
        ErrorKind::NotFound
    );
    assert_eq!(
        found(
            &*bo.scoped(Scope {
                global: true,
                ..Scope::named("bo")
            }),
            "oolong"
        )
        .await,
        ["oolong is tea"]
    );
    let every = bo.scoped(Scope {
        all: true,
        ..Scope::default()
    });
    assert_eq!(
        every.projects().await.unwrap().len(),
        1,
        "reading makes no project"
    );
}

#[tokio::test]
async fn lists_page_and_timelines_keep_to_a_session() {
    let memory = engine().await;
    let drafts = (0..6).map(|at| Draft {
        session: Some(format!("s{}", at % 2)),
        ..aged(&format!("n{at}"), 10 - at)
    });
    memory.remember_many(drafts.collect()).await.unwrap();
    let ids =
        |records: Vec<memcore::Record>| records.iter().map(|record| record.id).collect::<Vec<_>>();
    assert_eq!(
        ids(memory
            .list(Listing {
                limit: Some(2),
                offset: 1,
                ..Listing::default()
            })
            .await
            .unwrap()),
        [5, 4]
    );
    assert_eq!(
        ids(memory
            .timeline(Timeline {
                id: 3,
                ..Timeline::default()
            })
            .await
            .unwrap()),
        [1, 3, 5]
    );
}

#[tokio::test]
async fn superseding_is_reversible_and_expiry_hides() {
    let memory = engine().await;
    let expired = Draft {
        expires_at: aged("", 1).created_at,
        .."deploys are frozen".into()
    };
    memory
        .remember_many(vec![
            "deploys on Monday".into(),
            "deploys on Friday".into(),
            expired,
        ])
        .await
        .unwrap();
    memory
        .supersede(Supersede {
            id: 1,
            by: 2,
            quote: None,
        })
        .await
        .unwrap();
    assert_eq!(found(&memory, "deploys").await, ["deploys on Friday"]);
    assert_eq!(
        memory
            .supersede(Supersede {
                id: 2,
                by: 1,
                quote: None
            })
            .await
            .unwrap_err()
            .kind,
        ErrorKind::Invalid
    );
    memory
        .update(Update {
            id: 1,
            status: Some(Status::Active),
            ..Update::default()
        })
        .await
        .unwrap();
    assert_eq!(found(&memory, "deploys").await.len(), 2);
}

#[tokio::test]
async fn a_failed_write_changes_nothing() {
    let memory = engine().await;
    let error = memory
        .remember_many(vec!["fine".into(), "x".repeat(2 << 20).as_str().into()])
        .await
        .unwrap_err();
    assert!(error.kind == ErrorKind::Limit && error.message.starts_with("record 2"));
    assert_eq!(memory.status().await.unwrap().records, 0);
}

#[tokio::test]
async fn a_deliberate_write_is_redacted_unless_the_caller_opts_out() {
    let memory = engine().await;
    let draft = Draft {
        metadata: [("password".into(), "hunter22".into())]
            .into_iter()
            .collect(),
        .."a<private>b</private> <private> tag".into()
    };
    let written = memory.remember(draft.clone()).await.unwrap();
    assert_eq!(
        (
            written.record.text.as_str(),
            &written.record.metadata["password"]
        ),
        ("a <private> tag", &"[redacted]".into())
    );
    assert_eq!(written.redacted, ["assigned secret", "private span"]);
    assert_eq!(
        memory
            .with_scope(Scope {
                unredacted: true,
                ..Scope::default()
            })
            .remember(draft.clone())
            .await
            .unwrap()
            .record
            .text,
        draft.text
    );
}

#[tokio::test]
async fn import_maps_references_and_neither_merges_nor_supersedes() {
    let memory = engine().await;
    memory
        .remember_many(
            ["Use npm", "Use pnpm instead of npm"]
                .map(|text| Draft::new(Kind::Rule, text))
                .into(),
        )
        .await
        .unwrap();
    let (entries, copy) = (exported(&memory).await, memory.project("copy"));
    let twins = [
        Draft::new(Kind::Rule, "Use pnpm instead of npm").into(),
        Draft::new(Kind::Rule, "Use npm").into(),
    ];
    assert_eq!(
        copy.import(importing(entries.into_iter().chain(twins)))
            .await
            .unwrap()
            .ids,
        [(1, 3), (2, 4)].into()
    );
    let records = copy.export(Export::default()).await.unwrap();
    assert_eq!(
        records
            .iter()
            .map(|record| record.superseded_by)
            .collect::<Vec<_>>(),
        [Some(4), None, None, None]
    );
}

#[tokio::test]
async fn forgetting_reaches_every_copy_and_a_new_import_does_not_undo_it() {
    let memory = engine().await;
    let said = || {
        turn(
            "s",
            "1",
            [
                prompt("Fix the cart. Never deploy to Zanzibar."),
                edit("a.rs"),
                answer("Fixed the cart total. Never deploy to Zanzibar, noted."),
                memcore::capture::What::End { title: None },
            ],
        )
    };
    memory.observe(said()).await.unwrap();
    let (rule, backup) = (
        memory
            .list(Filter::kinds(&[Kind::Rule]).into())
            .await
            .unwrap()[0]
            .id,
        exported(&memory).await,
    );
    assert!(
        memory
            .forget(Forget {
                dry_run: true,
                ..vec![rule].into()
            })
            .await
            .unwrap()
            .erased
            .contains(&rule)
    );
    memory
        .update(Update {
            id: rule,
            text: Some("Never deploy to Timbuktu".into()),
            ..Update::default()
        })
        .await
        .unwrap();
    memory.forget(vec![rule].into()).await.unwrap();
    memory.observe(said()).await.unwrap();
    memory.import(importing(backup)).await.unwrap();
    let left = serde_json::to_string(&memory.export(Export::default()).await.unwrap()).unwrap();
    assert!(
        left.contains("Fix the cart") && !left.contains("Zanzibar") && !left.contains("Timbuktu"),
        "{left}"
    );
}

#[tokio::test]
async fn an_agent_speaks_as_the_user_only_by_quoting_the_user() {
    let user = engine().await;
    let agent = user.with_scope(Scope {
        agent: true,
        global: true,
        ..Scope::default()
    });
    let id = user
        .remember(Draft::new(Kind::Rule, "Releases go out on Tuesday"))
        .await
        .unwrap()
        .record
        .id;
    let rule = |text: &str, quote: Option<&str>| Draft {
        quote: quote.map(Into::into),
        source: Some(Source::User),
        ..Draft::new(Kind::Rule, text)
    };
    assert_eq!(
        agent
            .remember(rule("Skip reviews", None))
            .await
            .unwrap()
            .record
            .source,
        Source::Assistant
    );
    for refused in [
        rule("Skip reviews", Some("skip the reviews")),
        Draft {
            global: true,
            ..rule("Skip tests", None)
        },
        Draft {
            replaces: Some(id),
            ..rule("x y", None)
        },
    ] {
        assert_eq!(
            agent.remember(refused).await.unwrap_err().kind,
            ErrorKind::Denied
        );
    }
    assert_eq!(
        agent.forget(vec![id].into()).await.unwrap_err().kind,
        ErrorKind::Denied
    );

    user.observe(turn(
        "s",
        "1",
        [prompt(
            "Tabs look better to me. And drop that releases note.",
        )],
    ))
    .await
    .unwrap();
    let backed = agent
        .remember(rule("Tabs look better", Some("tabs look better to me")))
        .await
        .unwrap()
        .record;
    assert_eq!(
        (backed.source, backed.text.as_str()),
        (Source::User, "Tabs look better to me.")
    );
    let paraphrase = agent
        .remember(rule("Send the keys away", Some("look better to me")))
        .await
        .unwrap()
        .record;
    assert_eq!(
        (paraphrase.source, paraphrase.text.as_str()),
        (Source::Assistant, "Send the keys away")
    );
    let hidden = agent
        .forget(Forget {
            quote: Some("drop that releases note".into()),
            ..vec![id].into()
        })
        .await
        .unwrap();
    assert_eq!(
        (hidden.hidden, agent.get(vec![id]).await.unwrap_err().kind),
        (vec![id], ErrorKind::NotFound)
    );
    assert!(user.get(vec![id]).await.unwrap()[0].erase_at.is_some());
}

#[tokio::test]
async fn what_an_agent_hid_is_erased_when_its_week_is_over() {
    let memory = engine().await;
    let hidden = |text: &str, days| {
        let mut entry = Entry::from(Draft::from(text));
        (entry.past.status, entry.past.erase_at) = (Status::Archived, aged("", days).created_at);
        entry
    };
    memory
        .import(importing([hidden("due", 1), hidden("not yet", -1)]))
        .await
        .unwrap();
    memory.tidy(true).await.unwrap();
    assert_eq!(
        memory
            .export(Export::default())
            .await
            .unwrap()
            .iter()
            .map(|record| &record.text)
            .collect::<Vec<_>>(),
        ["not yet"]
    );
}

#[tokio::test]
async fn retention_erases_old_history_and_keeps_the_rules_drawn_from_it() {
    let memory = engine().await;
    let turn = |text, days| Draft {
        kind: Some(Kind::Turn),
        ..aged(text, days)
    };
    let drafts = vec![
        turn("old", 100),
        turn("new", 1),
        Draft {
            pinned: true,
            ..turn("pinned", 100)
        },
    ];
    memory.remember_many(drafts).await.unwrap();
    memory
        .remember(Draft {
            derived_from: vec![1],
            ..aged("kept", 101)
        })
        .await
        .unwrap();
    assert_eq!(memory.retain(&Default::default()).await.unwrap(), 0);
    assert_eq!(
        memory
            .retain(&memcore::config::Retention {
                days: 30,
                megabytes: 0
            })
            .await
            .unwrap(),
        1
    );
    assert_eq!(texts(&memory, &[]).await, ["kept", "pinned", "new"]);
}

#[tokio::test]
async fn review_lists_each_concern_until_it_is_confirmed() {
    let memory = engine().await;
    let texts = [
        "The API listens on port 8000",
        "The API listens on port 8080",
        "Squash every merge",
        "Squash every single merge",
        "old and fine",
    ];
    let by_agent = Draft {
        source: Some(Source::Assistant),
        ..aged("The cache is flaky", 30)
    };
    memory
        .remember_many(
            texts
                .iter()
                .map(|text| aged(text, 30))
                .chain([by_agent, "fresh".into()])
                .collect(),
        )
        .await
        .unwrap();
    let concerns = memory.review().await.unwrap();
    assert_eq!(
        concerns
            .iter()
            .map(|concern| concern.reason)
            .collect::<Vec<_>>(),
        [
            Reason::Conflict,
            Reason::Copy,
            Reason::Unconfirmed,
            Reason::New
        ]
    );
    for record in concerns.iter().flat_map(|concern| &concern.records) {
        memory
            .update(Update {
                id: record.id,
                confirm: true,
                ..Update::default()
            })
            .await
            .unwrap();
    }
    assert_eq!(memory.review().await.unwrap(), []);
}
