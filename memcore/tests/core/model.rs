//! The real models. They are fetched into the user's cache on first use.

use std::sync::LazyLock;

use memcore::embed::{DEFAULT_MODEL, ModelState, OnnxEmbedder};
use memcore::store::MemoryStore;
use memcore::{Embedder, Engine, ErrorKind, Memory};

use crate::support::found;

const SMALL: &str = "Xenova/all-MiniLM-L6-v2";

fn model(name: &str) -> OnnxEmbedder {
    OnnxEmbedder::new(name, memcore::config::cache(), None)
}

static GRANITE: LazyLock<OnnxEmbedder> = LazyLock::new(|| model(DEFAULT_MODEL));

async fn cosine(model: &OnnxEmbedder, a: &str, b: &str) -> f32 {
    let vectors = model.embed(vec![a.into(), b.into()]).await.unwrap();
    vectors[0].iter().zip(&vectors[1]).map(|(a, b)| a * b).sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_default_model_gives_its_publishers_figure() {
    // From the model card of ibm-granite/granite-embedding-97m-multilingual-r2.
    let answer =
        "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。";
    assert!(
        (cosine(&GRANITE, "What is the tallest mountain in Japan?", answer).await - 0.8869).abs()
            < 0.006
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_memory_is_found_across_languages_and_nonsense_finds_nothing() {
    let memory = Engine::builder(MemoryStore::default())
        .embedder(GRANITE.clone())
        .open()
        .await
        .unwrap();
    let texts = [
        "退款必须原路返回，不能退到账户余额",
        "The logo is teal",
        "Orders are stored in PostgreSQL",
        "We can deploy after the tests pass",
    ];
    memory
        .remember_many(texts.map(Into::into).into())
        .await
        .unwrap();
    assert_eq!(
        found(&memory, "can a refund go to the account balance?").await[0],
        texts[0]
    );
    assert_eq!(found(&memory, "订单存在哪个数据库").await[0], texts[2]);
    for nonsense in [
        "xqzv wibble frobnak",
        "asdfghjkl qwertyuiop",
        "zzzz",
        "lorem ipsum dolor",
    ] {
        assert_eq!(found(&memory, nonsense).await, [""; 0], "{nonsense}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn another_model_loads_by_name_or_folder_and_a_store_keeps_to_one() {
    let by_name = model(SMALL);
    let close = cosine(
        &by_name,
        "How do I sign in?",
        "Logging in needs a password.",
    )
    .await;
    assert!(
        close > 0.3 && cosine(&by_name, "How do I sign in?", "Bananas are yellow.").await < 0.15
    );
    let folder = memcore::config::cache()
        .join("models")
        .join(SMALL.replace('/', "--"));
    assert_eq!(
        cosine(
            &model(folder.to_str().unwrap()),
            "How do I sign in?",
            "Logging in needs a password."
        )
        .await,
        close
    );

    let store = MemoryStore::default();
    let first = Engine::builder(store.clone())
        .embedder(GRANITE.clone())
        .open()
        .await
        .unwrap();
    first
        .remember("Logging in needs a password.".into())
        .await
        .unwrap();
    first.flush().await.unwrap();
    let other = || Engine::builder(store.clone()).embedder(by_name.clone());
    assert_eq!(
        other().open().await.err().unwrap().kind,
        ErrorKind::Incompatible
    );
    drop(first);
    assert_eq!(
        found(
            &other().reindex(true).open().await.unwrap(),
            "How do I sign in?"
        )
        .await
        .len(),
        1
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn without_its_model_it_works_on_keywords_and_says_why() {
    let memory = Engine::builder(MemoryStore::default())
        .embedder(model("/no/such/model"))
        .open()
        .await
        .unwrap();
    memory.remember("tabs, not spaces".into()).await.unwrap();
    assert_eq!(found(&memory, "tabs").await.len(), 1);
    assert_eq!(memory.flush().await.unwrap_err().kind, ErrorKind::Model);
    assert!(
        matches!(memory.status().await.unwrap().embedder, ModelState::Unavailable { reason } if reason.contains("/no/such/model"))
    );
}
