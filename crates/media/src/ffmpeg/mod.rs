//! Runs FFmpeg: on one named file, in a format that is forced, in a sandbox, and with a deadline.

mod convert;
mod frames;
mod probe;
mod process;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use damda_core::folder::temporary_file;
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};

use crate::error::Result;
use crate::threads::{blocking, cores};
use crate::{Format, MediaError, Source};

/// Protects the decoder from a stream that is larger than its header said.
const MAX_PIXELS: &str = "80000000";

/// An installation of FFmpeg, 5.1 or later.
#[derive(Debug, Clone)]
pub struct Ffmpeg {
    folder: PathBuf,
    deadline: Duration,
    slots: Arc<Semaphore>,
    /// Whether it can start in a sandbox. This is looked into only after a failure.
    starts_confined: Arc<OnceCell<bool>>,
}

/// An FFmpeg command that is being built.
struct Invocation {
    command: Command,
    format: Format,
    /// Keeps a working copy of the input on disk until the run ends.
    input: Source,
    /// The file or the folder that it may write.
    output: Option<PathBuf>,
}

impl Ffmpeg {
    /// Looks for `ffmpeg` and `ffprobe` on the `PATH`, without running them.
    pub fn find() -> Option<Self> {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .filter(|folder| folder.is_absolute())
            .find_map(Self::in_folder)
    }

    /// The `ffmpeg` and `ffprobe` in `folder`, if both are there.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Option<Self> {
        let slots = Arc::new(Semaphore::new(cores()));
        let found = Self {
            folder: folder.into(),
            deadline: Duration::from_secs(300),
            slots,
            starts_confined: Arc::default(),
        };
        (found.program("ffmpeg").is_file() && found.program("ffprobe").is_file()).then_some(found)
    }

    /// How long one run may take; five minutes unless set.
    #[must_use]
    pub fn with_deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    pub(crate) async fn version(&self) -> Result<String> {
        let banner = self.execute(&mut self.version_query()).await?.stdout;
        Ok(String::from_utf8_lossy(&banner)
            .split_whitespace()
            .nth(2)
            .unwrap_or("of unknown version")
            .to_owned())
    }

    fn version_query(&self) -> Invocation {
        Invocation::without_input(self.program("ffmpeg")).with(["-version"])
    }

    fn program(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// Starts a command that reads `input`. The demuxer is forced, so that a playlist disguised as
    /// media cannot open other files or the network.
    async fn open(
        &self,
        program: &str,
        format: Format,
        demuxer: &str,
        input: &Source,
        options: &[&str],
    ) -> Result<Invocation> {
        let input = input.on_disk().await?;
        let mut command = Command::new(self.program(program));
        command.args(["-v", "error", "-protocol_whitelist", "file", "-f", demuxer]);
        if format.kind() != damda_core::Kind::Audio {
            command.args(["-max_pixels", MAX_PIXELS]);
        }
        command.args(options).arg("-i").args(input.path().map(file_url));
        Ok(Invocation { command, format, input, output: None })
    }

    /// Runs to the end and gives what was written to stdout.
    async fn finish(&self, mut run: Invocation) -> Result<Vec<u8>> {
        let output = self.execute(&mut run).await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let log = String::from_utf8_lossy(&output.stderr);
        let line = log.lines().next().unwrap_or("FFmpeg gave no reason");
        // The line may open with a memory address or the file's path.
        let path =
            run.input.path().map(|path| format!("file:{}: ", path.display())).unwrap_or_default();
        Err(MediaError::damaged(
            run.format,
            line.rsplit("] ").next().unwrap_or(line).replace(&path, ""),
        ))
    }

    /// Runs to the end, writing a file of FFmpeg's format `muxer`.
    async fn finish_into(&self, mut run: Invocation, muxer: &str) -> Result<Source> {
        let path = blocking(|| Ok(temporary_file()?.into_temp_path())).await?;
        run.command.args(["-y", "-f", muxer]).arg(file_url(&path));
        self.finish(run.writing(&path)).await?;
        blocking(move || Ok(Source::from_temporary(path)?)).await
    }
}

impl Invocation {
    fn without_input(program: PathBuf) -> Self {
        let input = bytes::Bytes::new().into();
        Self { command: Command::new(program), format: Format::Mp4, input, output: None }
    }

    fn writing(self, output: &Path) -> Self {
        Self { output: Some(output.to_owned()), ..self }
    }

    fn with(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }
}

/// With the protocol spelled out, no name is taken for an option or another protocol.
fn file_url(path: &Path) -> OsString {
    [OsStr::new("file:"), path.as_os_str()].into_iter().collect()
}

fn demuxer(format: Format) -> &'static str {
    match format {
        Format::Mp4 | Format::Mov | Format::M4a => "mov",
        Format::Webm | Format::WebmAudio | Format::Matroska => "matroska",
        Format::AmrWb => "amr",
        other => other.extension(),
    }
}
