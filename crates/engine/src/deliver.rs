//! From a model's reply to a stored message, with its files checked, kept and fitted to the
//! channel.

use damda_core::{Content, ContentHash, Finish, Kind, MediaRef, Message, Part, Reply, Role};
use damda_media::{Fitted, FittedPart, Input, MediaError, Source};

use crate::error::Result;
use crate::render::{Keeping, Renderer};
use crate::{CutShort, Listener, Report, TurnError};

/// A picture or sound that a model made.
#[derive(Clone)]
pub struct Made {
    /// What history holds of it.
    pub media: MediaRef,
    /// The file as the model made it.
    pub original: Input,
    /// The form that the channel takes; an error if there is none, and the original must be
    /// offered.
    pub fitted: Result<Fitted, MediaError>,
}

impl Made {
    /// The bytes to send, with their media type and extension.
    pub fn file(&self) -> (&Source, &str, &str) {
        let fitted =
            self.fitted.iter().flat_map(|fitted| &fitted.parts).find_map(|part| match part {
                FittedPart::File { format, source, .. } => {
                    Some((source, format.mime(), format.extension()))
                }
                _ => None,
            });
        let (_, extension) = self.media.name.rsplit_once('.').unwrap_or_default();
        fitted.unwrap_or((self.original.source(), &self.media.mime, extension))
    }
}

impl Renderer<'_> {
    pub(crate) async fn deliver(
        &self,
        reply: Reply,
        model: &str,
        report: &mut Report,
        listener: &mut dyn Listener,
    ) -> Result<(Message, Vec<Made>)> {
        let (mut parts, mut made, mut notes) = (Vec::new(), Vec::new(), reply.notes);
        for content in reply.content {
            parts.push(match content {
                Content::Text(text) | Content::Aside(text) => Part::Text { text },
                Content::ToolCall { id, name, arguments } => Part::ToolCall { id, name, arguments },
                Content::ToolResult { call_id, text, is_error } => {
                    Part::ToolResult { call_id, text, is_error }
                }
                Content::Opaque { model, data } => Part::Opaque { provider: model, data },
                Content::Image { data, .. } | Content::File { data, .. } => {
                    self.hold(ContentHash::of(&data)).await?;
                    match Box::pin(self.check_made(data.clone())).await {
                        Ok(file) => {
                            if self.keeping == Keeping::Conversation {
                                self.engine
                                    .files
                                    .put(self.owner, Box::new(std::io::Cursor::new(data)))
                                    .await?;
                            }
                            let part = Part::Media(file.media.clone());
                            made.push(file);
                            part
                        }
                        Err(error) => {
                            notes.push(format!("a file from {model} was left out: {error}"));
                            Part::Refused {
                                name: "generated file".into(),
                                reason: error.to_string(),
                            }
                        }
                    }
                }
            });
        }
        if let Some(Part::Refused { reason, .. }) = parts.first().filter(|_| {
            parts.iter().all(|part| matches!(part, Part::Refused { .. } | Part::Opaque { .. }))
        }) {
            return Err(TurnError::BadFile { model: model.to_owned(), problem: reason.clone() });
        }
        report.cut_short = match reply.finish {
            Finish::Complete => None,
            Finish::Length => Some(CutShort::Length),
            Finish::Filtered => Some(CutShort::ContentFilter),
        };
        notes.extend(report.cut_short.map(|cause| match cause {
            CutShort::Length => "the answer was cut off at the model's limit".into(),
            CutShort::ContentFilter => {
                "the answer was stopped by the provider's content filter".into()
            }
        }));
        notes.iter().for_each(|note| listener.notice(note));
        report.notes.extend(notes);
        let mut message = Message::new(Role::Assistant, parts);
        (message.usage, message.model) = (reply.usage, Some(model.to_owned()));
        Ok((message, made))
    }

    /// The bytes decide what the file is, whatever the provider called it.
    async fn check_made(&self, data: bytes::Bytes) -> Result<Made, MediaError> {
        let (hash, size) = (ContentHash::of(&data), data.len() as u64);
        let input = Input::from_bytes("", data).with_owner(self.owner.clone()).with_hash(hash);
        let format = self.media().detect(&input).await?;
        if format.kind() == Kind::Document {
            return Err(MediaError::Unsupported(format!(
                "it is {format}, not a picture or a sound"
            )));
        }
        let fitted = match self.media().fit(&input, &self.question.channel).await {
            Err(error)
                if !matches!(error, MediaError::DoesNotFit { .. } | MediaError::NeedsFfmpeg(_)) =>
            {
                return Err(error);
            }
            Ok(fitted)
                if fitted
                    .notes
                    .iter()
                    .any(|note| note.is_loss && note.text.contains("cut off")) =>
            {
                return Err(MediaError::Damaged { format, cause: "it is cut off".into() });
            }
            fitted => fitted,
        };
        let name =
            format!("{}-{:.8}.{}", format.kind().as_str(), hash.to_string(), format.extension());
        Ok(Made { media: MediaRef::new(name, format.mime(), hash, size), original: input, fitted })
    }
}
