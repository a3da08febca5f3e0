//! Finding a model's files, in a folder or on the hub.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::download;
use super::download::Report;
use crate::base::{ErrorKind, Result, files, text};
use crate::embed::Scale;
use crate::model::DEFAULT_MODEL;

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
    pub table: Option<File>,
    /// Whether the embedding is the first token's state, rather than the mean of all.
    pub first_token: bool,
    pub query_prefix: String,
    pub record_prefix: String,
}

/// The files of `name`, which is a folder or a model of the hub, fetched into `cache` if need be.
pub async fn find(name: &str, cache: &Path, report: Report<'_>) -> Result<ModelFiles> {
    if Path::new(name).is_absolute() || name.starts_with('.') {
        return in_folder(Path::new(name));
    }
    let folder = cache.join("models").join(name.replace(['/', '\\'], "--"));
    let hub = std::env::var("HF_ENDPOINT")
        .ok()
        .filter(|hub| !hub.is_empty());
    let hub = hub
        .as_deref()
        .unwrap_or("https://huggingface.co")
        .trim_end_matches('/');
    if name == DEFAULT_MODEL {
        return granite(
            &format!("{hub}/{name}/resolve/{GRANITE_REVISION}"),
            &folder,
            report,
        )
        .await;
    }
    if graph_in(&folder).is_none() {
        let _turn = download::turn(&folder).await?;
        // The graph comes last, after any file of its weights, so a folder that has one is
        // complete.
        let graphs = GRAPHS
            .into_iter()
            .flat_map(|graph| [format!("{graph}_data"), graph.into()]);
        for file in [TOKENIZER, POOLING, PROMPTS]
            .map(String::from)
            .into_iter()
            .chain(graphs)
        {
            let path = folder.join(&file);
            if graph_in(&folder).is_none() && !path.exists() {
                std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
                download::optional(&format!("{hub}/{name}/resolve/main/{file}"), &path, report)
                    .await?;
            }
        }
    }
    in_folder(&folder).map_err(|error| error.at(name))
}

async fn granite(url: &str, folder: &Path, report: Report<'_>) -> Result<ModelFiles> {
    let graph = folder.join(format!(
        "graph-{}.onnx",
        &blake3::hash(GRANITE_GRAPH).to_hex()[..12]
    ));
    let missing = || {
        GRANITE_FILES
            .iter()
            .filter(|(file, _)| !folder.join(file).exists())
    };
    if !graph.exists() || missing().count() > 0 {
        let _turn = download::turn(folder).await?;
        for (file, sha256) in missing() {
            download::fetch(
                &format!("{url}/{file}"),
                &folder.join(file),
                Some(sha256),
                report,
            )
            .await?;
        }
        // Another process may have had its turn first, and a rewritten graph would be prepared
        // again.
        if !graph.exists() {
            files::replace(&graph, GRANITE_GRAPH)?;
        }
    }
    let (query_prefix, record_prefix) = Default::default();
    let table = Some(File::open(folder.join(GRANITE_WEIGHTS))?);
    Ok(ModelFiles {
        graph,
        tokenizer: folder.join(TOKENIZER),
        table,
        first_token: true,
        query_prefix,
        record_prefix,
    })
}

fn graph_in(folder: &Path) -> Option<PathBuf> {
    GRAPHS
        .iter()
        .map(|file| folder.join(file))
        .find(|path| path.is_file())
}

fn in_folder(folder: &Path) -> Result<ModelFiles> {
    let tokenizer = folder.join(TOKENIZER);
    let graph = graph_in(folder)
        .filter(|_| tokenizer.is_file())
        .ok_or_else(|| {
            let error =
                ErrorKind::Model.error(format!("no ONNX sentence model in {}", folder.display()));
            error.hint(format!(
                "a model needs {TOKENIZER} and one of {}",
                GRAPHS.join(", ")
            ))
        })?;
    let settings = |file| -> Result<Value> {
        Ok(text::read_file(&folder.join(file))?
            .map(|json| serde_json::from_str(&json))
            .transpose()?
            .unwrap_or_default())
    };
    let prompts = &settings(PROMPTS)?["prompts"];
    let prefix = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| prompts[name].as_str())
            .unwrap_or_default()
            .to_owned()
    };
    Ok(ModelFiles {
        graph,
        tokenizer,
        table: None,
        first_token: takes_first_token(&settings(POOLING)?)?,
        query_prefix: prefix(&["query"]),
        record_prefix: prefix(&["document", "passage"]),
    })
}

/// Reads the pooling settings of sentence-transformers: one mode by name, or in older releases a
/// flag for each.
fn takes_first_token(pooling: &Value) -> Result<bool> {
    let flags = pooling
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, set)| **set == true);
    let flagged = flags
        .filter_map(|(name, _)| name.strip_prefix("pooling_mode_"))
        .next();
    match pooling["pooling_mode"]
        .as_str()
        .or(flagged)
        .unwrap_or("mean")
    {
        "cls" | "cls_token" => Ok(true),
        "mean" | "mean_tokens" | "mean_sqrt_len_tokens" => Ok(false),
        other => Err(ErrorKind::Model.error(format!(
            "the model pools by {other}, and only cls and mean are supported"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::takes_first_token;

    #[test]
    fn pooling_is_read_in_both_spellings() {
        assert_eq!(takes_first_token(&json!({"pooling_mode": "cls"})), Ok(true));
        assert_eq!(
            takes_first_token(&json!({"include_prompt": true, "pooling_mode_cls_token": true})),
            Ok(true)
        );
        assert_eq!(takes_first_token(&json!(null)), Ok(false));
        assert!(
            takes_first_token(
                &json!({"pooling_mode_cls_token": false, "pooling_mode_lasttoken": true})
            )
            .is_err()
        );
    }
}
