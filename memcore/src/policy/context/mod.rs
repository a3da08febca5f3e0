//! What an agent is told, and how that is laid out.

pub mod block;
pub mod selection;
