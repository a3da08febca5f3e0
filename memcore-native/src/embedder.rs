//! An embedder in the host's language. The host asks for work, so nothing here calls into its
//! runtime.

use async_trait::async_trait;
use memcore::embed::Floats;
use memcore::{Embedder, ErrorKind, Result};
use serde::Deserialize;
use tokio::sync::{Mutex, mpsc, oneshot};

type Vectors = Vec<Vec<f32>>;

enum Message {
    Embed {
        texts: Vec<String>,
        reply: oneshot::Sender<Result<Vectors>>,
    },
    Stop,
}

/// Makes the two ends of an embedder whose vectors have this `name`.
pub fn channel(name: String) -> (HostEmbedder, EmbedQueue) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let embedder = HostEmbedder {
        name,
        sender: sender.clone(),
    };
    let state = QueueState {
        receiver,
        pending_reply: None,
    };
    let queue = EmbedQueue {
        sender,
        state: Mutex::new(state),
    };
    (embedder, queue)
}

/// The engine's end.
pub struct HostEmbedder {
    name: String,
    sender: mpsc::UnboundedSender<Message>,
}

#[async_trait]
impl Embedder for HostEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vectors> {
        let (reply, result) = oneshot::channel();
        let _ = self.sender.send(Message::Embed { texts, reply });
        match result.await {
            Ok(vectors) => vectors,
            Err(_) => Err(ErrorKind::Model.error("the memory is closed")),
        }
    }
}

/// The host's end, for one batch at a time.
pub struct EmbedQueue {
    /// It sends only [`Message::Stop`].
    sender: mpsc::UnboundedSender<Message>,
    state: Mutex<QueueState>,
}

struct QueueState {
    receiver: mpsc::UnboundedReceiver<Message>,
    /// Where the result of the batch that the host is working on goes.
    pending_reply: Option<oneshot::Sender<Result<Vectors>>>,
}

impl EmbedQueue {
    /// Delivers the result of the previous batch, and waits for the next. It returns `None` once
    /// the memory is closed.
    pub async fn next_batch(&self, previous: BatchResult) -> Option<Vec<String>> {
        let mut state = self.state.lock().await;
        if let Some(reply) = state.pending_reply.take() {
            let _ = reply.send(previous.into_vectors());
        }
        match state.receiver.recv().await? {
            Message::Embed { texts, reply } => {
                state.pending_reply = Some(reply);
                Some(texts)
            }
            Message::Stop => None,
        }
    }

    pub fn close(&self) {
        let _ = self.sender.send(Message::Stop);
    }
}

/// What the host made of a batch.
#[derive(Deserialize)]
pub struct BatchResult {
    #[serde(default)]
    vectors: Vec<Floats>,
    error: Option<String>,
}

impl BatchResult {
    fn into_vectors(self) -> Result<Vectors> {
        if let Some(error) = self.error {
            return Err(ErrorKind::Model.error(format!("the embedder failed: {error}")));
        }
        let vectors = self.vectors.into_iter().map(|Floats(vector)| vector);
        Ok(vectors.collect())
    }
}
