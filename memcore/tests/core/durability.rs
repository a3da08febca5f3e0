//! The store on disk under power loss, damage, and other releases.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use memcore::store::LanceStore;
use memcore::{Draft, Engine, ErrorKind, Export, Memory, Record, Result};
use rusqlite::Connection;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::support::*;

/// How many records [`fill`] writes.
const BATCH: usize = 200;

/// What can become of a file.
#[derive(Clone, Copy, Debug)]
enum Damage {
    Missing,
    Empty,
    Zeroed,
    Intact,
}

impl Damage {
    const ALL: [Self; 4] = [Self::Missing, Self::Empty, Self::Zeroed, Self::Intact];

    fn random(random: &mut Rng) -> Self {
        Self::ALL[usize::from(random.u8(..4))]
    }

    fn apply(self, file: &Path) {
        let size = fs::metadata(file).unwrap().len() as usize;
        match self {
            Self::Missing => fs::remove_file(file).unwrap(),
            Self::Empty => fs::write(file, "").unwrap(),
            Self::Zeroed => fs::write(file, vec![0; size]).unwrap(),
            Self::Intact => {}
        }
    }
}

/// An engine on disk, on keywords alone.
async fn open(folder: &Path) -> Result<Engine> {
    let store = LanceStore::open(folder).await?;
    Engine::builder(store).open().await
}

async fn fill(engine: &Engine, name: &str) {
    let drafts = (0..BATCH).map(|index| Draft::from(format!("{name} {index}").as_str()));
    remember_all(engine, drafts).await;
}

/// Every file under `folder`, relative to it.
fn files(folder: &Path) -> BTreeSet<PathBuf> {
    WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap())
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.path().strip_prefix(folder).unwrap().into())
        .collect()
}

/// The files of the Lance table that are in `folder` and not in `other`.
fn table_files_only_in(folder: &Path, other: &Path) -> Vec<PathBuf> {
    files(folder)
        .difference(&files(other))
        .filter(|file| file.starts_with("records.lance"))
        .cloned()
        .collect()
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut contents = BTreeMap::new();
    for file in files(folder) {
        let bytes = fs::read(folder.join(&file)).unwrap();
        contents.insert(file, bytes);
    }
    contents
}

/// Copies `file`, a relative path, from one folder to another.
fn copy(file: &Path, from: &Path, to: &Path) {
    fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
    fs::copy(from.join(file), to.join(file)).unwrap();
}

fn snapshot(folder: &Path) -> TempDir {
    let snapshot = tempfile::tempdir().unwrap();
    for file in files(folder) {
        copy(&file, folder, snapshot.path());
    }
    snapshot
}

/// A store's folder before and after a checkpoint.
struct Checkpoint<'a> {
    before: &'a Path,
    after: &'a Path,
}

impl Checkpoint<'_> {
    /// The disk before the journal records the checkpoint, when any new file may be damaged.
    fn unrecorded(&self, mut next_damage: impl FnMut() -> Damage) -> TempDir {
        let disk = snapshot(self.before);
        for file in table_files_only_in(self.after, self.before) {
            copy(&file, self.after, disk.path());
            next_damage().apply(&disk.path().join(file));
        }
        disk
    }

    /// The disk after the journal records the checkpoint, when any old file may be gone.
    fn half_pruned(&self, random: &mut Rng) -> TempDir {
        let disk = snapshot(self.after);
        for file in table_files_only_in(self.before, self.after) {
            if random.bool() {
                copy(&file, self.before, disk.path());
            }
        }
        disk
    }

    /// Disks that a power loss during the checkpoint could leave.
    fn interrupted(&self, random: &mut Rng) -> Vec<TempDir> {
        let mut disks = Vec::new();
        for damage in Damage::ALL {
            disks.push(self.unrecorded(|| damage));
        }
        for _ in 0..5 {
            disks.push(self.unrecorded(|| Damage::random(random)));
        }
        for _ in 0..2 {
            disks.push(self.half_pruned(random));
        }
        disks
    }
}

