//! `memcore install` and `memcore uninstall`.

use std::collections::BTreeSet;
use std::path::Path;

use clap::{Args, ValueEnum};
use itertools::Itertools;
use memcore::internal::text::counted;
use memcore::{Client, ErrorKind, Folder, Home, Result, config};
use serde_json::{Value, json};

use super::distil;
use super::import::{find_transcripts, import_claude_mem, import_transcripts};
use crate::arguments::Options;
use crate::hosts::{HOSTS, Host};
use crate::install::{self, Action, Change, Setup};
use crate::invocation::{Invocation, refuse_if_agent};
use crate::output::{self, DefaultAnswer, ask, print_line, print_raw};
use crate::sources::claude_mem;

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
    fn may_ask(&self) -> bool {
        !self.yes && !self.dry_run
    }

    /// The host that was named, or else each one that `is_relevant` accepts.
    fn hosts(&self, is_relevant: impl Fn(&Host) -> bool) -> Vec<&'static Host> {
        let mut hosts = HOSTS.to_vec();
        match self.host {
            Some(name) => hosts.retain(|host| host.name == name),
            None => hosts.retain(|host| is_relevant(host)),
        }
        hosts
    }

    fn setup(&self, programs_folder: &Path) -> Result<Setup> {
        let project = match self.scope {
            Scope::User => None,
            Scope::Project => Some(Folder::of(&std::env::current_dir()?).root),
        };
        Ok(Setup {
            project,
            ..Setup::new(programs_folder)?
        })
    }

    /// Adds or removes each host's entries. A host whose settings do not parse does not stop the
    /// others: the last error is returned, and any earlier one is printed.
    fn apply(
        &self,
        hosts: &[&Host],
        setup: &Setup,
        action: Action,
        options: &Options,
    ) -> Result<()> {
        let mut outcome = Ok(());
        let mut report = Vec::new();
        for host in hosts {
            match self.apply_to_host(host, setup, action) {
                Ok(changes) => {
                    let files: Vec<_> = changes.iter().map(|change| &change.file).collect();
                    report.push(json!({"host": host.name, "changed": files}));
                    if !options.json {
                        self.print_changes(host, &changes, action);
                    }
                }
                Err(error) => {
                    if let Err(earlier) = outcome {
                        eprintln!("error: {earlier}");
                    }
                    outcome = Err(error.at(host.title));
                }
            }
        }
        if options.json {
            print_raw(Value::from(report));
        }
        outcome
    }

    fn apply_to_host(&self, host: &Host, setup: &Setup, action: Action) -> Result<Vec<Change>> {
        let changes = install::plan(&host.edits(setup), action)?;
        if !self.dry_run {
            for change in &changes {
                change.apply()?;
            }
        }
        Ok(changes)
    }

    fn print_changes(&self, host: &Host, changes: &[Change], action: Action) {
        let state = match action {
            Action::Add if changes.is_empty() => "already set up",
            Action::Remove if changes.is_empty() => "nothing to remove",
            _ if self.dry_run => "would change",
            Action::Add => "set up",
            Action::Remove => "removed",
        };
        print_line(format!("{}: {state}", host.title));
        for change in changes {
            print_line(format!("  {}", change.file.display()));
            if self.dry_run {
                print_changed_lines(change, action);
            }
        }
        if action == Action::Add
            && let Some(step) = host.next_step
        {
            print_line(format!("  Next: {step}."));
        }
    }
}

/// Prints the lines that name memcore among those that a change adds or removes.
fn print_changed_lines(change: &Change, action: Action) {
    let before = change.before.as_deref().unwrap_or_default();
    let after = change.after.as_deref().unwrap_or_default();
    let (sign, lines) = match action {
        Action::Add => ('+', memcore_lines_only_in(after, before)),
        Action::Remove => ('-', memcore_lines_only_in(before, after)),
    };
    for line in lines {
        print_line(format!("    {sign} {line}"));
    }
}

/// The lines of `text` that name memcore and are not in `other`, whatever commas they end in.
fn memcore_lines_only_in<'a>(text: &'a str, other: &str) -> BTreeSet<&'a str> {
    text.lines()
        .filter(|line| line.contains("memcore") && !other.contains(line.trim_end_matches(',')))
        .map(str::trim)
        .collect()
}

#[derive(Args)]
pub struct InstallArgs {
    #[command(flatten)]
    target: Target,
    /// Only print the MCP entry, for any other client
    #[arg(long)]
    print: bool,
}

impl InstallArgs {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        let target = self.target;
        if !target.dry_run {
            install::keep_programs()?;
        }
        let mut setup = target.setup(&install::programs_folder()?)?;
        if self.print {
            let settings = json!({"mcpServers": {"memcore": setup.server_entry(json!({}))}});
            print_raw(format!("{settings:#}"));
            return Ok(());
        }
        let hosts = target.hosts(Host::is_present);
        if hosts.is_empty() {
            let hint = "name one, as in `memcore install claude-code`, \
                or see `memcore install --print`";
            return Err(ErrorKind::NotFound
                .error("no agent was found on this machine")
                .hint(hint));
        }

