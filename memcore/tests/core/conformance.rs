//! The promises of `Store`, checked on each store. Each check gets two handles on one store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use memcore::embed::Vectors;
use memcore::store::{Batch, Head, Row};
use memcore::{Id, Record, Store};

fn row(id: Id, project: u32, text: &str) -> Arc<Row> {
    let mut record = Record::default();
    (record.id, record.text) = (id, text.into());
    Arc::new(Row {
        project,
        record,
        ..Row::default()
    })
}

async fn commit(store: &dyn Store, batch: Batch) -> Head {
    store
        .writer()
        .await
        .unwrap()
        .commit(batch.into())
        .await
        .unwrap()
}

fn putting(rows: impl IntoIterator<Item = Arc<Row>>) -> Batch {
    Batch {
        rows: rows
            .into_iter()
            .map(|row| (row.record.id, Some(row)))
            .collect(),
        ..Batch::default()
    }
}

async fn loaded(store: &dyn Store, project: u32) -> BTreeMap<Id, Arc<Row>> {
    store
        .load(project)
        .await
        .unwrap()
        .into_iter()
        .map(|row| (row.record.id, row))
        .collect()
}

async fn every_field_comes_back(one: &dyn Store, other: &dyn Store) {
    let record = serde_json::from_value(serde_json::json!({
        "id": 1, "owner": "ana", "kind": "decision", "source": "tool", "speaker": "张三", "text": "a\0'\"\n记忆", "title": "t",
        "tags": ["x"], "files": ["a b.rs"], "session": "s", "metadata": {"n": [1.5, null, false, {}], "z": "\0"}, "key": "k",
        "created_at": "2026-01-02T03:04:05.678Z", "updated_at": "2026-02-02T00:00:00Z", "expires_at": "2030-01-01T00:00:00Z",
        "status": "superseded", "superseded_by": 9, "pinned": true, "derived_from": [3], "repeats": 2, "candidate": true,
        "confirmed_at": "2026-03-01T00:00:00Z", "erase_at": "2026-04-01T00:00:00Z", "team_id": 4,
        "history": [{"text": "old", "until": "2026-02-02T00:00:00Z"}],
    }));
    let vectors = Vectors::quantise(&[vec![0.5, -1.0], vec![0.0, 2.0]]).unwrap();
    let row = Arc::new(Row {
        project: 7,
        record: record.unwrap(),
        vectors,
        trace: Some(Box::default()),
    });
    commit(one, putting([row.clone()])).await;
    assert_eq!(other.load(7).await.unwrap(), std::slice::from_ref(&row));
    one.maintain(true).await.unwrap();
    assert_eq!(other.load(7).await.unwrap(), [row]);
    assert_eq!(other.load(0).await.unwrap(), []);
}

async fn ids_are_never_given_back(one: &dyn Store, other: &dyn Store) {
    commit(one, putting([row(1, 1, "a"), row(2, 1, "b")])).await;
    let head = commit(
        one,
        Batch {
            rows: [(2, None)].into(),
            scrub: true,
            ..Batch::default()
        },
    )
    .await;
    one.maintain(false).await.unwrap();
    assert_eq!((other.head().await.unwrap(), head.last_id), (head, 2));
}

async fn state_is_read_by_key_and_by_prefix(one: &dyn Store, other: &dyn Store) {
    let setting = |pairs: &[(&str, Option<&str>)]| Batch {
        state: pairs
            .iter()
            .map(|&(key, value)| (key.into(), value.map(Into::into)))
            .collect(),
        ..Batch::default()
    };
    let before = commit(
        one,
        setting(&[
            ("a:2", Some("2")),
            ("a:1", Some("1")),
            ("a:3", Some("3")),
            ("ab", Some("x")),
        ]),
    )
    .await;
    assert!(commit(one, setting(&[("a:3", None)])).await.sequence > before.sequence);
    assert_eq!(
        other.states("a:").await.unwrap(),
        [("a:1".into(), "1".into()), ("a:2".into(), "2".into())]
    );
    assert_eq!(
        (
            other.state("ab").await.unwrap(),
            other.state("a:3").await.unwrap()
        ),
        (Some("x".into()), None)
    );
}

