//! The Rust part of `speed.py`: `speed FOLDER` follows the plan there, and prints each call's
//! milliseconds as JSON.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;
use std::time::Instant;

use memcore::{Draft, Engine, Import, Listing, Memory, Query, Result, Scope, transfer};

#[derive(serde::Deserialize)]
struct Plan {
    home: String,
    batch: usize,
    erasures: usize,
    texts: Vec<String>,
    queries: Vec<String>,
    vectors: Vec<Vec<f32>>,
    notes: Vec<String>,
}

#[derive(Default)]
struct Times(BTreeMap<&'static str, Vec<f64>>);

impl Times {
    async fn of<T>(&mut self, name: &'static str, call: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = call.await;
        self.0
            .entry(name)
            .or_default()
            .push(start.elapsed().as_secs_f64() * 1e3);
        result
    }

    async fn each<T>(
        &mut self,
        name: &'static str,
        calls: impl Iterator<Item: Future<Output = Result<T>>>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        for call in calls {
            results.push(self.of(name, call).await?);
        }
        Ok(results)
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args().nth(1).unwrap_or_default());
    let plan: Plan = serde_json::from_slice(&std::fs::read(folder.join("plan.json"))?)?;
    let mut times = Times::default();
    let open = async {
        let memory = Engine::open(&plan.home)
            .await?
            .with_scope(Scope::named("bench"));
        memory
            .recall("the first search".into())
            .await
            .map(|_| memory)
    };
    let memory = times.of("open", open).await?;
    let (texts, both) = (
        || plan.queries.iter().map(String::as_str),
        || plan.queries.iter().zip(&plan.vectors),
    );
    let given = |text: &str, vector: &[f32]| Query {
        vector: Some(vector.to_vec().into()),
        ..text.into()
    };
    let draft = |text: &str, vector: Vec<f32>| Draft {
        vector: Some(vector.into()),
        ..text.into()
    };
    times
        .each("recall", texts().map(|text| memory.recall(text.into())))
        .await?;
    times
        .each(
            "recall, vector given",
            both().map(|(text, vector)| memory.recall(given(text, vector))),
        )
        .await?;
    times
        .each(
            "nearest",
            both().map(|(_, vector)| memory.recall(given("", vector))),
        )
        .await?;
    times
        .each("context", texts().map(|text| memory.context(text.into())))
        .await?;
    times
        .each(
            "list",
            texts().map(|_| {
                memory.list(Listing {
                    limit: Some(50),
                    ..Listing::default()
                })
            }),
        )
        .await?;
    times
        .each(
            "remember, vector given",
            both().map(|(text, vector)| memory.remember(draft(text, vector.clone()))),
        )
        .await?;
    let written = times
        .each(
            "remember",
            plan.notes
                .iter()
                .map(|note| memory.remember(note.as_str().into())),
        )
        .await?;
    memory.flush().await?;
    times
        .each(
            "forget",
            written[..plan.erasures]
                .iter()
                .map(|one| memory.forget(vec![one.record.id].into())),
        )
        .await?;
    times
        .of(
            "export",
            transfer::write(
                &memory,
                &mut BufWriter::new(File::create(folder.join("export"))?),
            ),
        )
        .await?;
    drop(memory);

    let (floats, memory) = (
        std::fs::read(folder.join("vectors"))?,
        Engine::open(folder.join("again")).await?,
    );
    let vectors = floats.as_chunks().0.chunks(plan.vectors[0].len());
    let mut records = plan
        .texts
        .iter()
        .zip(vectors)
        .enumerate()
        .map(|(at, (text, vector))| {
            let vector = vector
                .iter()
                .map(|&bytes| f32::from_le_bytes(bytes))
                .collect();
            Draft {
                key: Some(at.to_string()),
                ..draft(text, vector)
            }
            .into()
        });
    let fill = async {
        while records.len() > 0 {
            memory
                .import(Import {
                    records: records.by_ref().take(plan.batch).collect(),
                    keep_projects: false,
                })
                .await?;
        }
        memory
            .recall(given(&plan.queries[0], &plan.vectors[0]))
            .await
    };
    times.of("import, vectors given", fill).await?;
    println!("{}", serde_json::to_string(&times.0)?);
    Ok(())
}
