//! Opening a session of the ONNX Runtime, and turning token ids into an embedding with it.

use ort::environment::Environment;
use ort::session::Session;
use ort::session::builder::{AutoDevicePolicy, SessionBuilder};
use ort::value::{DynValue, Tensor};

use super::files::{ModelFiles, Pooling};
use super::{model_error, runtime, token_table};
use crate::base::Result;

/// A builder for one thread on the CPU. Left alone, `ort` would hand the graph to Core ML on a Mac.
pub fn builder(environment: &Environment) -> Result<SessionBuilder> {
    Session::builder(environment)
        .map_err(model_error)?
        .with_auto_device(AutoDevicePolicy::PreferCPU)
        .map_err(model_error)?
        .with_intra_threads(1)
        .map_err(model_error)
}

pub fn open(environment: &Environment, files: &ModelFiles) -> Result<Session> {
    let _in_use = runtime::enter();
    let mut builder = builder(environment)?
        .with_memory_pattern(false)
        .map_err(model_error)?;
    builder
        .commit_from_file(&files.graph)
        .map_err(|error| model_error(error).at(files.graph.display()))
}

/// The embedding of one text's tokens, at length 1. Texts are not batched: padding would cost more
/// than a batch saves, and needs a mask.
pub fn embed(session: &mut Session, files: &ModelFiles, tokens: &[i64]) -> Result<Vec<f32>> {
    let _in_use = runtime::enter();
    let mut inputs = Vec::new();
    for input in session.inputs() {
        let name = input.name();
        inputs.push((name.to_owned(), input_tensor(name, files, tokens)?));
    }
    let outputs = session.run(inputs).map_err(model_error)?;
    let output = outputs.get("sentence_embedding").unwrap_or(&outputs[0]);
    let (shape, states) = output.try_extract_tensor::<f32>().map_err(model_error)?;
    let dimensions = shape.last().map_or(1, |&size| size.max(1) as usize);
    Ok(normalise(pool(states, dimensions, files.pooling)))
}

/// The value of the graph's input with this name, as a batch of one text.
fn input_tensor(name: &str, files: &ModelFiles, tokens: &[i64]) -> Result<DynValue> {
    if let Some(table) = &files.token_table {
        let shape = [1, tokens.len(), token_table::DIMENSIONS];
        let vectors = token_table::look_up(table, tokens)?;
        let tensor = Tensor::from_array((shape, vectors)).map_err(model_error)?;
        return Ok(tensor.into_dyn());
    }
    let values = match name {
        "attention_mask" => vec![1; tokens.len()],
        "token_type_ids" => vec![0; tokens.len()],
        "position_ids" => (0..tokens.len() as i64).collect(),
        _ => tokens.to_vec(),
    };
    let tensor = Tensor::from_array(([1, tokens.len()], values)).map_err(model_error)?;
    Ok(tensor.into_dyn())
}

/// The sum of the pooled tokens' states, which points the same way as their mean.
fn pool(states: &[f32], dimensions: usize, pooling: Pooling) -> Vec<f32> {
    let pooled_tokens = match pooling {
        Pooling::Cls => 1,
        Pooling::Mean => usize::MAX,
    };
    let mut sums = vec![0.0; dimensions];
    for state in states.chunks(dimensions).take(pooled_tokens) {
        for (sum, value) in sums.iter_mut().zip(state) {
            *sum += value;
        }
    }
    sums
}

fn normalise(vector: Vec<f32>) -> Vec<f32> {
    let squares: f32 = vector.iter().map(|value| value * value).sum();
    let length = squares.sqrt().max(f32::MIN_POSITIVE);
    vector.into_iter().map(|value| value / length).collect()
}
