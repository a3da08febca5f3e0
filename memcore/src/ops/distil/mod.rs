//! Having a language model improve on what capture kept, and answer questions.

mod ask;
mod batch;
mod findings;
mod queue;
mod schema;
mod spending;
mod worker;

pub use self::ask::ask;
pub use self::queue::{enqueue, request};
pub use self::spending::Ledger;
pub use self::worker::Distillation;
use crate::base::{Error, ErrorKind};

fn no_distiller() -> Error {
    ErrorKind::Invalid
        .error("no distiller is set up")
        .hint("see `memcore distil setup --help`")
}
