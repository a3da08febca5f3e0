//! The real models. They are fetched into the user's cache on first use.

use std::sync::LazyLock;

use memcore::embed::{DEFAULT_MODEL, ModelState, OnnxEmbedder};
use memcore::store::MemoryStore;
use memcore::{Builder, Embedder, Engine, ErrorKind, Memory, config};

use crate::support::*;

const SMALL_MODEL: &str = "Xenova/all-MiniLM-L6-v2";
const QUESTION: &str = "How do I sign in?";
const ANSWER: &str = "Logging in needs a password.";

static GRANITE: LazyLock<OnnxEmbedder> = LazyLock::new(|| model(DEFAULT_MODEL));

fn model(name: &str) -> OnnxEmbedder {
    OnnxEmbedder::new(name, config::cache(), None)
}

fn builder(store: &MemoryStore, model: &OnnxEmbedder) -> Builder {
    Engine::builder(store.clone()).embedder(model.clone())
}

/// The vectors have unit length, so their dot product is the cosine.
async fn cosine(model: &OnnxEmbedder, a: &str, b: &str) -> f32 {
    let vectors = model.embed(vec![a.into(), b.into()]).await.unwrap();
    vectors[0].iter().zip(&vectors[1]).map(|(a, b)| a * b).sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_default_model_gives_its_publishers_figure() {
    // From the model card of ibm-granite/granite-embedding-97m-multilingual-r2.
    let question = "What is the tallest mountain in Japan?";
    let answer =
        "富士山は、静岡県と山梨県にまたがる活火山で、標高3776.12 mで日本最高峰の独立峰である。";
    let published = 0.8869;

    let measured = cosine(&GRANITE, question, answer).await;
    assert!((measured - published).abs() < 0.006);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_memory_is_found_across_languages_and_nonsense_finds_nothing() {
    let store = MemoryStore::default();
    let memory = builder(&store, &GRANITE).open().await.unwrap();
    let refunds = "退款必须原路返回，不能退到账户余额";
    let orders = "Orders are stored in PostgreSQL";
    let texts = [
        refunds,
        "The logo is teal",
        orders,
        "We can deploy after the tests pass",
    ];
    remember_all(&memory, texts).await;

    let hits = recall_texts(&memory, "can a refund go to the account balance?").await;
    assert_eq!(hits[0], refunds);
    let hits = recall_texts(&memory, "订单存在哪个数据库").await;
    assert_eq!(hits[0], orders);
    for nonsense in [
        "xqzv wibble frobnak",
        "asdfghjkl qwertyuiop",
        "zzzz",
        "lorem ipsum dolor",
    ] {
        let hits = recall_texts(&memory, nonsense).await;
        assert_eq!(hits, NO_TEXTS, "{nonsense}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn another_model_loads_by_name_or_folder_and_a_store_keeps_to_one() {
    let by_name = model(SMALL_MODEL);
    let related = cosine(&by_name, QUESTION, ANSWER).await;
    let unrelated = cosine(&by_name, QUESTION, "Bananas are yellow.").await;
    assert!(related > 0.3);
    assert!(unrelated < 0.15);

    let folder = config::cache()
        .join("models")
        .join(SMALL_MODEL.replace('/', "--"));
    let by_folder = model(folder.to_str().unwrap());
    assert_eq!(cosine(&by_folder, QUESTION, ANSWER).await, related);

    let store = MemoryStore::default();
    let original = builder(&store, &GRANITE).open().await.unwrap();
    remember(&original, ANSWER).await;
    original.flush().await.unwrap();
    let error = builder(&store, &by_name).open().await.err().unwrap();
    assert_eq!(error.kind, ErrorKind::Incompatible);

    drop(original);
    let reindexing = builder(&store, &by_name).reindex(true);
    let reindexed = reindexing.open().await.unwrap();
    assert_eq!(recall_texts(&reindexed, QUESTION).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_its_model_it_works_on_keywords_and_says_why() {
    let store = MemoryStore::default();
    let missing = model("/no/such/model");
    let memory = builder(&store, &missing).open().await.unwrap();
    remember(&memory, "tabs, not spaces").await;

    assert_eq!(recall_texts(&memory, "tabs").await.len(), 1);
    assert_eq!(memory.flush().await.unwrap_err().kind, ErrorKind::Model);
    let ModelState::Unavailable { reason } = memory.status().await.unwrap().embedder else {
        panic!("the model should be unavailable");
    };
    assert!(reason.contains("/no/such/model"));
}
