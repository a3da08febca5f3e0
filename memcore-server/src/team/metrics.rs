//! The server's metrics. They name no project and no member.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::http::StatusCode;
use memcore::OPERATIONS;
use parking_lot::Mutex;

/// The upper bounds of the latency histogram, in seconds.
const BUCKET_BOUNDS: [f64; 7] = [0.002, 0.01, 0.05, 0.25, 1.0, 5.0, f64::INFINITY];

const COUNTER_HEADER: &str = "# HELP memcore_requests_total Requests answered.\n\
                              # TYPE memcore_requests_total counter\n";
const HISTOGRAM_HEADER: &str = "# HELP memcore_request_seconds Time to answer.\n\
                                # TYPE memcore_request_seconds histogram\n";

#[derive(Default)]
pub struct Metrics {
    by_operation: Mutex<BTreeMap<&'static str, Tally>>,
}

/// The requests for one operation.
#[derive(Default)]
struct Tally {
    by_status: BTreeMap<u16, u64>,
    /// For each bound, the requests that took no longer than it.
    buckets: [u64; BUCKET_BOUNDS.len()],
    total_seconds: f64,
}

impl Metrics {
    pub fn record(&self, path: &str, status: StatusCode, duration: Duration) {
        let operation = operation_label(path);
        let seconds = duration.as_secs_f64();
        let mut by_operation = self.by_operation.lock();
        let tally = by_operation.entry(operation).or_default();
        *tally.by_status.entry(status.as_u16()).or_default() += 1;
        tally.total_seconds += seconds;
        for (count, bound) in tally.buckets.iter_mut().zip(BUCKET_BOUNDS) {
            if seconds <= bound {
                *count += 1;
            }
        }
    }

    /// The metrics in Prometheus's text format.
    pub fn to_prometheus(&self) -> String {
        let mut counters = String::from(COUNTER_HEADER);
        let mut histograms = String::from(HISTOGRAM_HEADER);
        for (operation, tally) in self.by_operation.lock().iter() {
            let label = format!("operation=\"{operation}\"");
            tally.write_counters(&label, &mut counters);
            tally.write_histogram(&label, &mut histograms);
        }
        counters + &histograms
    }
}

/// A label comes from a fixed list, so that no caller can make the metrics grow.
fn operation_label(path: &str) -> &'static str {
    let last_segment = path.rsplit('/').next();
    OPERATIONS
        .iter()
        .map(|operation| operation.name)
        .chain(["mcp", "metrics"])
        .find(|&name| last_segment == Some(name))
        .unwrap_or("other")
}

impl Tally {
    fn write_counters(&self, label: &str, output: &mut String) {
        for (status, count) in &self.by_status {
            *output += &format!("memcore_requests_total{{{label},status=\"{status}\"}} {count}\n");
        }
    }

    fn write_histogram(&self, label: &str, output: &mut String) {
        const NAME: &str = "memcore_request_seconds";
        for (bound, count) in BUCKET_BOUNDS.iter().zip(self.buckets) {
            let bound = if bound.is_finite() {
                bound.to_string()
            } else {
                "+Inf".into()
            };
            *output += &format!("{NAME}_bucket{{{label},le=\"{bound}\"}} {count}\n");
        }
        // The last bound is infinite, so its bucket has every request.
        let [.., total_count] = self.buckets;
        *output += &format!("{NAME}_sum{{{label}}} {}\n", self.total_seconds);
        *output += &format!("{NAME}_count{{{label}}} {total_count}\n");
    }
}