/// Checks that the store in `folder` has the `expected` records, and takes another.
async fn assert_whole(folder: &Path, expected: &[Record], trial: &str) {
    let salvage = LanceStore::salvage(folder).await.unwrap();
    assert_eq!(salvage.records, expected, "{trial}");
    let engine = open(folder).await.unwrap();
    assert_eq!(export(&engine).await, expected, "{trial}");

    remember(&engine, "one more").await;
    engine.tidy(true).await.unwrap();
    let reopened = open(folder).await.unwrap();
    assert_eq!(export(&reopened).await.len(), expected.len() + 1, "{trial}");
}

/// Covers the first checkpoint, which creates the table, and a later one.
#[tokio::test(flavor = "multi_thread")]
async fn power_loss_during_a_checkpoint_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let engine = open(folder.path()).await.unwrap();
    let mut random = Rng::with_seed(6);
    for round in ["first", "second"] {
        fill(&engine, round).await;
        update(&engine, rewording(1, round)).await;
        let expected = export(&engine).await;
        let before = snapshot(folder.path());
        engine.tidy(true).await.unwrap();

        let checkpoint = Checkpoint {
            before: before.path(),
            after: folder.path(),
        };
        for (index, disk) in checkpoint.interrupted(&mut random).iter().enumerate() {
            let trial = format!("{round} checkpoint, trial {index}");
            assert_whole(disk.path(), &expected, &trial).await;
        }
    }
}

async fn count_records(folder: &Path) -> Result<usize> {
    let engine = open(folder).await?;
    Ok(engine.export(Export::default()).await?.len())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_store_is_reported_and_never_reads_as_empty() {
    let folder = tempfile::tempdir().unwrap();
    let engine = open(folder.path()).await.unwrap();
    for name in ["early", "late"] {
        fill(&engine, name).await;
        engine.tidy(true).await.unwrap();
    }
    let total = 2 * BATCH;

    for file in files(folder.path()) {
        let min_salvaged = match file.extension().unwrap_or_default().to_str() {
            Some("manifest") => total,
            Some("lance" | "db") => BATCH,
            _ => continue,
        };
        for damage in [Damage::Missing, Damage::Empty, Damage::Zeroed] {
            let trial = format!("{file:?} {damage:?}");
            let disk = snapshot(folder.path());
            let _ = fs::remove_file(disk.path().join("journal.db-wal"));
            damage.apply(&disk.path().join(&file));

            let count = count_records(disk.path()).await.map_err(|error| error.kind);
            assert_eq!(count, Err(ErrorKind::Damaged), "{trial}");

            let salvage = LanceStore::salvage(disk.path()).await.unwrap();
            if salvage.lost.is_empty() {
                assert_eq!(salvage.records.len(), total, "{trial}");
            }
            assert!(salvage.records.len() >= min_salvaged, "{trial}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_of_a_newer_format_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    LanceStore::open(folder.path()).await.unwrap();
    Connection::open(folder.path().join("journal.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let before = contents(folder.path());

    let error = LanceStore::open(folder.path()).await.err().unwrap();
    assert_eq!(error.kind, ErrorKind::Incompatible);
    // `assert_eq!` would print every byte of both.
    assert!(contents(folder.path()) == before);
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
        let expected: Vec<Record> = fs::read_to_string(format.join("export.jsonl"))
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let disk = snapshot(&format.join("store"));
        let engine = open(disk.path()).await.unwrap().with_scope(all_projects());

        assert_eq!(export(&engine).await, expected);
        assert_eq!(engine.status().await.unwrap().unembedded, 0);
        let new = remember(&engine, "new").await;
        assert!(new.id > expected.last().unwrap().id);
        engine.tidy(true).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handle_that_fell_behind_the_journal_reloads() {
    let folder = tempfile::tempdir().unwrap();
    let writer = open(folder.path()).await.unwrap();
    let reader = open(folder.path()).await.unwrap();
    let id = remember(&writer, "the walrus sleeps").await.id;
    assert_eq!(recall_texts(&reader, "walrus").await.len(), 1);

    writer.forget(vec![id].into()).await.unwrap();
    fill(&writer, "otter").await;
    writer.tidy(true).await.unwrap();
    assert_eq!(recall_texts(&reader, "walrus").await, NO_TEXTS);
    assert_eq!(recall_texts(&reader, "otter").await.len(), 10);
}
