//! Putting an engine together.

use std::sync::Arc;

use super::{Engine, Parts, background};
use crate::base::Result;
use crate::db::Db;
use crate::embed::Embedder;
use crate::model::Scope;
use crate::ops::distil::Distillation;
use crate::ops::embedding::Embedding;
use crate::ops::sweep;
use crate::retrieve::{HybridRetriever, Retriever};
use crate::store::Store;
use crate::sync::Links;

/// A Tokio runtime that suits an engine, for programs that have none. Lance's calls go deep.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let workers = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8));
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
        .thread_stack_size(8 << 20)
        .enable_all()
        .build()?)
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
    /// Starts on an engine over `store`, with the default retriever and no embedder.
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
    pub async fn open(folder: impl AsRef<std::path::Path>) -> Result<Self> {
        let home = crate::config::Home::at(folder.as_ref())?;
        let store = crate::store::LanceStore::open(home.prepare()?.store()).await?;
        Self::builder(store)
            .model(&home.config()?.model.name, None)
            .open()
            .await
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
    pub fn model(self, name: &str, runtime: Option<std::path::PathBuf>) -> Self {
        if name.eq_ignore_ascii_case("none") {
            return Self {
                embedder: None,
                ..self
            };
        }
        self.embedder(crate::embed::OnnxEmbedder::new(
            name,
            crate::config::cache(),
            runtime,
        ))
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
        let db = Db::new(
            store,
            retriever,
            embedder.as_ref().map(|embedder| embedder.name().into()),
        );
        db.adopt_store(reindex).await?;
        // A store on a full disk can still be read.
        db.report(sweep::start_clock(&db).await);
        let parts = Arc::new(Parts {
            db,
            embedding: Embedding::new(embedder),
            distillation: Distillation::default(),
            links: Links::default(),
        });
        tokio::spawn(background::run(Arc::downgrade(&parts), parts.db.changed()));
        Ok(Engine {
            parts,
            scope: Scope::default(),
        })
    }
}
