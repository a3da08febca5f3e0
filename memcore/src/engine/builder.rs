//! Putting an engine together.

#[cfg(all(feature = "lance", feature = "onnx"))]
use std::path::Path;
#[cfg(feature = "onnx")]
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::available_parallelism;

use tokio::runtime::Runtime;

use super::{Engine, Parts, background};
use crate::base::Result;
#[cfg(feature = "onnx")]
use crate::config;
use crate::db::Db;
use crate::embed::Embedder;
#[cfg(feature = "onnx")]
use crate::embed::OnnxEmbedder;
use crate::model::Scope;
use crate::ops::distil::Distillation;
use crate::ops::embedding::Embedding;
use crate::ops::habits::Learning;
use crate::ops::sweep;
use crate::retrieve::{HybridRetriever, Retriever};
#[cfg(all(feature = "lance", feature = "onnx"))]
use crate::store::LanceStore;
use crate::store::Store;
use crate::sync::Links;

const MIN_WORKERS: usize = 2;
const MAX_WORKERS: usize = 8;
/// Lance's calls go deep, so a worker needs a large stack.
const STACK_BYTES: usize = 8 << 20;

/// A Tokio runtime that suits an engine, for programs that have none.
pub fn runtime() -> Result<Runtime> {
    let cores = available_parallelism().map_or(MIN_WORKERS, |cores| cores.get());
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.clamp(MIN_WORKERS, MAX_WORKERS))
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    Ok(runtime)
}

/// The parts of an [`Engine`]. Each can be replaced.
#[must_use]
pub struct Builder {
    store: Arc<dyn Store>,
    embedder: Option<Arc<dyn Embedder>>,
    retriever: Arc<dyn Retriever>,
    reindex: bool,
}

impl Engine {
    /// Starts building an engine over `store`, with the default retriever and no embedder.
    pub fn builder(store: impl Store + 'static) -> Builder {
        Builder {
            store: Arc::new(store),
            embedder: None,
            retriever: Arc::new(HybridRetriever::default()),
            reindex: false,
        }
    }

    /// Opens the memory in a data directory, making it if need be, with the model that its
    /// `config.toml` names. The handle is bound to the project `default`.
    #[cfg(all(feature = "lance", feature = "onnx"))]
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let home = config::Home::at(folder.as_ref())?;
        let store = LanceStore::open(home.prepare()?.store()).await?;
        let model = home.config()?.model.name;
        Self::builder(store).model(&model, None).open().await
    }
}

impl Builder {
    /// Uses this embedder.
    pub fn embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self {
            embedder: Some(Arc::new(embedder)),
            ..self
        }
    }

    /// Uses the ONNX model of this hub name or folder; `none` is no model. `runtime` is a folder
    /// that may hold the ONNX Runtime library.
    #[cfg(feature = "onnx")]
    pub fn model(self, name: &str, runtime: Option<PathBuf>) -> Self {
        if name.eq_ignore_ascii_case("none") {
            return Self {
                embedder: None,
                ..self
            };
        }
        self.embedder(OnnxEmbedder::new(name, config::cache(), runtime))
    }

    /// Uses this retriever.
    pub fn retriever(self, retriever: impl Retriever + 'static) -> Self {
        Self {
            retriever: Arc::new(retriever),
            ..self
        }
    }

    /// Whether to drop the store's vectors, and compute them anew with this embedder.
    pub fn reindex(self, reindex: bool) -> Self {
        Self { reindex, ..self }
    }

    /// Opens the engine, bound to the project `default`. Its background work runs on this Tokio
    /// runtime.
    pub async fn open(self) -> Result<Engine> {
        let Self {
            store,
            embedder,
            retriever,
            reindex,
        } = self;
        let embedder_name = embedder.as_ref().map(|embedder| embedder.name().into());
        let db = Db::new(store, retriever, embedder_name);
        db.adopt_store(reindex).await?;
        // A failure is only reported, so that a store on a full disk can still be read.
        db.report(sweep::start_clock(&db).await);
        let parts = Arc::new(Parts {
            db,
            embedding: Embedding::new(embedder),
            distillation: Distillation::default(),
            learning: Learning::default(),
            links: Links::default(),
        });
        tokio::spawn(background::run(Arc::downgrade(&parts), parts.db.changed()));
        Ok(Engine {
            parts,
            scope: Scope::default(),
        })
    }
}
