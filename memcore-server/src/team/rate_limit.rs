//! Limits how many requests each token may make a second.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;

/// A token that has rested may make this many seconds' worth of requests at once.
const BURST_SECONDS: f64 = 2.0;

pub struct RateLimiter {
    requests_per_second: f64,
    /// The key is the token's id.
    buckets: Mutex<HashMap<String, Bucket>>,
}

struct Bucket {
    requests_left: f64,
    refilled: Instant,
}

impl RateLimiter {
    pub fn new(requests_per_second: u32) -> Self {
        Self {
            requests_per_second: requests_per_second.into(),
            buckets: Mutex::default(),
        }
    }

    /// Counts one request against the token, unless that would exceed its rate.
    pub fn try_acquire(&self, token_id: &str) -> bool {
        let capacity = BURST_SECONDS * self.requests_per_second;
        let mut buckets = self.buckets.lock();
        let now = Instant::now();
        let bucket = buckets.entry(token_id.into()).or_insert(Bucket {
            requests_left: capacity,
            refilled: now,
        });

        let earned = (now - bucket.refilled).as_secs_f64() * self.requests_per_second;
        bucket.requests_left = capacity.min(bucket.requests_left + earned);
        bucket.refilled = now;

        if bucket.requests_left < 1.0 {
            return false;
        }
        bucket.requests_left -= 1.0;
        true
    }
}
