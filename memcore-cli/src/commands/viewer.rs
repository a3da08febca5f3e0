//! `memcore ui`.

use memcore::internal::admin::OpenViewer;
use memcore::{ErrorKind, Memory, Result};
use serde_json::json;
use url::Url;

use crate::invocation::Invocation;

pub async fn run(invocation: &Invocation, no_open: bool) -> Result<()> {
    let memory = invocation.memory()?;
    let address = memory.admin(OpenViewer).await?;
    let mut address = Url::parse(&address).map_err(|error| ErrorKind::Unavailable.error(error))?;

    let mut projects = memory.projects().await?;
    if invocation.scope.all {
        projects.clear();
    }
    let parameters = projects.iter().map(|project| ("project", &project.name));
    address.query_pairs_mut().extend_pairs(parameters);

    if !no_open && open::that_detached(address.as_str()).is_err() {
        eprintln!("No browser could be opened. Open this address:");
    }
    invocation.print(&json!({"url": address.as_str()}), |_| address.to_string())
}
