//! Shows a turn as it runs.

use damda_engine::Listener;

pub struct Printer {
    streams: bool,
    mid_line: bool,
    failure: Option<std::io::Error>,
}

impl Printer {
    /// With `streams` off, only notices are shown.
    pub fn new(streams: bool) -> Self {
        Self { streams, mid_line: false, failure: None }
    }

    /// Ends the answer's last line, and says whether all of it could be written.
    pub fn finish(mut self) -> std::io::Result<()> {
        self.end_line();
        self.failure.map_or(Ok(()), Err)
    }

    fn end_line(&mut self) {
        if self.mid_line {
            self.text("\n");
        }
    }
}

impl Listener for Printer {
    fn streams(&self) -> bool {
        self.streams
    }

    fn text(&mut self, piece: &str) {
        if self.streams && self.failure.is_none() && !piece.is_empty() {
            self.mid_line = !piece.ends_with('\n');
            self.failure = super::write(piece).err();
        }
    }

    fn notice(&mut self, notice: &str) {
        self.end_line();
        super::note(&format!("note: {notice}"));
    }
}
