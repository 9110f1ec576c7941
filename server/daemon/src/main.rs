//! The `recalld` program.

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    return_freed_memory();
    recalld::cli::main()
}

/// glibc raises both thresholds to the largest block that was ever freed, and so would keep all that loading a model
/// used. The first is above what a call allocates at once, and below one matrix of weights.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "the standard library cannot tune the allocator")]
fn return_freed_memory() {
    // SAFETY: it takes plain numbers, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 384 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
    }
}
