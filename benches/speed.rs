//! The Rust part of `speed.py`: `speed FOLDER` follows the plan there, and prints each call's
//! milliseconds as JSON.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use memcore::{Draft, Engine, Import, Listing, Memory, Query, Result, Scope, transfer};
use serde::Deserialize;

/// The contents of `plan.json`.
#[derive(Deserialize)]
struct Plan {
    /// A data directory that already holds the records.
    home: String,
    /// How many records one import takes.
    batch: usize,
    /// How many of the notes are forgotten.
    erasures: usize,
    /// The records' texts. Their vectors are in the file `vectors`, as little-endian floats.
    texts: Vec<String>,
    queries: Vec<String>,
    /// One vector for each query.
    vectors: Vec<Vec<f32>>,
    /// The texts to remember one at a time.
    notes: Vec<String>,
}

/// The milliseconds of each call, by operation.
#[derive(Default)]
struct Timings {
    milliseconds: BTreeMap<&'static str, Vec<f64>>,
}

impl Timings {
    /// Times `call`. Its arguments are built by then, so building them does not count.
    async fn measure<T>(&mut self, operation: &'static str, call: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = call.await;
        let samples = self.milliseconds.entry(operation).or_default();
        samples.push(start.elapsed().as_secs_f64() * 1e3);
        result
    }
}

fn query(text: &str, vector: &[f32]) -> Query {
    Query {
        vector: Some(vector.to_vec().into()),
        ..text.into()
    }
}

fn draft(text: &str, vector: Vec<f32>) -> Draft {
    Draft {
        vector: Some(vector.into()),
        ..text.into()
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = PathBuf::from(env::args().nth(1).unwrap_or_default());
    let plan: Plan = serde_json::from_slice(&fs::read(folder.join("plan.json"))?)?;
    let mut timings = Timings::default();

    let memory = timings.measure("open", open(&plan.home)).await?;
    time_reads(&mut timings, &memory, &plan).await?;
    time_writes(&mut timings, &memory, &plan).await?;
    time_export(&mut timings, &memory, &folder).await?;
    drop(memory);

    let vector_bytes = fs::read(folder.join("vectors"))?;
    let empty = Engine::open(folder.join("again")).await?;
    let call = import(&empty, &plan, &vector_bytes);
    timings.measure("import, vectors given", call).await?;

    println!("{}", serde_json::to_string(&timings.milliseconds)?);
    Ok(())
}

/// Opens the memory and searches it once, which loads the model and the project.
async fn open(home: &str) -> Result<Engine> {
    let memory = Engine::open(home).await?.with_scope(Scope::named("bench"));
    memory.recall("the first search".into()).await?;
    Ok(memory)
}

async fn time_reads(timings: &mut Timings, memory: &Engine, plan: &Plan) -> Result<()> {
    for text in &plan.queries {
        let call = memory.recall(text.as_str().into());
        timings.measure("recall", call).await?;
    }
    for (text, vector) in plan.queries.iter().zip(&plan.vectors) {
        let call = memory.recall(query(text, vector));
        timings.measure("recall, vector given", call).await?;
    }
    for vector in &plan.vectors {
        let call = memory.recall(query("", vector));
        timings.measure("nearest", call).await?;
    }
    for text in &plan.queries {
        let call = memory.context(text.as_str().into());
        timings.measure("context", call).await?;
    }
    for _ in &plan.queries {
        let call = memory.list(Listing {
            limit: Some(50),
            ..Listing::default()
        });
        timings.measure("list", call).await?;
    }
    Ok(())
}

async fn time_writes(timings: &mut Timings, memory: &Engine, plan: &Plan) -> Result<()> {
    for (text, vector) in plan.queries.iter().zip(&plan.vectors) {
        let call = memory.remember(draft(text, vector.clone()));
        timings.measure("remember, vector given", call).await?;
    }
    let mut note_ids = Vec::new();
    for note in &plan.notes {
        let call = memory.remember(note.as_str().into());
        let written = timings.measure("remember", call).await?;
        note_ids.push(written.record.id);
    }
    memory.flush().await?;
    for &id in &note_ids[..plan.erasures] {
        let call = memory.forget(vec![id].into());
        timings.measure("forget", call).await?;
    }
    Ok(())
}

async fn time_export(timings: &mut Timings, memory: &Engine, folder: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(folder.join("export"))?);
    let call = transfer::write(memory, &mut file);
    timings.measure("export", call).await?;
    Ok(())
}

/// Imports the plan's records in batches, and searches once, which builds the indexes.
async fn import(memory: &Engine, plan: &Plan, vector_bytes: &[u8]) -> Result<()> {
    let dimensions = plan.vectors[0].len();
    let (floats, _) = vector_bytes.as_chunks();
    let rows = plan.texts.iter().zip(floats.chunks(dimensions));
    let mut entries = rows.enumerate().map(|(index, (text, floats))| {
        let vector = floats.iter().copied().map(f32::from_le_bytes).collect();
        transfer::Entry::from(Draft {
            key: Some(index.to_string()),
            ..draft(text, vector)
        })
    });
    while entries.len() > 0 {
        let batch = Import {
            records: entries.by_ref().take(plan.batch).collect(),
            keep_projects: false,
        };
        memory.import(batch).await?;
    }
    let first_search = query(&plan.queries[0], &plan.vectors[0]);
    memory.recall(first_search).await?;
    Ok(())
}
