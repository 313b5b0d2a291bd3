//! The parent's side of the decoder pool.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::MediaError;
use crate::error::Result;

/// Child processes that do the decoding, so that a decoder which hangs, crashes or eats memory
/// costs one file and not the program. Each does one job, and so never sees a second person's file.
#[derive(Debug)]
pub struct Workers {
    program: PathBuf,
    arguments: Vec<OsString>,
    deadline: Duration,
    /// Started ahead, so that a job does not wait for that.
    spare: Mutex<Option<Child>>,
}

impl Workers {
    /// Starts `program` as needed. Given `arguments`, it must call
    /// [`serve_decoder`](crate::serve_decoder).
    pub fn new(
        program: impl Into<PathBuf>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            deadline: Duration::from_secs(60),
            spare: Mutex::default(),
        }
    }

    /// How long one step may take; a minute unless set.
    #[must_use]
    pub fn with_deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    pub(super) async fn run(&self, job: &[u8], deadline_factor: u32) -> Result<Vec<u8>> {
        let deadline = self.deadline.saturating_mul(deadline_factor);
        let mut child = self
            .take()
            .map_err(|error| MediaError::Decoder(format!("could not start: {error}")))?;
        match tokio::time::timeout(deadline, exchange(&mut child, job)).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(_)) => {
                Err(MediaError::Decoder("crashed or ran out of memory on this file".into()))
            }
            Err(_) => Err(MediaError::Decoder(format!(
                "was stopped after {} s on this file",
                deadline.as_secs_f32()
            ))),
        }
    }

    fn take(&self) -> io::Result<Child> {
        let next = self.start()?;
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).replace(next);
        if let Some(mut child) = spare
            && child.try_wait()?.is_none()
        {
            return Ok(child);
        }
        self.start()
    }

    fn start(&self) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        // The environment may hold API keys, and font lookup needs only the home folder.
        command.env_clear().envs(
            ["HOME", "SystemRoot"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
    }
}

async fn exchange(child: &mut Child, job: &[u8]) -> io::Result<Vec<u8>> {
    let (jobs, answers) =
        child.stdin.as_mut().zip(child.stdout.as_mut()).ok_or(io::ErrorKind::BrokenPipe)?;
    jobs.write_u64(job.len() as u64).await?;
    jobs.write_all(job).await?;
    jobs.flush().await?;
    let length = answers.read_u64().await?;
    let mut answer = Vec::new();
    if answers.take(length).read_to_end(&mut answer).await? as u64 != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(answer)
}
