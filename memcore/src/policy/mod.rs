//! Decisions, as pure functions: no I/O, and no clock.

pub mod clock;
pub mod clones;
pub mod erasure;
pub mod quote;
