//! The server's log: lines of JSON on stderr, written by a thread of their own.

use std::io::{self, BufWriter, Stderr, Write};
use std::time::Duration;

use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Past this many unwritten lines the log drops new ones, so that a stuck reader stops no turn.
const MAX_LINES: usize = 8192;
const PAUSE: Duration = Duration::from_millis(2);

/// Pauses after each write, so that a busy server's lines gather and need not each wake the thread.
struct InBatches(BufWriter<Stderr>);

impl Write for InBatches {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()?;
        std::thread::sleep(PAUSE);
        Ok(())
    }
}

/// Dropping the guard writes the last lines.
pub fn start() -> WorkerGuard {
    // A pipe keeps writes of this size whole, where several processes share it.
    let stderr = InBatches(BufWriter::with_capacity(4096, io::stderr()));
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(MAX_LINES).finish(stderr);
    let log = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // The encryption library logs each key that it handles. Its failures reach the adapter's log.
    let levels = Targets::new()
        .with_default(LevelFilter::INFO)
        .with_targets(["matrix_sdk", "ruma", "vodozemac"].map(|name| (name, LevelFilter::OFF)));
    log.with_writer(writer).finish().with(levels).init();
    guard
}
