//! What an agent is told, and how that is laid out.

pub mod block;
pub mod episodes;
mod escape;
pub mod failure;
pub mod selection;
mod size;
