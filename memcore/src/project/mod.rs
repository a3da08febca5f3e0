//! Projects: what a folder belongs to, and the names and aliases that a store keeps for it.

mod folder;
mod registry;

pub use folder::{Folder, MARKER};
pub(crate) use registry::{Project, Registry, Remotes, checkout};
