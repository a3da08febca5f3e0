//! Looking after memcore itself: status, doctor, log, pause, reindex and stop.

use memcore::embed::ModelState;
use memcore::internal::admin::{ListRemotes, LoadModel};
use memcore::internal::client::inbox;
use memcore::internal::text::counted;
use memcore::internal::{client as service, time};
use memcore::{Client, Error, ErrorKind, Health, Home, Memory, Result};
use serde::Serialize;
use serde_json::json;

use crate::arguments::Options;
use crate::hosts::{HOSTS, Host};
use crate::install::Setup;
use crate::output::say;
use crate::session::{Session, refuse_if_agent};
use crate::{install, output};

#[derive(Serialize)]
struct Status {
    version: &'static str,
    home: std::path::PathBuf,
    paused: bool,
    excluded: bool,
    /// Events that are not captured yet, and files of the inbox that could not be read.
    waiting: usize,
    unreadable: usize,
    remotes: Vec<memcore::RemoteInfo>,
    #[serde(flatten)]
    health: Health,
}

/// The health once it is known whether the model works, or as it is after a short wait.
async fn settled(memory: &Client) -> Result<Health> {
    memory.admin(LoadModel).await?;
    memory.status().await
}

fn model(health: &Health) -> String {
    let name = health.model.as_deref().unwrap_or("none");
    match &health.embedder {
        ModelState::Ready => format!("{name}, ready"),
        ModelState::Idle | ModelState::Loading => {
            format!("{name}, loading; search uses keywords until it is ready")
        }
        ModelState::Fetching { file, done, .. } => {
            format!(
                "{name}, fetching {file} ({} MB so far); search uses keywords until it is ready",
                done >> 20
            )
        }
        ModelState::Unavailable { reason } => {
            format!("unavailable, so search uses keywords alone: {reason}")
        }
    }
}

fn distiller(health: &memcore::DistillerHealth) -> String {
    let success = health
        .last_success
        .map_or("none yet".into(), |at| time::age(at, time::now()));
    let (provider, calls, cap, tokens) = (
        &health.provider,
        health.today.calls,
        health.daily_calls,
        health.today.tokens,
    );
    let mut line = format!(
        "{provider}; today {calls} of {cap} calls and {tokens} tokens; backlog {}; last success: {success}",
        counted(health.backlog, "record")
    );
    line.extend(
        health
            .last_error
            .iter()
            .map(|error| format!("; last error: {error}")),
    );
    line.extend(
        (health.set_aside > 0)
            .then(|| format!("; {} set aside until `memcore distil`", health.set_aside)),
    );
    line
}

pub async fn status(session: &Session) -> Result<()> {
    let (workspace, health) = (&session.workspace, settled(&session.memory()?).await?);
    let ((waiting, unreadable), home) = (
        inbox::count(&workspace.home),
        workspace.home.path().to_owned(),
    );
    let remotes = session.memory()?.admin(ListRemotes).await?;
    let status = Status {
        version: memcore::VERSION,
        home,
        paused: workspace.main.is_paused(),
        excluded: workspace.excluded,
        waiting,
        unreadable,
        remotes,
        health,
    };
    session.print(&status, |status| {
        let (health, mut lines) = (&status.health, Vec::new());
        let project = health
            .project
            .as_ref()
            .map(|project| format!("{}, {}", project.name, counted(project.records, "record")));
        let capture = if status.paused {
            "paused; `memcore resume` ends that"
        } else if status.excluded {
            "off: this folder is excluded"
        } else {
            "on"
        };
        lines.push((
            "Data",
            format!(
                "{}, {}",
                status.home.display(),
                counted(health.records, "record")
            ),
        ));
        lines.push((
            "Project",
            project.unwrap_or("nothing is stored for it yet".into()),
        ));
        lines.push(("Capture", capture.into()));
        lines.push(("Model", model(health)));
        lines.extend((health.unembedded > 0).then(|| {
            (
                "Vectors",
                format!("{} without one yet", counted(health.unembedded, "record")),
            )
        }));
        if !health.unembeddable.is_empty() {
            let ids = memcore::internal::numbers(&health.unembeddable);
            lines.push((
                "Vectors",
                format!("the model fails on {ids}, so only keywords find them"),
            ));
        }
        lines.extend((waiting + unreadable > 0).then(|| {
            (
                "Inbox",
                format!("{waiting} waiting, {unreadable} unreadable"),
            )
        }));
        lines.push((
            "Distiller",
            health.distiller.as_ref().map_or("off".into(), distiller),
        ));
        lines.extend(
            status
                .remotes
                .iter()
                .map(|remote| ("Team", super::team::remote_line(remote))),
        );
        lines.extend(health.fault.clone().map(|fault| ("Fault", fault)));
        lines
            .iter()
            .map(|(name, value)| format!("{name:<11}{value}"))
            .collect::<Vec<_>>()
            .join("\n")
    })
}

