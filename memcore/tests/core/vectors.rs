//! Vectors, when the embedder fails or there is none.

use async_trait::async_trait;
use memcore::store::MemoryStore;
use memcore::{Embedder, Engine, ErrorKind, Memory, Result, Update};

use crate::support::*;

/// Fails on any text that has this, and gives no number for one that has "void".
struct Picky(&'static str);

#[async_trait]
impl Embedder for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        if texts.iter().any(|text| text.contains(self.0)) {
            return Err(ErrorKind::Model.error("refused"));
        }
        Ok(texts
            .iter()
            .map(|text| vec![if text.contains("void") { f32::NAN } else { 1.0 }, 0.5])
            .collect())
    }
}

async fn with_embedder(embedder: Picky) -> Engine {
    Engine::builder(MemoryStore::default())
        .embedder(embedder)
        .open()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_text_that_the_embedder_fails_on_holds_up_no_other() {
    let memory = with_embedder(Picky("poison")).await;
    memory
        .remember_many(
            ["one", "poison", "two", "void", "three"]
                .map(Into::into)
                .into(),
        )
        .await
        .unwrap();
    memory.flush().await.unwrap();
    let health = memory.status().await.unwrap();
    assert_eq!((health.unembedded, health.unembeddable), (2, vec![2, 4]));
    assert!(!memory.is_busy().await.unwrap());
    assert_eq!(found(&memory, "poison").await, ["poison"]);

    memory
        .update(Update {
            id: 2,
            text: Some("cured".into()),
            ..Update::default()
        })
        .await
        .unwrap();
    memory.flush().await.unwrap();
    assert_eq!(memory.status().await.unwrap().unembeddable, [4]);
}

#[tokio::test]
async fn flush_fails_with_a_broken_embedder_and_not_without_any() {
    let broken = with_embedder(Picky("")).await;
    broken.remember("one".into()).await.unwrap();
    assert_eq!(broken.flush().await.unwrap_err().kind, ErrorKind::Model);
    let keywords = engine().await;
    keywords.remember("one".into()).await.unwrap();
    keywords.flush().await.unwrap();
}
