//! Takes in a new message's attachments: each is checked by fitting it, and the sound ones are
//! kept.

use damda_core::{ContentHash, MediaRef, OwnerId, Part};
use damda_media::{Fitted, Input, MediaError};
use damda_store::StoreError;

use crate::error::Result;
use crate::render::Renderer;
use crate::{AttachmentReport, Engine, Listener, Report};

/// A file that came with a message, or why it could not be got.
#[derive(Debug, Clone)]
pub struct Attachment {
    /// The file's name.
    pub name: String,
    /// The file.
    pub input: Result<Input, MediaError>,
}

/// An attachment after checking.
pub(crate) struct Admitted {
    pub(crate) part: Part,
    /// The original, if it is to be kept.
    pub(crate) input: Option<Input>,
    pub(crate) fitted: Result<Fitted, MediaError>,
}

/// Failures that installing FFmpeg or fixing a model would end, so the original is worth keeping.
pub(crate) fn may_pass(error: &MediaError) -> bool {
    matches!(
        error,
        MediaError::Model(_) | MediaError::NeedsFfmpeg(_) | MediaError::DoesNotFit { .. }
    )
}

pub(crate) async fn admit(
    renderer: &Renderer<'_>,
    attachments: &[Attachment],
    report: &mut Report,
    listener: &mut dyn Listener,
) -> Vec<Admitted> {
    let mut admitted = Vec::new();
    for Attachment { name, input } in attachments {
        let mut entry = AttachmentReport { name: name.clone(), ..AttachmentReport::default() };
        let identified = identify(renderer, name, input.clone()).await;
        let fitted = match &identified {
            Ok((media, input)) => {
                entry.detected = Some(media.mime.clone());
                renderer.fit(input, attachments.len(), true).await
            }
            Err(error) => Err(error.clone()),
        };
        tell(&mut entry, &fitted, listener);
        let kept = identified.ok().filter(|_| fitted.as_ref().err().is_none_or(may_pass));
        let refused = || Part::Refused {
            name: name.clone(),
            reason: entry.error.clone().unwrap_or_default(),
        };
        let (part, input) = kept
            .map_or_else(|| (refused(), None), |(media, input)| (Part::Media(media), Some(input)));
        admitted.push(Admitted { part, input, fitted });
        report.attachments.push(entry);
    }
    admitted
}

/// Fits the same attachments to another model, or to what this one turned out to take.
pub(crate) async fn refit(
    renderer: &Renderer<'_>,
    admitted: &mut [Admitted],
    report: &mut Report,
    listener: &mut dyn Listener,
) {
    let count = admitted.len();
    for (attachment, entry) in admitted.iter_mut().zip(&mut report.attachments) {
        if let Some(input) = &attachment.input {
            attachment.fitted = renderer.fit(input, count, true).await;
            tell(entry, &attachment.fitted, listener);
        }
    }
}

/// Puts the outcome in the report, and tells the person of any loss that is new.
fn tell(
    entry: &mut AttachmentReport,
    fitted: &Result<Fitted, MediaError>,
    listener: &mut dyn Listener,
) {
    let (notes, error) = (
        fitted.iter().flat_map(|fitted| &fitted.notes),
        fitted.as_ref().err().map(ToString::to_string),
    );
    let losses = notes
        .clone()
        .filter(|note| note.is_loss && !entry.actions.contains(&note.text))
        .map(|note| &note.text);
    for loss in losses.chain(error.as_ref().filter(|_| error != entry.error)) {
        listener.notice(&format!("{}: {loss}", entry.name));
    }
    (entry.actions, entry.error) = (notes.map(ToString::to_string).collect(), error);
}

async fn identify(
    renderer: &Renderer<'_>,
    name: &str,
    input: Result<Input, MediaError>,
) -> Result<(MediaRef, Input), MediaError> {
    let input = input?.with_owner(renderer.owner.clone());
    let format = renderer.engine.media.detect(&input).await?;
    let reader = input.source().reader()?;
    let hash = tokio::task::spawn_blocking(|| ContentHash::of_reader(reader))
        .await
        .map_err(std::io::Error::from)??;
    Ok((MediaRef::new(name, format.mime(), hash, input.source().size()), input.with_hash(hash)))
}

impl Engine {
    pub(crate) async fn original(
        &self,
        owner: &OwnerId,
        media: &MediaRef,
    ) -> Result<Input, MediaError> {
        let path = self
            .files
            .local_path(owner, media.hash)
            .await
            .map_err(|error| MediaError::Io(error.to_string()))?;
        Ok(Input::from_path(path)?
            .with_name(&media.name)
            .with_content_type(&media.mime)
            .with_owner(owner.clone())
            .with_hash(media.hash))
    }

    pub(crate) async fn keep_originals(
        &self,
        owner: &OwnerId,
        admitted: &mut [Admitted],
    ) -> Result<()> {
        for Admitted { part, input, .. } in admitted {
            if let (Part::Media(media), Some(input)) = (part, input) {
                let reader = input
                    .source()
                    .reader()
                    .map_err(|cause| StoreError::File { path: input.name().into(), cause })?;
                // The file may have changed since it was checked; history must point to what is
                // stored.
                media.hash = self.files.put(owner, reader).await?;
            }
        }
        Ok(())
    }
}
