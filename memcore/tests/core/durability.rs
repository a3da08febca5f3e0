//! The store on disk under power loss, damage, and other releases.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::store::LanceStore;
use memcore::{Engine, ErrorKind, Export, Memory, Scope};

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| entry.path().strip_prefix(folder).unwrap().into())
        .collect()
}

fn copy(from: &Path, to: &Path, files: &BTreeSet<PathBuf>) {
    for file in files {
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        fs::copy(from.join(file), to.join(file)).unwrap();
    }
}

fn snapshot(folder: &Path) -> tempfile::TempDir {
    let copied = tempfile::tempdir().unwrap();
    copy(folder, copied.path(), &files(folder));
    copied
}

async fn fill(engine: &Engine, name: &str) {
    engine
        .remember_many(
            (0..200)
                .map(|at| format!("{name} {at}").as_str().into())
                .collect(),
        )
        .await
        .unwrap();
}

/// The disk after a power loss at each step of a checkpoint, the first one and a later one. Until
/// the journal records it, any of its files may be missing, empty or zeros; after that, any old
/// file may be gone.
#[tokio::test(flavor = "multi_thread")]
async fn power_loss_during_a_checkpoint_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let engine = on_disk(folder.path()).await;
    let mut random = fastrand::Rng::with_seed(6);
    for round in ["first", "second"] {
        fill(&engine, round).await;
        engine
            .update(memcore::Update {
                id: 1,
                text: Some(round.into()),
                ..Default::default()
            })
            .await
            .unwrap();
        let (expected, before) = (
            engine.export(Export::default()).await.unwrap(),
            snapshot(folder.path()),
        );
        engine.tidy(true).await.unwrap();
        let table = |folder: &Path| {
            files(folder)
                .into_iter()
                .filter(|file| file.starts_with("records.lance"))
                .collect::<BTreeSet<_>>()
        };
        let (old, new) = (table(before.path()), table(folder.path()));
        // All of the new files in one state, and then mixtures; last, the recorded checkpoint half
        // pruned.
        for trial in 0..11 {
            let disk = snapshot(if trial < 9 {
                before.path()
            } else {
                folder.path()
            });
            for file in new.difference(&old).filter(|_| trial < 9) {
                copy(folder.path(), disk.path(), &[file.clone()].into());
                let (path, size) = (
                    disk.path().join(file),
                    fs::metadata(folder.path().join(file)).unwrap().len(),
                );
                match if trial < 4 { trial } else { random.u8(..4) } {
                    0 => fs::remove_file(path).unwrap(),
                    1 => fs::write(path, "").unwrap(),
                    2 => fs::write(path, vec![0; size as usize]).unwrap(),
                    _ => {}
                }
            }
            copy(
                before.path(),
                disk.path(),
                &old.difference(&new)
                    .filter(|_| trial >= 9 && random.bool())
                    .cloned()
                    .collect(),
            );
            assert_eq!(
                LanceStore::salvage(disk.path()).await.unwrap().records,
                expected
            );
            let reopened = on_disk(disk.path()).await;
            assert_eq!(
                reopened.export(Export::default()).await.unwrap(),
                expected,
                "{round} checkpoint, trial {trial}"
            );
            reopened.remember("one more".into()).await.unwrap();
            reopened.tidy(true).await.unwrap();
            assert_eq!(
                on_disk(disk.path())
                    .await
                    .export(Export::default())
                    .await
                    .unwrap()
                    .len(),
                expected.len() + 1
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_store_is_reported_and_never_reads_as_empty() {
    let folder = tempfile::tempdir().unwrap();
    let engine = on_disk(folder.path()).await;
    for name in ["early", "late"] {
        fill(&engine, name).await;
        engine.tidy(true).await.unwrap();
    }
    let vital = |file: &PathBuf| {
        ["lance", "manifest", "db"]
            .iter()
            .any(|end| file.extension().is_some_and(|own| own == *end))
    };
    for (file, harm) in files(folder.path())
        .into_iter()
        .filter(vital)
        .flat_map(|file| [0, 1, 2].map(|harm| (file.clone(), harm)))
    {
        let disk = snapshot(folder.path());
        let path = disk.path().join(&file);
        let _ = fs::remove_file(disk.path().join("journal.db-wal"));
        match harm {
            0 => fs::remove_file(&path),
            _ => fs::write(
                &path,
                vec![0; (harm - 1) * fs::metadata(&path).unwrap().len() as usize],
            ),
        }
        .unwrap();
        let read = async {
            Engine::builder(LanceStore::open(disk.path()).await?)
                .open()
                .await?
                .export(Export::default())
                .await
        };
        assert_eq!(
            read.await
                .map(|records| records.len())
                .map_err(|error| error.kind),
            Err(ErrorKind::Damaged),
            "{file:?} {harm}"
        );
        let salvage = LanceStore::salvage(disk.path()).await.unwrap();
        assert!(
            salvage.records.len() == 400 || !salvage.lost.is_empty(),
            "{file:?} {harm}"
        );
        assert!(
            salvage.records.len()
                >= if file.extension().unwrap() == "manifest" {
                    400
                } else {
                    200
                },
            "{file:?} {harm}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_of_a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    drop(LanceStore::open(folder.path()).await.unwrap());
    rusqlite::Connection::open(folder.path().join("journal.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let contents = || {
        files(folder.path())
            .into_iter()
            .map(|file| (fs::read(folder.path().join(&file)).unwrap(), file))
            .collect::<Vec<_>>()
    };
    let before = contents();
    assert_eq!(
        LanceStore::open(folder.path()).await.err().unwrap().kind,
        ErrorKind::Incompatible
    );
    assert!(contents() == before);
}

/// Each folder in `tests/formats` is a store that some release wrote, with its export. None is ever
/// rewritten.
#[tokio::test(flavor = "multi_thread")]
async fn every_earlier_format_opens_whole() {
    let formats: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!formats.is_empty());
    for format in formats {
        let disk = snapshot(&format.join("store"));
        let engine = on_disk(disk.path()).await.with_scope(Scope {
            all: true,
            ..Scope::default()
        });
        let expected = fs::read_to_string(format.join("export.jsonl")).unwrap();
        let expected: Vec<memcore::Record> = expected
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        assert_eq!(engine.export(Export::default()).await.unwrap(), expected);
        assert_eq!(engine.status().await.unwrap().unembedded, 0);
        assert!(
            engine.remember("new".into()).await.unwrap().record.id > expected.last().unwrap().id
        );
        engine.tidy(true).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handle_that_fell_behind_the_journal_reloads() {
    let folder = tempfile::tempdir().unwrap();
    let (one, other) = (on_disk(folder.path()).await, on_disk(folder.path()).await);
    let id = one
        .remember("the walrus sleeps".into())
        .await
        .unwrap()
        .record
        .id;
    assert_eq!(other.recall("walrus".into()).await.unwrap().len(), 1);
    one.forget(vec![id].into()).await.unwrap();
    fill(&one, "otter").await;
    one.tidy(true).await.unwrap();
    assert_eq!(other.recall("walrus".into()).await.unwrap(), []);
    assert_eq!(other.recall("otter".into()).await.unwrap().len(), 10);
}

/// An engine on disk, on keywords alone.
async fn on_disk(folder: &Path) -> Engine {
    Engine::builder(LanceStore::open(folder).await.unwrap())
        .open()
        .await
        .unwrap()
}
