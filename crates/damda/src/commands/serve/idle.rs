//! Gives memory back to Linux while the server has nothing to do.
//!
//! glibc keeps what a program has freed, such as an unloaded model's buffers. And the pages of code
//! that a start or a rare file needed stay mapped, which makes them look to be in use.

#![allow(unsafe_code)]

use std::fs;
use std::ops::Range;
use std::time::Duration;

const AFTER_START: Duration = Duration::from_secs(1);
const QUIET_FOR: Duration = Duration::from_secs(60);
/// In hundredths of a second. The periodic jobs alone take less than this in a quiet spell.
const QUIET_CPU_TICKS: u64 = 30;

pub fn release_memory_in_background() {
    // `malloc_trim` does not reach the free top of a thread's heap, which by default grows to 64 MiB.
    // Fixing that limit also fixes the other, so it gets the value that glibc would raise it to.
    // SAFETY: these change only settings, under the allocator's lock.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
    std::thread::spawn(|| {
        let mut pause = AFTER_START;
        while let Some(before) = cpu_ticks() {
            std::thread::sleep(std::mem::replace(&mut pause, QUIET_FOR));
            if cpu_ticks().is_some_and(|now| now <= before + QUIET_CPU_TICKS) {
                release_memory();
            }
        }
    });
}

/// `utime` and `stime`, which follow the program's name in brackets: see proc_pid_stat(5).
fn cpu_ticks() -> Option<u64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
}

fn release_memory() {
    let program = fs::read_link("/proc/self/exe").unwrap_or_default();
    let mappings = fs::read_to_string("/proc/self/smaps").unwrap_or_default();
    for pages in unchanged_mappings(&mappings, &program.to_string_lossy()) {
        // SAFETY: the pages cannot be written and equal the file's, from which they come back when used.
        unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
    }
    // SAFETY: it touches only free memory, and takes the allocator's locks.
    unsafe { libc::malloc_trim(0) };
}

/// The read-only mappings of `file`, but for those that the loader or a debugger has written to.
fn unchanged_mappings(smaps: &str, file: &str) -> Vec<Range<usize>> {
    let read_only = |line: &str| {
        let (addresses, rest) =
            line.strip_suffix(file).filter(|_| !file.is_empty())?.split_once(' ')?;
        let (start, end) = addresses.split_once('-').filter(|_| rest.starts_with("r-"))?;
        Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
    };
    // Each mapping's lines end with its flags.
    let mappings = smaps.lines().collect::<Vec<_>>();
    let mappings = mappings.split_inclusive(|line| line.starts_with("VmFlags:"));
    let has_none = |lines: &[&str], field| {
        lines.iter().any(|line| line.split_whitespace().eq([field, "0", "kB"]))
    };
    let unchanged =
        mappings.filter(|lines| has_none(lines, "Anonymous:") && has_none(lines, "Swap:"));
    unchanged.filter_map(|lines| read_only(lines[0])).collect()
}
