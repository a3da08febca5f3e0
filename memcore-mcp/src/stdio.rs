//! MCP on standard input and output, for one agent in one folder.

use std::path::PathBuf;
use std::sync::Arc;

use memcore::internal::env::{user_home, variable};
use memcore::{Client, ErrorKind, Memory, ProjectRef, Result, Scope, Workspace};
use rmcp::ServiceExt;

use crate::tools::{Source, Tools};

/// Serves until the client leaves. The service is first needed by a tool call, so the handshake
/// waits for nothing.
pub async fn serve() -> Result<()> {
    let source: Source = Arc::new(|_| memory());
    let running = match Tools::new(source, |error| error)
        .serve(rmcp::transport::stdio())
        .await
    {
        Ok(running) => running,
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(ErrorKind::Invalid.error(error)),
    };
    tokio::select! {
        quit = running.waiting() => Ok(quit.map(drop)?),
        () = memcore_server::signal() => Ok(()),
    }
}

/// The memory of the folder that the agent works in. The settings are read anew for each call.
fn memory() -> Result<Arc<dyn Memory>> {
    let workspace = Workspace::of(&server_folder()?)?;
    if workspace.excluded || workspace.main.is_paused() {
        let why = if workspace.excluded {
            "this project is excluded from memcore"
        } else {
            "memcore is paused"
        };
        return Err(ErrorKind::Denied
            .error(why)
            .hint("this is the user's choice; go on without memory"));
    }
    let mut scope = Scope {
        agent: true,
        ..workspace.scope()
    };
    // A desktop client starts its servers in the root or the home folder, which are no project.
    let root = &workspace.folder.root;
    if scope.folder().is_some()
        && !workspace.folder.is_marked()
        && dunce::canonicalize(user_home())
            .unwrap_or_default()
            .starts_with(root)
    {
        scope.project = ProjectRef::default();
    }
    Ok(Arc::new(Client::local(&workspace.home)?.with_scope(scope)))
}

/// The folder that this server works in: the one that its host names, or else its own.
fn server_folder() -> std::io::Result<PathBuf> {
    let of_cursor = || {
        Some(
            variable("WORKSPACE_FOLDER_PATHS")?
                .split(',')
                .next()?
                .to_owned(),
        )
    };
    match variable("CLAUDE_PROJECT_DIR").or_else(of_cursor) {
        Some(folder) => Ok(folder.into()),
        None => std::env::current_dir(),
    }
}
