//! The child process's side of the decoder pool.
//!
//! Each message, in either direction, is its length as eight big-endian bytes and then MessagePack.

use std::io::{self, Read, Write};

use super::Job;
use crate::threads::cores;

/// This is just enough for a 200-megapixel photo.
#[cfg(target_os = "linux")]
const MEMORY_BYTES: u64 = 3 << 30;
/// Each thread's stack counts against the memory limit.
const MAX_THREADS: usize = 8;

/// Answers one decoding job on stdin and stdout.
///
/// Call it first thing in the program that [`Workers`](crate::Workers) starts, and then exit. On
/// Linux it limits the process to 3 GiB and to the job's own files, and takes away the network.
pub fn serve_decoder() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let limit = rlimit::Resource::DATA.get_soft()?.min(MEMORY_BYTES);
        rlimit::Resource::DATA.set(limit, limit)?;
        rlimit::Resource::CORE.set(0, 0)?;
    }
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cores().min(MAX_THREADS));
    let mut jobs = io::stdin().lock();
    let mut length = [0; 8];
    if jobs.read_exact(&mut length).is_err() {
        return Ok(());
    }
    let mut message = Vec::new();
    jobs.take(u64::from_be_bytes(length)).read_to_end(&mut message)?;
    let job: Job = rmp_serde::from_slice(&message).map_err(io::Error::other)?;
    drop(message);
    // Only threads that start afterwards are confined. `Job::Confinement` reports any gap.
    let _ = job.sandbox().enter();
    threads.build_global().map_err(io::Error::other)?;
    let answer = job.answer();
    let mut answers = io::stdout().lock();
    answers.write_all(&(answer.len() as u64).to_be_bytes())?;
    answers.write_all(&answer)?;
    answers.flush()
}
