//! The core through its public interface. It is one binary, since each links Lance.

mod authority;
mod capture;
mod conformance;
mod context;
mod durability;
mod engine;
mod erasure;
mod fuzz;
mod model;
mod recall;
mod restore;
mod support;
mod vectors;
