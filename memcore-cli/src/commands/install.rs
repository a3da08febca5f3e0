//! `memcore install` and `uninstall`.

use clap::{Args, ValueEnum};
use memcore::internal::text::counted;
use memcore::{Client, Error, ErrorKind, Folder, Home, Result};
use serde_json::{Value, json};

use super::import;
use crate::arguments::Options;
use crate::hosts::{HOSTS, Host};
use crate::install::{Change, Setup};
use crate::output::{ask, say};
use crate::session::{Session, refuse_if_agent};
use crate::sources::claude_mem;
use crate::{install, output};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scope {
    /// Every project
    User,
    /// The working directory's project alone
    Project,
}

#[derive(Args)]
struct Target {
    /// claude-code, codex, gemini, opencode, cursor, windsurf or copilot [default: each that is
    /// found]
    #[arg(value_parser = |name: &str| Host::named(name).map(|host| host.name))]
    host: Option<&'static str>,
    /// Where it applies
    #[arg(long, value_enum, default_value_t = Scope::User)]
    scope: Scope,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Do not ask; an install then imports nothing, and leaves the distiller off
    #[arg(long, short)]
    yes: bool,
}

impl Target {
    fn setup(&self, programs: &std::path::Path) -> Result<Setup> {
        let project = (self.scope == Scope::Project)
            .then(std::env::current_dir)
            .transpose()?
            .map(|here| Folder::of(&here).root);
        Ok(Setup {
            project,
            ..Setup::new(programs)?
        })
    }

    /// Adds or removes each host's entries. A host whose settings do not parse does not stop the
    /// others.
    fn apply(&self, hosts: &[&Host], setup: &Setup, add: bool, options: &Options) -> Result<()> {
        let (mut failure, mut report) = (None::<Error>, Vec::new());
        for host in hosts {
            let planned = install::plan(&host.edits(setup), add);
            let changes = match planned.and_then(|changes| {
                changes
                    .iter()
                    .filter(|_| !self.dry_run)
                    .try_for_each(Change::apply)
                    .map(|()| changes)
            }) {
                Ok(changes) => changes,
                Err(error) => {
                    failure
                        .replace(error.at(host.title))
                        .iter()
                        .for_each(|earlier| eprintln!("error: {earlier}"));
                    continue;
                }
            };
            report.push(
                json!({"host": host.name, "changed": changes.iter().map(|change| &change.file).collect::<Vec<_>>()}),
            );
            if !options.json {
                self.describe(host, &changes, add);
            }
        }
        if options.json {
            output::raw(Value::from(report));
        }
        failure.map_or(Ok(()), Err)
    }

    fn describe(&self, host: &Host, changes: &[Change], add: bool) {
        let state = match (changes.is_empty(), self.dry_run, add) {
            (true, _, true) => "already set up",
            (true, _, false) => "nothing to remove",
            (false, true, _) => "would change",
            (false, false, true) => "set up",
            (false, false, false) => "removed",
        };
        say(format!("{}: {state}", host.title));
        for change in changes {
            say(format!("  {}", change.file.display()));
            let [before, after] =
                [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
            let (sign, longer, shorter) = if add {
                ("+", after, before)
            } else {
                ("-", before, after)
            };
            let ours = longer.lines().filter(|line| {
                self.dry_run
                    && line.contains("memcore")
                    && !shorter.contains(line.trim_end_matches(','))
            });
            ours.map(str::trim)
                .collect::<std::collections::BTreeSet<_>>()
                .iter()
                .for_each(|line| say(format!("    {sign} {line}")));
        }
        host.afterwards
            .filter(|_| add)
            .iter()
            .for_each(|step| say(format!("  Next: {step}.")));
    }
}

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Only print the MCP entry, for any other client
    #[arg(long)]
    print: bool,
}

