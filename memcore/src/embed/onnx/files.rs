//! Finding a model's files, in a folder or on the hub.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::download::{self, Report};
use super::model_error;
use crate::base::{Result, files, text};
use crate::embed::Scale;
use crate::model::DEFAULT_MODEL;

const DEFAULT_HUB: &str = "https://huggingface.co";

/// The default model is Granite. Its revision and its files' SHA-256 hashes are pinned.
const GRANITE_REVISION: &str = "d0638e6c9b1f30388df3fd3187951b547c422883";
const GRANITE_WEIGHTS: &str = "model.safetensors";
const GRANITE_FILES: [(&str, &str); 2] = [
    (
        TOKENIZER,
        "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
    ),
    (
        GRANITE_WEIGHTS,
        "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
    ),
];
/// Written by `scripts/granite_graph.py`. It has no weights: it reads them from the file beside it.
const GRANITE_GRAPH: &[u8] = include_bytes!("granite.onnx");
/// The digits of the graph's hash that its file name has.
const GRAPH_HASH_DIGITS: usize = 12;
pub const GRANITE_SCALE: Scale = Scale {
    unrelated: 0.72,
    related: 0.87,
};

const TOKENIZER: &str = "tokenizer.json";
/// Where publishers put the graph, the fastest first.
const GRAPHS: [&str; 3] = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
const POOLING: &str = "1_Pooling/config.json";
const PROMPTS: &str = "config_sentence_transformers.json";

/// What a model needs to run.
pub struct ModelFiles {
    pub graph: PathBuf,
    pub tokenizer: PathBuf,
    /// The file with the tokens' vectors, for a graph that takes those and not ids.
    pub token_table: Option<File>,
    pub pooling: Pooling,
    pub query_prefix: String,
    pub record_prefix: String,
}

/// How the tokens' states become one embedding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    /// It is the first token's state.
    Cls,
    Mean,
}

/// The files of `name`, which is a folder or a model of the hub, fetched into `cache` if need be.
pub async fn find_or_fetch(name: &str, cache: &Path, report: Report<'_>) -> Result<ModelFiles> {
    if Path::new(name).is_absolute() || name.starts_with('.') {
        return read_folder(Path::new(name));
    }
    let folder = cache.join("models").join(name.replace(['/', '\\'], "--"));
    if name == DEFAULT_MODEL {
        return granite_files(&folder, report).await;
    }
    if graph_in(&folder).is_none() {
        fetch_model(name, &folder, report).await?;
    }
    read_folder(&folder).map_err(|error| error.at(name))
}

/// The address under which the hub has a revision's files.
fn revision_url(model: &str, revision: &str) -> String {
    let endpoint = env::var("HF_ENDPOINT").unwrap_or_default();
    let hub = if endpoint.is_empty() {
        DEFAULT_HUB
    } else {
        endpoint.trim_end_matches('/')
    };
    format!("{hub}/{model}/resolve/{revision}")
}

/// Fetches those of the usual files that the hub has, up to the first graph.
async fn fetch_model(name: &str, folder: &Path, report: Report<'_>) -> Result<()> {
    let url = revision_url(name, "main");
    let _lock = download::lock_folder(folder).await?;
    // A graph comes last, after any file of its weights, so a folder that has one is complete.
    let mut wanted = Vec::from([TOKENIZER, POOLING, PROMPTS].map(String::from));
    for graph in GRAPHS {
        wanted.push(format!("{graph}_data"));
        wanted.push(graph.into());
    }
    for file in wanted {
        let path = folder.join(&file);
        if graph_in(folder).is_none() && !path.exists() {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            download::fetch_if_present(&format!("{url}/{file}"), &path, report).await?;
        }
    }
    Ok(())
}