        let may_ask = target.may_ask();
        setup.approve_read_tools = true;
        if may_ask {
            confirm_install(&hosts)?;
            let question = "Let agents search and read the memory without asking you each time?";
            setup.approve_read_tools = ask(question, DefaultAnswer::Yes)?;
        }
        target.apply(&hosts, &setup, Action::Add, &invocation.options)?;
        if target.dry_run || invocation.options.json {
            return Ok(());
        }

        offer_transcripts(invocation, &hosts, may_ask).await?;
        offer_claude_mem(invocation, may_ask).await?;
        // The distiller stays off unless the user says yes, which `--yes` does not.
        if may_ask {
            offer_distiller(invocation)?;
        }
        print_line("Done. Start a new session; `memcore doctor` checks the setup.");
        Ok(())
    }
}

fn confirm_install(hosts: &[&Host]) -> Result<()> {
    let titles = hosts.iter().map(|host| host.title).join(", ");
    let question = format!("Add memcore's hooks and MCP server to {titles}?");
    if !ask(&question, DefaultAnswer::Yes)? {
        return Err(output::declined());
    }
    Ok(())
}

async fn offer_transcripts(invocation: &Invocation, hosts: &[&Host], may_ask: bool) -> Result<()> {
    let transcripts = find_transcripts(hosts)?;
    if transcripts.is_empty() {
        return Ok(());
    }
    let count = counted(transcripts.len(), "earlier transcript");
    let question = format!("Import {count}, so that the memory is useful at once?");
    if may_ask && ask(&question, DefaultAnswer::Yes)? {
        return import_transcripts(invocation, transcripts).await;
    }
    print_line(format!("Found {count}; `memcore import` reads them."));
    Ok(())
}

async fn offer_claude_mem(invocation: &Invocation, may_ask: bool) -> Result<()> {
    let folder = claude_mem::default_folder();
    if claude_mem::recognises(&folder) {
        if may_ask && ask("Import what claude-mem has stored?", DefaultAnswer::Yes)? {
            import_claude_mem(invocation, &folder).await?;
        } else {
            print_line("Found claude-mem's data; `memcore import claude-mem` reads it.");
        }
    }
    if let Some(warning) = claude_mem::active_hooks_warning() {
        print_line(warning);
    }
    Ok(())
}

fn offer_distiller(invocation: &Invocation) -> Result<()> {
    let workspace = &invocation.workspace;
    let is_on = !workspace.config.distiller.provider.is_empty();
    if is_on {
        return Ok(());
    }
    let settings = config::Distiller {
        provider: "claude".into(),
        ..workspace.config.distiller.clone()
    };
    let disclosure = distil::disclosure(&settings)?;
    eprintln!("A language model can distil sessions into short notes. {disclosure}");
    let question = "Turn that on? (`memcore distil setup` has other providers.)";
    if ask(question, DefaultAnswer::No)? {
        distil::turn_on(&workspace.main, &settings)?;
    }
    Ok(())
}

#[derive(Args)]
pub struct UninstallArgs {
    #[command(flatten)]
    target: Target,
    /// Also erase the data directory, with every memory in it
    #[arg(long)]
    purge: bool,
}

impl UninstallArgs {
    pub async fn run(self, options: &Options) -> Result<()> {
        let target = self.target;
        let homes = Home::main()?.all_homes()?;
        let home_paths = homes.iter().map(|home| home.path().display()).join(" and ");
        let mut setup = target.setup(&install::programs_folder().unwrap_or_default())?;
        // The approvals are taken out too.
        setup.approve_read_tools = true;
        let hosts = target.hosts(|host| may_have_entries(host, &setup));
        if self.purge && !target.dry_run {
            confirm_purge(&home_paths, target.yes)?;
        }
        target.apply(&hosts, &setup, Action::Remove, options)?;
        if target.dry_run {
            return Ok(());
        }
        for home in homes {
            Client::stop(&home).await?;
            if self.purge {
                home.purge()?;
            }
        }
        if options.json {
            return Ok(());
        }
        if self.purge {
            print_line("The data is erased.");
        } else {
            print_line(format!(
                "The data stays in {home_paths}; --purge erases it."
            ));
        }
        Ok(())
    }
}

/// Whether a host's settings have entries to remove, or cannot be read.
fn may_have_entries(host: &Host, setup: &Setup) -> bool {
    match install::plan(&host.edits(setup), Action::Remove) {
        Ok(changes) => !changes.is_empty(),
        Err(_) => true,
    }
}

fn confirm_purge(home_paths: &str, yes: bool) -> Result<()> {
    refuse_if_agent("erase the memory")?;
    // The settings must be readable, because they name the other data directories and are about to
    // be erased themselves.
    Home::main()?.config()?;
    output::confirm(
        &format!("Erase every memory in {home_paths}, for good?"),
        yes,
    )
}
