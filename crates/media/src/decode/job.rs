//! Every step that parses a sender's bytes, as a value that can cross to another process.

use damda_core::Kind;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::facts::Facts;
use crate::image::heif;
use crate::plan::{Encoding, ImagePlan};
use crate::{Format, MediaError, Resolution, Source, audio, document, image};

/// Parsers of nested formats recurse, and a stack overflow ends the process.
const STACK_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    /// Gives `Facts`.
    Probe(Format, Source),
    /// Gives `Pictures`.
    Image(Format, Source, ImagePlan),
    /// Gives the colour `Av1Layer` and an optional alpha one.
    AvifLayers(Source),
    /// Gives `Pictures`.
    Avif { file: Source, colour: Source, alpha: Option<Source>, plan: ImagePlan },
    /// Gives an optional `Picture` for each frame.
    Frames { frames: Vec<Source>, size: Resolution, turns: u8, encoding: Encoding },
    /// Gives `DecodedAudio`.
    Sound { format: Format, source: Source, max_secs: u32 },
    /// Gives `Excerpt`.
    Text { format: Format, source: Source, max_tokens: u32 },
    /// Gives `PdfContent`, and whether the file is cut off.
    Pdf { source: Source, max_tokens: u32, encoding: Option<Encoding>, max_images: u32 },
    /// Gives `TextLayer`.
    PdfLines { source: Source, max_tokens: u32 },
    /// Gives a `Picture` for OCR.
    PdfPage { source: Source, number: u32 },
}

impl Job {
    /// The encoded `Result` of the job. A panic in a decoder becomes an error.
    pub(super) fn answer(self) -> Vec<u8> {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let outcome = thread.spawn(|| self.run()).map(std::thread::JoinHandle::join);
        let error = match outcome {
            Ok(Ok(Ok(answer))) => return answer,
            Ok(Ok(Err(error))) => error,
            Ok(Err(_panic)) => {
                MediaError::Decoder("failed on this file, which is probably damaged".into())
            }
            Err(error) => MediaError::decoder_failed(error),
        };
        encode(&Err::<(), _>(error))
    }

    fn run(self) -> Result<Vec<u8>> {
        match self {
            Self::Probe(format, source) => ok(match format.kind() {
                Kind::Image => Facts::Image(image::probe(format, &source.bytes()?)?),
                Kind::Audio => Facts::Audio(audio::probe(format, source.bytes()?)?),
                _ => document::probe(format, &source)?,
            }),
            Self::Image(format, source, plan) => ok(image::fit(format, &source.bytes()?, &plan)?),
            Self::AvifLayers(source) => ok(heif::avif_layers(&source.bytes()?)?),
            Self::Avif { file, colour, alpha, plan } => {
                let alpha = alpha.map(|alpha| alpha.bytes()).transpose()?;
                ok(image::finish(
                    heif::assemble_avif(&file.bytes()?, colour.bytes()?.into(), alpha.as_deref())?,
                    &plan,
                )?)
            }
            Self::Frames { frames, size, turns, encoding } => {
                ok(image::frames::fit(&frames, size, turns, &encoding)?)
            }
            Self::Sound { format, source, max_secs } => {
                ok(audio::decode(format, source.bytes()?, max_secs)?)
            }
            Self::Text { format, source, max_tokens } => {
                ok(document::read(format, &source.bytes()?, max_tokens)?)
            }
            Self::Pdf { source, max_tokens, encoding, max_images } => {
                let bytes = source.bytes()?;
                let cut_off = document::pdf::is_cut_off(&bytes);
                ok((
                    document::pdf::read(bytes, max_tokens, encoding.as_ref(), max_images)?,
                    cut_off,
                ))
            }
            Self::PdfLines { source, max_tokens } => {
                ok(document::pdf::text_layer(source.bytes()?, max_tokens)?)
            }
            Self::PdfPage { source, number } => {
                ok(document::pdf::draw_for_ocr(source.bytes()?, number)?)
            }
        }
    }
}

fn ok(value: impl Serialize) -> Result<Vec<u8>> {
    Ok(encode(&Ok::<_, MediaError>(value)))
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("plain data always encodes")
}
