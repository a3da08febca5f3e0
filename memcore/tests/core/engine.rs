//! The operations of `Memory`.

use memcore::capture::What;
use memcore::config::Retention;
use memcore::transfer::{self, Entry};
use memcore::{
    Draft, ErrorKind, Forget, Import, Kind, Listing, Memory, Metadata, Outcome, Reason, Scope,
    Source, Status, Supersede, Timeline, Update,
};

use crate::support::*;

fn import_of(records: Vec<Entry>) -> Import {
    Import {
        records,
        keep_projects: false,
    }
}

/// The records, after a round trip through the export format.
async fn export_entries(memory: &dyn Memory) -> Vec<Entry> {
    let mut lines = Vec::new();
    transfer::write(memory, &mut lines).await.unwrap();
    transfer::read(&lines[..]).unwrap()
}

#[tokio::test]
async fn a_key_updates_its_record_and_the_old_wording_is_kept() {
    let memory = engine().await;
    let keyed = |text: &str| Draft {
        key: Some("port".into()),
        ..text.into()
    };
    let drafts = vec![keyed("8000"), keyed("8000"), keyed("8080")];
    let writes = memory.remember_many(drafts).await.unwrap();

    let ids: Vec<_> = writes.iter().map(|write| write.record.id).collect();
    let outcomes: Vec<_> = writes.iter().map(|write| write.outcome).collect();
    assert_eq!(ids, [1, 1, 1]);
    assert_eq!(
        outcomes,
        [Outcome::Created, Outcome::Unchanged, Outcome::Updated]
    );
    assert_eq!(writes[2].record.history[0].text, "8000");
    assert_eq!(recall_texts(&memory, "8000").await, NO_TEXTS);
}

#[tokio::test]
async fn a_handle_sees_its_project_alone_and_global_records_on_request() {
    let ana = engine().await.project("ana");
    let id = remember(&*ana, "likes oolong").await.id;
    let global = Draft {
        global: true,
        .."oolong is tea".into()
    };
    remember(&*ana, global).await;

    let bo = ana.project("bo");
    assert_eq!(recall_texts(&*bo, "oolong").await, NO_TEXTS);
    let error = bo.get(vec![id]).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotFound);
    let error = bo.forget(vec![id].into()).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotFound);

    let with_global = bo.scoped(Scope {
        global: true,
        ..Scope::named("bo")
    });
    let hits = recall_texts(&*with_global, "oolong").await;
    assert_eq!(hits, ["oolong is tea"]);

    let projects = bo.scoped(all_projects()).projects().await.unwrap();
    assert_eq!(projects.len(), 1, "reading makes no project");
}

#[tokio::test]
async fn lists_page_and_timelines_keep_to_a_session() {
    let memory = engine().await;
    let in_alternating_sessions = (0..6).map(|index| Draft {
        session: Some(format!("s{}", index % 2)),
        ..aged(&format!("n{index}"), 10 - index)
    });
    remember_all(&memory, in_alternating_sessions).await;

    let page = Listing {
        limit: Some(2),
        offset: 1,
        ..Listing::default()
    };
    assert_eq!(ids(&memory.list(page).await.unwrap()), [5, 4]);

    let timeline = Timeline {
        id: 3,
        ..Timeline::default()
    };
    assert_eq!(ids(&memory.timeline(timeline).await.unwrap()), [1, 3, 5]);
}

#[tokio::test]
async fn superseding_is_reversible_and_expiry_hides() {
    let memory = engine().await;
    let expired = Draft {
        expires_at: Some(days_ago(1)),
        .."deploys are frozen".into()
    };
    let monday = Draft::from("deploys on Monday");
    let friday = Draft::from("deploys on Friday");
    remember_all(&memory, [monday, friday, expired]).await;
    let superseding = |id, by| Supersede {
        id,
        by,
        quote: None,
    };

    memory.supersede(superseding(1, 2)).await.unwrap();
    let hits = recall_texts(&memory, "deploys").await;
    assert_eq!(hits, ["deploys on Friday"]);
    let error = memory.supersede(superseding(2, 1)).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);

    let reactivation = Update {
        id: 1,
        status: Some(Status::Active),
        ..Update::default()
    };
    update(&memory, reactivation).await;
    assert_eq!(recall_texts(&memory, "deploys").await.len(), 2);
}

#[tokio::test]
async fn a_failed_write_changes_nothing() {
    let memory = engine().await;
    let too_long = "x".repeat(2 * 1024 * 1024);
    let drafts = vec!["fine".into(), too_long.as_str().into()];

    let error = memory.remember_many(drafts).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit);
    assert!(error.message.starts_with("record 2"));
    assert_eq!(memory.status().await.unwrap().records, 0);
}

#[tokio::test]
async fn a_deliberate_write_is_redacted_unless_the_caller_opts_out() {
    let memory = engine().await;
    let draft = Draft {
        metadata: Metadata::from_iter([("password".into(), "hunter22".into())]),
        .."a<private>b</private> <private> tag".into()
    };

    let written = memory.remember(draft.clone()).await.unwrap();
    assert_eq!(written.record.text, "a <private> tag");
    assert_eq!(written.record.metadata["password"], "[redacted]");
    assert_eq!(written.redacted, ["assigned secret", "private span"]);

    let unredacted = memory.with_scope(Scope {
        unredacted: true,
        ..Scope::default()
    });
    assert_eq!(remember(&unredacted, draft.clone()).await.text, draft.text);
}

