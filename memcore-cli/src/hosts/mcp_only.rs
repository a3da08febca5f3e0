//! Hosts that get the MCP server and no hooks, as their documentation describes them.

use serde_json::json;

use super::Host;
use crate::install::Edit;

pub static WINDSURF: Host = Host {
    name: "windsurf",
    title: "Windsurf",
    afterwards: None,
    program: "windsurf",
    settings: || memcore::internal::env::user_home().join(".codeium/windsurf"),
    is_agent_shell: || false,
    // It has no settings of a project's own.
    edits: |setup| {
        let edit = Edit::key(
            &(WINDSURF.settings)().join("mcp_config.json"),
            &["mcpServers", "memcore"],
            setup.server(json!({})),
        );
        setup
            .project
            .is_none()
            .then_some(edit)
            .into_iter()
            .collect()
    },
    hooks: None,
    transcripts: None,
    diagnose: None,
};

pub static COPILOT: Host = Host {
    name: "copilot",
    title: "Copilot CLI",
    program: "copilot",
    settings: || super::folder("COPILOT_HOME", ".copilot"),
    edits: |setup| {
        let file = setup.project.as_ref().map_or_else(
            || (COPILOT.settings)().join("mcp-config.json"),
            |root| root.join(".mcp.json"),
        );
        vec![Edit::key(
            &file,
            &["mcpServers", "memcore"],
            setup.server(json!({"type": "stdio", "tools": ["*"]})),
        )]
    },
    afterwards: None,
    is_agent_shell: || super::is_set("COPILOT_AGENT_SESSION_ID"),
    hooks: None,
    transcripts: None,
    diagnose: None,
};
