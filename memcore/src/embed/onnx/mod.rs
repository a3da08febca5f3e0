//! Sentence models on the ONNX Runtime.

mod download;
mod files;
mod install;
mod model;
mod prepared;
mod runtime;
mod session;
mod token_table;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;
use tokio::task::spawn_blocking;

use self::model::Model;
use super::{Embedder, Scale};
use crate::base::resident::release_memory;
use crate::base::{Error, ErrorKind, Result};
use crate::model::{DEFAULT_MODEL, ModelState};

/// How long to wait after a failed load before trying again.
const RETRY_AFTER: Duration = Duration::from_secs(300);
/// How long the extra sessions that embed a backlog are kept after its last batch.
const WORKER_IDLE_TIMEOUT: Duration = Duration::from_secs(15);

/// An [`Embedder`] that runs a model on this machine. Nothing is fetched or loaded until it is
/// needed.
#[derive(Clone)]
pub struct OnnxEmbedder {
    shared: Arc<Shared>,
}

struct Shared {
    name: String,
    cache: PathBuf,
    runtime_folder: Option<PathBuf>,
    state: Mutex<ModelState>,
    model: OnceLock<Arc<Model>>,
    /// It is locked while the model loads.
    last_failure: AsyncMutex<Option<LoadFailure>>,
    batches_started: AtomicUsize,
}

struct LoadFailure {
    time: Instant,
    error: Error,
}

impl OnnxEmbedder {
    /// The model with this name on the Hugging Face hub, or in this folder. Downloads are kept in
    /// `cache`. `runtime` is a folder that may hold the ONNX Runtime library.
    pub fn new(
        model: impl Into<String>,
        cache: impl Into<PathBuf>,
        runtime: Option<PathBuf>,
    ) -> Self {
        let shared = Arc::new(Shared {
            name: model.into(),
            cache: cache.into(),
            runtime_folder: runtime,
            state: Mutex::default(),
            model: OnceLock::new(),
            last_failure: AsyncMutex::default(),
            batches_started: AtomicUsize::default(),
        });
        Self { shared }
    }

    async fn model(&self) -> Result<Arc<Model>> {
        match self.shared.model.get() {
            Some(model) => Ok(model.clone()),
            // A task of its own goes on loading if the caller gives up.
            None => tokio::spawn(self.shared.clone().load_once()).await?,
        }
    }
}

impl Shared {
    async fn load_once(self: Arc<Self>) -> Result<Arc<Model>> {
        let mut last_failure = self.last_failure.lock().await;
        if let Some(model) = self.model.get() {
            return Ok(model.clone());
        }
        if let Some(failure) = &*last_failure
            && failure.time.elapsed() < RETRY_AFTER
        {
            return Err(failure.error.clone());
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
                *last_failure = Some(LoadFailure {
                    time: Instant::now(),
                    error: error.clone(),
                });
                Err(error)
            }
        }
    }

    async fn load(&self) -> Result<Model> {
        let report = |state| *self.state.lock() = state;
        report(ModelState::Loading);
        let files = files::find_or_fetch(&self.name, &self.cache, &report).await?;
        let library =
            install::find_or_fetch(self.runtime_folder.as_deref(), &self.cache, &report).await?;
        report(ModelState::Loading);
        let scale = (self.name == DEFAULT_MODEL).then_some(files::GRANITE_SCALE);
        let cache = self.cache.clone();
        let model = spawn_blocking(move || Model::load(&library, files, &cache, scale)).await?;
        release_memory();
        model
    }
}

/// Frees the extra sessions after a while, unless another batch has started by then.
async fn drop_idle_workers(shared: Weak<Shared>, batches_started: usize) {
    tokio::time::sleep(WORKER_IDLE_TIMEOUT).await;
    let Some(shared) = shared.upgrade() else {
        return;
    };
    let is_idle = shared.batches_started.load(Ordering::Relaxed) == batches_started;
    if is_idle && let Some(model) = shared.model.get() {
        model.drop_worker_sessions();
    }
}

fn model_error(cause: impl Display) -> Error {
    ErrorKind::Model.error(cause)
}

#[async_trait]
impl Embedder for OnnxEmbedder {
    fn name(&self) -> &str {
        &self.shared.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let model = self.model().await?;
        self.shared.batches_started.fetch_add(1, Ordering::Relaxed);
        let vectors = spawn_blocking(move || model.embed_records(&texts)).await?;
        let batches_started = self.shared.batches_started.load(Ordering::Relaxed);
        tokio::spawn(drop_idle_workers(
            Arc::downgrade(&self.shared),
            batches_started,
        ));
        vectors
    }

    async fn embed_query(&self, text: String) -> Result<Vec<f32>> {
        let model = self.model().await?;
        spawn_blocking(move || model.embed_query(&text)).await?
    }

    async fn load(&self) -> Result<()> {
        self.model().await?;
        Ok(())
    }

    fn state(&self) -> ModelState {
        self.shared.state.lock().clone()
    }

    fn knows(&self, text: &str) -> bool {
        self.shared
            .model
            .get()
            .is_none_or(|model| model.knows(text))
    }

    fn scale(&self) -> Scale {
        self.shared
            .model
            .get()
            .map_or_else(Scale::default, |model| model.scale)
    }
}
