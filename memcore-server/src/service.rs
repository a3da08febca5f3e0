//! The one service of a data directory: it captures the inbox, and answers on a private socket.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::post;
use memcore::context::Moment;
use memcore::internal::client::{
    FAULT, LOCK, StrandedErasure, VERSION_HEADER, inbox, screen_agent_write,
};
use memcore::internal::files::Lock;
use memcore::internal::{files, limits};
use memcore::{
    Call, Client, Config, Engine, Error, ErrorKind, Flag, Home, Operation, Reply, Result, Scope,
};
use tokio::sync::{Mutex, OnceCell, watch};

use crate::maintenance::Maintenance;
use crate::team::TeamServer;
use crate::{admin, api, listener, team};

/// How long a hook's request, and any other, waits for the inbox or a team server before it is
/// answered from what is stored.
const HOOK_TIMEOUT: Duration = Duration::from_millis(200);
const SYNC_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long requests under way may take once the service is stopping.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Caller {
    /// It holds up a prompt, so it is answered from what is at hand.
    Hook,
    Other,
}

impl Caller {
    /// Only a hook sets a deadline.
    fn of(call: &Call) -> Self {
        match call {
            Call::context(request) if request.timeout.is_some() => Self::Hook,
            _ => Self::Other,
        }
    }
}

pub struct Service {
    pub engine: Engine,
    pub home: Home,
    /// The data directory that has the user's settings.
    pub main: Home,
    pub maintenance: Maintenance,
    /// The viewer's address, once it was asked for.
    pub viewer: OnceCell<String>,
    /// Cloned by each request or chore under way.
    pub busy: Arc<()>,
    serves_team: bool,
    draining: Mutex<()>,
    last_request: std::sync::Mutex<Instant>,
    stopping: watch::Sender<bool>,
}

fn main_home(home: &Home) -> Result<Home> {
    std::env::var_os("MEMCORE_MAIN_HOME")
        .map_or_else(|| Ok(home.clone()), |main| Home::at(main.as_ref()))
}

/// The settings of the service of `home`. A folder's own data directory has the user's, unless it
/// has its own.
pub fn settings(home: &Home) -> Result<Config> {
    if home.join("config.toml").exists() {
        home.config()
    } else {
        main_home(home)?.config()
    }
}

/// Runs the service until it is stopped or idle. If one runs already, that is no error.
/// `open` is called once the data directory is this process's alone.
///
/// With `team` it is a team server too: it takes over from a service that runs, and is never idle.
pub async fn serve(
    home: &Home,
    open: impl AsyncFnOnce(&Config) -> Result<Engine>,
    team: Option<TeamServer>,
) -> Result<()> {
    let path = home.prepare()?.join(LOCK);
    if team.is_some() {
        Client::stop(home).await?;
    }
    // A client that looks whether a service runs holds the lock for an instant.
    let _lock = match tokio::time::timeout(Duration::from_millis(50), Lock::exclusive(&path)).await
    {
        Ok(lock) => lock?,
        Err(_) if team.is_none() => return Ok(()),
        Err(_) => {
            return Err(
                ErrorKind::Unavailable.error("another service has taken the data directory")
            );
        }
    };
    run(home, open, team).await.inspect_err(|error| {
        tracing::error!("{error}");
        note_fault(home, Some(error));
    })
}

pub fn note_fault(home: &Home, fault: Option<&Error>) {
    let (path, json) = (
        home.join(FAULT),
        fault.and_then(|fault| serde_json::to_vec(fault).ok()),
    );
    if home.path().exists() && std::fs::read(&path).ok() != json {
        let _ = json.map_or_else(|| files::remove(&path), |json| files::replace(&path, &json));
    }
}

async fn run(
    home: &Home,
    open: impl AsyncFnOnce(&Config) -> Result<Engine>,
    team: Option<TeamServer>,
) -> Result<()> {
    let (main, config) = (main_home(home)?, settings(home)?.overridden()?);
    let (engine, socket) = (
        open(&config).await?,
        memcore::internal::client::socket(home)?,
    );
    let (maintenance, viewer, draining, busy, stopping) = Default::default();
    let service = Arc::new(Service {
        engine,
        home: home.clone(),
        main,
        maintenance,
        viewer,
        busy,
        serves_team: team.is_some(),
        draining,
        last_request: Instant::now().into(),
        stopping,
    });
    let team = match team {
        Some(team) => Some(team::start(service.clone(), team, config.server).await?),
        None => None,
    };
    let listener = listener::Local::bind(&socket).map_err(Error::io(&socket))?;
    inbox::retry_bad(home)?;
    note_fault(home, None);
    service.follow_settings().await;
    let routes = Router::new()
        .route("/{group}/{operation}", post(handle))
        .with_state(service.clone());
    let serving = tokio::spawn(
        axum::serve(listener, routes)
            .with_graceful_shutdown(service.clone().stopped())
            .into_future(),
    );
    service.wake();
    tokio::select! {
        () = service.watch(if service.serves_team { Duration::MAX } else { Duration::from_secs(config.service.idle_seconds) }) => {}
        () = service.clone().stopped() => {}
        () = crate::signal() => {}
    }
    service.stopping.send_replace(true);
    for task in [serving].into_iter().chain(team) {
        let _ = tokio::time::timeout(GRACE, task).await;
    }
    if home.join(LOCK).exists() {
        service.capture().await?;
        // A long journal would slow the next start.
        service.engine.tidy(false).await?;
    }
    Ok(())
}

