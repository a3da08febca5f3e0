//! Recognising host names.

use std::net::IpAddr;

/// Whether a host's name or address stands for this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
