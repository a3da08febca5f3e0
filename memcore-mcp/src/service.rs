//! The one service of a data directory: it captures the inbox, and answers on a private socket.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use memcore::context::Moment;
use memcore::embed::ModelState;
use memcore::files::{self, Lock};
use memcore::service::{FAULT, LOCK, LOG, VERSION_HEADER, inbox};
use memcore::store::LanceStore;
use memcore::{Call, Engine, Error, ErrorKind, Home, Memory, Reply, Result, Scope, limits};
use tokio::sync::{Mutex, watch};

use crate::{api, listener, logging};

/// How long a hook's request waits for the inbox before it is answered from what is stored.
const INBOX_PATIENCE: Duration = Duration::from_millis(300);
/// How long `status` and `doctor` wait to learn whether the model works.
const MODEL_PATIENCE: Duration = Duration::from_secs(6);
/// How long requests under way may take once the service is stopping.
const GRACE: Duration = Duration::from_secs(10);
/// How often it looks whether it is idle, or its directory is gone.
const TICK: Duration = Duration::from_secs(2);

pub struct Service {
    pub engine: Engine,
    pub home: Home,
    /// The data directory that has the user's settings.
    pub main: Home,
    draining: Mutex<()>,
    /// Cloned by each request under way.
    busy: Arc<()>,
    last_request: std::sync::Mutex<Instant>,
    stopping: watch::Sender<bool>,
}

fn main_home(home: &Home) -> Result<Home> {
    std::env::var_os("MEMCORE_MAIN_HOME").map_or_else(|| Ok(home.clone()), |main| Home::at(main.as_ref()))
}

/// The engine of `home`. A folder's own data directory has the user's model unless it names one.
async fn open(home: &Home, reindex: bool) -> Result<Engine> {
    let config = if home.join("config.toml").exists() { home.config()? } else { main_home(home)?.config()? };
    Engine::builder(LanceStore::open(home.store()).await?).model(&config.model.name, None).reindex(reindex).open().await
}

pub async fn reindex(home: Home) -> Result<()> {
    open(home.prepare()?, true).await?.tidy(true).await
}

/// Runs the service until it is stopped or idle. If one runs already, that is no error.
pub async fn serve(home: Home) -> Result<()> {
    let path = home.prepare()?.join(LOCK);
    // A client that looks whether a service runs holds the lock for an instant.
    let Ok(lock) = tokio::time::timeout(Duration::from_millis(50), Lock::exclusive(&path)).await else { return Ok(()) };
    let _lock = lock?;
    let result = run(&home).await;
    if let Err(error) = &result {
        tracing::error!("{error}");
        note_fault(&home, Some(error));
    }
    result
}

fn note_fault(home: &Home, fault: Option<&Error>) {
    let (path, json) = (home.join(FAULT), fault.and_then(|fault| serde_json::to_vec(fault).ok()));
    if home.path().exists() && std::fs::read(&path).ok() != json {
        let _ = json.map_or_else(|| files::remove(&path), |json| files::replace(&path, &json));
    }
}

async fn run(home: &Home) -> Result<()> {
    let main = main_home(home)?;
    let config = main.config()?.overridden()?;
    logging::start(home.join(LOG), &config.service.log);
    let (engine, socket) = (open(home, false).await?, memcore::service::socket(home)?);
    let listener = listener::Local::bind(&socket).map_err(Error::io(&socket))?;
    inbox::retry_bad(home)?;
    note_fault(home, None);
    let (draining, busy, stopping) = Default::default();
    let service = Arc::new(Service { engine, home: home.clone(), main, draining, busy, last_request: Instant::now().into(), stopping });
    let routes = Router::new().route("/v1/{operation}", post(handle)).with_state(service.clone());
    let stopped = |service: Arc<Service>| async move { drop(service.stopping.subscribe().wait_for(|&stopping| stopping).await) };
    let serving = tokio::spawn(axum::serve(listener, routes).with_graceful_shutdown(stopped(service.clone())).into_future());
    service.wake();
    tokio::select! {
        () = service.watch(Duration::from_secs(config.service.idle_seconds)) => {}
        () = stopped(service.clone()) => {}
        () = crate::signal() => {}
    }
    service.stopping.send_replace(true);
    let _ = tokio::time::timeout(GRACE, serving).await;
    if home.join(LOCK).exists() {
        service.drain().await?;
        // A long journal would slow the next start.
        service.engine.tidy(false).await?;
    }
    Ok(())
}

