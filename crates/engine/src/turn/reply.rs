//! From a model's reply to a message, with its files checked, kept and fitted to the channel.

use bytes::Bytes;
use damda_core::{
    Accepts, Content, ContentHash, Finish, Kind, MediaRef, Message, Part, Reply, Role,
};
use damda_media::{Input, MediaError};

use super::result::GeneratedFile;
use crate::attachments::Fitter;
use crate::call::ModelCaller;
use crate::error::{Result, TurnError};
use crate::report::CutShort;

pub(super) async fn to_message(
    reply: Reply,
    model: &str,
    fitter: Fitter<'_>,
    channel: &Accepts,
    caller: &mut ModelCaller<'_>,
) -> Result<(Message, Vec<GeneratedFile>)> {
    let mut parts = Vec::new();
    let mut files = Vec::new();
    let mut notes = reply.notes;
    caller.report.citations = reply.citations;
    // Signed reasoning is needed only while a tool loop goes on.
    let calls_tool = reply.content.iter().any(|content| content.call_id().is_some());
    for content in reply.content {
        parts.push(match content {
            Content::Text(text) | Content::Aside(text) => Part::Text { text },
            Content::ToolCall { id, name, arguments } => Part::ToolCall { id, name, arguments },
            Content::ToolResult { call_id, text, is_error } => {
                Part::ToolResult { call_id, text, is_error }
            }
            Content::Reasoning(text) => Part::Reasoning { text },
            Content::Opaque { .. } if !calls_tool => continue,
            Content::Opaque { model, data } => Part::Opaque { provider: model, data },
            Content::Image { data, .. } | Content::File { data, .. } => {
                fitter.hold(ContentHash::of(&data)).await?;
                match Box::pin(check_file(data.clone(), fitter, channel)).await {
                    Ok(file) => {
                        if fitter.holds.is_some() {
                            let content = Box::new(std::io::Cursor::new(data));
                            fitter.attachments.put(fitter.owner, content).await?;
                        }
                        let part = Part::Media(file.media.clone());
                        files.push(file);
                        part
                    }
                    Err(error) => {
                        notes.push(format!("a file from {model} was left out: {error}"));
                        Part::Refused { name: "generated file".into(), reason: error.to_string() }
                    }
                }
            }
        });
    }
    let is_unusable = |part: &Part| matches!(part, Part::Refused { .. } | Part::Reasoning { .. });
    if let Some(Part::Refused { reason, .. }) = parts.first()
        && parts.iter().all(is_unusable)
    {
        return Err(TurnError::BadFile { model: model.to_owned(), problem: reason.clone() });
    }
    caller.report.cut_short = match reply.finish {
        Finish::Complete => None,
        Finish::Length => Some(CutShort::Length),
        Finish::Filtered => Some(CutShort::ContentFilter),
    };
    notes.extend(caller.report.cut_short.map(|cause| match cause {
        CutShort::Length => "the answer was cut off at the model's limit".into(),
        CutShort::ContentFilter => "the answer was stopped by the provider's content filter".into(),
    }));
    notes.into_iter().for_each(|note| caller.note(note));
    let mut message = Message::new(Role::Assistant, parts);
    message.usage = reply.usage;
    message.model = Some(model.to_owned());
    Ok((message, files))
}

/// The bytes decide what the file is, whatever the provider called it.
async fn check_file(
    data: Bytes,
    fitter: Fitter<'_>,
    channel: &Accepts,
) -> Result<GeneratedFile, MediaError> {
    let hash = ContentHash::of(&data);
    let size = data.len() as u64;
    let original = Input::from_bytes("", data).with_owner(fitter.owner.clone()).with_hash(hash);
    let format = fitter.media.detect(&original).await?;
    if format.kind() == Kind::Document {
        return Err(MediaError::Unsupported(format!("it is {format}, not a picture or a sound")));
    }
    let fitted = match fitter.media.fit(&original, channel).await {
        Ok(fitted) if fitted.notes.iter().any(|note| note.is_damage) => {
            return Err(MediaError::Damaged { format, cause: "it is cut off".into() });
        }
        fitted @ (Ok(_) | Err(MediaError::DoesNotFit { .. } | MediaError::NeedsFfmpeg(_))) => {
            fitted
        }
        Err(error) => return Err(error),
    };
    let name = format!("{}-{:.8}.{}", format.kind().as_str(), hash.to_string(), format.extension());
    Ok(GeneratedFile { media: MediaRef::new(name, format.mime(), hash, size), original, fitted })
}
