//! Turns stored parts into what one model takes.

use damda_core::quote::quoted;
use damda_core::{
    Accepts, Content, ContentHash, Describer, Kind, MediaRef, ModelProfile, OwnerId, Part, tokens,
};
use damda_media::{Fitted, FittedPart, Input, Media, MediaError, TextRole};
use damda_store::StoreError;

use crate::admit::Admitted;
use crate::erasing::Holder;
use crate::models::Target;
use crate::{Engine, Question};

/// What a turn leaves behind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keeping {
    Conversation,
    Nothing,
}

/// Fits one turn's messages to one model.
#[derive(Clone, Copy)]
pub(crate) struct Renderer<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) question: &'a Question,
    pub(crate) owner: &'a OwnerId,
    pub(crate) keeping: Keeping,
    pub(crate) profile: &'a ModelProfile,
    pub(crate) describer: Option<&'a dyn Describer>,
    /// The attachments that came with the turn, which need not be stored.
    pub(crate) at_hand: &'a [Admitted],
    /// Holds each file before anything of it is written to disk.
    pub(crate) holder: Option<&'a Holder>,
}

impl Engine {
    pub(crate) fn media_for(&self, keeping: Keeping) -> &Media {
        match keeping {
            Keeping::Conversation => &self.media,
            Keeping::Nothing => &self.relay_media,
        }
    }

    pub(crate) fn renderer<'a>(
        &'a self,
        question: &'a Question,
        owner: &'a OwnerId,
        target: &'a Target,
        keeping: Keeping,
    ) -> Renderer<'a> {
        Renderer {
            engine: self,
            question,
            owner,
            keeping,
            profile: &target.profile,
            describer: target.describer.as_deref().map(|model| model as &dyn Describer),
            at_hand: &[],
            holder: None,
        }
    }
}

/// The files that a request still has room for.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    images: u32,
    /// Sound, video and PDFs together, by the tightest of their limits.
    others: u32,
    bytes: u64,
}

impl Allowance {
    pub(crate) fn has_room(&self) -> bool {
        self.images > 0
    }

    /// What is left after the files in `contents`, if they all fit.
    fn after(mut self, contents: &[Content]) -> Option<Self> {
        for content in contents {
            let (count, data) = match content {
                Content::Image { data, .. } => (&mut self.images, data),
                Content::File { data, .. } => (&mut self.others, data),
                _ => continue,
            };
            *count = count.checked_sub(1)?;
            self.bytes = self.bytes.checked_sub(data.len() as u64)?;
        }
        Some(self)
    }
}

impl Renderer<'_> {
    pub(crate) fn media(&self) -> &Media {
        self.engine.media_for(self.keeping)
    }

    pub(crate) async fn hold(&self, file: ContentHash) -> Result<(), StoreError> {
        match self.holder {
            Some(holder) => holder.hold(vec![file]).await,
            None => Ok(()),
        }
    }

    /// Pictures may fill half of the prompt.
    pub(crate) fn allowance(&self) -> Allowance {
        let accepts = &self.profile.accepts;
        let affordable =
            (self.profile.prompt_tokens() / 2 / self.profile.image_tokens.max(1)).max(1);
        let images = accepts
            .image
            .as_ref()
            .map_or(0, |limits| limits.max_count.unwrap_or(u32::MAX).min(affordable));
        let others = [&accepts.audio, &accepts.video, &accepts.document]
            .into_iter()
            .filter_map(|limits| limits.as_ref()?.max_count)
            .min();
        Allowance {
            images,
            others: others.unwrap_or(u32::MAX),
            bytes: accepts.max_request_bytes.unwrap_or(u64::MAX),
        }
    }

    /// The limits on each of a message's attachments. They depend on that message alone, so that
    /// its fitted copies stay the same from turn to turn and are made once.
    pub(crate) fn share(&self, attachments: usize, with_files: bool) -> Accepts {
        let (mut accepts, ways) = (self.profile.accepts.clone(), attachments.max(1) as u32);
        let text =
            accepts.max_text_tokens.unwrap_or(u32::MAX).min(self.profile.prompt_tokens() * 2 / 5);
        accepts.max_text_tokens = Some(text / ways);
        accepts.max_request_bytes = accepts.max_request_bytes.map(|bytes| bytes / u64::from(ways));
        accepts.image = accepts.image.filter(|_| with_files).map(|mut limits| {
            limits.max_count = Some((self.allowance().images / ways).max(1));
            limits
        });
        if !with_files {
            // A model that sees does not wait for OCR, even for a picture that it has no room for.
            accepts.ocr.get_or_insert(self.profile.accepts.image.is_none());
            (accepts.audio, accepts.video, accepts.document) = (None, None, None);
        }
        accepts
    }

    pub(crate) async fn fit(
        &self,
        input: &Input,
        attachments: usize,
        with_files: bool,
    ) -> Result<Fitted, MediaError> {
        // Boxed, or every turn of text alone would carry the room for it.
        Box::pin(self.media().fit_with(input, &self.share(attachments, with_files), self.describer))
            .await
    }

    /// An attachment's contents. Files beyond the allowance become text.
    pub(crate) async fn attachment(
        &self,
        input: &Input,
        fitted: Fitted,
        attachments: usize,
        allowance: &mut Allowance,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Content>, MediaError> {
        let whole = contents(input.name(), fitted)?;
        if let Some(left) = allowance.after(&whole) {
            *allowance = left;
            return Ok(whole);
        }
        notes.push(format!(
            "{}: the request has no room for more files, so the model got its text or a \
             description",
            input.name()
        ));
        contents(input.name(), self.fit(input, attachments, false).await?)
    }

    pub(crate) async fn stored_attachment(
        &self,
        media: &MediaRef,
        attachments: usize,
        allowance: &mut Allowance,
        notes: &mut Vec<String>,
    ) -> Vec<Content> {
        let at_hand =
            self.at_hand.iter().filter(|file| file.among == attachments).find_map(|file| {
                let (_, input) = file.original.as_ref().filter(|(hash, _)| *hash == media.hash)?;
                Some((input.clone().with_name(&media.name), file.fitted.clone()))
            });
        let rendered = async {
            let (input, fitted) = match at_hand {
                Some((input, fitted)) => (input, fitted?),
                None => {
                    let input = self.engine.original(self.owner, media).await?;
                    let fitted = self.fit(&input, attachments, true).await?;
                    (input, fitted)
                }
            };
            self.attachment(&input, fitted, attachments, allowance, notes).await
        };
        rendered.await.unwrap_or_else(|error| {
            notes.push(format!("{} (sent earlier) was left out: {error}", media.name));
            vec![missing(&media.name, &error.to_string())]
        })
    }
}

