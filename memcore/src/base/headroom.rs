//! Refusing input that there is no memory for. A failed allocation would end the process.

use std::path::Path;

use serde_json::Value;

use super::error::{ErrorKind, Result};

/// What storing and indexing takes at its peak: for each record, and for each byte of the input.
const PER_RECORD: u64 = 1800;
const PER_BYTE: u64 = 5;
/// What a value in metadata counts for, in bytes of the input.
const PER_VALUE: usize = 24;
/// Left for the threads and buffers of a checkpoint.
const RESERVE: u64 = 96 << 20;
/// Less than this is not worth looking up the limits for.
const SMALL: u64 = 2 << 20;

/// Refuses this many records, of this many bytes in all, if they would not fit in the memory that
/// is left.
pub fn check(records: usize, bytes: usize) -> Result<()> {
    let needed = records as u64 * PER_RECORD + bytes as u64 * PER_BYTE;
    if needed < SMALL {
        return Ok(());
    }
    match available() {
        Some(left) if left < needed + RESERVE => {
            let message = format!(
                "this needs over {} MB of memory, and the limit leaves {} MB, so none of it was stored",
                (needed + RESERVE) >> 20,
                left >> 20
            );
            Err(ErrorKind::Limit
                .error(message)
                .hint("raise the limit and run `memcore stop`, or import less"))
        }
        _ => Ok(()),
    }
}

/// The bytes that metadata counts for. Each of its values takes far more memory than its text.
pub fn weight(metadata: &serde_json::Map<String, Value>) -> usize {
    fn of(value: &Value) -> usize {
        PER_VALUE
            + match value {
                Value::Array(items) => items.iter().map(of).sum(),
                Value::Object(fields) => weight(fields),
                Value::String(text) => text.len(),
                _ => 0,
            }
    }
    metadata.values().map(of).sum()
}

/// [`check`] for the records in a request that is still JSON.
pub fn check_request(json: &[u8]) -> Result<()> {
    let records = memchr::memmem::find_iter(json, br#""text":"#).count();
    // A comma in prose has a space after it.
    let values = memchr::memchr_iter(b',', json)
        .filter(|&at| json.get(at + 1) != Some(&b' '))
        .count();
    check(
        records,
        json.len() + values.saturating_sub(records * 4) * PER_VALUE,
    )
}

/// The number after `label` in one of Linux's tables.
fn field(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    let table = std::fs::read_to_string(file).ok()?;
    table
        .lines()
        .find_map(|line| line.strip_prefix(label))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

/// What the process's limit of this name leaves, of which `usage` is taken.
fn under_process_limit(name: &str, usage: &str) -> Option<u64> {
    Some(field("/proc/self/limits", name)?.saturating_sub(field("/proc/self/status", usage)? << 10))
}

/// What the process's control groups leave. Cached files do not count, since they make way.
fn under_control_groups() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let left_in = |root: &str, marker: &str, limit: &str, usage: &str| {
        let own = Path::new(root).join(groups.lines().find_map(|line| line.split_once(marker))?.1);
        let left = |group: &Path| {
            Some(
                field(group.join(limit), "")?
                    .saturating_sub(field(group.join("memory.stat"), usage)?),
            )
        };
        own.ancestors()
            .take_while(|group| group.starts_with(root))
            .filter_map(left)
            .min()
    };
    left_in("/sys/fs/cgroup", "0::/", "memory.max", "anon ").or_else(|| {
        left_in(
            "/sys/fs/cgroup/memory",
            ":memory:/",
            "memory.limit_in_bytes",
            "total_rss ",
        )
    })
}

fn in_machine() -> Option<u64> {
    Some((field("/proc/meminfo", "MemAvailable:")? + field("/proc/meminfo", "SwapFree:")?) << 10)
}

/// The bytes that this process can still take, where the system tells.
fn available() -> Option<u64> {
    let limits = [
        under_process_limit("Max address space", "VmSize:"),
        under_process_limit("Max data size", "VmData:"),
        under_control_groups(),
        in_machine(),
    ];
    limits.into_iter().flatten().min()
}
