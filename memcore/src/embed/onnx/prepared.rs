//! A model's files in the form that loads fastest, made on first use and kept in the cache.
//!
//! Optimising the graph and converting the tokenizer take most of a load's time, and of its memory.

use std::path::{Path, PathBuf};

use ort::environment::Environment;
use ort::session::Session;
use ort::session::builder::GraphOptimizationLevel;

use super::files::ModelFiles;
use super::model::failed;
use crate::{Result, text};

const GRAPH: &str = "graph.onnx";
const TOKENIZER: &str = "tokenizer.json";

/// The prepared files for this model and this runtime `library`.
pub fn prepare(
    environment: &Environment,
    files: &ModelFiles,
    library: &Path,
    cache: &Path,
) -> Result<(PathBuf, PathBuf)> {
    let stamp = |path: &Path| path.metadata().map(|file| format!("{:?} {}", path.file_name(), file.len()));
    let changed = format!("{:?} {:?}", files.graph, files.graph.metadata()?.modified().ok());
    let folder = cache.join("prepared").join(text::digest(&[
        &changed,
        &stamp(&files.graph)?,
        &stamp(&files.tokenizer)?,
        &library.metadata()?.len().to_string(),
    ]));
    if !folder.exists() {
        std::fs::create_dir_all(cache.join("prepared"))?;
        let draft = tempfile::tempdir_in(cache.join("prepared"))?;
        std::fs::write(draft.path().join(TOKENIZER), tokenizers::canonicalize_file(&files.tokenizer).map_err(failed)?)?;
        super::release_memory();
        let _in_use = super::runtime::IN_USE.read();
        // No further than this level, so that the graph suits any processor.
        let builder = Session::builder(environment)
            .map_err(failed)?
            .with_optimization_level(GraphOptimizationLevel::Level2)
            .map_err(failed)?;
        let builder = builder
            .with_intra_threads(1)
            .map_err(failed)?
            .with_optimized_model_path(draft.path().join(GRAPH))
            .map_err(failed)?;
        // Weights in a file of their own are mapped, and not read.
        let mut builder = builder
            .with_config_entry("session.optimized_model_external_initializers_file_name", "weights")
            .map_err(failed)?;
        builder.commit_from_file(&files.graph).map_err(failed)?;
        for file in draft.path().read_dir()? {
            std::fs::File::options().append(true).open(file?.path())?.sync_all()?;
        }
        // If this fails, another process has been quicker.
        std::fs::rename(draft.path(), &folder).or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok((folder.join(GRAPH), folder.join(TOKENIZER)))
}
