//! The promises of `Store`, checked on each store. Each check gets two handles on one store.

use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use memcore::embed::Vectors;
use memcore::store::{Batch, Head, Row};
use memcore::{Id, Record, Store};
use serde_json::json;
use tokio::time::timeout;

/// Rows by id as a batch holds them, where `None` is a deletion.
type RowChanges = BTreeMap<Id, Option<Arc<Row>>>;

fn row(id: Id, project: u32, text: &str) -> Arc<Row> {
    let mut record = Record::default();
    record.id = id;
    record.text = text.into();
    Arc::new(Row {
        project,
        record,
        ..Row::default()
    })
}

fn batch_of_rows(rows: impl IntoIterator<Item = Arc<Row>>) -> Batch {
    let mut batch = Batch::default();
    for row in rows {
        batch.rows.insert(row.record.id, Some(row));
    }
    batch
}

/// A batch that sets these keys, or deletes those whose value is `None`.
fn batch_of_state(entries: &[(&str, Option<&str>)]) -> Batch {
    let mut batch = Batch::default();
    for &(key, value) in entries {
        batch.state.insert(key.into(), value.map(Into::into));
    }
    batch
}

async fn commit(store: &dyn Store, batch: Batch) -> Head {
    let writer = store.writer().await.unwrap();
    writer.commit(batch.into()).await.unwrap()
}

async fn load(store: &dyn Store, project: u32) -> BTreeMap<Id, Arc<Row>> {
    let rows = store.load(project).await.unwrap();
    rows.into_iter().map(|row| (row.record.id, row)).collect()
}

async fn every_field_comes_back(one: &dyn Store, other: &dyn Store) {
    let fields = json!({
        "id": 1,
        "owner": "ana",
        "kind": "decision",
        "source": "tool",
        "speaker": "张三",
        "text": "a\0'\"\n记忆",
        "title": "t",
        "tags": ["x"],
        "files": ["a b.rs"],
        "session": "s",
        "metadata": {"n": [1.5, null, false, {}], "z": "\0"},
        "key": "k",
        "created_at": "2026-01-02T03:04:05.678Z",
        "updated_at": "2026-02-02T00:00:00Z",
        "expires_at": "2030-01-01T00:00:00Z",
        "status": "superseded",
        "superseded_by": 9,
        "pinned": true,
        "derived_from": [3],
        "repeats": 2,
        "candidate": true,
        "confirmed_at": "2026-03-01T00:00:00Z",
        "erase_at": "2026-04-01T00:00:00Z",
        "team_id": 4,
        "history": [{"text": "old", "until": "2026-02-02T00:00:00Z"}],
    });
    let row = Arc::new(Row {
        project: 7,
        record: serde_json::from_value(fields).unwrap(),
        vectors: Vectors::quantise(&[vec![0.5, -1.0], vec![0.0, 2.0]]).unwrap(),
        trace: Some(Box::default()),
    });
    commit(one, batch_of_rows([row.clone()])).await;
    assert_eq!(other.load(7).await.unwrap(), slice::from_ref(&row));

    one.maintain(true).await.unwrap();
    assert_eq!(other.load(7).await.unwrap(), [row]);
    assert_eq!(other.load(0).await.unwrap(), []);
}

async fn ids_are_never_given_back(one: &dyn Store, other: &dyn Store) {
    commit(one, batch_of_rows([row(1, 1, "a"), row(2, 1, "b")])).await;
    let erasure = Batch {
        rows: [(2, None)].into(),
        scrub: true,
        ..Batch::default()
    };
    let head = commit(one, erasure).await;
    one.maintain(false).await.unwrap();

    assert_eq!(other.head().await.unwrap(), head);
    assert_eq!(head.last_id, 2);
}

async fn state_is_read_by_key_and_by_prefix(one: &dyn Store, other: &dyn Store) {
    let entries = [
        ("a:2", Some("2")),
        ("a:1", Some("1")),
        ("a:3", Some("3")),
        ("ab", Some("x")),
    ];
    let first = commit(one, batch_of_state(&entries)).await;
    let second = commit(one, batch_of_state(&[("a:3", None)])).await;

    assert!(second.sequence > first.sequence);
    assert_eq!(
        other.states("a:").await.unwrap(),
        [("a:1".into(), "1".into()), ("a:2".into(), "2".into())]
    );
    assert_eq!(other.state("ab").await.unwrap(), Some("x".into()));
    assert_eq!(other.state("a:3").await.unwrap(), None);
}

async fn one_handle_at_a_time_writes_or_holds_a_job(one: &dyn Store, other: &dyn Store) {
    let writer = one.writer().await.unwrap();
    let lease = one.lease("job").await.unwrap();

    let second_writer = timeout(Duration::from_millis(100), other.writer());
    assert!(second_writer.await.is_err());
    assert!(lease.is_some());
    assert!(other.lease("job").await.unwrap().is_none());
    assert!(other.lease("another").await.unwrap().is_some());

    drop(writer);
    let head = commit(other, batch_of_rows([row(1, 1, "a")])).await;
    assert_eq!(head.last_id, 1);
}

