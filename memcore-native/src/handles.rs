//! The open memories, and the calls on them.

use std::collections::BTreeMap;
use std::io::BufWriter;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use memcore::internal::Envelope;
use memcore::store::LanceStore;
use memcore::{Call, Client, Engine, Error, ErrorKind, Home, Import, Memory, Result, transfer};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::to_string;

use crate::embedder;
use crate::embedder::EmbedQueue;

type Handle = (Arc<dyn Memory>, Option<Arc<EmbedQueue>>);

static HANDLES: RwLock<BTreeMap<u32, Handle>> = RwLock::new(BTreeMap::new());
static LAST_HANDLE: AtomicU32 = AtomicU32::new(0);

#[derive(Deserialize)]
struct Open {
    /// The user's data directory unless given.
    path: Option<PathBuf>,
    model: Option<String>,
    /// The name of the host's own embedder, if it has one.
    embedder: Option<String>,
    /// A folder that may hold the ONNX Runtime.
    runtime: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Connect {
    /// The local service unless given.
    url: Option<String>,
    token: Option<String>,
    #[serde(default)]
    insecure: bool,
    /// The `memcore-mcp` that starts the local service.
    server: PathBuf,
}

async fn open(
    Open {
        path,
        model,
        embedder,
        runtime,
    }: Open,
) -> Result<Handle> {
    let home = path.map_or_else(Home::main, |path| Home::at(&path))?;
    let builder = Engine::builder(LanceStore::open(home.prepare()?.store()).await?);
    let (builder, queue) = match embedder.map(embedder::pair) {
        Some((embedder, queue)) => (builder.embedder(embedder), Some(Arc::new(queue))),
        None => (
            builder.model(
                &model.map_or_else(|| home.config().map(|config| config.model.name), Ok)?,
                runtime,
            ),
            None,
        ),
    };
    Ok((Arc::new(builder.open().await?), queue))
}

fn connect(
    Connect {
        url,
        token,
        insecure,
        server,
    }: Connect,
) -> Result<Handle> {
    let client = match url {
        Some(url) => Client::connect(
            &url,
            token.or(std::env::var("MEMCORE_TOKEN").ok()),
            insecure,
        )?,
        None => Client::local_with(&Home::main()?, Some(server))?,
    };
    Ok((Arc::new(client), None))
}

fn register(handle: Handle) -> Result<String> {
    let number = LAST_HANDLE.fetch_add(1, Ordering::Relaxed) + 1;
    HANDLES.write().insert(number, handle);
    Ok(number.to_string())
}

/// Makes a call, and returns its reply as JSON.
pub async fn call(handle: u32, operation: &str, body: String) -> Result<String> {
    let found = || {
        HANDLES
            .read()
            .get(&handle)
            .cloned()
            .ok_or_else(|| ErrorKind::Invalid.error("the memory is closed"))
    };
    match operation {
        "open" => register(open(serde_json::from_str(&body)?).await?),
        "connect" => register(connect(serde_json::from_str(&body)?)?),
        // The packages' tests show with this that a bug does not end the host.
        #[cfg(feature = "test-panic")]
        "panic" => panic!("a caller asked for it"),
        "close" => {
            let closed = HANDLES.write().remove(&handle);
            closed
                .and_then(|(_, queue)| queue)
                .inspect(|queue| queue.close());
            Ok(to_string(&())?)
        }
        "embed" => match found().ok().and_then(|(_, queue)| queue) {
            Some(queue) => Ok(to_string(&queue.next(serde_json::from_str(&body)?).await)?),
            None => Ok(to_string(&())?),
        },
        "import_file" | "export_file" => {
            let Envelope::<PathBuf> { scope, request } = serde_json::from_str(&body)?;
            let (memory, path) = (found()?.0.scoped(scope), request.unwrap_or_default());
            if operation == "export_file" {
                let file = memcore::internal::files::private_file()
                    .write(true)
                    .truncate(true)
                    .open(&path)
                    .map_err(Error::io(&path))?;
                return Ok(transfer::write(&*memory, &mut BufWriter::new(file))
                    .await?
                    .to_string());
            }
            let records = tokio::task::spawn_blocking(move || transfer::read_file(&path)).await??;
            Ok(to_string(
                &memory
                    .import(Import {
                        records,
                        keep_projects: memory.scope().all,
                    })
                    .await?,
            )?)
        }
        _ => {
            let (scope, call) = Call::read(operation, body.as_bytes())?;
            drop(body);
            let memory = found()?.0.scoped(scope);
            Ok(to_string(&call.on(&*memory).await?)?)
        }
    }
}
