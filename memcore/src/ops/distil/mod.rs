//! Having a language model improve on what capture kept, and answer questions.

mod ask;
mod batch;
mod findings;
mod queue;
mod spending;

pub use self::ask::ask;
pub use self::queue::{Distillation, enqueue, request};
pub(crate) use self::spending::Ledger;
