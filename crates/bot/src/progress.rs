//! Shows that an answer is coming, and as much of it as there is.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use damda_core::channel::Address;
use damda_engine::{Language, Listener, TurnError, TurnRequest, TurnResult};
use damda_media::MediaError;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::chat_state::ChatState;
use crate::retry::{LONGEST_PAUSE, pause};
use crate::runner::ChannelRunner;
use crate::{markdown, split};

/// An answer that is quicker than this needs no announcing.
const TICK: Duration = Duration::from_millis(300);

const PREVIEW_GAP: Duration = Duration::from_secs(1);

/// A file's name, and what was lost of it.
pub(crate) type FileNotice = (String, String);

struct ProgressListener<'a> {
    text: &'a Mutex<String>,
    streams: bool,
    language: Language,
    notices: Vec<FileNotice>,
}

impl Listener for ProgressListener<'_> {
    fn streams(&self) -> bool {
        self.streams
    }

    fn text(&mut self, piece: &str) {
        self.text.lock().unwrap_or_else(PoisonError::into_inner).push_str(piece);
    }

    /// These are for the operator, and `/why` has them.
    fn notice(&mut self, _: &str) {}

    fn file_notice(&mut self, name: &str, loss: &str) {
        let notice = (name.to_owned(), self.language.file_loss(loss));
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    fn file_refused(&mut self, name: &str, error: &MediaError) {
        self.notices.push((name.to_owned(), self.language.file_refusal(error)));
    }
}

impl ChannelRunner {
    /// The turn's outcome, and its notices.
    pub(crate) async fn ask(
        &self,
        state: &mut ChatState,
        to: &Address,
        question: &TurnRequest,
    ) -> (Result<TurnResult, TurnError>, Vec<FileNotice>) {
        let text = Mutex::default();
        let done = CancellationToken::new();
        let mut listener = ProgressListener {
            text: &text,
            streams: self.capabilities.has_previews,
            language: self.context.language,
            notices: Vec::new(),
        };
        let answering = async {
            let outcome =
                self.context.engine.answer(question, &mut listener, &self.context.aborting).await;
            done.cancel();
            outcome
        };
        // A preview that is on its way is waited for, or it would be left on show.
        let (outcome, ()) = tokio::join!(answering, self.show_progress(state, to, &text, &done));
        (outcome, listener.notices)
    }

    /// It takes only the room that replies leave, and its failures cost nothing.
    async fn show_progress(
        &self,
        state: &mut ChatState,
        to: &Address,
        text: &Mutex<String>,
        done: &CancellationToken,
    ) {
        let Some(typing_lasts) = self.capabilities.typing_lasts else { return };
        let mut shown_bytes = 0;
        let mut typing_until = Instant::now();
        let mut next_preview = Instant::now();
        let mut has_begun = false;
        while done.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            let so_far = {
                let text = text.lock().unwrap_or_else(PoisonError::into_inner);
                // More than this cannot be in the first message.
                text[..text.floor_char_boundary(8 * self.capabilities.max_text)].to_owned()
            };
            let now = Instant::now();
            // Text that has only just begun may be the whole answer, about to be sent.
            let has_more = std::mem::replace(&mut has_begun, !so_far.is_empty())
                && self.capabilities.has_previews
                && so_far.len() > shown_bytes
                && now >= state.quiet_until.max(next_preview);
            if !(has_more || now >= typing_until)
                || !self.lease.is_held()
                || self.send_rate.check().is_err()
            {
                continue;
            }
            let parts = has_more
                .then(|| split::parts(markdown::spans(&so_far), self.capabilities.max_text));
            let outcome = match parts.into_iter().flatten().next() {
                Some(first) => {
                    shown_bytes = so_far.len();
                    state.quiet_until = now + self.gap(to);
                    next_preview = now + PREVIEW_GAP.max(self.capabilities.preview_gap);
                    self.channel.preview(to, &first, &mut state.preview).await
                }
                None => {
                    typing_until = now + typing_lasts.saturating_sub(2 * TICK);
                    self.channel.typing(to).await
                }
            };
            if let Err(error) = outcome {
                state.quiet_until = Instant::now() + pause(&error, 0).min(LONGEST_PAUSE);
                return;
            }
        }
    }
}
