//! `memcore status`.

use std::path::PathBuf;

use memcore::embed::ModelState;
use memcore::internal::admin::{ListRemotes, LoadModel};
use memcore::internal::client::inbox;
use memcore::internal::text::counted;
use memcore::internal::{format_ids, time};
use memcore::{Client, DistillerHealth, Health, Memory, RemoteInfo, Result};
use serde::Serialize;

use super::team::remote_line;
use crate::invocation::Invocation;

const MEGABYTE: u64 = 1 << 20;

#[derive(Serialize)]
struct Status {
    version: &'static str,
    home: PathBuf,
    paused: bool,
    excluded: bool,
    /// Events that are not captured yet.
    waiting: usize,
    /// Files of the inbox that could not be read.
    unreadable: usize,
    remotes: Vec<RemoteInfo>,
    #[serde(flatten)]
    health: Health,
}

pub async fn run(invocation: &Invocation) -> Result<()> {
    let workspace = &invocation.workspace;
    let memory = invocation.memory()?;
    let health = health_after_model_load(&memory).await?;
    let (waiting, unreadable) = inbox::count(&workspace.home);
    let remotes = memory.admin(ListRemotes).await?;
    let status = Status {
        version: memcore::VERSION,
        home: workspace.home.path().to_owned(),
        paused: workspace.main.is_paused(),
        excluded: workspace.excluded,
        waiting,
        unreadable,
        remotes,
        health,
    };
    invocation.print(&status, Status::describe)
}

/// The health once it is known whether the model works, or as it is after a short wait.
pub async fn health_after_model_load(memory: &Client) -> Result<Health> {
    memory.admin(LoadModel).await?;
    memory.status().await
}

impl Status {
    fn describe(&self) -> String {
        let health = &self.health;
        let records = counted(health.records, "record");
        let mut rows = vec![
            row("Data", &format!("{}, {records}", self.home.display())),
            row("Project", &describe_project(health)),
            row("Capture", self.describe_capture()),
            row("Model", &describe_model(health)),
        ];
        if health.unembedded > 0 {
            let records = counted(health.unembedded, "record");
            rows.push(row("Vectors", &format!("{records} without one yet")));
        }
        if !health.unembeddable.is_empty() {
            let ids = format_ids(&health.unembeddable);
            let failure = format!("the model fails on {ids}, so only keywords find them");
            rows.push(row("Vectors", &failure));
        }
        if self.waiting > 0 || self.unreadable > 0 {
            let counts = format!("{} waiting, {} unreadable", self.waiting, self.unreadable);
            rows.push(row("Inbox", &counts));
        }
        match &health.distiller {
            Some(distiller) => rows.push(row("Distiller", &describe_distiller(distiller))),
            None => rows.push(row("Distiller", "off")),
        }
        for remote in &self.remotes {
            rows.push(row("Team", &remote_line(remote)));
        }
        if let Some(fault) = &health.fault {
            rows.push(row("Fault", fault));
        }
        rows.join("\n")
    }

    fn describe_capture(&self) -> &'static str {
        if self.paused {
            "paused; `memcore resume` ends that"
        } else if self.excluded {
            "off: this folder is excluded"
        } else {
            "on"
        }
    }
}

fn row(label: &str, value: &str) -> String {
    format!("{label:<11}{value}")
}

fn describe_project(health: &Health) -> String {
    match &health.project {
        Some(project) => format!("{}, {}", project.name, counted(project.records, "record")),
        None => "nothing is stored for it yet".into(),
    }
}

pub fn describe_model(health: &Health) -> String {
    const MEANWHILE: &str = "search uses keywords until it is ready";
    let name = health.model.as_deref().unwrap_or("none");
    match &health.embedder {
        ModelState::Ready => format!("{name}, ready"),
        ModelState::Idle | ModelState::Loading => format!("{name}, loading; {MEANWHILE}"),
        ModelState::Fetching { file, done, .. } => {
            let megabytes = done / MEGABYTE;
            format!("{name}, fetching {file} ({megabytes} MB so far); {MEANWHILE}")
        }
        ModelState::Unavailable { reason } => {
            format!("unavailable, so search uses keywords alone: {reason}")
        }
    }
}

fn describe_distiller(health: &DistillerHealth) -> String {
    let today = &health.today;
    let last_success = match health.last_success {
        Some(then) => time::age(then, time::now()),
        None => "none yet".into(),
    };
    let mut parts = vec![
        health.provider.clone(),
        format!(
            "today {} of {} calls and {} tokens",
            today.calls, health.daily_calls, today.tokens
        ),
        format!("backlog {}", counted(health.backlog, "record")),
        format!("last success: {last_success}"),
    ];
    if let Some(error) = &health.last_error {
        parts.push(format!("last error: {error}"));
    }
    if health.set_aside > 0 {
        parts.push(format!(
            "{} set aside until `memcore distil`",
            health.set_aside
        ));
    }
    parts.join("; ")
}