async fn handle(State(service): State<Arc<Service>>, Path(operation): Path<String>, request: Request) -> Response {
    let release = |version: &str| version.split('.').map(|number| number.parse().unwrap_or(0)).collect::<Vec<u32>>();
    let client = request.headers().get(VERSION_HEADER).and_then(|version| version.to_str().ok());
    if client.is_some_and(|client| release(client) > release(memcore::VERSION)) {
        let error = ErrorKind::Incompatible.error(format!("the service is release {}, and older than its client", memcore::VERSION));
        return api::refuse(StatusCode::UPGRADE_REQUIRED, error.hint("install memcore and memcore-mcp together"));
    }
    let _busy = service.attend();
    match operation.as_str() {
        "nudge" => service.wake(),
        "load-model" => drop(tokio::time::timeout(MODEL_PATIENCE, service.engine.load_model()).await),
        "stop" => drop(service.stopping.send_replace(true)),
        _ => {
            let call = api::body(request, limits::REQUEST).await.and_then(|body| api::read(&operation, &body));
            return api::respond(async { service.answer(call?).await }.await);
        }
    }
    api::respond(Ok(()))
}

impl Service {
    /// Keeps the service from going idle while the result is held, and for a while after.
    pub fn attend(&self) -> Arc<()> {
        self.last_request.lock().into_iter().for_each(|mut last| *last = Instant::now());
        self.busy.clone()
    }

    /// Captures the inbox in the background.
    fn wake(self: &Arc<Self>) {
        tokio::spawn(self.clone().drain_and_report());
    }

    async fn drain(&self) -> Result<()> {
        let _draining = self.draining.lock().await;
        inbox::drain(&self.home, &self.main, &self.engine).await
    }

    async fn drain_and_report(self: Arc<Self>) -> Result<()> {
        self.drain().await.inspect_err(|error| {
            tracing::warn!("events wait in the inbox: {error}");
            note_fault(&self.home, Some(error));
        })
    }

    /// Makes a call, after the events that came before it.
    pub async fn answer(self: &Arc<Self>, (scope, call): (Scope, Call)) -> Result<Reply> {
        let memory = self.engine.with_scope(scope);
        let drained = async { if inbox::is_empty(&self.home) { Ok(()) } else { tokio::spawn(self.clone().drain_and_report()).await? } };
        match &call {
            Call::context(request) if request.patience.is_some() => drop(tokio::time::timeout(INBOX_PATIENCE, drained).await),
            Call::flush() => drained.await?,
            Call::forget(_) | Call::change_project(_) => drained.await.and_then(|()| inbox::discard_bad(&self.home))?,
            _ => drop(drained.await),
        }
        let starts = matches!(&call, Call::context(request) if matches!(request.moment, Some(Moment::Start | Moment::BriefAndPrompt)) && request.session.is_some());
        // A task of its own finishes a load that the hook gives up on, so that the next hook finds it done.
        let reply = tokio::spawn(async move {
            let reply = call.on(&memory).await;
            if starts {
                tokio::spawn(async move { memory.warm().await });
            }
            reply
        });
        reply.await?
    }

    /// Returns when the service has been idle for `patience`, or its directory is gone.
    async fn watch(self: &Arc<Self>, patience: Duration) {
        let identity = || self.home.join(LOCK).metadata().ok().map(|lock| lock.created().ok());
        let (own, mut trimmed) = (identity(), Instant::now());
        loop {
            tokio::time::sleep(TICK.min(patience)).await;
            if identity() != own {
                return;
            }
            // A hook whose nudge was lost has left its event.
            if self.clone().drain_and_report().await.is_ok() {
                note_fault(&self.home, self.fault().await.as_ref());
            }
            let last = self.last_request.lock().map_or(Instant::now(), |last| *last);
            if trimmed < last + TICK * 2 {
                memcore::embed::release_memory();
                trimmed = Instant::now();
            }
            if last.elapsed() >= patience && Arc::strong_count(&self.busy) == 1 && !self.engine.is_busy().await.unwrap_or(false) {
                return;
            }
        }
    }

    /// What keeps going wrong, for a hook to tell the user.
    async fn fault(&self) -> Option<Error> {
        let health = self.engine.status().await.ok()?;
        match (health.fault, health.embedder) {
            (Some(fault), _) => Some(ErrorKind::Storage.error(fault)),
            (_, ModelState::Unavailable { .. }) if health.model.is_some() => {
                Some(ErrorKind::Model.error("the embedding model is unavailable, so search uses keywords alone").hint("`memcore status` says why"))
            }
            _ => None,
        }
    }
}
