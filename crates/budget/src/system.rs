//! Queries the operating system for the memory that this process uses and may use.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// The memory of this process at one instant, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct ProcessMemory {
    /// The resident set size.
    pub resident_bytes: u64,
    /// What `ulimit -v` leaves of the address space, or `u64::MAX` if there is no such limit.
    pub free_address_bytes: u64,
}

impl ProcessMemory {
    /// Returns `None` on a platform that does not report it.
    pub fn read() -> Option<Self> {
        Some(Self::from_process(refresh_own_process(&mut System::new().ok()?)?))
    }

    fn from_process(process: &Process) -> Self {
        let free_address_bytes = get_address_space_limit()
            .map_or(u64::MAX, |limit| limit.saturating_sub(process.virtual_memory()));
        Self { resident_bytes: process.memory(), free_address_bytes }
    }
}

/// The bytes that this process can still allocate: the minimum over the machine, the cgroup of the
/// process, and its address space. Returns `None` on a platform that does not report it.
pub(crate) fn get_free_bytes() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    // On macOS `available_memory` includes the active pages of other processes.
    let machine_bytes = system.total_memory().saturating_sub(system.used_memory());
    // `System::cgroup_limits` reads the root cgroup, which lacks the limits of systemd and Slurm.
    let process = refresh_own_process(&mut system)?;
    let cgroup_bytes = process
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let address_bytes = ProcessMemory::from_process(process).free_address_bytes;
    Some(machine_bytes.min(cgroup_bytes).min(address_bytes))
}

fn refresh_own_process(system: &mut System) -> Option<&Process> {
    let pid = sysinfo::get_current_pid().ok()?;
    let kind = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, kind);
    system.process(pid)
}

/// The value of `ulimit -v` in bytes, if it is set.
#[cfg(unix)]
pub fn get_address_space_limit() -> Option<u64> {
    rustix::process::getrlimit(rustix::process::Resource::As).current
}

/// The value of `ulimit -v` in bytes, which this platform does not have.
#[cfg(not(unix))]
pub fn get_address_space_limit() -> Option<u64> {
    None
}
