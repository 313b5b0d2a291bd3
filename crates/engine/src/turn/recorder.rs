//! Keeps the part of a reply that was shown, in case the turn is interrupted.

use damda_core::{Message, Part, Role};
use damda_store::Interruption;

use crate::error::TurnError;
use crate::listener::Listener;
use crate::report::Report;

/// Passes a turn on to its listener, and keeps the text that was shown.
pub(super) struct Recorder<'a> {
    listener: &'a mut dyn Listener,
    shown: String,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(listener: &'a mut dyn Listener) -> Self {
        Self { listener, shown: String::new() }
    }

    pub(super) fn interrupted_by(self, error: &TurnError, report: &Report) -> Interruption {
        if error.is_refusal() {
            self.listener.notice("the message was refused, so it stays out of later prompts");
        }
        let shown = Some(self.shown).filter(|shown| !shown.trim().is_empty());
        Interruption {
            reason: error.to_string(),
            report: Some(report.to_stored()),
            is_refused: error.is_refusal(),
            is_stopped: matches!(error, TurnError::Cancelled),
            partial_reply: shown.map(|text| Message::new(Role::Assistant, vec![Part::text(text)])),
        }
    }
}

impl Listener for Recorder<'_> {
    fn streams(&self) -> bool {
        self.listener.streams()
    }

    fn text(&mut self, piece: &str) {
        self.shown.push_str(piece);
        self.listener.text(piece);
    }

    fn reasoning(&mut self, piece: &str) {
        self.listener.reasoning(piece);
    }

    fn notice(&mut self, notice: &str) {
        self.listener.notice(notice);
    }

    fn spent(&mut self, cost_usd: Option<f64>) {
        self.listener.spent(cost_usd);
    }

    fn file_notice(&mut self, name: &str, loss: &str) {
        self.listener.file_notice(name, loss);
    }

    fn file_refused(&mut self, name: &str, error: &damda_media::MediaError) {
        self.listener.file_refused(name, error);
    }
}
