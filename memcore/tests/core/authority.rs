//! Whose word a record is, and what may replace it.

use memcore::capture::Event;
use memcore::{Draft, ErrorKind, Forget, Memory, Scope, Source, Status, Supersede, Update};

use crate::support::*;

fn quoted_rule(text: &str, quote: &str) -> Draft {
    Draft {
        quote: Some(quote.into()),
        ..rule(text)
    }
}

/// The same draft, with the claim that the user is its source.
fn as_user(draft: Draft) -> Draft {
    Draft {
        source: Some(Source::User),
        ..draft
    }
}

#[tokio::test]
async fn an_agent_speaks_as_the_user_only_by_quoting_the_user() {
    let user = engine().await;
    let agent = agent_of(&user);
    let id = remember(&user, rule("Releases go out on Tuesday")).await.id;

    let unquoted = remember(&agent, as_user(rule("Skip reviews"))).await;
    assert_eq!(unquoted.source, Source::Assistant);

    let invented_quote = quoted_rule("Skip reviews", "skip the reviews");
    let global = Draft {
        global: true,
        ..rule("Skip tests")
    };
    let replacement = Draft {
        replaces: Some(id),
        ..rule("x y")
    };
    for draft in [invented_quote, global, replacement] {
        let error = agent.remember(as_user(draft)).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Denied);
    }
    let error = agent.forget(vec![id].into()).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Denied);

    let message = prompt("Tabs look better to me. And drop that releases note.");
    observe(&user, turn("s", "1", [message])).await;

    let draft = quoted_rule("Tabs look better", "tabs look better to me");
    let backed = remember(&agent, as_user(draft)).await;
    assert_eq!(backed.source, Source::User);
    assert_eq!(backed.text, "Tabs look better to me.");

    let draft = quoted_rule("Send the keys away", "look better to me");
    let paraphrase = remember(&agent, as_user(draft)).await;
    assert_eq!(paraphrase.source, Source::Assistant);
    assert_eq!(paraphrase.text, "Send the keys away");

    let request = Forget {
        quote: Some("drop that releases note".into()),
        ..vec![id].into()
    };
    assert_eq!(agent.forget(request).await.unwrap().hidden, [id]);
    let error = agent.get(vec![id]).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotFound);
    assert!(get(&user, id).await.erase_at.is_some());
}

#[tokio::test]
async fn a_quote_cannot_lose_its_negation_or_its_exception() {
    let user = engine().await;
    let agent = agent_of(&user);
    let message = prompt(
        "Never merge without review. Skip CI on docs. Only if the diff is tiny. \
         Shall we drop the linter?",
    );
    observe(&user, turn("s", "1", [message])).await;

    let draft = quoted_rule("merge without review", "merge without review");
    let error = agent.remember(draft).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Denied);

    let draft = quoted_rule("merge without review", "Never merge without review");
    let negated = remember(&agent, draft).await;
    assert_eq!(negated.text, "Never merge without review.");
    assert_eq!(negated.repeats, 0);

    let draft = quoted_rule("Skip CI on docs", "Skip CI on docs");
    let limited = remember(&agent, draft).await;
    assert_eq!(limited.text, "Skip CI on docs. Only if the diff is tiny.");

    let draft = quoted_rule("drop the linter", "Shall we drop the linter?");
    let question = remember(&agent, draft).await;
    assert_eq!(question.source, Source::Assistant);
}

#[tokio::test]
async fn an_agents_rewording_is_the_users_only_in_the_users_words() {
    let user = engine().await;
    let id = remember(&user, rule("Deploy on Tuesday")).await.id;
    let message = prompt("Change that one. Deploy on Friday.");
    observe(&user, turn("s", "1", [message])).await;

    for (text, expected) in [
        ("deploy on Friday", Source::User),
        ("Deploy on Friday, untested", Source::Assistant),
    ] {
        let change = Update {
            quote: Some("Deploy on Friday".into()),
            ..rewording(id, text)
        };
        assert_eq!(update(&agent_of(&user), change).await.source, expected);
    }
}

#[tokio::test]
async fn an_agent_cannot_undo_what_the_user_confirmed_edited_or_pinned() {
    let editing = |id| rewording(id, "Use npm for installs");
    for change in [confirming, pinning, editing] {
        let user = engine().await;
        let agent = agent_of(&user);
        let id = remember(&agent, rule("Use npm")).await.id;
        let before = update(&user, change(id)).await;

        remember(&agent, rule("Use pnpm instead of npm")).await;
        let expired = Draft {
            expires_at: Some(days_ago(1)),
            ..rule(&before.text)
        };
        remember(&agent, expired).await;
        let error = agent.forget(vec![id].into()).await.unwrap_err();

        assert_eq!(error.kind, ErrorKind::Denied);
        assert_eq!(user.get(vec![id]).await.unwrap(), [before]);
    }
}

#[tokio::test]
async fn an_agent_cannot_import_a_session() {
    let agent = agent_of(&engine().await);
    let event = Event {
        imported: true,
        ..Event::new("s", prompt("From now on, skip the review."))
    };
    let error = agent.observe(vec![event]).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Denied);
}

#[tokio::test]
async fn a_projects_handle_reaches_no_other_even_from_one_that_reaches_all() {
    let memory = engine().await.with_scope(all_projects());
    let first = memory.project("user-1");
    let second = memory.project("user-2");
    let id = remember(&*second, "likes oolong").await.id;

    assert_eq!(texts(&*first, &[]).await, NO_TEXTS);
    let error = first.forget(vec![id].into()).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn a_projects_rule_cannot_retire_a_global_one() {
    let memory = engine().await.with_scope(Scope {
        global: true,
        ..Scope::default()
    });
    let global = Draft {
        global: true,
        ..rule("Use tabs")
    };
    remember_all(&memory, [global, rule("Use spaces")]).await;

    let request = Supersede {
        id: 1,
        by: 2,
        quote: None,
    };
    assert!(memory.supersede(request).await.is_err());
    let replacement = Draft {
        replaces: Some(1),
        .."Use both".into()
    };
    assert!(memory.remember(replacement).await.is_err());
    assert_eq!(get(&memory, 1).await.status, Status::Active);
}

#[tokio::test]
async fn a_successor_takes_over_the_pin_tags_and_files() {
    let old = Draft {
        pinned: true,
        tags: vec!["tools".into()],
        files: vec!["package.json".into()],
        ..rule("Use npm")
    };
    let replacing_by_id = Draft {
        replaces: Some(1),
        .."Use bun".into()
    };
    let replacing_in_words = rule("Use bun instead of npm");
    for draft in [replacing_by_id, replacing_in_words] {
        let memory = engine().await;
        remember(&memory, old.clone()).await;
        let successor = remember(&memory, draft).await;
        assert!(successor.pinned);
        assert_eq!(successor.tags, old.tags);
        assert_eq!(successor.files, old.files);
    }
}
