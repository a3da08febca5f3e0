//! Giving back memory that a long-lived process no longer uses.

/// Gives freed memory back to the system. glibc would keep hundreds of megabytes after a load.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointers, and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}