async fn handle(
    State(service): State<Arc<Service>>,
    Path((group, operation)): Path<(String, String)>,
    request: Request,
) -> Response {
    let release = |version: &str| {
        version
            .split('.')
            .map(|number| number.parse().unwrap_or(0))
            .collect::<Vec<u32>>()
    };
    let client = request
        .headers()
        .get(VERSION_HEADER)
        .and_then(|version| version.to_str().ok());
    if client.is_some_and(|client| release(client) > release(memcore::VERSION)) {
        let error = ErrorKind::Incompatible.error(format!(
            "the service is release {}, and older than its client",
            memcore::VERSION
        ));
        // A client replaces a service that asks for an upgrade, which would take a team's server
        // away.
        let status = if service.serves_team {
            StatusCode::CONFLICT
        } else {
            StatusCode::UPGRADE_REQUIRED
        };
        return api::refuse(
            status,
            error.hint("install memcore and memcore-mcp together"),
        );
    }
    let (_busy, body) = (service.keep_awake(), api::body(request, limits::REQUEST));
    match (group.as_str(), operation.as_str()) {
        ("admin", "nudge") => service.wake(),
        ("admin", "stop") => drop(service.stopping.send_replace(true)),
        ("admin", _) => {
            return api::respond(
                async { admin::answer(&service, &operation, &body.await?).await }.await,
            );
        }
        _ => {
            let call = body.await.and_then(|body| Call::read(&operation, &body));
            return api::respond(async { service.answer(call?).await }.await);
        }
    }
    api::respond(Ok(()))
}

impl Service {
    pub fn settings(&self) -> Result<Config> {
        settings(&self.home)
    }

    /// Returns when the service begins to stop.
    pub async fn stopped(self: Arc<Self>) {
        let _ = self
            .stopping
            .subscribe()
            .wait_for(|&stopping| stopping)
            .await;
    }

    /// Keeps the service from going idle while the result is held, and for a while after.
    pub fn keep_awake(&self) -> Arc<()> {
        self.last_request
            .lock()
            .into_iter()
            .for_each(|mut last| *last = Instant::now());
        self.busy.clone()
    }

    pub fn last_request(&self) -> Instant {
        self.last_request
            .lock()
            .map_or(Instant::now(), |last| *last)
    }

    /// Captures the inbox in the background.
    fn wake(self: &Arc<Self>) {
        let service = self.clone();
        tokio::spawn(async move { service.capture().await });
    }

    /// Captures the events that wait. That goes on even if the caller gives up.
    pub async fn capture(self: &Arc<Self>) -> Result<()> {
        if inbox::is_empty(&self.home) {
            return Ok(());
        }
        let service = self.clone();
        let drain = async move {
            let _draining = service.draining.lock().await;
            service.follow_settings().await;
            inbox::drain(&service.home, &service.main, &service.engine)
                .await
                .inspect_err(|error| note_fault(&service.home, Some(error)))
        };
        tokio::spawn(drain).await?
    }

    /// Makes a call, after the events that came before it.
    pub async fn answer(self: &Arc<Self>, (scope, mut call): (Scope, Call)) -> Result<Reply> {
        screen_agent_write(&self.main, &scope, &mut call)?;
        let memory = self.engine.with_scope(scope);
        let from_hook = Caller::of(&call) == Caller::Hook;
        let starts = from_hook
            && matches!(&call, Call::context(request) if matches!(request.moment, Some(Moment::Start | Moment::BriefAndPrompt)));
        let wrote = Operation::has_flag(call.name(), Flag::Syncs);
        if let Call::context(request) = &call
            && from_hook
            && request.moment == Some(Moment::Prompt)
        {
            // Its vector is computed while its event is captured.
            memory.prefetch_query(&request.text);
        }
        // On a full disk this fails, and reading must still work.
        let _ = memory.follow_remote().await;
        let mut stranded = StrandedErasure::default();
        match &call {
            _ if from_hook => drop(tokio::join!(
                tokio::time::timeout(HOOK_TIMEOUT, self.capture()),
                self.sync_briefly(false, if starts { HOOK_TIMEOUT } else { Duration::ZERO })
            )),
            Call::flush() => {
                self.capture().await?;
                self.follow_settings().await;
                self.clone().distil().await;
                self.clone().sync(None).await?;
            }
            Call::forget(_) | Call::change_project(_) => {
                self.capture().await?;
                stranded = StrandedErasure::before(&call, &self.home, &memory).await?;
            }
            Call::status() | Call::ask(_) | Call::distil(_) => {
                drop(tokio::join!(self.capture(), self.follow_settings()))
            }
            _ => drop(tokio::join!(
                self.capture(),
                self.sync_briefly(false, SYNC_TIMEOUT)
            )),
        }
        // A task of its own finishes a load that the hook gives up on, so that the next hook finds
        // it done.
        let reply = tokio::spawn(async move {
            let reply = call.on(&memory).await;
            if from_hook {
                tokio::spawn(async move { memory.warm().await });
            }
            reply
        });
        let mut reply = reply.await??;
        stranded.apply()?;
        if let Reply::status(health) = &mut reply {
            health.fault = health
                .fault
                .take()
                .or(self.settings_fault().await.map(|fault| fault.explained()));
        }
        if wrote {
            self.sync_briefly(true, SYNC_TIMEOUT).await;
        }
        Ok(reply)
    }
}
