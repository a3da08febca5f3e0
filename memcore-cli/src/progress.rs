//! Progress bars, which are drawn on stderr if that is a terminal.

use std::convert::Infallible;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use memcore::embed::ModelState;
use memcore::{Client, Health, Memory};

const POLL_INTERVAL: Duration = Duration::from_millis(300);
/// A backlog of up to this many records without vectors gets no bar.
const MAX_SILENT_BACKLOG: usize = 100;

/// What a bar counts.
#[derive(Clone, Copy)]
pub enum UnitVector {
    Bytes,
    Records,
}

pub fn bar(message: &str, total: u64, unit: UnitVector) -> ProgressBar {
    let template = match unit {
        UnitVector::Bytes => "{msg} {bar:30} {bytes}/{total_bytes} {eta}",
        UnitVector::Records => "{msg} {bar:30} {pos}/{len} {eta}",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
        .with_message(message.to_owned())
}

/// Work of the service that a call may have to wait for.
struct Stage {
    message: String,
    done: u64,
    total: u64,
    unit: UnitVector,
    is_download: bool,
}

impl Stage {
    fn of(health: Health) -> Option<Self> {
        match health.embedder {
            ModelState::Fetching { file, done, total } => Some(Self {
                message: format!("Fetching {file}"),
                done,
                total,
                unit: UnitVector::Bytes,
                is_download: true,
            }),
            ModelState::Ready if health.unembedded > MAX_SILENT_BACKLOG => Some(Self {
                message: "Embedding".into(),
                done: (health.records - health.unembedded) as u64,
                total: health.records as u64,
                unit: UnitVector::Records,
                is_download: false,
            }),
            _ => None,
        }
    }
}

/// Shows the model's download and the backlog of vectors. It goes on until it is dropped.
pub async fn show_model_progress(memory: &Client) -> Infallible {
    let mut current_bar = ProgressBar::hidden();
    let mut current_message = String::new();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let Some(stage) = memory.status().await.ok().and_then(Stage::of) else {
            continue;
        };
        if stage.message != current_message {
            current_bar = bar(&stage.message, stage.total, stage.unit);
            if current_bar.is_hidden() && stage.is_download {
                eprintln!("{} (first use only)", stage.message);
            }
            current_message = stage.message;
        }
        current_bar.set_position(stage.done);
    }
}