fn contents(name: &str, fitted: Fitted) -> Result<Vec<Content>, MediaError> {
    let (mut contents, tokens) = (Vec::new(), fitted.file_tokens);
    for part in fitted.parts {
        contents.push(match part {
            FittedPart::Text { role, text, .. } => Content::Text(match role {
                TextRole::Label => text,
                TextRole::Transcript => quoted("transcript", Some(name), &text),
                TextRole::Description => quoted("image_description", Some(name), &text),
                TextRole::Ocr => quoted("image_text", Some(name), &text),
                _ => quoted("document", Some(name), &text),
            }),
            FittedPart::File { kind: Kind::Image, format, source, .. } => {
                Content::Image { mime: format.mime().into(), data: source.bytes()? }
            }
            FittedPart::File { format, source, .. } => Content::File {
                mime: format.mime().into(),
                name: name.to_owned(),
                data: source.bytes()?,
                tokens,
            },
            _ => return Err(MediaError::Unsupported("a prompt cannot carry it".into())),
        });
    }
    let losses = fitted
        .notes
        .iter()
        .filter(|note| note.is_loss)
        .map(|note| note.text.as_str())
        .collect::<Vec<_>>();
    if !losses.is_empty() {
        contents.push(Content::Text(quoted("attachment_note", Some(name), &losses.join("; "))));
    }
    Ok(contents)
}

/// Tells the model that a file was meant to be here, so that it does not guess at its content.
pub(crate) fn missing(name: &str, reason: &str) -> Content {
    Content::Text(quoted("attachment_note", Some(name), &format!("not included: {reason}")))
}

/// A part that needs no fitting.
pub(crate) fn plain(part: &Part) -> Option<Content> {
    Some(match part.clone() {
        Part::Text { text } if !text.trim().is_empty() => Content::Text(text),
        Part::Refused { name, reason } => missing(&name, &reason),
        Part::ToolCall { id, name, arguments } => Content::ToolCall { id, name, arguments },
        Part::ToolResult { call_id, text, is_error } => {
            Content::ToolResult { call_id, text, is_error }
        }
        Part::Opaque { provider, data } => Content::Opaque { model: provider, data },
        _ => return None,
    })
}

/// What a chat template adds around each message.
const TOKENS_A_MESSAGE: u32 = 4;

pub(crate) fn cost(contents: &[Content], profile: &ModelProfile) -> u32 {
    let each = contents.iter().map(|content| match content {
        Content::Text(text) | Content::Aside(text) | Content::ToolResult { text, .. } => {
            tokens::estimate(text)
        }
        Content::ToolCall { name, arguments, .. } => {
            tokens::estimate(name) + tokens::estimate(arguments) + 8
        }
        Content::Image { .. } => profile.image_tokens,
        Content::File { tokens, .. } => *tokens,
        Content::Opaque { .. } => 0,
    });
    each.fold(TOKENS_A_MESSAGE, u32::saturating_add)
}
