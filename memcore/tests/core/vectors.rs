//! Vectors, when the embedder fails or there is none.

use async_trait::async_trait;
use memcore::store::MemoryStore;
use memcore::{Embedder, Engine, ErrorKind, Memory, Result};

use crate::support::*;

/// Refuses any batch in which a text contains `fails_on`, and gives a vector with a NaN for a text
/// that contains "void".
struct FaultyEmbedder {
    fails_on: &'static str,
}

#[async_trait]
impl Embedder for FaultyEmbedder {
    fn name(&self) -> &str {
        "faulty"
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let mut vectors = Vec::new();
        for text in texts {
            if text.contains(self.fails_on) {
                return Err(ErrorKind::Model.error("refused"));
            }
            let first = if text.contains("void") { f32::NAN } else { 1.0 };
            vectors.push(vec![first, 0.5]);
        }
        Ok(vectors)
    }
}

async fn engine_failing_on(fails_on: &'static str) -> Engine {
    Engine::builder(MemoryStore::default())
        .embedder(FaultyEmbedder { fails_on })
        .open()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_text_that_the_embedder_fails_on_holds_up_no_other() {
    let memory = engine_failing_on("poison").await;
    remember_all(&memory, ["one", "poison", "two", "void", "three"]).await;
    memory.flush().await.unwrap();

    let health = memory.status().await.unwrap();
    assert_eq!(health.unembedded, 2);
    assert_eq!(health.unembeddable, [2, 4]);
    assert!(!memory.is_busy().await.unwrap());
    assert_eq!(recall_texts(&memory, "poison").await, ["poison"]);

    update(&memory, rewording(2, "cured")).await;
    memory.flush().await.unwrap();
    assert_eq!(memory.status().await.unwrap().unembeddable, [4]);
}

#[tokio::test]
async fn flush_fails_with_a_broken_embedder_and_not_without_any() {
    // Every text contains the empty string.
    let broken = engine_failing_on("").await;
    remember(&broken, "one").await;
    assert_eq!(broken.flush().await.unwrap_err().kind, ErrorKind::Model);

    let keywords_only = engine().await;
    remember(&keywords_only, "one").await;
    keywords_only.flush().await.unwrap();
}
