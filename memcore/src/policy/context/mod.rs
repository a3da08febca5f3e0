//! What an agent is told, and how that is laid out.

pub mod block;
mod escape;
pub mod failure;
pub mod files;
pub mod receipt;
pub mod selection;
mod size;
