//! The commands, by subject.

pub mod ask;
mod backup;
pub mod conventions;
mod demo;
pub mod distil;
mod doctor;
mod edit;
pub mod export;
pub mod forget;
mod history;
pub mod import;
pub mod install;
pub mod projects;
mod publish;
pub mod reading;
mod review;
mod service;
pub mod sessions;
mod status;
pub mod team;
pub mod topics;
mod viewer;
pub mod writing;

use clap::CommandFactory;
use memcore::Result;

use crate::arguments::{Arguments, Command};
use crate::invocation::Invocation;
use crate::output;

pub async fn run(Arguments { options, command }: Arguments) -> Result<()> {
    // The commands that are named here must work even when the settings cannot be read.
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(
                shell,
                &mut Arguments::command(),
                "memcore",
                &mut output::Stdout,
            );
            Ok(())
        }
        Command::Demo => demo::run(),
        Command::Doctor => doctor::run(options).await,
        Command::Stop => service::stop(&options).await,
        Command::Pause => service::pause(&options),
        Command::Resume => service::resume(&options),
        Command::Uninstall(args) => args.run(&options).await,
        command => run_with_settings(command, &Invocation::new(options)?).await,
    }
}

async fn run_with_settings(command: Command, invocation: &Invocation) -> Result<()> {
    match command {
        Command::Remember(args) => args.run(invocation).await,
        Command::Recall(args) => args.run(invocation).await,
        Command::List(args) => args.run(invocation).await,
        Command::Todo(args) => args.run(invocation).await,
        Command::Get { ids } => reading::get(invocation, ids).await,
        Command::Timeline(args) => args.run(invocation).await,
        Command::Update(args) => args.run(invocation).await,
        Command::Forget(args) => args.run(invocation).await,
        Command::Context(args) => args.run(invocation).await,
        Command::Sessions(args) => args.run(invocation).await,
        Command::Import(args) => args.run(invocation).await,
        Command::Export(args) => args.run(invocation).await,
        Command::Ui { no_open } => viewer::run(invocation, no_open).await,
        Command::Review { list } => review::run(invocation, list).await,
        Command::Conventions(args) => args.run(invocation).await,
        Command::Edit => edit::run(invocation).await,
        Command::History { id } => history::run(invocation, id).await,
        Command::Publish { file } => publish::run(invocation, &file).await,
        Command::Ask(args) => args.run(invocation).await,
        Command::Topic(command) => command.run(invocation).await,
        Command::Distil(args) => args.run(invocation).await,
        Command::Backup { file } => backup::backup(invocation, file).await,
        Command::Restore {
            file,
            forgotten,
            yes,
        } => match forgotten {
            Some(ids) => backup::recover(invocation, &file, ids, yes).await,
            None => backup::restore(invocation, &file, yes).await,
        },
        Command::Remote(command) => command.run(invocation).await,
        Command::Token(command) => command.run(invocation).await,
        Command::Install(args) => args.run(invocation).await,
        Command::Status => status::run(invocation).await,
        Command::Log { limit } => service::log(invocation, limit).await,
        Command::Project(command) => command.run(invocation).await,
        Command::Flush => service::flush(invocation).await,
        Command::Reindex => service::reindex(invocation).await,
        // `main` runs hooks, and `run` has the others.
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
