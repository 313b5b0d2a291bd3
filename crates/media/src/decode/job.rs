//! Every step that parses a sender's bytes, as a value that can cross to another process.

use damda_core::Kind;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::document::Markup;
use crate::error::Result;
use crate::facts::{Facts, Hdr};
use crate::image::heif;
use crate::plan::{Encoding, ImagePlan};
use crate::sandbox::Sandbox;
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
    Frames {
        frames: Vec<Source>,
        size: Resolution,
        turns: u8,
        hdr: Option<Hdr>,
        encoding: Encoding,
    },
    /// Writes mono `DecodedAudio` to the file `into`, and gives whether the original is damaged.
    Sound { format: Format, source: Source, max_secs: u32, into: Source },
    /// Gives `Content`.
    Document { format: Format, source: Source, markup: Markup, max_pages: u32 },
    /// Gives a `Result<Picture>` for each of a document's pictures.
    Figures { pictures: Vec<(Format, Source)>, encoding: Encoding },
    /// Gives a `PageLines` for each page that is not blank.
    PdfLines(Source),
    /// Gives a `Picture` for each page.
    PdfPages { source: Source, numbers: Vec<u32>, encoding: Encoding },
    /// Gives what the sandbox leaves open, if anything.
    Confinement,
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
                Kind::Audio => Facts::Audio(audio::probe(format, &source)?),
                _ => document::pdf::probe(source.bytes()?)?,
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
            Self::Frames { frames, size, turns, hdr, encoding } => {
                ok(image::frames::fit(&frames, size, turns, hdr, &encoding)?)
            }
            Self::Sound { format, source, max_secs, into } => {
                ok(audio::decode(format, &source, max_secs, &into)?)
            }
            Self::Document { format, source, markup, max_pages } => {
                ok(document::read(format, source.bytes()?, markup, max_pages)?)
            }
            Self::Figures { pictures, encoding } => {
                let fitted = pictures.par_iter().map(|(format, source)| {
                    image::fit_figure(*format, &source.bytes()?, &encoding)
                });
                ok(fitted.collect::<Vec<_>>())
            }
            Self::PdfLines(source) => ok(document::pdf::text_layer(source.bytes()?)?),
            Self::PdfPages { source, numbers, encoding } => {
                ok(document::pdf::draw(source.bytes()?, &numbers, &encoding)?)
            }
            Self::Confinement => ok(Sandbox::default().enter().err()),
        }
    }

    /// The files that it needs.
    pub(super) fn sandbox(&self) -> Sandbox {
        let mut sandbox = Sandbox::for_decoder();
        let inputs: Vec<&Source> = match self {
            Self::Probe(_, source)
            | Self::Image(_, source, _)
            | Self::AvifLayers(source)
            | Self::Document { source, .. }
            | Self::PdfLines(source)
            | Self::PdfPages { source, .. } => vec![source],
            Self::Avif { file, colour, alpha, .. } => {
                [file, colour].into_iter().chain(alpha).collect()
            }
            Self::Frames { frames, .. } => frames.iter().collect(),
            Self::Figures { pictures, .. } => pictures.iter().map(|(_, source)| source).collect(),
            Self::Sound { source, into, .. } => {
                sandbox.writable.extend(into.path().map(Into::into));
                vec![source]
            }
            Self::Confinement => Vec::new(),
        };
        sandbox.readable.extend(inputs.into_iter().filter_map(Source::path).map(Into::into));
        sandbox
    }

    /// How many times the usual deadline it may take. The usual one suits a file from a chat app.
    pub(super) fn deadline_factor(&self) -> u32 {
        match self {
            Self::Probe(_, source) => 1 + (source.size() / 200_000_000) as u32,
            Self::Sound { max_secs, .. } => 1 + max_secs / 1800,
            _ => 1,
        }
    }
}

fn ok(value: impl Serialize) -> Result<Vec<u8>> {
    Ok(encode(&Ok::<_, MediaError>(value)))
}

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("plain data always encodes")
}
