//! Each token's rate, and the server's metrics. They name no project and no member.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use parking_lot::Mutex;

/// The upper bounds of the latency histogram, in seconds.
const BOUNDS: [f64; 7] = [0.002, 0.01, 0.05, 0.25, 1.0, 5.0, f64::INFINITY];

#[derive(Default)]
struct Tally {
    statuses: BTreeMap<u16, u64>,
    within: [u64; BOUNDS.len()],
    seconds: f64,
}

pub struct Metrics {
    rate: f64,
    /// For each token: the requests that it may still make, as of when.
    buckets: Mutex<HashMap<String, (f64, Instant)>>,
    operations: Mutex<BTreeMap<&'static str, Tally>>,
}

impl Metrics {
    pub fn new(requests_per_second: u32) -> Self {
        Self {
            rate: requests_per_second.into(),
            buckets: Mutex::default(),
            operations: Mutex::default(),
        }
    }

    pub fn allows(&self, token: &str) -> bool {
        let (mut buckets, burst) = (self.buckets.lock(), 2.0 * self.rate);
        let (left, at) = buckets
            .entry(token.into())
            .or_insert((burst, Instant::now()));
        *left = burst.min(
            *left
                + std::mem::replace(at, Instant::now())
                    .elapsed()
                    .as_secs_f64()
                    * self.rate,
        );
        let allowed = *left >= 1.0;
        *left -= f64::from(u8::from(allowed));
        allowed
    }

    pub fn count(&self, path: &str, status: StatusCode, took: Duration) {
        // A label comes from a fixed list, so that no caller can make the metrics grow.
        let mut names = memcore::OPERATIONS
            .iter()
            .map(|operation| operation.name)
            .chain(["mcp", "metrics"]);
        let name = names
            .find(|&name| path.rsplit('/').next() == Some(name))
            .unwrap_or("other");
        let mut operations = self.operations.lock();
        let tally = operations.entry(name).or_default();
        *tally.statuses.entry(status.as_u16()).or_default() += 1;
        tally.seconds += took.as_secs_f64();
        tally
            .within
            .iter_mut()
            .zip(BOUNDS)
            .filter(|(_, bound)| took.as_secs_f64() <= *bound)
            .for_each(|(count, _)| *count += 1);
    }

    /// The metrics in Prometheus's text format.
    pub fn prometheus(&self) -> String {
        let mut requests = String::from(
            "# HELP memcore_requests_total Requests answered.\n# TYPE memcore_requests_total counter\n",
        );
        let mut times = String::from(
            "# HELP memcore_request_seconds Time to answer.\n# TYPE memcore_request_seconds histogram\n",
        );
        for (name, tally) in self.operations.lock().iter() {
            let label = format!("operation=\"{name}\"");
            requests.extend(tally.statuses.iter().map(|(status, count)| {
                format!("memcore_requests_total{{{label},status=\"{status}\"}} {count}\n")
            }));
            let bounds = BOUNDS.map(|bound| {
                if bound.is_finite() {
                    bound.to_string()
                } else {
                    "+Inf".into()
                }
            });
            times.extend(bounds.iter().zip(tally.within).map(|(bound, count)| {
                format!("memcore_request_seconds_bucket{{{label},le=\"{bound}\"}} {count}\n")
            }));
            times += &format!(
                "memcore_request_seconds_sum{{{label}}} {}\nmemcore_request_seconds_count{{{label}}} {}\n",
                tally.seconds,
                tally.within[BOUNDS.len() - 1]
            );
        }
        requests + &times
    }
}
