//! The core through its public interface. The tests share one binary, since each binary has to
//! link Lance.
//!
//! Without the default features, all but the tests of the disk and the model run, in seconds.

mod authority;
mod capture;
mod conformance;
mod context;
#[cfg(feature = "lance")]
mod durability;
mod engine;
mod erasure;
mod fuzz;
#[cfg(feature = "onnx")]
mod model;
mod recall;
mod restore;
mod support;
mod sync;
mod vectors;
