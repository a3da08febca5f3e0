//! Refusing input that there is no memory for. A failed allocation would end the process.

use std::fs;
use std::path::Path;

use serde_json::{Map, Value};

use super::error::{ErrorKind, Result};

const KILOBYTE: u64 = 1 << 10;
const MEGABYTE: u64 = 1 << 20;

/// The bytes of memory that storing and indexing take at their peak, for each record.
const PEAK_PER_RECORD: u64 = 1800;
/// The same, for each byte of the input.
const PEAK_PER_BYTE: u64 = 5;
/// What a value in metadata counts for, in bytes of the input.
const WEIGHT_PER_VALUE: usize = 24;
/// The memory that is left for the threads and buffers of a checkpoint.
const RESERVE: u64 = 96 * MEGABYTE;
/// Looking up the limits is not worth its time for input that needs less memory than this.
const MIN_CHECKED: u64 = 2 * MEGABYTE;

/// Refuses this many records, of this many bytes in all, if they would not fit in the memory that
/// is left.
pub fn check(records: usize, bytes: usize) -> Result<()> {
    let peak = records as u64 * PEAK_PER_RECORD + bytes as u64 * PEAK_PER_BYTE;
    if peak < MIN_CHECKED {
        return Ok(());
    }
    let Some(left) = available() else {
        return Ok(());
    };
    let needed = peak + RESERVE;
    if left >= needed {
        return Ok(());
    }
    let message = format!(
        "this needs over {} MB of memory, and the limit leaves {} MB, so none of it was stored",
        needed / MEGABYTE,
        left / MEGABYTE
    );
    Err(ErrorKind::Limit
        .error(message)
        .hint("raise the limit and run `memcore stop`, or import less"))
}

/// The bytes that metadata counts for. Each of its values takes far more memory than its text.
pub fn weight(metadata: &Map<String, Value>) -> usize {
    metadata.values().map(value_weight).sum()
}

fn value_weight(value: &Value) -> usize {
    let contents = match value {
        Value::Array(items) => items.iter().map(value_weight).sum(),
        Value::Object(fields) => weight(fields),
        Value::String(text) => text.len(),
        _ => 0,
    };
    WEIGHT_PER_VALUE + contents
}

/// [`check`] for the records in a request that is still JSON.
pub fn check_request(json: &[u8]) -> Result<()> {
    /// This many values of each record are taken for its own fields, and the rest for metadata.
    const FIELDS_PER_RECORD: usize = 4;
    let records = memchr::memmem::find_iter(json, br#""text":"#).count();
    // Values are counted by the commas between them. A comma in prose has a space after it.
    let values = memchr::memchr_iter(b',', json)
        .filter(|&comma| json.get(comma + 1) != Some(&b' '))
        .count();
    let metadata_values = values.saturating_sub(records * FIELDS_PER_RECORD);
    check(records, json.len() + metadata_values * WEIGHT_PER_VALUE)
}

/// The bytes that this process can still take, if the system reports any limit.
fn available() -> Option<u64> {
    let limits = [
        left_under_process_limit("Max address space", "VmSize:"),
        left_under_process_limit("Max data size", "VmData:"),
        left_in_control_groups(),
        left_in_machine(),
    ];
    limits.into_iter().flatten().min()
}

/// The number after `label` in one of Linux's tables. An empty label reads the first line.
fn read_number(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    let table = fs::read_to_string(file).ok()?;
    let after_label = table.lines().find_map(|line| line.strip_prefix(label))?;
    after_label.split_whitespace().next()?.parse().ok()
}

fn left_under_process_limit(limit_label: &str, usage_label: &str) -> Option<u64> {
    let limit = read_number("/proc/self/limits", limit_label)?;
    let used = read_number("/proc/self/status", usage_label)? * KILOBYTE;
    Some(limit.saturating_sub(used))
}

fn left_in_machine() -> Option<u64> {
    let memory = read_number("/proc/meminfo", "MemAvailable:")?;
    let swap = read_number("/proc/meminfo", "SwapFree:")?;
    Some((memory + swap) * KILOBYTE)
}

fn left_in_control_groups() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    [CGROUP_V2, CGROUP_V1]
        .iter()
        .find_map(|layout| layout.left_for_process(&memberships))
}

/// Where one version of Linux's control groups keeps its figures.
struct CgroupLayout {
    root: &'static str,
    /// What precedes the path of the process's group in `/proc/self/cgroup`.
    path_marker: &'static str,
    limit_file: &'static str,
    /// The line of `memory.stat` that has the memory in use. It leaves out cached files, since the
    /// kernel evicts those.
    usage_label: &'static str,
}

const CGROUP_V2: CgroupLayout = CgroupLayout {
    root: "/sys/fs/cgroup",
    path_marker: "0::/",
    limit_file: "memory.max",
    usage_label: "anon ",
};

const CGROUP_V1: CgroupLayout = CgroupLayout {
    root: "/sys/fs/cgroup/memory",
    path_marker: ":memory:/",
    limit_file: "memory.limit_in_bytes",
    usage_label: "total_rss ",
};

impl CgroupLayout {
    /// The least that is left in the process's group or in any group above it. `memberships` is the
    /// text of `/proc/self/cgroup`.
    fn left_for_process(&self, memberships: &str) -> Option<u64> {
        let (_, group_path) = memberships
            .lines()
            .find_map(|line| line.split_once(self.path_marker))?;
        Path::new(self.root)
            .join(group_path)
            .ancestors()
            .take_while(|group| group.starts_with(self.root))
            .filter_map(|group| self.left_in(group))
            .min()
    }

    fn left_in(&self, group: &Path) -> Option<u64> {
        let limit = read_number(group.join(self.limit_file), "")?;
        let used = read_number(group.join("memory.stat"), self.usage_label)?;
        Some(limit.saturating_sub(used))
    }
}
