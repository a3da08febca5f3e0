//! Decisions, as pure functions: no I/O, and no clock.

pub mod capture;
pub mod check;
pub mod clock;
pub mod clones;
pub mod context;
pub mod erasure;
pub mod exchange;
pub mod grounding;
pub mod habit;
pub mod overlap;
pub mod prohibition;
pub mod quote;
pub mod review;
pub mod revision;
pub mod supersession;
