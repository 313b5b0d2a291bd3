//! Starts FFmpeg's programs in a sandbox, and waits for them.

use std::io;
use std::process::{Output, Stdio};

use tokio::process::Child;
use tokio::runtime::Handle;

use super::{Ffmpeg, Invocation};
use crate::MediaError;
use crate::error::Result;
use crate::sandbox::Sandbox;

/// Any other variable may hold an API key.
const VARIABLES: [&str; 5] = ["PATH", "HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SystemRoot"];

impl Ffmpeg {
    /// A launcher, such as a snap's, cannot start in the sandbox, and has to run without it. No file
    /// of a sender's has a part in finding that out.
    pub(crate) async fn starts_confined(&self) -> bool {
        let starts = async |is_confined| {
            let output = self.run(&mut self.version_query(), is_confined).await;
            output.is_ok_and(|output| output.status.success())
        };
        let finding_out = async || starts(true).await || !starts(false).await || starts(true).await;
        *self.starts_confined.get_or_init(finding_out).await
    }

    pub(super) async fn execute(&self, invocation: &mut Invocation) -> Result<Output> {
        let _slot = self.slots.acquire().await;
        if self.starts_confined.get() != Some(&false) {
            let outcome = self.run(invocation, true).await;
            let has_worked = outcome.as_ref().is_ok_and(|output| output.status.success());
            if has_worked || self.starts_confined().await {
                return outcome;
            }
        }
        self.run(invocation, false).await
    }

    async fn run(&self, invocation: &mut Invocation, is_confined: bool) -> Result<Output> {
        let running = async { invocation.start(is_confined)?.wait_with_output().await };
        match tokio::time::timeout(self.deadline, running).await {
            Ok(output) => output
                .map_err(|error| MediaError::Decoder(format!("FFmpeg could not start: {error}"))),
            Err(_) => Err(MediaError::Decoder(format!(
                "FFmpeg was stopped after {} s on this file",
                self.deadline.as_secs_f32()
            ))),
        }
    }
}

impl Invocation {
    fn start(&mut self, is_confined: bool) -> io::Result<Child> {
        let kept = VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let command = self.command.env_clear().envs(kept).kill_on_drop(true);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if !is_confined {
            return command.spawn();
        }
        let mut sandbox = Sandbox::for_program(command.as_std().get_program().into());
        sandbox.readable.extend(self.input.path().map(Into::into));
        sandbox.writable.extend(self.output.clone());
        // A process inherits the sandbox of the thread that starts it, so a new thread does that.
        let runtime = Handle::current();
        let starting = move || {
            let _runtime = runtime.enter();
            // `doctor` reports any gap.
            let _ = sandbox.enter();
            command.spawn()
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, starting)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
