//! Giving back memory that a long-lived process no longer uses.

/// Gives freed memory back to the system. glibc would keep hundreds of megabytes after a load.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointers, and is thread-safe.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Unmaps the pages of this program's own file. Starting up and reading the table run tens of megabytes of
/// code that a search never needs. What is needed comes back from the system's cache.
pub fn release_code() {
    #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
    {
        unsafe extern "C" fn release(object: *mut libc::dl_phdr_info, _: usize, _: *mut libc::c_void) -> libc::c_int {
            // SAFETY: the loader lends a valid description of one loaded file, with that many headers.
            let (base, headers, page) = unsafe {
                let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
                ((*object).dlpi_addr as usize, headers, libc::sysconf(libc::_SC_PAGESIZE) as usize)
            };
            let unchanging =
                headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_W == 0);
            let spans = unchanging
                .map(|header| base + header.p_vaddr as usize..base + (header.p_vaddr + header.p_filesz) as usize);
            let is_ours = spans.clone().any(|span| span.contains(&(release_code as *const () as usize)));
            for span in spans.filter(|_| is_ours) {
                let start = span.start.next_multiple_of(page);
                // SAFETY: these whole pages were never writable, so the file still has what they hold.
                unsafe { libc::madvise(start as _, span.end.saturating_sub(start) / page * page, libc::MADV_DONTNEED) };
            }
            is_ours.into()
        }
        // SAFETY: `release` has the signature that the loader calls.
        unsafe { libc::dl_iterate_phdr(Some(release), std::ptr::null_mut()) };
    }
}
