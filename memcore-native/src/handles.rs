//! The open memories, and the calls on them.

use std::collections::BTreeMap;
use std::env;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use memcore::internal::{Envelope, files};
use memcore::store::LanceStore;
use memcore::{
    Call, Client, Engine, Error, ErrorKind, Home, Import, Memory, Result, Scope, transfer,
};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use crate::embedder::{self, EmbedQueue};

/// The key is the handle by which the host names the memory. Handles start at 1.
static OPEN_MEMORIES: RwLock<BTreeMap<u32, OpenMemory>> = RwLock::new(BTreeMap::new());
static LAST_HANDLE: AtomicU32 = AtomicU32::new(0);

struct OpenMemory {
    memory: Arc<dyn Memory>,
    /// There is one if the host brought its own embedder.
    embed_queue: Option<Arc<EmbedQueue>>,
}

#[derive(Deserialize)]
struct OpenOptions {
    /// The user's data directory unless given.
    path: Option<PathBuf>,
    model: Option<String>,
    /// The name of the host's own embedder, if it has one.
    embedder: Option<String>,
    /// A folder that may hold the ONNX Runtime.
    runtime: Option<PathBuf>,
}

#[derive(Deserialize)]
struct ConnectOptions {
    /// The local service unless given.
    url: Option<String>,
    token: Option<String>,
    #[serde(default)]
    insecure: bool,
    /// The `memcore-mcp` that starts the local service.
    server: PathBuf,
}

/// Makes a call, and returns its reply as JSON.
pub async fn call(handle: u32, operation: &str, body: String) -> Result<String> {
    match operation {
        "open" => {
            let memory = open(serde_json::from_str(&body)?).await?;
            to_json(register(memory))
        }
        "connect" => {
            let memory = connect(serde_json::from_str(&body)?)?;
            to_json(register(memory))
        }
        // The packages' tests show with this that a bug does not end the host.
        #[cfg(feature = "test-panic")]
        "panic" => panic!("a caller asked for it"),
        "close" => {
            close(handle);
            to_json(())
        }
        "embed" => match embed_queue(handle) {
            Some(queue) => to_json(queue.next_batch(serde_json::from_str(&body)?).await),
            None => to_json(()),
        },
        "import_file" => import_file(handle, serde_json::from_str(&body)?).await,
        "export_file" => export_file(handle, serde_json::from_str(&body)?).await,
        _ => {
            let (scope, call) = Call::read(operation, body.as_bytes())?;
            // The body of an import can be very large.
            drop(body);
            let memory = scoped_memory(handle, scope)?;
            to_json(call.run_on(&*memory).await?)
        }
    }
}

fn to_json(reply: impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(&reply)?)
}

async fn open(options: OpenOptions) -> Result<OpenMemory> {
    let home = match options.path {
        Some(path) => Home::at(&path)?,
        None => Home::main()?,
    };
    let store = LanceStore::open(home.prepare()?.store()).await?;
    let mut builder = Engine::builder(store);
    let mut embed_queue = None;
    if let Some(name) = options.embedder {
        let (embedder, queue) = embedder::channel(name);
        builder = builder.embedder(embedder);
        embed_queue = Some(Arc::new(queue));
    } else {
        let model = match options.model {
            Some(model) => model,
            None => home.config()?.model.name,
        };
        builder = builder.model(&model, options.runtime);
    }
    Ok(OpenMemory {
        memory: Arc::new(builder.open().await?),
        embed_queue,
    })
}

fn connect(options: ConnectOptions) -> Result<OpenMemory> {
    let client = match options.url {
        Some(url) => {
            let token = options.token.or_else(|| env::var("MEMCORE_TOKEN").ok());
            Client::connect(&url, token, options.insecure)?
        }
        None => Client::local_with(&Home::main()?, Some(options.server))?,
    };
    Ok(OpenMemory {
        memory: Arc::new(client),
        embed_queue: None,
    })
}

/// Keeps a memory open, and returns its handle.
fn register(memory: OpenMemory) -> u32 {
    let handle = LAST_HANDLE.fetch_add(1, Ordering::Relaxed) + 1;
    OPEN_MEMORIES.write().insert(handle, memory);
    handle
}

fn close(handle: u32) {
    let closed = OPEN_MEMORIES.write().remove(&handle);
    if let Some(queue) = closed.and_then(|closed| closed.embed_queue) {
        queue.close();
    }
}

fn embed_queue(handle: u32) -> Option<Arc<EmbedQueue>> {
    OPEN_MEMORIES.read().get(&handle)?.embed_queue.clone()
}

fn scoped_memory(handle: u32, scope: Scope) -> Result<Arc<dyn Memory>> {
    let memory = match OPEN_MEMORIES.read().get(&handle) {
        Some(open) => open.memory.clone(),
        None => return Err(ErrorKind::Invalid.error("the memory is closed")),
    };
    Ok(memory.scoped(scope))
}

async fn import_file(handle: u32, envelope: Envelope<PathBuf>) -> Result<String> {
    let memory = scoped_memory(handle, envelope.scope)?;
    let path = envelope.request.unwrap_or_default();
    let records = spawn_blocking(move || transfer::read_file(&path)).await??;
    let import = Import {
        records,
        keep_projects: memory.scope().all,
    };
    to_json(memory.import(import).await?)
}

async fn export_file(handle: u32, envelope: Envelope<PathBuf>) -> Result<String> {
    let memory = scoped_memory(handle, envelope.scope)?;
    let path = envelope.request.unwrap_or_default();
    let file = files::private_file_options()
        .write(true)
        .truncate(true)
        .open(&path)
        .map_err(Error::io(&path))?;
    let count = transfer::write(&*memory, &mut BufWriter::new(file)).await?;
    to_json(count)
}
