//! The Rust part of `speed.py`: `speed PLAN` prints the milliseconds of each call as JSON.

use std::collections::BTreeMap;
use std::time::Instant;

use memcore::{Engine, Export, Listing, Memory, Query, Scope};

#[derive(serde::Deserialize)]
struct Plan {
    home: String,
    queries: Vec<String>,
    vectors: Vec<Vec<f32>>,
    notes: Vec<String>,
    erasures: usize,
}

#[derive(Default)]
struct Times(BTreeMap<&'static str, Vec<f64>>);

impl Times {
    async fn of<T>(&mut self, name: &'static str, call: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = call.await;
        self.0.entry(name).or_default().push(start.elapsed().as_secs_f64() * 1e3);
        result
    }
}

#[tokio::main]
async fn main() -> memcore::Result<()> {
    let plan: Plan = serde_json::from_slice(&std::fs::read(std::env::args().nth(1).unwrap_or_default())?)?;
    let (mut times, mut ids) = (Times::default(), Vec::new());
    let open = async {
        let memory = Engine::open(&plan.home).await?.with_scope(Scope::named("bench"));
        memory.recall("the first search".into()).await.map(|_| memory)
    };
    let memory = times.of("open", open).await?;
    for (text, vector) in plan.queries.iter().zip(plan.vectors) {
        let given = Query { vector: Some(vector.into()), ..Query::default() };
        times.of("recall", memory.recall(text.as_str().into())).await?;
        times.of("recall, vector given", memory.recall(Query { text: text.clone(), ..given.clone() })).await?;
        times.of("nearest", memory.recall(given)).await?;
        times.of("context", memory.context(format!("{text} again").as_str().into())).await?;
        times.of("list", memory.list(Listing { limit: Some(50), ..Listing::default() })).await?;
    }
    for note in &plan.notes {
        ids.push(times.of("remember", memory.remember(note.as_str().into())).await?.record.id);
    }
    memory.flush().await?;
    for &id in &ids[..plan.erasures] {
        times.of("forget", memory.forget(vec![id].into())).await?;
    }
    times.of("export", memory.export(Export::default())).await?;
    println!("{}", serde_json::to_string(&times.0)?);
    Ok(())
}
