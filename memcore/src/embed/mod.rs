//! Turning text into vectors.

#[cfg(feature = "onnx")]
mod onnx;

use async_trait::async_trait;

#[cfg(feature = "onnx")]
pub use self::onnx::OnnxEmbedder;
use crate::base::{Result, text};
pub use crate::model::{DEFAULT_MODEL, Floats, ModelState, Vectors};
use crate::model::{Kind, Record, Source};

/// The variable that keeps the official builds of ONNX Runtime from reporting to Microsoft. They
/// do that as they load, before any call can turn it off.
pub const NO_TELEMETRY: &str = "ORT_DISABLE_TELEMETRY";

/// Bytes in one embedded piece of a record: about 120 tokens, in English or Chinese.
pub(crate) const PIECE_BYTES: usize = 512;
/// How many pieces of a record get a vector.
const MAX_PIECES: usize = 8;
/// An assistant's answers are long and give the gist first, so they get fewer.
const MAX_ANSWER_PIECES: usize = 2;

/// The ONNX Runtime's folder, relative to the folder of the programs in the Python package.
#[doc(hidden)]
pub const RUNTIME_IN_PYTHON: &str = "../../onnxruntime/capi";

/// Turns text into vectors whose cosine says how alike two texts are.
///
/// # Promises
///
/// - One vector comes back for each text, in order, all of one length and all finite.
/// - Two embedders with the same [`name`](Self::name) give comparable vectors.
/// - Neither method blocks the async runtime, and queries do not wait behind records.
/// - A failure is an error, not a panic. The engine then works on keywords, and tries again later.
#[async_trait]
pub trait Embedder: Send + Sync {
    /// Names the vectors' space. A store records it, and refuses any other.
    fn name(&self) -> &str;

    /// Embeds pieces of records.
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>>;

    /// Embeds a query.
    async fn embed_query(&self, text: String) -> Result<Vec<f32>> {
        Ok(self.embed(vec![text]).await?.pop().unwrap_or_default())
    }

    /// Gets ready, which may mean a download. Embedding does this by itself when it must.
    async fn load(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it can answer at once.
    fn state(&self) -> ModelState {
        ModelState::Ready
    }

    /// Whether `text` is made of words that it knows. Gibberish is near everything by chance, so
    /// other text must be closer to be a hit.
    fn knows(&self, _text: &str) -> bool {
        true
    }

    /// What its cosines mean.
    fn scale(&self) -> Scale {
        Scale::default()
    }
}

/// Where a model's cosines lie. Thresholds are set between the two, so they suit any model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The usual cosine of two unrelated texts.
    pub unrelated: f32,
    /// The usual cosine of a question and its answer.
    pub related: f32,
}

impl Default for Scale {
    fn default() -> Self {
        Self {
            unrelated: 0.05,
            related: 0.5,
        }
    }
}

impl Scale {
    /// `cosine` on a scale where unrelated texts are 0 and related ones 1.
    pub fn closeness(self, cosine: f32) -> f32 {
        (cosine - self.unrelated) / (self.related - self.unrelated)
    }
}

/// The pieces of a record that get a vector: all of a short one, and an even spread of a long one.
pub(crate) fn pieces(record: &Record) -> Vec<String> {
    let is_answer = record.kind == Kind::Turn && record.source == Source::Assistant;
    let max_pieces = if is_answer {
        MAX_ANSWER_PIECES
    } else {
        MAX_PIECES
    };
    let content = record.content();
    let chunks: Vec<_> = text::chunks(&content, PIECE_BYTES).collect();
    let count = chunks.len().min(max_pieces);
    (0..count)
        .map(|piece| chunks[piece * chunks.len() / count].to_owned())
        .collect()
}