impl Install {
    pub async fn run(self, session: &Session) -> Result<()> {
        let target = self.target;
        let mut setup = target.setup(&install::keep_programs(target.dry_run)?)?;
        if self.print {
            output::raw(format!(
                "{:#}",
                json!({"mcpServers": {"memcore": setup.server(json!({}))}})
            ));
            return Ok(());
        }
        let hosts: Vec<_> = HOSTS
            .into_iter()
            .filter(|host| {
                target
                    .host
                    .map_or_else(|| host.is_present(), |name| name == host.name)
            })
            .collect();
        if hosts.is_empty() {
            return Err(ErrorKind::NotFound
                .error("no agent was found on this machine")
                .hint("name one, as in `memcore install claude-code`, or see `memcore install --print`"));
        }
        let asks = !target.yes && !target.dry_run;
        let titles = hosts
            .iter()
            .map(|host| host.title)
            .collect::<Vec<_>>()
            .join(", ");
        if asks
            && !ask(
                &format!("Add memcore's hooks and MCP server to {titles}?"),
                true,
            )?
        {
            return Err(ErrorKind::Denied
                .error("nothing was changed")
                .hint("pass --yes to go ahead without being asked"));
        }
        setup.approve = !asks
            || ask(
                "Let agents search and read the memory without asking you each time?",
                true,
            )?;
        target.apply(&hosts, &setup, true, &session.options)?;
        if target.dry_run || session.options.json {
            return Ok(());
        }
        offer_history(session, &hosts, asks).await?;
        offer_claude_mem(session, asks).await?;
        offer_distiller(session, asks)?;
        say("Done. Start a new session; `memcore doctor` checks the setup.");
        Ok(())
    }
}

async fn offer_history(session: &Session, hosts: &[&Host], asks: bool) -> Result<()> {
    let transcripts = import::found(hosts.iter().flat_map(|host| host.history()))?;
    let found = counted(transcripts.len(), "earlier transcript");
    match transcripts.is_empty() {
        false
            if asks
                && ask(
                    &format!("Import {found}, so that the memory is useful at once?"),
                    true,
                )? =>
        {
            import::history(session, transcripts).await?
        }
        false => say(format!("Found {found}; `memcore import` reads them.")),
        true => {}
    }
    Ok(())
}

/// The distiller stays off unless the user says yes, which `--yes` does not.
fn offer_distiller(session: &Session, asks: bool) -> Result<()> {
    let settings = memcore::config::Distiller {
        provider: "claude".into(),
        ..session.workspace.config.distiller.clone()
    };
    if asks && session.workspace.config.distiller.provider.is_empty() {
        eprintln!(
            "A language model can distil sessions into short notes. {}",
            super::asking::disclosure(&settings)?
        );
        if ask(
            "Turn that on? (`memcore distil setup` has other providers.)",
            false,
        )? {
            super::asking::turn_on(&session.workspace.main, &settings)?;
        }
    }
    Ok(())
}

async fn offer_claude_mem(session: &Session, asks: bool) -> Result<()> {
    let folder = claude_mem::usual_folder();
    match claude_mem::recognises(&folder) {
        true if asks && ask("Import what claude-mem has stored?", true)? => {
            import::from_claude_mem(session, &folder).await?
        }
        true => say("Found claude-mem's data; `memcore import claude-mem` reads it."),
        false => {}
    }
    claude_mem::still_active().into_iter().for_each(say);
    Ok(())
}

#[derive(Args)]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
    /// Also erase the data directory, with every memory in it
    #[arg(long)]
    purge: bool,
}

impl Uninstall {
    pub async fn run(self, options: &Options) -> Result<()> {
        let (target, homes) = (self.target, Home::main()?.with_others()?);
        let places = homes
            .iter()
            .map(|home| home.path().display().to_string())
            .collect::<Vec<_>>()
            .join(" and ");
        let setup = Setup {
            approve: true,
            ..target.setup(&install::keep_programs(true).unwrap_or_default())?
        };
        let concerned = |host: &&Host| {
            target.host.map_or_else(
                || {
                    install::plan(&host.edits(&setup), false)
                        .map_or(true, |changes| !changes.is_empty())
                },
                |name| name == host.name,
            )
        };
        let hosts: Vec<_> = HOSTS.into_iter().filter(concerned).collect();
        if self.purge && !target.dry_run {
            refuse_if_agent("erase the memory")?;
            // They name the other data directories, and are about to be erased themselves.
            Home::main()?.config()?;
            output::confirm(
                &format!("Erase every memory in {places}, for good?"),
                target.yes,
            )?;
        }
        target.apply(&hosts, &setup, false, options)?;
        if target.dry_run {
            return Ok(());
        }
        for home in homes {
            Client::stop(&home).await?;
            if self.purge {
                home.purge()?;
            }
        }
        if !options.json {
            say(if self.purge {
                "The data is erased.".into()
            } else {
                format!("The data stays in {places}; --purge erases it.")
            });
        }
        Ok(())
    }
}