#[tokio::test]
async fn import_maps_references_and_neither_merges_nor_supersedes() {
    let memory = engine().await;
    let old = rule("Use npm");
    let new = rule("Use pnpm instead of npm");
    remember_all(&memory, [old.clone(), new.clone()]).await;
    let mut entries = export_entries(&memory).await;
    entries.extend([new.into(), old.into()]);

    let copy = memory.project("copy");
    let imported = copy.import(import_of(entries)).await.unwrap();
    assert_eq!(imported.ids, [(1, 3), (2, 4)].into());

    let records = export(&*copy).await;
    let successors: Vec<_> = records.iter().map(|record| record.superseded_by).collect();
    assert_eq!(successors, [Some(4), None, None, None]);
}

#[tokio::test]
async fn forgetting_reaches_every_copy_and_a_new_import_does_not_undo_it() {
    let memory = engine().await;
    let work = [
        prompt("Fix the cart. Never deploy to Zanzibar."),
        edit("a.rs"),
        answer("Fixed the cart total. Never deploy to Zanzibar, noted."),
        What::End { title: None },
    ];
    let events = turn("s", "1", work);
    observe(&memory, events.clone()).await;
    let rule_id = newest(&memory, Kind::Rule).await.id;
    let backup = export_entries(&memory).await;

    let dry_run = Forget {
        dry_run: true,
        ..vec![rule_id].into()
    };
    let plan = memory.forget(dry_run).await.unwrap();
    assert!(plan.erased.contains(&rule_id));

    update(&memory, rewording(rule_id, "Never deploy to Timbuktu")).await;
    memory.forget(vec![rule_id].into()).await.unwrap();
    observe(&memory, events).await;
    memory.import(import_of(backup)).await.unwrap();

    let remaining = serde_json::to_string(&export(&memory).await).unwrap();
    assert!(remaining.contains("Fix the cart"), "{remaining}");
    assert!(!remaining.contains("Zanzibar"), "{remaining}");
    assert!(!remaining.contains("Timbuktu"), "{remaining}");
}

#[tokio::test]
async fn what_an_agent_hid_is_erased_when_its_week_is_over() {
    let memory = engine().await;
    let hidden = |text: &str, erase_at| {
        let mut entry = Entry::from(Draft::from(text));
        entry.past.status = Status::Archived;
        entry.past.erase_at = Some(erase_at);
        entry
    };
    let entries = vec![hidden("due", days_ago(1)), hidden("not yet", days_ago(-1))];
    memory.import(import_of(entries)).await.unwrap();

    memory.tidy(true).await.unwrap();
    let records = export(&memory).await;
    let remaining: Vec<_> = records.iter().map(|record| &record.text).collect();
    assert_eq!(remaining, ["not yet"]);
}

#[tokio::test]
async fn retention_erases_old_history_and_keeps_the_rules_drawn_from_it() {
    let memory = engine().await;
    let aged_turn = |text, days| Draft {
        kind: Some(Kind::Turn),
        ..aged(text, days)
    };
    let pinned = Draft {
        pinned: true,
        ..aged_turn("pinned", 100)
    };
    let turns = [aged_turn("old", 100), aged_turn("new", 1), pinned];
    remember_all(&memory, turns).await;
    let derived = Draft {
        derived_from: vec![1],
        ..aged("kept", 101)
    };
    remember(&memory, derived).await;

    assert_eq!(memory.retain(&Retention::default()).await.unwrap(), 0);
    let one_month = Retention {
        days: 30,
        megabytes: 0,
    };
    assert_eq!(memory.retain(&one_month).await.unwrap(), 1);
    assert_eq!(texts(&memory, &[]).await, ["kept", "pinned", "new"]);
}

#[tokio::test]
async fn review_lists_each_concern_until_it_is_confirmed() {
    let memory = engine().await;
    let drafts = [
        aged("The API listens on port 8000", 30),
        aged("The API listens on port 8080", 30),
        aged("Squash every merge", 30),
        aged("Squash every single merge", 30),
        aged("old and fine", 30),
        Draft {
            source: Some(Source::Assistant),
            ..aged("The cache is flaky", 30)
        },
        "fresh".into(),
    ];
    remember_all(&memory, drafts).await;

    let concerns = memory.review().await.unwrap();
    let reasons: Vec<_> = concerns.iter().map(|concern| concern.reason).collect();
    let expected = [
        Reason::Conflict,
        Reason::Copy,
        Reason::Unconfirmed,
        Reason::New,
    ];
    assert_eq!(reasons, expected);

    for record in concerns.iter().flat_map(|concern| &concern.records) {
        update(&memory, confirming(record.id)).await;
    }
    assert_eq!(memory.review().await.unwrap(), []);
}
