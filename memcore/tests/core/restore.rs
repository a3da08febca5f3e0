//! Backups, and what they bring back.

use memcore::{Draft, Engine, Forget, Kind, Memory, ProjectChange, Recover, Scope, Update};
use tempfile::NamedTempFile;

use crate::support::*;

async fn backed_up(memory: &Engine) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    memory.backup(file.path()).await.unwrap();
    file
}

#[tokio::test]
async fn a_forgotten_project_stays_forgotten_until_it_is_asked_for() {
    for renamed in [false, true] {
        let memory = engine().await.with_scope(Scope {
            all: true,
            ..Scope::default()
        });
        memory
            .project("client")
            .remember("the walrus contract".into())
            .await
            .unwrap();
        memory
            .project("own")
            .remember("the otter plan".into())
            .await
            .unwrap();
        let before = everything(&memory).await;
        let backup = backed_up(&memory).await;
        let name = if renamed { "former" } else { "client" };
        if renamed {
            memory
                .change_project(ProjectChange::Rename {
                    name: "client".into(),
                    to: name.into(),
                })
                .await
                .unwrap();
        }
        memory
            .change_project(ProjectChange::Forget { name: name.into() })
            .await
            .unwrap();
        assert_eq!(memory.restore(backup.path()).await.unwrap(), 1);
        assert_eq!(memory.projects().await.unwrap().len(), 1);
        memory
            .recover(Recover {
                file: backup.path().into(),
                ..Recover::default()
            })
            .await
            .unwrap();
        assert_eq!(everything(&memory).await, before);
    }
}

#[tokio::test]
async fn a_restore_keeps_an_erasure_as_it_was_and_recovering_undoes_only_that() {
    let memory = engine().await;
    memory
        .observe(turn(
            "s",
            "1",
            [prompt(
                "Fix the cart. Never deploy to Zanzibar. Always use pnpm.",
            )],
        ))
        .await
        .unwrap();
    let before = everything(&memory).await;
    let backup = backed_up(&memory).await;
    memory.forget(vec![2].into()).await.unwrap();
    let erased = everything(&memory).await;
    memory.restore(backup.path()).await.unwrap();
    assert_eq!(everything(&memory).await, erased);

    memory.remember("written since".into()).await.unwrap();
    let request = Recover {
        file: backup.path().into(),
        ..Recover::default()
    };
    assert!(
        memory
            .recover(Recover {
                ids: vec![3],
                ..request.clone()
            })
            .await
            .is_err()
    );
    memory.recover(request).await.unwrap();
    assert_eq!(everything(&memory).await[..3], before);
    assert_eq!(texts(&memory, &[Kind::Note]).await, ["written since"]);
    memory.restore(backup.path()).await.unwrap();
    assert_eq!(everything(&memory).await, before);
}

#[tokio::test]
async fn a_backup_replaces_only_a_backup() {
    let memory = engine().await;
    let file = backed_up(&memory).await;
    memory.backup(file.path()).await.unwrap();
    std::fs::write(file.path(), "my thesis").unwrap();
    assert!(
        memory
            .backup(file.path())
            .await
            .unwrap_err()
            .message
            .contains("not a backup")
    );
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), "my thesis");
}

#[tokio::test]
async fn recovering_keeps_later_edits_and_doubles_nothing() {
    let memory = engine().await;
    memory
        .remember_many(vec![
            "the lemur note".into(),
            Draft::new(Kind::Rule, "Feed the lemur"),
        ])
        .await
        .unwrap();
    let reworded = |text: &str| Update {
        id: 1,
        text: Some(text.into()),
        ..Update::default()
    };
    memory.update(reworded("plain note")).await.unwrap();
    let backup = backed_up(&memory).await;
    memory
        .forget(Forget {
            query: Some("lemur".into()),
            ..Forget::default()
        })
        .await
        .unwrap();
    memory.update(reworded("newer note")).await.unwrap();
    memory
        .remember(Draft::new(Kind::Rule, "Feed the lemur"))
        .await
        .unwrap();
    memory
        .recover(Recover {
            file: backup.path().into(),
            ..Recover::default()
        })
        .await
        .unwrap();
    assert_eq!(texts(&memory, &[]).await, ["newer note", "Feed the lemur"]);
    let note = memory.get(vec![1]).await.unwrap().remove(0);
    assert_eq!(
        note.wordings().collect::<Vec<_>>(),
        ["the lemur note", "plain note", "newer note"]
    );
}
