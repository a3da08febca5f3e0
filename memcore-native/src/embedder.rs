//! An embedder in the host's language. The host asks for work, so nothing here calls into its
//! runtime.

use async_trait::async_trait;
use memcore::{Embedder, ErrorKind, Result};
use serde::Deserialize;
use tokio::sync::{Mutex, mpsc, oneshot};

type Answer = oneshot::Sender<Result<Vec<Vec<f32>>>>;
/// A batch and where its vectors go, or `None` to stop.
type Work = Option<(Vec<String>, Answer)>;

/// The engine's end.
pub struct HostEmbedder {
    name: String,
    work: mpsc::UnboundedSender<Work>,
}

/// The host's end, for one batch at a time.
pub struct EmbedQueue {
    stop: mpsc::UnboundedSender<Work>,
    work: Mutex<(mpsc::UnboundedReceiver<Work>, Option<Answer>)>,
}

/// What the host made of the batch before.
#[derive(Deserialize)]
pub struct Done {
    #[serde(default)]
    vectors: Vec<memcore::embed::Floats>,
    error: Option<String>,
}

pub fn pair(name: String) -> (HostEmbedder, EmbedQueue) {
    let (sender, receiver) = mpsc::unbounded_channel();
    (
        HostEmbedder {
            name,
            work: sender.clone(),
        },
        EmbedQueue {
            stop: sender,
            work: Mutex::new((receiver, None)),
        },
    )
}

impl EmbedQueue {
    /// Takes the result of the batch before, and waits for the next. `None` once the memory is
    /// closed.
    pub async fn next(&self, Done { vectors, error }: Done) -> Option<Vec<String>> {
        let (receiver, waiting) = &mut *self.work.lock().await;
        let failed = |error| Err(ErrorKind::Model.error(format!("the embedder failed: {error}")));
        let _ = waiting.take().map(|answer| {
            answer.send(error.map_or_else(
                || Ok(vectors.into_iter().map(|vector| vector.0).collect()),
                failed,
            ))
        });
        let (texts, answer) = receiver.recv().await??;
        *waiting = Some(answer);
        Some(texts)
    }

    pub fn close(&self) {
        let _ = self.stop.send(None);
    }
}

#[async_trait]
impl Embedder for HostEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let (answer, answered) = oneshot::channel();
        let _ = self.work.send(Some((texts, answer)));
        answered
            .await
            .map_err(|_| ErrorKind::Model.error("the memory is closed"))?
    }
}
