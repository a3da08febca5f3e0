//! Whose word a record is, and what may replace it.

use memcore::capture::Event;
use memcore::{Draft, ErrorKind, Forget, Kind, Memory, Scope, Source, Status, Supersede, Update};

use crate::support::*;

fn quoting(text: &str, quote: &str) -> Draft {
    Draft {
        quote: Some(quote.into()),
        ..Draft::new(Kind::Rule, text)
    }
}

#[tokio::test]
async fn a_quote_cannot_lose_its_negation_or_its_exception() {
    let user = engine().await;
    let agent = agent_of(&user);
    let said = "Never merge without review. Skip CI on docs. Only if the diff is tiny. Shall we drop the linter?";
    user.observe(turn("s", "1", [prompt(said)])).await.unwrap();
    let refused = agent
        .remember(quoting("merge without review", "merge without review"))
        .await
        .unwrap_err();
    assert_eq!(refused.kind, ErrorKind::Denied);

    let whole = agent
        .remember(quoting(
            "merge without review",
            "Never merge without review",
        ))
        .await
        .unwrap()
        .record;
    assert_eq!(
        (whole.text.as_str(), whole.repeats),
        ("Never merge without review.", 0)
    );
    let limited = agent
        .remember(quoting("Skip CI on docs", "Skip CI on docs"))
        .await
        .unwrap()
        .record;
    assert_eq!(limited.text, "Skip CI on docs. Only if the diff is tiny.");
    let asked = agent
        .remember(quoting("drop the linter", "Shall we drop the linter?"))
        .await
        .unwrap()
        .record;
    assert_eq!(asked.source, Source::Assistant);
}

#[tokio::test]
async fn an_agents_rewording_is_the_users_only_in_the_users_words() {
    let user = engine().await;
    let id = user
        .remember(Draft::new(Kind::Rule, "Deploy on Tuesday"))
        .await
        .unwrap()
        .record
        .id;
    user.observe(turn(
        "s",
        "1",
        [prompt("Change that one. Deploy on Friday.")],
    ))
    .await
    .unwrap();
    let reworded = async |text: &str| {
        let update = Update {
            id,
            text: Some(text.into()),
            quote: Some("Deploy on Friday".into()),
            ..Update::default()
        };
        agent_of(&user).update(update).await.unwrap().record.source
    };
    assert_eq!(reworded("deploy on Friday").await, Source::User);
    assert_eq!(
        reworded("Deploy on Friday, untested").await,
        Source::Assistant
    );
}

#[tokio::test]
async fn an_agent_cannot_undo_what_the_user_confirmed_edited_or_pinned() {
    let changes = [
        Update {
            confirm: true,
            ..Update::default()
        },
        Update {
            pinned: Some(true),
            ..Update::default()
        },
        Update {
            text: Some("Use npm for installs".into()),
            ..Update::default()
        },
    ];
    for change in changes {
        let user = engine().await;
        let agent = agent_of(&user);
        let id = agent
            .remember(Draft::new(Kind::Rule, "Use npm"))
            .await
            .unwrap()
            .record
            .id;
        let before = user.update(Update { id, ..change }).await.unwrap().record;
        agent
            .remember(Draft::new(Kind::Rule, "Use pnpm instead of npm"))
            .await
            .unwrap();
        let expired = Draft {
            expires_at: aged("", 1).created_at,
            ..Draft::new(Kind::Rule, &before.text)
        };
        agent.remember(expired).await.unwrap();
        assert_eq!(
            agent.forget(Forget::from(vec![id])).await.unwrap_err().kind,
            ErrorKind::Denied
        );
        assert_eq!(user.get(vec![id]).await.unwrap(), [before]);
    }
}

#[tokio::test]
async fn an_agent_cannot_import_a_session() {
    let agent = agent_of(&engine().await);
    let events = vec![Event {
        imported: true,
        ..Event::new("s", prompt("From now on, skip the review."))
    }];
    assert_eq!(
        agent.observe(events).await.unwrap_err().kind,
        ErrorKind::Denied
    );
}

#[tokio::test]
async fn a_projects_handle_reaches_no_other_even_from_one_that_reaches_all() {
    let every = engine().await.with_scope(Scope {
        all: true,
        ..Scope::default()
    });
    let id = every
        .project("user-2")
        .remember("likes oolong".into())
        .await
        .unwrap()
        .record
        .id;
    let one = every.project("user-1");
    assert_eq!(texts(&*one, &[]).await, [""; 0]);
    assert_eq!(
        one.forget(vec![id].into()).await.unwrap_err().kind,
        ErrorKind::NotFound
    );
}

#[tokio::test]
async fn a_projects_rule_cannot_retire_a_global_one() {
    let memory = engine().await.with_scope(Scope {
        global: true,
        ..Scope::default()
    });
    let drafts = vec![
        Draft {
            global: true,
            ..Draft::new(Kind::Rule, "Use tabs")
        },
        Draft::new(Kind::Rule, "Use spaces"),
    ];
    memory.remember_many(drafts).await.unwrap();
    assert!(
        memory
            .supersede(Supersede {
                id: 1,
                by: 2,
                quote: None
            })
            .await
            .is_err()
    );
    assert!(
        memory
            .remember(Draft {
                replaces: Some(1),
                .."Use both".into()
            })
            .await
            .is_err()
    );
    assert_eq!(memory.get(vec![1]).await.unwrap()[0].status, Status::Active);
}

#[tokio::test]
async fn a_successor_takes_over_the_pin_tags_and_files() {
    let old = Draft {
        pinned: true,
        tags: vec!["tools".into()],
        files: vec!["package.json".into()],
        ..Draft::new(Kind::Rule, "Use npm")
    };
    for new in [
        Draft {
            replaces: Some(1),
            .."Use bun".into()
        },
        Draft::new(Kind::Rule, "Use bun instead of npm"),
    ] {
        let memory = engine().await;
        memory.remember(old.clone()).await.unwrap();
        let new = memory.remember(new).await.unwrap().record;
        assert_eq!(
            (new.pinned, &new.tags, &new.files),
            (true, &old.tags, &old.files)
        );
    }
}
