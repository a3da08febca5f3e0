//! The core through its public interface. It is one binary, since each links Lance.

mod capture;
mod conformance;
mod context;
mod durability;
mod engine;
mod fuzz;
mod model;
mod recall;
mod support;
