//! `memcore doctor`.

use memcore::internal::client::{inbox, server_command};
use memcore::internal::text::counted;
use memcore::{Client, Error, ErrorKind, Folder, Health, Home, Listing, Memory, Result};
use serde_json::{Value, json};

use super::status::{describe_model, health_after_model_load};
use crate::arguments::Options;
use crate::hosts::{HOSTS, Host};
use crate::install::{self, Action, Setup};
use crate::invocation::Invocation;
use crate::output::{print_line, print_raw};

/// What a check found.
enum Finding {
    Works(String),
    /// A host that is on this machine, and does not use memcore. That is no fault.
    NotSetUp(&'static Host),
    Fails(Error),
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self::Works(detail),
            Err(error) => Self::Fails(error),
        }
    }
}

struct Check {
    name: &'static str,
    finding: Finding,
}

impl Check {
    fn new(name: &'static str, finding: Finding) -> Self {
        Self { name, finding }
    }

    fn has_failed(&self) -> bool {
        matches!(self.finding, Finding::Fails(_))
    }

    fn detail(&self) -> String {
        match &self.finding {
            Finding::Works(detail) => detail.clone(),
            Finding::NotSetUp(host) => {
                format!("not set up; `memcore install {}` does that", host.name)
            }
            Finding::Fails(error) => error.explained(),
        }
    }

    fn describe(&self) -> String {
        let name = self.name;
        match &self.finding {
            Finding::Works(_) => format!("ok    {name}: {}", self.detail()),
            Finding::NotSetUp(_) => format!("--    {name}: {}", self.detail()),
            Finding::Fails(error) => match &error.hint {
                Some(hint) => format!("FAIL  {name}: {}\n      fix: {hint}", error.message),
                None => format!("FAIL  {name}: {}", error.message),
            },
        }
    }

    fn to_json(&self) -> Value {
        json!({"check": self.name, "ok": !self.has_failed(), "detail": self.detail()})
    }
}

pub async fn run(options: Options) -> Result<()> {
    let as_json = options.json;
    let mut checks = match Invocation::new(options) {
        Ok(invocation) => check_memory(&invocation).await?,
        Err(error) => vec![Check::new("Settings", Finding::Fails(error))],
    };
    checks.extend(check_hosts().await?);
    if as_json {
        print_raw(checks.iter().map(Check::to_json).collect::<Value>());
    } else {
        for check in &checks {
            print_line(check.describe());
        }
    }
    let failures = checks.iter().filter(|check| check.has_failed()).count();
    if failures > 0 {
        return Err(ErrorKind::Invalid.error(format!("{} failed", counted(failures, "check"))));
    }
    Ok(())
}

async fn check_memory(invocation: &Invocation) -> Result<Vec<Check>> {
    let settings_detail = if invocation.workspace.main.is_paused() {
        "readable, but memcore is paused until `memcore resume`"
    } else {
        "readable"
    };
    let settings = Check::new("Settings", Finding::Works(settings_detail.into()));
    let store = Check::new("Store", check_store(invocation).await.into());
    if store.has_failed() {
        return Ok(vec![settings, store]);
    }
    let model = Check::new("Model", check_model(invocation).await?);
    Ok(vec![settings, store, model])
}

async fn check_store(invocation: &Invocation) -> Result<String> {
    let memory = invocation.memory_of_every_project()?;
    let home = &invocation.workspace.home;
    let health = match read_every_record(&memory).await {
        Ok(health) => health,
        Err(error) if error.kind == ErrorKind::Damaged => {
            return Err(error.hint(salvage_advice(home)?));
        }
        Err(error) => return Err(error),
    };
    if let Some(fault) = health.fault {
        return Err(ErrorKind::Storage.error(fault));
    }
    let (_waiting, unreadable) = inbox::count(home);
    if unreadable > 0 {
        let events = counted(unreadable, "event");
        let folder = home.join("inbox");
        return Err(ErrorKind::Invalid
            .error(format!("{events} could not be read"))
            .hint(format!(
                "look at the .bad files in {}, and delete them",
                folder.display()
            )));
    }
    let records = counted(health.records, "record");
    Ok(format!("{records} in {}", home.path().display()))
}

/// Makes the service read every record, which is the only proof that each can be read. Listing one
/// record of all projects is enough for that.
async fn read_every_record(memory: &Client) -> Result<Health> {
    let listing = Listing {
        limit: Some(1),
        ..Listing::default()
    };
    let listed = memory.list(listing).await;
    let health = memory.status().await;
    listed?;
    health
}

/// What `memcore-mcp salvage` says about a damaged store.
fn salvage_advice(home: &Home) -> Result<String> {
    let output = server_command(home, None).arg("salvage").output()?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

async fn check_model(invocation: &Invocation) -> Result<Finding> {
    let health = health_after_model_load(&invocation.memory()?).await?;
    let detail = describe_model(&health);
    if health.model_failed() {
        return Ok(Finding::Fails(ErrorKind::Model.error(detail)));
    }
    Ok(Finding::Works(detail))
}

/// Checks each host that is set up, for the user or for this project, or is on this machine.
async fn check_hosts() -> Result<Vec<Check>> {
    let for_user = Setup::new(&install::programs_folder()?)?;
    let root = Folder::of(&std::env::current_dir()?).root;
    let for_project = Setup {
        project: Some(root),
        ..for_user.clone()
    };
    let mut checks = Vec::new();
    for host in HOSTS {
        let installed = [&for_user, &for_project]
            .into_iter()
            .find(|setup| install::is_installed(&host.edits(setup)));
        let finding = match installed {
            Some(setup) => install::check(host, setup).await.map(String::from).into(),
            None if host.is_present() => check_installable(host, &for_user),
            None => continue,
        };
        checks.push(Check::new(host.title, finding));
    }
    Ok(checks)
}

/// A host that is not set up still fails if `install` could not edit its settings.
fn check_installable(host: &'static Host, setup: &Setup) -> Finding {
    match install::plan(&host.edits(setup), Action::Add) {
        Ok(_) => Finding::NotSetUp(host),
        Err(error) => Finding::Fails(error),
    }
}
