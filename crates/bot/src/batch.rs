//! Which messages make one turn: an album, or a file and the question that follows it at once.

use std::time::Duration;

use damda_core::channel::Incoming;
use damda_engine::ChatCommand;
use damda_store::{Arrived, ID_SEPARATOR};
use jiff::{SignedDuration, Timestamp};

pub(crate) const MOST: u32 = 24;
/// An album's messages come one by one, with no sign of the last.
const ALBUM_GAP: SignedDuration = SignedDuration::from_millis(1200);
const QUESTION_GAP: SignedDuration = SignedDuration::from_millis(2500);

/// A recording is its own question.
fn needs_question(message: &Incoming) -> bool {
    let files = &message.content.files;
    let has_speech =
        files.iter().any(|file| file.mime.as_ref().is_some_and(|mime| mime.starts_with("audio/")));
    let is_new = message.edited.is_none();
    is_new && message.content.text.trim().is_empty() && !files.is_empty() && !has_speech
}

/// What a chat's first messages call for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Nothing,
    /// More may still come, for this long.
    Wait(Duration),
    /// This many of them make a turn.
    Turn(usize),
}

pub(crate) fn next(arrived: &[Arrived], now: Timestamp) -> Next {
    let Some(first) = arrived.first() else { return Next::Nothing };
    // A turn that is tried again is the same turn.
    if first.attempts > 0 {
        return Next::Turn(arrived.iter().take_while(|next| next.attempts > 0).count());
    }
    let mut is_open = true;
    for (at, last) in arrived.iter().enumerate() {
        is_open &= needs_question(&last.message);
        let gap = match (is_open, &last.message.album) {
            (true, _) => QUESTION_GAP,
            (false, Some(_)) if last.message.edited.is_none() => ALBUM_GAP,
            (false, _) => return Next::Turn(at + 1),
        };
        let Some(Arrived { message: next, received_at, .. }) = arrived.get(at + 1) else {
            // Another server's clock may be ahead.
            let waited = now.duration_since(last.received_at);
            if at + 1 == MOST as usize || waited.abs() >= gap {
                break;
            }
            return Next::Wait((gap - waited).unsigned_abs());
        };
        let is_same_album = next.album.is_some() && next.album == last.message.album;
        let follows = is_open
            && next.sender == first.message.sender
            && received_at.duration_since(last.received_at) < gap
            && ChatCommand::parse(&next.content.text).is_none();
        if next.edited.is_some() || (!is_same_album && !follows) {
            return Next::Turn(at + 1);
        }
    }
    Next::Turn(arrived.len())
}

/// One message in place of several, under all their ids, so that an edit of any can find it.
pub(crate) fn merged(arrived: Vec<Arrived>) -> Incoming {
    let messages = arrived.into_iter().map(|arrived| arrived.message);
    let whole = messages.reduce(|mut whole, next| {
        whole.content.text =
            format!("{}\n{}", whole.content.text, next.content.text).trim().to_owned();
        whole.content.files.extend(next.content.files);
        whole.id = format!("{}{ID_SEPARATOR}{}", whole.id, next.id);
        whole.is_for_bot |= next.is_for_bot;
        Incoming {
            quoted: whole.quoted.or(next.quoted),
            quoted_id: whole.quoted_id.or(next.quoted_id),
            ..whole
        }
    });
    whole.expect("a batch is never empty")
}

#[cfg(test)]
mod tests {
    use damda_core::channel::RemoteFile;

    use super::*;

    fn at(millis: i64) -> Timestamp {
        Timestamp::from_millisecond(millis).unwrap()
    }

    fn words(millis: i64, text: &str) -> Arrived {
        let mut message = Incoming::default();
        message.content.text = text.into();
        Arrived { position: millis, message, attempts: 0, received_at: at(millis) }
    }

    fn file(millis: i64, mime: &str) -> Arrived {
        let mut arrived = words(millis, "");
        arrived.message.content.files =
            vec![RemoteFile { mime: Some(mime.into()), ..Default::default() }];
        arrived
    }

    #[test]
    fn a_photo_waits_for_its_question_and_a_recording_does_not() {
        let photo = [file(0, "image/png")];
        assert_eq!(next(&photo, at(500)), Next::Wait(Duration::from_secs(2)));
        assert_eq!(next(&photo, at(2500)), Next::Turn(1));
        assert_eq!(next(&[file(0, "audio/ogg")], at(0)), Next::Turn(1));
    }

    #[test]
    fn only_prompt_words_of_the_same_sender_join_a_photo() {
        let after_photo = |second| next(&[file(0, "image/png"), second], at(9000));
        let mut anothers = words(100, "What is it?");
        anothers.message.sender = "another".into();
        assert_eq!(after_photo(words(100, "What is it?")), Next::Turn(2));
        assert_eq!(after_photo(words(3000, "What is it?")), Next::Turn(1));
        assert_eq!(after_photo(words(100, "/new")), Next::Turn(1));
        assert_eq!(after_photo(anothers), Next::Turn(1));
    }
}
