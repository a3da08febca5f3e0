//! A model's files in the form that loads fastest, made on first use and kept in the cache.
//!
//! Optimising the graph and converting the tokenizer take most of a load's time, and of its memory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ort::environment::Environment;
use ort::session::builder::GraphOptimizationLevel;

use super::files::ModelFiles;
use super::{model_error, runtime, session};
use crate::base::files::{private_file_options, sync};
use crate::base::resident::release_memory;
use crate::base::{Result, text};

const GRAPH: &str = "graph.onnx";
const TOKENIZER: &str = "tokenizer.json";
/// Each process that runs a prepared model holds a shared lock on this file, and touches it.
const MARKER: &str = "in-use.lock";
/// What was prepared for another model or runtime is deleted once nobody has loaded it for this
/// long.
const MAX_UNUSED_AGE: Duration = Duration::from_secs(7 * 86_400);

/// Prepared files. They are not deleted while this value lives.
pub struct Prepared {
    pub graph: PathBuf,
    pub tokenizer: PathBuf,
    _locked_marker: Option<File>,
}

/// The prepared files for this model and this runtime `library`.
pub fn prepare(
    environment: &Environment,
    files: &ModelFiles,
    library: &Path,
    cache: &Path,
) -> Result<Prepared> {
    let root = cache.join("prepared");
    let folder = root.join(cache_key(files, library)?);
    if !folder.exists() {
        fs::create_dir_all(&root)?;
        let temporary = tempfile::tempdir_in(&root)?;
        write(environment, files, temporary.path())?;
        // The rename fails harmlessly if another process has been quicker.
        if let Err(error) = fs::rename(temporary.path(), &folder)
            && !folder.exists()
        {
            return Err(error.into());
        }
    }
    let locked_marker = mark_in_use(&folder);
    for entry in root.read_dir()?.flatten() {
        let path = entry.path();
        if is_abandoned(&path) {
            let _ = fs::remove_dir_all(path);
        }
    }
    Ok(Prepared {
        graph: folder.join(GRAPH),
        tokenizer: folder.join(TOKENIZER),
        _locked_marker: locked_marker,
    })
}

/// A name that changes when the model's files or the runtime do.
fn cache_key(files: &ModelFiles, library: &Path) -> Result<String> {
    let graph_path = files.graph.canonicalize()?;
    let graph_modified = files.graph.metadata()?.modified().ok();
    let library_size = library.metadata()?.len();
    Ok(text::digest(&[
        &format!("{graph_path:?} {graph_modified:?}"),
        &name_and_size(&files.graph)?,
        &name_and_size(&files.tokenizer)?,
        &library_size.to_string(),
    ]))
}

fn name_and_size(path: &Path) -> Result<String> {
    Ok(format!("{:?} {}", path.file_name(), path.metadata()?.len()))
}

/// Opens a folder's [`MARKER`], and creates it if it is missing.
fn open_marker(folder: &Path) -> Option<File> {
    private_file_options()
        .write(true)
        .open(folder.join(MARKER))
        .ok()
}

fn mark_in_use(folder: &Path) -> Option<File> {
    let marker = open_marker(folder)?;
    marker.try_lock_shared().ok()?;
    marker.set_modified(SystemTime::now()).ok()?;
    Some(marker)
}

fn is_abandoned(folder: &Path) -> bool {
    let Some(marker) = open_marker(folder) else {
        return false;
    };
    let is_old = age(&marker).is_some_and(|age| age > MAX_UNUSED_AGE);
    is_old && marker.try_lock().is_ok()
}

fn age(file: &File) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

/// Writes the converted tokenizer and the optimised graph into `folder`, and syncs them.
fn write(environment: &Environment, files: &ModelFiles, folder: &Path) -> Result<()> {
    let tokenizer = tokenizers::canonicalize_file(&files.tokenizer).map_err(model_error)?;
    fs::write(folder.join(TOKENIZER), tokenizer)?;
    release_memory();
    let _in_use = runtime::enter();
    session::builder(environment)?
        // A higher level would tie the graph to this processor.
        .with_optimization_level(GraphOptimizationLevel::Level2)
        .map_err(model_error)?
        .with_optimized_model_path(folder.join(GRAPH))
        .map_err(model_error)?
        // Weights in a file of their own are mapped into memory rather than read.
        .with_config_entry(
            "session.optimized_model_external_initializers_file_name",
            "weights",
        )
        .map_err(model_error)?
        .commit_from_file(&files.graph)
        .map_err(model_error)?;
    for entry in folder.read_dir()? {
        sync(&entry?.path())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_old_and_not_in_use_is_abandoned() {
        let folder = tempfile::tempdir().unwrap();
        assert!(!is_abandoned(folder.path()));
        let file = open_marker(folder.path()).unwrap();
        file.set_modified(SystemTime::now() - MAX_UNUSED_AGE * 2)
            .unwrap();
        file.lock_shared().unwrap();
        assert!(!is_abandoned(folder.path()));
        file.unlock().unwrap();
        assert!(is_abandoned(folder.path()));
    }
}
