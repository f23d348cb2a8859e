//! Ends the process with the exit status for "unknown" if an allocation fails.
//!
//! The budget and the watchdog normally stop a run first, with a report. This covers a single
//! allocation that exceeds `ulimit -v`, on which Rust would otherwise abort.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

use stabcheck::Status;

/// The system allocator, except that it never returns null.
pub struct ExitOnFailure;

// SAFETY: each method passes its arguments to `System` unchanged, and either returns the result
// unchanged or ends the process without unwinding.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller meets the contract of `GlobalAlloc::alloc`.
        exit_if_null(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller meets the contract of `GlobalAlloc::alloc_zeroed`.
        exit_if_null(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: `pointer` came from `System`, and the caller meets the rest of the contract.
        exit_if_null(unsafe { System.realloc(pointer, layout, new_size) })
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System`, with this `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Under `ulimit -v`, makes all threads share one heap, as glibc otherwise maps 64 MiB for each.
pub fn limit_arena_count() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if stabcheck_budget::get_address_space_limit().is_some() {
        // SAFETY: `mallopt` takes two integers, and holds the allocator's lock.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

fn exit_if_null(pointer: *mut u8) -> *mut u8 {
    if pointer.is_null() {
        // Standard error is unbuffered, so this does not allocate.
        let _ = std::io::stderr().write_all(b"unknown: the system refused to allocate memory\n");
        // SAFETY: `_exit` has no precondition. Unlike `process::exit`, it runs no exit handler,
        // which could allocate.
        unsafe { libc::_exit(Status::Undecided.to_exit_code().into()) }
    }
    pointer
}