/// What one of `doctor`'s checks found.
enum Finding {
    Works(String),
    /// A host that is on this machine, and does not use memcore. That is no fault.
    NotSetUp(&'static Host),
    Fails(Error),
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(Self::Fails, Self::Works)
    }
}

impl Finding {
    fn is_failure(&self) -> bool {
        matches!(self, Self::Fails(_))
    }

    fn detail(&self) -> String {
        match self {
            Self::Works(detail) => detail.clone(),
            Self::NotSetUp(host) => {
                format!("not set up; `memcore install {}` does that", host.name)
            }
            Self::Fails(error) => error.explained(),
        }
    }

    fn line(&self, check: &str) -> String {
        match self {
            Self::Works(_) => format!("ok    {check}: {}", self.detail()),
            Self::NotSetUp(_) => format!("--    {check}: {}", self.detail()),
            Self::Fails(Error {
                message,
                hint: None,
                ..
            }) => format!("FAIL  {check}: {message}"),
            Self::Fails(Error {
                message,
                hint: Some(hint),
                ..
            }) => {
                format!("FAIL  {check}: {message}\n      fix: {hint}")
            }
        }
    }
}

/// Each check's name, and what it found.
type Checks = Vec<(&'static str, Finding)>;

pub async fn doctor(options: Options) -> Result<()> {
    let json = options.json;
    let mut checks = match Session::new(options) {
        Ok(session) => check_memory(&session).await?,
        Err(error) => vec![("Settings", Finding::Fails(error))],
    };
    checks.extend(check_hosts().await?);
    if json {
        let entry = |(check, finding): &(&str, Finding)| json!({"check": check, "ok": !finding.is_failure(), "detail": finding.detail()});
        output::raw(checks.iter().map(entry).collect::<serde_json::Value>());
    } else {
        for (check, finding) in &checks {
            say(finding.line(check));
        }
    }
    match checks
        .iter()
        .filter(|(_, finding)| finding.is_failure())
        .count()
    {
        0 => Ok(()),
        failed => Err(ErrorKind::Invalid.error(format!("{} failed", counted(failed, "check")))),
    }
}

async fn check_memory(session: &Session) -> Result<Checks> {
    let paused = if session.workspace.main.is_paused() {
        ", but memcore is paused until `memcore resume`"
    } else {
        ""
    };
    let store = Finding::from(store(session).await);
    let store_works = !store.is_failure();
    let mut checks = vec![
        ("Settings", Finding::Works(format!("readable{paused}"))),
        ("Store", store),
    ];
    if store_works {
        let health = settled(&session.memory()?).await?;
        let finding = if health.model_failed() {
            Finding::Fails(ErrorKind::Model.error(model(&health)))
        } else {
            Finding::Works(model(&health))
        };
        checks.push(("Model", finding));
    }
    Ok(checks)
}

async fn check_hosts() -> Result<Checks> {
    let for_user = Setup::new(&install::keep_programs(true)?)?;
    let root = memcore::Folder::of(&std::env::current_dir()?).root;
    let for_project = Setup {
        project: Some(root),
        ..for_user.clone()
    };
    let mut checks = Checks::new();
    for host in HOSTS {
        let installed = [&for_user, &for_project]
            .into_iter()
            .find(|setup| install::is_installed(&host.edits(setup)));
        let finding = match installed {
            Some(setup) => install::check(host, setup).await.map(String::from).into(),
            None if host.is_present() => match install::plan(&host.edits(&for_user), true) {
                Ok(_) => Finding::NotSetUp(host),
                Err(error) => Finding::Fails(error),
            },
            None => continue,
        };
        checks.push((host.title, finding));
    }
    Ok(checks)
}

/// Reads every record, which is the only proof that each can be read.
async fn store(session: &Session) -> Result<String> {
    let (memory, home) = (session.every_project()?, &session.workspace.home);
    let read = async {
        memory
            .list(memcore::Listing {
                limit: Some(1),
                ..Default::default()
            })
            .await
            .and(memory.status().await)
    };
    match (read.await, inbox::count(home)) {
        (Err(error), _) if error.kind == ErrorKind::Damaged => {
            let survey = service::server_command(home, None)
                .arg("salvage")
                .output()?;
            Err(error.hint(String::from_utf8_lossy(&survey.stdout).trim()))
        }
        (Err(error), _) => Err(error),
        (
            Ok(Health {
                fault: Some(fault), ..
            }),
            _,
        ) => Err(ErrorKind::Storage.error(fault)),
        (Ok(_), (_, unreadable @ 1..)) => Err(ErrorKind::Invalid
            .error(format!(
                "{} could not be read",
                counted(unreadable, "event")
            ))
            .hint(format!(
                "look at the .bad files in {}, and delete them",
                home.join("inbox").display()
            ))),
        (Ok(health), _) => Ok(format!(
            "{} in {}",
            counted(health.records, "record"),
            home.path().display()
        )),
    }
}

pub async fn log(session: &Session, limit: usize) -> Result<()> {
    // Any call has the service capture what waits. Without one, the log still says why.
    let _ = session.memory()?.status().await;
    let entries = service::log::read(&session.workspace.home, &session.scope, limit)?;
    session.print_each(
        &entries,
        "No events were seen here yet. `memcore doctor` checks the hooks.",
        |entry| {
            let ids = if entry.ids.is_empty() {
                String::new()
            } else {
                format!(" ({})", memcore::internal::numbers(&entry.ids))
            };
            format!(
                "{}  {:<8}  {}: {}{ids}",
                time::local(entry.at),
                entry.session,
                entry.event,
                entry.outcome
            )
        },
    )
}

pub fn pause(options: &Options, paused: bool) -> Result<()> {
    if !paused {
        refuse_if_agent("end the user's pause")?;
    }
    Home::main()?.set_paused(paused)?;
    let said = if paused {
        "Paused: agents' sessions are neither recorded nor given context until `memcore resume`."
    } else {
        "Recording again."
    };
    say(if options.json {
        json!({"paused": paused}).to_string()
    } else {
        said.into()
    });
    Ok(())
}

pub async fn reindex(session: &Session) -> Result<()> {
    let home = session.workspace.home.prepare()?;
    Client::stop(home).await?;
    if !service::server_command(home, None)
        .arg("reindex")
        .status()?
        .success()
    {
        return Err(ErrorKind::Storage.error("the vectors were left as they are"));
    }
    let memory = session.memory()?;
    session.patiently(memory.flush()).await?;
    session.print(&memory.status().await?, |health| {
        format!(
            "Reindexed {}. Model: {}",
            counted(health.records, "record"),
            model(health)
        )
    })
}

pub async fn stop(options: Options) -> Result<()> {
    let mut stopped = false;
    for home in Home::main()?.with_others()? {
        stopped |= Client::stop(&home).await?;
    }
    say(if options.json {
        json!({"stopped": stopped}).to_string()
    } else if stopped {
        "Stopped.".into()
    } else {
        "The service is not running.".into()
    });
    Ok(())
}
