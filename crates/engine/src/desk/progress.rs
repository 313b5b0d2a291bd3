//! Shows that an answer is coming, and as much of it as there is.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use damda_core::channel::Address;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::lane::Working;
use super::{Desk, LONGEST_PAUSE, markdown, pause, split};
use crate::error::Result;
use crate::{Answer, Listener, Question};

/// An answer that is quicker than this needs no announcing.
const TICK: Duration = Duration::from_millis(300);

const PREVIEW_GAP: Duration = Duration::from_secs(1);

/// A file's name, and what was lost of it.
type FileNotice = (String, String);

struct Follower<'a> {
    text: &'a Mutex<String>,
    streams: bool,
    notices: Vec<FileNotice>,
}

impl Listener for Follower<'_> {
    fn streams(&self) -> bool {
        self.streams
    }

    fn text(&mut self, piece: &str) {
        self.text.lock().unwrap_or_else(PoisonError::into_inner).push_str(piece);
    }

    /// These are for the operator, and `/why` has them.
    fn notice(&mut self, _: &str) {}

    fn file_notice(&mut self, name: &str, loss: &str) {
        self.notices.push((name.to_owned(), loss.to_owned()));
    }
}

impl Desk {
    /// The turn's outcome, and its notices.
    pub(super) async fn ask(
        &self,
        working: &mut Working,
        to: &Address,
        question: &Question,
    ) -> (Result<Answer>, Vec<FileNotice>) {
        let (text, done) = (Mutex::default(), CancellationToken::new());
        let mut follower =
            Follower { text: &text, streams: self.manner.has_previews, notices: Vec::new() };
        let answering = async {
            let outcome =
                Box::pin(self.office.engine.answer(question, &mut follower, &self.office.aborting))
                    .await;
            done.cancel();
            outcome
        };
        // A preview that is on its way is waited for, or it would be left on show.
        let (outcome, ()) = tokio::join!(answering, self.show_progress(working, to, &text, &done));
        (outcome, follower.notices)
    }

    /// It takes only the room that replies leave, and its failures cost nothing.
    async fn show_progress(
        &self,
        working: &mut Working,
        to: &Address,
        text: &Mutex<String>,
        done: &CancellationToken,
    ) {
        let Some(typing_lasts) = self.manner.typing_lasts else { return };
        let (mut shown_bytes, mut typing_until, mut next_preview) =
            (0, Instant::now(), Instant::now());
        let mut has_begun = false;
        while done.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            let so_far = {
                let text = text.lock().unwrap_or_else(PoisonError::into_inner);
                // More than this cannot be in the first message.
                text[..text.floor_char_boundary(8 * self.manner.max_text)].to_owned()
            };
            let now = Instant::now();
            // Text that has only just begun may be the whole answer, about to be sent.
            let has_more = std::mem::replace(&mut has_begun, !so_far.is_empty())
                && self.manner.has_previews
                && so_far.len() > shown_bytes
                && now >= working.quiet_until.max(next_preview);
            if !(has_more || now >= typing_until)
                || !self.tenure.holds()
                || self.pace.check().is_err()
            {
                continue;
            }
            let parts =
                has_more.then(|| split::parts(markdown::spans(&so_far), self.manner.max_text));
            let outcome = match parts.into_iter().flatten().next() {
                Some(first) => {
                    (shown_bytes, working.quiet_until) = (so_far.len(), now + self.gap(to));
                    next_preview = now + PREVIEW_GAP;
                    self.channel.preview(to, &first, &mut working.preview).await
                }
                None => {
                    typing_until = now + typing_lasts.saturating_sub(2 * TICK);
                    self.channel.typing(to).await
                }
            };
            if let Err(error) = outcome {
                working.quiet_until = Instant::now() + pause(&error, 0).min(LONGEST_PAUSE);
                return;
            }
        }
    }
}
