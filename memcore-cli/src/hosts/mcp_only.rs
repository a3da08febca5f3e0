//! Hosts that get the MCP server and no hooks, as their documentation describes them.

use std::path::PathBuf;

use memcore::internal::env::user_home;
use serde_json::json;

use super::{Host, folder_from_variable, is_set};
use crate::install::{Edit, Setup};

pub static WINDSURF: Host = Host {
    name: "windsurf",
    title: "Windsurf",
    next_step: None,
    program: "windsurf",
    settings_folder: windsurf_folder,
    is_agent_shell: || false,
    edits: windsurf_edits,
    hooks: None,
    transcripts: None,
    diagnose: None,
};

fn windsurf_folder() -> PathBuf {
    user_home().join(".codeium/windsurf")
}

fn windsurf_edits(setup: &Setup) -> Vec<Edit> {
    // Windsurf has no settings for a single project.
    if setup.project.is_some() {
        return Vec::new();
    }
    let file = windsurf_folder().join("mcp_config.json");
    let server = setup.server_entry(json!({}));
    vec![Edit::key(&file, &["mcpServers", "memcore"], server)]
}

pub static COPILOT: Host = Host {
    name: "copilot",
    title: "Copilot CLI",
    next_step: None,
    program: "copilot",
    settings_folder: copilot_folder,
    is_agent_shell: || is_set("COPILOT_AGENT_SESSION_ID"),
    edits: copilot_edits,
    hooks: None,
    transcripts: None,
    diagnose: None,
};

fn copilot_folder() -> PathBuf {
    folder_from_variable("COPILOT_HOME", ".copilot")
}

fn copilot_edits(setup: &Setup) -> Vec<Edit> {
    let file = setup
        .in_project(".mcp.json")
        .unwrap_or_else(|| copilot_folder().join("mcp-config.json"));
    let server = setup.server_entry(json!({"type": "stdio", "tools": ["*"]}));
    vec![Edit::key(&file, &["mcpServers", "memcore"], server)]
}