/// Whether something with a chance of one in `odds` happens.
fn one_in(random: &mut Rng, odds: u8) -> bool {
    random.u8(..odds) == 0
}

/// Writes and deletions of random ids, in projects 0 and 1.
fn random_batch(random: &mut Rng, text: &str) -> Batch {
    let mut batch = Batch {
        scrub: one_in(random, 6),
        ..Batch::default()
    };
    for _ in 0..random.usize(1..120) {
        let id = random.u64(1..300);
        if one_in(random, 4) {
            batch.rows.insert(id, None);
        } else {
            batch.rows.insert(id, Some(row(id, random.u32(..2), text)));
        }
    }
    batch
}

fn without_deletions(changes: &RowChanges) -> BTreeMap<Id, Arc<Row>> {
    changes
        .iter()
        .filter_map(|(&id, row)| Some((id, row.clone()?)))
        .collect()
}

/// Random commits and housekeeping, against a map. A follower keeps its own copy from `changes`
/// alone.
async fn it_behaves_like_a_map(one: &dyn Store, other: &dyn Store) {
    const STEPS: usize = 30;
    let mut random = Rng::with_seed(5);
    let mut model = RowChanges::new();
    let mut follower = RowChanges::new();
    let mut followed_to = 0;
    for step in 0..STEPS {
        let store = if random.bool() { one } else { other };
        let batch = random_batch(&mut random, &format!("step {step}"));
        model.extend(batch.rows.clone());
        let head = commit(store, batch).await;
        store.maintain(one_in(&mut random, 4)).await.unwrap();

        let check_now = one_in(&mut random, 3) || step == STEPS - 1;
        if !check_now {
            continue;
        }
        let mut stored = load(other, 0).await;
        stored.extend(load(one, 1).await);
        if let Some(changes) = other.changes(followed_to).await.unwrap() {
            follower.extend(changes.rows);
        } else {
            // The store's log does not reach that far back, so the follower reloads.
            let rows = stored.iter().map(|(&id, row)| (id, Some(row.clone())));
            follower = rows.collect();
        }
        followed_to = head.sequence;
        assert_eq!(without_deletions(&model), stored);
        assert_eq!(without_deletions(&follower), stored);
    }
}

/// Makes a test of each check. `$open` gives two handles on a new store, and a guard that must
/// live as long as they do.
macro_rules! conformance_tests {
    ($open:ident) => {
        conformance_tests!(
            $open,
            every_field_comes_back,
            ids_are_never_given_back,
            state_is_read_by_key_and_by_prefix,
            one_handle_at_a_time_writes_or_holds_a_job,
            it_behaves_like_a_map
        );
    };
    ($open:ident, $($check:ident),+) => {
        $(
            #[tokio::test(flavor = "multi_thread")]
            async fn $check() {
                let ([one, other], _guard) = $open().await;
                super::$check(&one, &other).await;
            }
        )+
    };
}

mod memory {
    use memcore::store::MemoryStore;

    async fn open() -> ([MemoryStore; 2], ()) {
        let store = MemoryStore::default();
        ([store.clone(), store], ())
    }

    conformance_tests!(open);
}

#[cfg(feature = "lance")]
mod lance {
    use memcore::store::LanceStore;
    use tempfile::TempDir;

    async fn open() -> ([LanceStore; 2], TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let one = LanceStore::open(folder.path()).await.unwrap();
        let other = LanceStore::open(folder.path()).await.unwrap();
        ([one, other], folder)
    }

    conformance_tests!(open);
}

#[cfg(feature = "postgres")]
mod postgres {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};

    use memcore::store::PostgresStore;

    /// A PostgreSQL server for one test, which ends when its input is closed.
    struct Database {
        url: String,
        server: Child,
    }

    impl Database {
        fn start() -> Self {
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/postgres.py");
            let mut server = Command::new("python3")
                .arg(script)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let first_line = BufReader::new(server.stdout.take().unwrap()).lines().next();
            let url = first_line
                .expect("PostgreSQL did not start; `make test` gets it")
                .unwrap();
            Self { url, server }
        }
    }

    impl Drop for Database {
        fn drop(&mut self) {
            // Waiting closes the server's input first.
            self.server.wait().unwrap();
        }
    }

    async fn open() -> ([PostgresStore; 2], Database) {
        let database = Database::start();
        let one = PostgresStore::connect(&database.url).await.unwrap();
        let other = PostgresStore::connect(&database.url).await.unwrap();
        ([one, other], database)
    }

    conformance_tests!(open);
}
