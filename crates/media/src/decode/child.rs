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

/// Answers decoding jobs on stdin and stdout until stdin closes.
///
/// Call it from the program that [`Workers`](crate::Workers) starts. On Linux it limits the whole
/// process to 3 GiB.
pub fn serve_decoder() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        let limit = rlimit::Resource::DATA.get_soft()?.min(MEMORY_BYTES);
        rlimit::Resource::DATA.set(limit, limit)?;
        rlimit::Resource::CORE.set(0, 0)?;
    }
    let threads = rayon::ThreadPoolBuilder::new().num_threads(cores().min(MAX_THREADS));
    threads.build_global().map_err(io::Error::other)?;
    let mut jobs = io::stdin().lock();
    let mut answers = io::stdout().lock();
    let mut length = [0; 8];
    while jobs.read_exact(&mut length).is_ok() {
        let mut message = Vec::new();
        jobs.by_ref().take(u64::from_be_bytes(length)).read_to_end(&mut message)?;
        let answer = rmp_serde::from_slice::<Job>(&message).map_err(io::Error::other)?.answer();
        answers.write_all(&(answer.len() as u64).to_be_bytes())?;
        answers.write_all(&answer)?;
        answers.flush()?;
    }
    Ok(())
}
