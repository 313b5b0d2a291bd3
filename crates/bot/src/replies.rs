//! An answer as the messages that carry it: each within the network's length, and all within its
//! count.

use damda_core::channel::Span;
use damda_core::{MediaRef, OwnerId};
use damda_engine::TurnResult;
use serde::{Deserialize, Serialize};

use crate::runner::ChannelRunner;
use crate::{markdown, split};

/// One message to send. The outbox stores it in this form.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Text(Vec<Span>),
    File(OwnerId, MediaRef),
    /// Those that are past the network's count, to go as one text file.
    Rest(Vec<Reply>),
}

impl ChannelRunner {
    fn texts(&self, spans: Vec<Span>) -> Vec<Reply> {
        split::parts(spans, self.capabilities.max_text).into_iter().map(Reply::Text).collect()
    }

    /// The bot's own words, which are not Markdown.
    pub(crate) fn plain(&self, text: &str) -> Vec<Reply> {
        self.texts(markdown::unstyled(text))
    }

    /// `notes` are the bot's own, and follow the model's words.
    pub(crate) fn replies(&self, answer: &TurnResult, notes: &str) -> Vec<Reply> {
        let text = answer.reply.text();
        let owner = &answer.conversation.owner;
        let mut spans = markdown::spans(&text);
        if !notes.is_empty() {
            spans.extend(markdown::unstyled(&format!(
                "{}{notes}",
                if text.is_empty() { "" } else { "\n\n" }
            )));
        }
        let mut replies = self.texts(spans);
        replies.extend(answer.reply.media().map(|media| Reply::File(owner.clone(), media.clone())));
        replies
    }
}

/// Files come before later text, since the text file can only link to them.
pub(crate) fn within_count(mut replies: Vec<Reply>, most: usize) -> Vec<Reply> {
    if replies.len() <= most {
        return replies;
    }
    let mut files: Vec<_> =
        replies.extract_if(.., |reply| matches!(reply, Reply::File(..))).collect();
    let texts = replies.len().min((most - 1).saturating_sub(files.len()).max(1));
    let mut rest = replies.split_off(texts);
    rest.extend(files.split_off(files.len().min(most - 1 - texts)));
    replies.push(Reply::Rest(rest));
    replies.extend(files);
    replies
}

#[cfg(test)]
mod tests {
    use damda_core::ContentHash;

    use super::*;

    fn shape(replies: &[Reply]) -> String {
        let shapes = replies.iter().map(|reply| match reply {
            Reply::Text(_) => "t".into(),
            Reply::File(..) => "f".into(),
            Reply::Rest(rest) => format!("({})", shape(rest)),
        });
        shapes.collect()
    }

    #[test]
    fn text_and_files_share_the_count_and_nothing_is_left_out() {
        for (given, sent) in [
            ("tttff", "tttff"),
            ("tttttt", "tttt(tt)"),
            ("ttttff", "tt(tt)ff"),
            ("ttfffff", "t(tff)fff"),
            ("ffffff", "(ff)ffff"),
        ] {
            let replies = given.chars().map(|letter| match letter {
                't' => Reply::Text(Vec::new()),
                _ => Reply::File(
                    "owner".into(),
                    MediaRef::new("a.png", "image/png", ContentHash::of(""), 1),
                ),
            });
            assert_eq!(shape(&within_count(replies.collect(), 5)), sent);
        }
    }
}
