//! Sentence models on the ONNX Runtime.

mod download;
mod files;
mod model;
mod prepared;
mod runtime;
mod table;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use self::model::Model;
use super::{Embedder, Scale};
use crate::base::resident::release_memory;
use crate::base::{Error, ErrorKind, Result};
use crate::model::{DEFAULT_MODEL, ModelState};

/// How long a failure to load stands before the next try.
const RETRY_AFTER: Duration = Duration::from_secs(300);
/// How long the sessions that embed a backlog outlive it.
const SPARES_LINGER: Duration = Duration::from_secs(15);

/// An [`Embedder`] that runs a model on this machine. Nothing is fetched or loaded until it is
/// needed.
#[derive(Clone)]
pub struct OnnxEmbedder(Arc<Shared>);

struct Shared {
    name: String,
    cache: PathBuf,
    runtime: Option<PathBuf>,
    state: Mutex<ModelState>,
    model: std::sync::OnceLock<Arc<Model>>,
    /// Held while loading; the last failure.
    loading: tokio::sync::Mutex<Option<(Instant, Error)>>,
    batches: AtomicUsize,
}

impl OnnxEmbedder {
    /// The model with this name on the Hugging Face hub, or in this folder. Downloads are kept in
    /// `cache`. `runtime` is a folder that may hold the ONNX Runtime library.
    pub fn new(
        model: impl Into<String>,
        cache: impl Into<PathBuf>,
        runtime: Option<PathBuf>,
    ) -> Self {
        Self(Arc::new(Shared {
            name: model.into(),
            cache: cache.into(),
            runtime,
            state: Mutex::default(),
            model: std::sync::OnceLock::new(),
            loading: tokio::sync::Mutex::default(),
            batches: AtomicUsize::default(),
        }))
    }

    async fn model(&self) -> Result<Arc<Model>> {
        match self.0.model.get() {
            Some(model) => Ok(model.clone()),
            // A task of its own goes on loading when an impatient caller leaves.
            None => tokio::spawn(self.0.clone().load_once()).await?,
        }
    }
}

impl Shared {
    async fn load_once(self: Arc<Self>) -> Result<Arc<Model>> {
        let mut failure = self.loading.lock().await;
        match (self.model.get(), &*failure) {
            (Some(model), _) => return Ok(model.clone()),
            (None, Some((at, error))) if at.elapsed() < RETRY_AFTER => return Err(error.clone()),
            _ => {}
        }
        match self.load().await {
            Ok(model) => {
                let model = self.model.get_or_init(|| Arc::new(model)).clone();
                *self.state.lock() = ModelState::Ready;
                Ok(model)
            }
            Err(error) => {
                let error = Error {
                    kind: ErrorKind::Model,
                    ..error
                };
                tracing::warn!("no embedding model: {error}");
                *self.state.lock() = ModelState::Unavailable {
                    reason: error.explained(),
                };
                *failure = Some((Instant::now(), error.clone()));
                Err(error)
            }
        }
    }

    async fn load(&self) -> Result<Model> {
        let report = |state| *self.state.lock() = state;
        report(ModelState::Loading);
        let files = files::find(&self.name, &self.cache, &report).await?;
        let library = runtime::find(self.runtime.as_deref(), &self.cache, &report).await?;
        report(ModelState::Loading);
        let scale = (self.name == DEFAULT_MODEL).then_some(files::GRANITE_SCALE);
        let cache = self.cache.clone();
        let model = spawn_blocking(move || Model::load(&library, files, &cache, scale)).await?;
        release_memory();
        model
    }
}

#[async_trait]
impl Embedder for OnnxEmbedder {
    fn name(&self) -> &str {
        &self.0.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let model = self.model().await?;
        self.0.batches.fetch_add(1, Ordering::Relaxed);
        let vectors = spawn_blocking(move || model.embed_records(&texts)).await?;
        let (shared, batch) = (
            Arc::downgrade(&self.0),
            self.0.batches.load(Ordering::Relaxed),
        );
        tokio::spawn(async move {
            tokio::time::sleep(SPARES_LINGER).await;
            let idle = shared
                .upgrade()
                .filter(|shared| shared.batches.load(Ordering::Relaxed) == batch);
            if idle
                .is_some_and(|shared| shared.model.get().is_some_and(|model| model.drop_spares()))
            {
                release_memory();
            }
        });
        vectors
    }

    async fn embed_query(&self, text: String) -> Result<Vec<f32>> {
        let model = self.model().await?;
        spawn_blocking(move || model.embed_query(&text)).await?
    }

    async fn load(&self) -> Result<()> {
        self.model().await.map(drop)
    }

    fn state(&self) -> ModelState {
        self.0.state.lock().clone()
    }

    fn knows(&self, text: &str) -> bool {
        self.0.model.get().is_none_or(|model| model.knows(text))
    }

    fn scale(&self) -> Scale {
        self.0
            .model
            .get()
            .map_or_else(Scale::default, |model| model.scale)
    }
}