/// The default model's files in `folder`. Those that are missing are fetched.
async fn granite_files(folder: &Path, report: Report<'_>) -> Result<ModelFiles> {
    let graph_hash = blake3::hash(GRANITE_GRAPH).to_hex();
    let graph = folder.join(format!("graph-{}.onnx", &graph_hash[..GRAPH_HASH_DIGITS]));
    let is_complete = graph.exists()
        && GRANITE_FILES
            .iter()
            .all(|(file, _)| folder.join(file).exists());
    if !is_complete {
        let url = revision_url(DEFAULT_MODEL, GRANITE_REVISION);
        let _lock = download::lock_folder(folder).await?;
        for (file, sha256) in GRANITE_FILES {
            let path = folder.join(file);
            if !path.exists() {
                download::fetch(&format!("{url}/{file}"), &path, Some(sha256), report).await?;
            }
        }
        // Another process may have held the lock first, and a rewritten graph would be prepared
        // again.
        if !graph.exists() {
            files::replace(&graph, GRANITE_GRAPH)?;
        }
    }
    Ok(ModelFiles {
        graph,
        tokenizer: folder.join(TOKENIZER),
        token_table: Some(File::open(folder.join(GRANITE_WEIGHTS))?),
        pooling: Pooling::Cls,
        query_prefix: String::new(),
        record_prefix: String::new(),
    })
}

fn graph_in(folder: &Path) -> Option<PathBuf> {
    GRAPHS
        .iter()
        .map(|file| folder.join(file))
        .find(|path| path.is_file())
}

/// Reads a folder in the layout of sentence-transformers.
fn read_folder(folder: &Path) -> Result<ModelFiles> {
    let tokenizer = folder.join(TOKENIZER);
    let graph = match graph_in(folder) {
        Some(graph) if tokenizer.is_file() => graph,
        _ => {
            let message = format!("no ONNX sentence model in {}", folder.display());
            let hint = format!("a model needs {TOKENIZER} and one of {}", GRAPHS.join(", "));
            return Err(model_error(message).hint(hint));
        }
    };
    let prompts = &read_settings(&folder.join(PROMPTS))?["prompts"];
    let query_prefix = prompts["query"].as_str();
    let record_prefix = prompts["document"].as_str().or(prompts["passage"].as_str());
    Ok(ModelFiles {
        graph,
        tokenizer,
        token_table: None,
        pooling: parse_pooling(&read_settings(&folder.join(POOLING))?)?,
        query_prefix: query_prefix.unwrap_or_default().into(),
        record_prefix: record_prefix.unwrap_or_default().into(),
    })
}

/// A missing file reads as null.
fn read_settings(path: &Path) -> Result<Value> {
    match text::read_file(path)? {
        Some(json) => Ok(serde_json::from_str(&json)?),
        None => Ok(Value::Null),
    }
}

/// Reads the pooling settings of sentence-transformers: one mode by name, or in older releases a
/// flag for each.
fn parse_pooling(settings: &Value) -> Result<Pooling> {
    let named_mode = settings["pooling_mode"].as_str();
    match named_mode.or(flagged_mode(settings)).unwrap_or("mean") {
        "cls" | "cls_token" => Ok(Pooling::Cls),
        "mean" | "mean_tokens" | "mean_sqrt_len_tokens" => Ok(Pooling::Mean),
        other => Err(model_error(format!(
            "the model pools by {other}, and only cls and mean are supported"
        ))),
    }
}

/// The first mode whose flag is set.
fn flagged_mode(settings: &Value) -> Option<&str> {
    settings
        .as_object()?
        .iter()
        .filter(|(_, value)| value.as_bool() == Some(true))
        .find_map(|(name, _)| name.strip_prefix("pooling_mode_"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Pooling, parse_pooling};

    #[test]
    fn pooling_is_read_in_both_spellings() {
        let named = json!({"pooling_mode": "cls"});
        assert_eq!(parse_pooling(&named), Ok(Pooling::Cls));
        let flagged = json!({"include_prompt": true, "pooling_mode_cls_token": true});
        assert_eq!(parse_pooling(&flagged), Ok(Pooling::Cls));
        assert_eq!(parse_pooling(&json!(null)), Ok(Pooling::Mean));
        let unsupported = json!({"pooling_mode_cls_token": false, "pooling_mode_lasttoken": true});
        assert!(parse_pooling(&unsupported).is_err());
    }
}
