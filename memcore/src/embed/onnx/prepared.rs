//! A model's files in the form that loads fastest, made on first use and kept in the cache.
//!
//! Optimising the graph and converting the tokenizer take most of a load's time, and of its memory.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ort::environment::Environment;
use ort::session::builder::GraphOptimizationLevel;

use super::files::ModelFiles;
use super::model::{builder, failed};
use crate::base::{Result, text};

const GRAPH: &str = "graph.onnx";
const TOKENIZER: &str = "tokenizer.json";
/// Each process that runs a prepared model holds a shared lock on this file, and renews its time.
const IN_USE: &str = "in-use.lock";
/// What was prepared for another model or runtime is deleted once nobody has loaded it for this
/// long.
const KEPT: Duration = Duration::from_secs(7 * 86_400);

/// Prepared files, which stay while this is held.
pub struct Prepared {
    pub graph: PathBuf,
    pub tokenizer: PathBuf,
    _in_use: Option<File>,
}

/// The prepared files for this model and this runtime `library`.
pub fn prepare(
    environment: &Environment,
    files: &ModelFiles,
    library: &Path,
    cache: &Path,
) -> Result<Prepared> {
    let stamp = |path: &Path| {
        path.metadata()
            .map(|file| format!("{:?} {}", path.file_name(), file.len()))
    };
    let changed = format!(
        "{:?} {:?}",
        files.graph.canonicalize()?,
        files.graph.metadata()?.modified().ok()
    );
    let (all, runtime) = (
        cache.join("prepared"),
        library.metadata()?.len().to_string(),
    );
    let folder = all.join(text::digest(&[
        &changed,
        &stamp(&files.graph)?,
        &stamp(&files.tokenizer)?,
        &runtime,
    ]));
    if !folder.exists() {
        std::fs::create_dir_all(&all)?;
        let draft = tempfile::tempdir_in(&all)?;
        write(environment, files, draft.path())?;
        // If this fails, another process has been quicker.
        std::fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    let _in_use = marker(&folder).filter(|file| {
        file.try_lock_shared().is_ok() && file.set_modified(SystemTime::now()).is_ok()
    });
    for other in all
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .filter(|other| is_abandoned(other))
    {
        let _ = std::fs::remove_dir_all(other);
    }
    Ok(Prepared {
        graph: folder.join(GRAPH),
        tokenizer: folder.join(TOKENIZER),
        _in_use,
    })
}

fn marker(folder: &Path) -> Option<File> {
    crate::base::files::private_file()
        .write(true)
        .open(folder.join(IN_USE))
        .ok()
}

fn is_abandoned(folder: &Path) -> bool {
    let age = |file: &File| file.metadata().ok()?.modified().ok()?.elapsed().ok();
    marker(folder).is_some_and(|file| age(&file) > Some(KEPT) && file.try_lock().is_ok())
}

fn write(environment: &Environment, files: &ModelFiles, folder: &Path) -> Result<()> {
    std::fs::write(
        folder.join(TOKENIZER),
        tokenizers::canonicalize_file(&files.tokenizer).map_err(failed)?,
    )?;
    crate::base::resident::release_memory();
    let _in_use = super::runtime::IN_USE.read();
    // No further than this level, so that the graph suits any processor.
    let builder = builder(environment)?
        .with_optimization_level(GraphOptimizationLevel::Level2)
        .map_err(failed)?;
    let builder = builder
        .with_optimized_model_path(folder.join(GRAPH))
        .map_err(failed)?;
    // Weights in a file of their own are mapped, and not read.
    let builder = builder.with_config_entry(
        "session.optimized_model_external_initializers_file_name",
        "weights",
    );
    builder
        .map_err(failed)?
        .commit_from_file(&files.graph)
        .map_err(failed)?;
    folder
        .read_dir()?
        .try_for_each(|file| crate::base::files::sync(&file?.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_old_and_not_in_use_is_abandoned() {
        let folder = tempfile::tempdir().unwrap();
        assert!(!is_abandoned(folder.path()));
        let file = marker(folder.path()).unwrap();
        file.set_modified(SystemTime::now() - KEPT * 2).unwrap();
        file.lock_shared().unwrap();
        assert!(!is_abandoned(folder.path()));
        file.unlock().unwrap();
        assert!(is_abandoned(folder.path()));
    }
}