async fn one_handle_at_a_time_writes_or_holds_a_job(one: &dyn Store, other: &dyn Store) {
    let (writer, lease) = (one.writer().await.unwrap(), one.lease("job").await.unwrap());
    assert!(
        tokio::time::timeout(Duration::from_millis(100), other.writer())
            .await
            .is_err()
    );
    assert!(
        lease.is_some()
            && other.lease("job").await.unwrap().is_none()
            && other.lease("another").await.unwrap().is_some()
    );
    drop(writer);
    assert_eq!(commit(other, putting([row(1, 1, "a")])).await.last_id, 1);
}

/// Random commits and housekeeping, against a map. A follower keeps its own copy from `changes`
/// alone.
async fn it_behaves_like_a_map(one: &dyn Store, other: &dyn Store) {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut model, mut follower, mut followed) = (BTreeMap::new(), BTreeMap::new(), 0);
    for step in 0..30 {
        let store = if random.bool() { one } else { other };
        let mut batch = Batch {
            scrub: random.u8(..6) == 0,
            ..Batch::default()
        };
        for _ in 0..random.usize(1..120) {
            let id = random.u64(1..300);
            batch.rows.insert(
                id,
                (random.u8(..4) > 0).then(|| row(id, random.u32(..2), &format!("step {step}"))),
            );
        }
        model.extend(batch.rows.clone());
        let head = commit(store, batch).await;
        store.maintain(random.u8(..4) == 0).await.unwrap();
        if random.u8(..3) == 0 || step == 29 {
            let all: BTreeMap<_, _> = loaded(other, 0)
                .await
                .into_iter()
                .chain(loaded(one, 1).await)
                .collect();
            match other.changes(followed).await.unwrap() {
                Some(changes) => follower.extend(changes.rows),
                None => {
                    follower = all
                        .iter()
                        .map(|(&id, row)| (id, Some(row.clone())))
                        .collect()
                }
            }
            followed = head.sequence;
            for copy in [&model, &follower] {
                assert_eq!(
                    copy.iter()
                        .filter_map(|(&id, row)| Some((id, row.clone()?)))
                        .collect::<BTreeMap<_, _>>(),
                    all
                );
            }
        }
    }
}

macro_rules! conforms {
    ($store:ident, $open:expr) => {
        conforms!($store, $open, every_field_comes_back, ids_are_never_given_back, state_is_read_by_key_and_by_prefix, one_handle_at_a_time_writes_or_holds_a_job, it_behaves_like_a_map);
    };
    ($store:ident, $open:expr, $($check:ident),+) => {
        mod $store {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $check() {
                let (one, other, _kept) = $open.await;
                super::$check(&one, &other).await;
            })+
        }
    };
}

conforms!(memory, async {
    let store = memcore::store::MemoryStore::default();
    (store.clone(), store, ())
});

#[cfg(feature = "lance")]
conforms!(lance, async {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        memcore::store::LanceStore::open(folder.path())
            .await
            .unwrap()
    };
    (open().await, open().await, folder)
});

#[cfg(feature = "postgres")]
conforms!(postgres, async {
    let database = super::Database::start();
    let open = async || {
        memcore::store::PostgresStore::connect(&database.url)
            .await
            .unwrap()
    };
    (open().await, open().await, database)
});

/// A PostgreSQL server of its own, which ends when its input is closed.
#[cfg(feature = "postgres")]
struct Database {
    url: String,
    server: std::process::Child,
}

#[cfg(feature = "postgres")]
impl Database {
    fn start() -> Self {
        use std::io::BufRead;
        use std::process::{Command, Stdio};
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/postgres.py");
        let mut server = Command::new("python3")
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = std::io::BufReader::new(server.stdout.take().unwrap())
            .lines()
            .next();
        Self {
            url: url
                .expect("PostgreSQL did not start; `make test` gets it")
                .unwrap(),
            server,
        }
    }
}

#[cfg(feature = "postgres")]
impl Drop for Database {
    fn drop(&mut self) {
        self.server.wait().unwrap();
    }
}
