//! Backups, and what they bring back.

use std::fs;

use memcore::{Engine, Forget, Kind, Memory, ProjectChange, Recover};
use tempfile::NamedTempFile;

use crate::support::*;

async fn back_up(memory: &Engine) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    memory.backup(file.path()).await.unwrap();
    file
}

/// A request for everything in `backup` that has been erased since.
fn recovery_from(backup: &NamedTempFile) -> Recover {
    Recover {
        file: backup.path().into(),
        ..Recover::default()
    }
}

#[tokio::test]
async fn a_forgotten_project_stays_forgotten_until_it_is_asked_for() {
    for last_name in ["client", "former"] {
        let memory = engine().await.with_scope(all_projects());
        remember(&*memory.project("client"), "the walrus contract").await;
        remember(&*memory.project("own"), "the otter plan").await;
        let before = export_all(&memory).await;
        let backup = back_up(&memory).await;

        if last_name != "client" {
            let rename = ProjectChange::Rename {
                name: "client".into(),
                to: last_name.into(),
            };
            memory.change_project(rename).await.unwrap();
        }
        let forget = ProjectChange::Forget {
            name: last_name.into(),
        };
        memory.change_project(forget).await.unwrap();

        assert_eq!(memory.restore(backup.path()).await.unwrap(), 1);
        assert_eq!(memory.projects().await.unwrap().len(), 1);

        memory.recover(recovery_from(&backup)).await.unwrap();
        assert_eq!(export_all(&memory).await, before);
    }
}

#[tokio::test]
async fn a_restore_keeps_an_erasure_as_it_was_and_recovering_undoes_only_that() {
    let memory = engine().await;
    let message = prompt("Fix the cart. Never deploy to Zanzibar. Always use pnpm.");
    observe(&memory, turn("s", "1", [message])).await;
    let before = export_all(&memory).await;
    let backup = back_up(&memory).await;

    memory.forget(vec![2].into()).await.unwrap();
    let after_erasure = export_all(&memory).await;
    memory.restore(backup.path()).await.unwrap();
    assert_eq!(export_all(&memory).await, after_erasure);

    remember(&memory, "written since").await;
    let never_erased = Recover {
        ids: vec![3],
        ..recovery_from(&backup)
    };
    assert!(memory.recover(never_erased).await.is_err());

    memory.recover(recovery_from(&backup)).await.unwrap();
    assert_eq!(export_all(&memory).await[..3], before);
    assert_eq!(texts(&memory, &[Kind::Note]).await, ["written since"]);

    memory.restore(backup.path()).await.unwrap();
    assert_eq!(export_all(&memory).await, before);
}

#[tokio::test]
async fn a_backup_replaces_only_a_backup() {
    let memory = engine().await;
    let file = back_up(&memory).await;
    memory.backup(file.path()).await.unwrap();

    fs::write(file.path(), "my thesis").unwrap();
    let error = memory.backup(file.path()).await.unwrap_err();
    assert!(error.message.contains("not a backup"));
    assert_eq!(fs::read_to_string(file.path()).unwrap(), "my thesis");
}

#[tokio::test]
async fn recovering_keeps_later_edits_and_doubles_nothing() {
    let memory = engine().await;
    remember_all(&memory, ["the lemur note".into(), rule("Feed the lemur")]).await;
    update(&memory, rewording(1, "plain note")).await;
    let backup = back_up(&memory).await;

    let erasure = Forget {
        query: Some("lemur".into()),
        ..Forget::default()
    };
    memory.forget(erasure).await.unwrap();
    update(&memory, rewording(1, "newer note")).await;
    remember(&memory, rule("Feed the lemur")).await;

    memory.recover(recovery_from(&backup)).await.unwrap();
    assert_eq!(texts(&memory, &[]).await, ["newer note", "Feed the lemur"]);
    let note = get(&memory, 1).await;
    assert_eq!(
        note.wordings().collect::<Vec<_>>(),
        ["the lemur note", "plain note", "newer note"]
    );
}
