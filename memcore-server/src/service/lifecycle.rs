//! Starting the service under its lock, and stopping it.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use memcore::internal::client::{self, LOCK_FILE, inbox};
use memcore::internal::files::Lock;
use memcore::{Client, Config, Engine, Error, ErrorKind, Home, Result};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::{Service, main_home, record_fault, routes, settings};
use crate::listener::LocalListener;
use crate::team::{self, TeamServer};

/// How long to wait for the lock. A client that checks whether a service runs holds it for an
/// instant.
const LOCK_TIMEOUT: Duration = Duration::from_millis(50);
/// How long requests under way may take once the service is stopping.
const GRACE_PERIOD: Duration = Duration::from_secs(10);

/// Runs the service until it is stopped or idle. If one runs already, that is no error.
/// `open` is called once the data directory is this process's alone.
///
/// With `team` it is a team server too: it takes over from a service that runs, and is never idle.
pub async fn serve(
    home: &Home,
    open: impl AsyncFnOnce(&Config) -> Result<Engine>,
    team: Option<TeamServer>,
) -> Result<()> {
    let lock_path = home.prepare()?.join(LOCK_FILE);
    if team.is_some() {
        Client::stop(home).await?;
    }
    let _lock = match timeout(LOCK_TIMEOUT, Lock::exclusive(&lock_path)).await {
        Ok(lock) => lock?,
        Err(_) if team.is_none() => return Ok(()),
        Err(_) => {
            let message = "another service has taken the data directory";
            return Err(ErrorKind::Unavailable.error(message));
        }
    };
    let result = run(home, open, team).await;
    if let Err(error) = &result {
        tracing::error!("{error}");
        record_fault(home, Some(error));
    }
    result
}

/// Opens the engine, and serves it until there is a reason to stop. The caller holds the lock.
async fn run(
    home: &Home,
    open: impl AsyncFnOnce(&Config) -> Result<Engine>,
    team: Option<TeamServer>,
) -> Result<()> {
    let main_home = main_home(home)?;
    let config = settings(home)?.overridden()?;
    let engine = open(&config).await?;
    let socket = client::socket(home)?;
    let service = Arc::new(Service {
        engine,
        home: home.clone(),
        main_home,
        maintenance: Default::default(),
        viewer: Default::default(),
        busy: Default::default(),
        serves_team: team.is_some(),
        draining: Default::default(),
        last_request: Instant::now().into(),
        stopping: Default::default(),
    });

    let team_server = match team {
        Some(team) => Some(team::start(service.clone(), team, config.server).await?),
        None => None,
    };
    let listener = LocalListener::bind(&socket).map_err(Error::io(&socket))?;
    inbox::retry_bad(home)?;
    record_fault(home, None);
    service.reload_distiller().await;
    let local_server = routes::start(&service, listener);
    service.capture_in_background();

    let idle_timeout = if service.serves_team {
        Duration::MAX
    } else {
        Duration::from_secs(config.service.idle_seconds)
    };
    tokio::select! {
        () = service.maintain(idle_timeout) => {}
        () = service.clone().stopped() => {}
        () = shutdown_signal() => {}
    }
    shut_down(&service, local_server, team_server).await
}

/// Lets the requests under way finish, and leaves the data directory ready for the next start.
async fn shut_down(
    service: &Arc<Service>,
    local_server: JoinHandle<io::Result<()>>,
    team_server: Option<JoinHandle<io::Result<()>>>,
) -> Result<()> {
    service.begin_stopping();
    let _ = timeout(GRACE_PERIOD, local_server).await;
    if let Some(team_server) = team_server {
        let _ = timeout(GRACE_PERIOD, team_server).await;
    }
    let has_directory = service.home.join(LOCK_FILE).exists();
    if has_directory {
        service.capture().await?;
        // A long journal would slow the next start.
        service.engine.tidy(true).await?;
    }
    Ok(())
}

/// Returns when the process is asked to end.
pub async fn shutdown_signal() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let Ok(mut terminate) = signal(SignalKind::terminate()) {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = tokio::signal::ctrl_c() => {}
            }
            return;
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
