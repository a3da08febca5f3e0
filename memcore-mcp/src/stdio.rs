//! MCP on standard input and output, for one agent in one folder.

use std::convert::identity;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use memcore::internal::env::{user_home, variable};
use memcore::{Client, Error, ErrorKind, Memory, ProjectRef, Result, Scope, Workspace};
use memcore_server::shutdown_signal;
use rmcp::service::ServerInitializeError;
use rmcp::{ServiceExt, transport};

use crate::tools::{MemoryProvider, Tools};

/// Serves until the client leaves. The service is first needed by a tool call, so the handshake
/// waits for nothing.
pub async fn serve() -> Result<()> {
    let provider: MemoryProvider = Arc::new(|_| workspace_memory());
    let tools = Tools::new(provider, identity);
    let server = match tools.serve(transport::stdio()).await {
        Ok(server) => server,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(ErrorKind::Invalid.error(error)),
    };
    tokio::select! {
        result = server.waiting() => {
            result?;
        }
        () = shutdown_signal() => {}
    }
    Ok(())
}

/// The memory of the folder that the agent works in. The settings are read anew for each call.
fn workspace_memory() -> Result<Arc<dyn Memory>> {
    let workspace = Workspace::of(&working_folder()?)?;
    if workspace.excluded {
        return Err(turned_off("this project is excluded from memcore"));
    }
    if workspace.main.is_paused() {
        return Err(turned_off("memcore is paused"));
    }
    let mut scope = Scope {
        agent: true,
        ..workspace.scope()
    };
    // A desktop client starts its servers in the root or the home folder, which are no project.
    let folder = &workspace.folder;
    if scope.folder().is_some() && !folder.is_marked() && contains_user_home(&folder.root) {
        scope.project = ProjectRef::default();
    }
    Ok(Arc::new(Client::local(&workspace.home)?.with_scope(scope)))
}

fn turned_off(reason: &str) -> Error {
    ErrorKind::Denied
        .error(reason)
        .hint("this is the user's choice; go on without memory")
}

/// Whether `folder` is the user's home folder or one above it.
fn contains_user_home(folder: &Path) -> bool {
    let home = dunce::canonicalize(user_home()).unwrap_or_default();
    home.starts_with(folder)
}

/// The folder that this server works in: the one that its host names, or else its own.
fn working_folder() -> io::Result<PathBuf> {
    if let Some(folder) = variable("CLAUDE_PROJECT_DIR") {
        return Ok(folder.into());
    }
    // Cursor lists the folders of its workspace.
    if let Some(folders) = variable("WORKSPACE_FOLDER_PATHS")
        && let Some(first) = folders.split(',').next()
    {
        return Ok(first.into());
    }
    env::current_dir()
}
