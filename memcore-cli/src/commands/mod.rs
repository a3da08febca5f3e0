//! The commands, by subject.

pub mod asking;
mod demo;
pub mod forget;
mod health;
pub mod import;
pub mod install;
pub mod projects;
pub mod reading;
pub mod team;
pub mod tend;
pub mod writing;

use clap::CommandFactory;
use memcore::{Memory, Result};

use crate::arguments::{Arguments, Command};
use crate::output;
use crate::session::Session;

pub async fn run(Arguments { options, command }: Arguments) -> Result<()> {
    // These must work when the settings do not.
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Arguments::command(),
                "memcore",
                &mut output::Stdout,
            );
            return Ok(());
        }
        Command::Demo => return demo::play(),
        Command::Doctor => return health::doctor(options).await,
        Command::Stop => return health::stop(options).await,
        Command::Pause | Command::Resume => {
            return health::pause(&options, matches!(command, Command::Pause));
        }
        Command::Uninstall(uninstall) => return uninstall.run(&options).await,
        _ => {}
    }
    let session = &Session::new(options)?;
    match command {
        Command::Remember(remember) => remember.run(session).await,
        Command::Recall(recall) => recall.run(session).await,
        Command::List(list) => list.run(session).await,
        Command::Todo(todo) => todo.run(session).await,
        Command::Get { ids } => session.print(&session.memory()?.get(ids).await?, |records| {
            records
                .iter()
                .map(output::whole)
                .collect::<Vec<_>>()
                .join("\n\n")
        }),
        Command::Timeline(around) => around.run(session).await,
        Command::Update(change) => change.run(session).await,
        Command::Forget(erase) => erase.run(session).await,
        Command::Context { prompt } => reading::context(session, prompt).await,
        Command::Import(import) => import.run(session).await,
        Command::Export(export) => export.run(session).await,
        Command::Ui { no_open } => team::viewer(session, no_open).await,
        Command::Review { list } => tend::review(session, list).await,
        Command::Edit => tend::edit(session).await,
        Command::History { id } => tend::history(session, id).await,
        Command::Publish { file } => tend::publish(session, &file).await,
        Command::Ask(ask) => ask.run(session).await,
        Command::Topic(command) => command.run(session).await,
        Command::Distil(command) => command.run(session).await,
        Command::Backup { file } => tend::backup(session, file).await,
        Command::Restore {
            file,
            forgotten: None,
            yes,
        } => tend::restore(session, &file, yes).await,
        Command::Restore {
            file,
            forgotten: Some(ids),
            yes,
        } => tend::recover(session, &file, ids, yes).await,
        Command::Remote(command) => command.run(session).await,
        Command::Token(command) => command.run(session).await,
        Command::Install(install) => install.run(session).await,
        Command::Status => health::status(session).await,
        Command::Log { limit } => health::log(session, limit).await,
        Command::Project(command) => command.run(session).await,
        Command::Flush => session.patiently(session.memory()?.flush()).await,
        Command::Reindex => health::reindex(session).await,
        Command::Hook { .. }
        | Command::Completions { .. }
        | Command::Demo
        | Command::Doctor
        | Command::Stop
        | Command::Pause
        | Command::Resume
        | Command::Uninstall(_) => Ok(()),
    }
}
