//! Turns Ctrl-C and `kill` into an interrupt of the current run, which then reports what it has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};

use stabcheck::{InterruptHandle, Status};

/// The run that a signal interrupts. If there is none, a signal ends the process.
static CURRENT_RUN: Mutex<Option<InterruptHandle>> = Mutex::new(None);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Makes the next signal interrupt the run of `handle`. Any signal after that ends the process.
pub fn set_interrupt_target(handle: Option<InterruptHandle>) {
    static INSTALL_HANDLER: Once = Once::new();
    let lock_handle = || CURRENT_RUN.lock().expect("nothing panics under the lock");
    *lock_handle() = handle;
    INSTALL_HANDLER.call_once(|| {
        preserve_ignored_hangup(|| {
            // If no handler can be set, a signal has its default effect.
            let _ = ctrlc::set_handler(move || match lock_handle().take() {
                Some(handle) => {
                    WAS_INTERRUPTED.store(true, Relaxed);
                    handle.interrupt_run();
                }
                None => std::process::exit(Status::Undecided.to_exit_code().into()),
            });
        });
    });
}

/// Whether a signal has interrupted a run.
pub fn was_interrupted() -> bool {
    WAS_INTERRUPTED.load(Relaxed)
}

/// Calls `install_handler`, and ignores `SIGHUP` afterwards if it was ignored before, as under
/// `nohup`. `ctrlc` overrides that disposition.
#[cfg(unix)]
#[allow(unsafe_code)]
fn preserve_ignored_hangup(install_handler: impl FnOnce()) {
    // SAFETY: `SIGHUP` is a valid signal, and `SIG_IGN` runs no code.
    let ignore_hangup = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let previous_disposition = ignore_hangup();
    install_handler();
    if previous_disposition == libc::SIG_IGN {
        ignore_hangup();
    }
}

#[cfg(not(unix))]
fn preserve_ignored_hangup(install_handler: impl FnOnce()) {
    install_handler();
}
