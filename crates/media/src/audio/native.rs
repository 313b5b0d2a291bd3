//! The common sound formats, decoded in Rust.

use std::io::Cursor;

use bytes::Bytes;
use damda_core::SPEECH_SAMPLE_RATE;
use opus_rs::OpusDecoder;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler};
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::DecodedAudio;
use crate::error::Result;
use crate::facts::AudioFacts;
use crate::{Format, MediaError};

/// The longest Opus packet is 120 ms.
const MAX_OPUS_FRAMES: usize = SPEECH_SAMPLE_RATE as usize * 120 / 1000;

fn unsupported_codec(format: Format) -> MediaError {
    MediaError::NeedsFfmpeg(format!("the codec in this {format} file"))
}

struct Stream {
    reader: Box<dyn FormatReader>,
    track: Track,
    codec: AudioCodecParameters,
    cut_off: bool,
}

impl Stream {
    fn open(format: Format, bytes: Bytes) -> Result<Self> {
        let source = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
        let opened = symphonia::default::get_probe().probe(
            &Hint::new(),
            source,
            Default::default(),
            Default::default(),
        );
        let reader = opened.map_err(|error| match error {
            Error::Unsupported(what) if format == Format::Wav && what.starts_with("wav:") => {
                unsupported_codec(format)
            }
            other => MediaError::damaged(format, other),
        })?;
        let track = reader.default_track(TrackType::Audio).cloned();
        let codec = track.as_ref().and_then(|track| track.codec_params.as_ref()?.audio().cloned());
        let (track, codec) =
            track.zip(codec).ok_or_else(|| MediaError::damaged(format, "it has no sound track"))?;
        Ok(Self { reader, track, codec, cut_off: false })
    }

    fn next_packet(&mut self) -> Option<Packet> {
        loop {
            match self.reader.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => {}
                Ok(packet) => return packet,
                Err(_) => {
                    self.cut_off = true;
                    return None;
                }
            }
        }
    }

    fn secs(&self, ticks: u64) -> f64 {
        self.track.time_base.map_or(0.0, |base| {
            ticks as f64 * f64::from(base.numer.get()) / f64::from(base.denom.get())
        })
    }

    fn channels(&self) -> u32 {
        self.codec.channels.as_ref().map_or(1, |channels| channels.count() as u32)
    }
}

pub(crate) fn probe(format: Format, bytes: Bytes) -> Result<AudioFacts> {
    let mut stream = Stream::open(format, bytes)?;
    let mut first = None;
    let mut end = 0;
    while let Some(packet) = stream.next_packet() {
        let start = packet.pts.get().max(0).cast_unsigned();
        first.get_or_insert(start);
        end = end.max(start.saturating_add(packet.dur.get()));
    }
    let first = first.ok_or_else(|| MediaError::damaged(format, "it holds no sound"))?;
    let usual_codec = match format {
        Format::Ogg => stream.codec.codec == CODEC_ID_OPUS,
        Format::M4a => stream.codec.codec == CODEC_ID_AAC,
        _ => true,
    };
    Ok(AudioFacts { secs: stream.secs(end - first), channels: stream.channels(), usual_codec })
}

enum Codec {
    Opus(Box<OpusDecoder>),
    Other(Box<dyn AudioDecoder>),
}

impl Codec {
    /// Appends a packet's samples, mixed to mono, and gives their rate.
    fn decode(&mut self, packet: &Packet, mono: &mut Vec<f32>) -> Option<u32> {
        match self {
            Self::Opus(decoder) => {
                let mut samples = [0.0; 2 * MAX_OPUS_FRAMES];
                let count = decoder.decode(&packet.data, MAX_OPUS_FRAMES, &mut samples).ok()?;
                mono.extend(samples.get(..count)?);
                Some(SPEECH_SAMPLE_RATE)
            }
            Self::Other(decoder) => {
                let buffer = decoder.decode(packet).ok()?;
                let channels = buffer.spec().channels().count().max(1);
                let mut samples = vec![0.0f32; buffer.samples_interleaved()];
                buffer.copy_to_slice_interleaved(&mut samples);
                mono.extend(
                    samples
                        .chunks(channels)
                        .map(|frame| frame.iter().sum::<f32>() / channels as f32),
                );
                Some(buffer.spec().rate())
            }
        }
    }
}

pub(crate) fn decode(format: Format, bytes: Bytes, max_secs: u32) -> Result<DecodedAudio> {
    let mut stream = Stream::open(format, bytes)?;

    let mut codec = if stream.codec.codec == CODEC_ID_OPUS && stream.channels() <= 2 {
        Codec::Opus(Box::new(
            OpusDecoder::new(SPEECH_SAMPLE_RATE.cast_signed(), 1)
                .map_err(|_| unsupported_codec(format))?,
        ))
    } else {
        Codec::Other(
            symphonia::default::get_codecs()
                .make_audio_decoder(&stream.codec, &Default::default())
                .map_err(|_| unsupported_codec(format))?,
        )
    };
    let mut mono = Vec::new();
    let mut rate = 0;
    let mut skipped = 0;
    while let Some(packet) = stream.next_packet() {
        match codec.decode(&packet, &mut mono) {
            Some(decoded @ 1_000..=384_000) => rate = decoded,
            Some(odd) => {
                return Err(MediaError::damaged(
                    format,
                    format!("it claims {odd} samples a second"),
                ));
            }
            None => skipped += 1,
        }
        // Timestamps can understate the length.
        if mono.len() as u64 > u64::from(rate) * (u64::from(max_secs) + 2) {
            return Err(MediaError::over("its decoded length", format!("{max_secs} s")));
        }
    }
    if mono.is_empty() {
        return Err(MediaError::damaged(format, "none of its sound can be decoded"));
    }
    // Recorders that stream write the largest possible length, or none.
    let promised = stream
        .track
        .num_frames
        .filter(|_| stream.codec.sample_rate == Some(rate) && format != Format::Aac);
    let short = promised.is_some_and(|frames| {
        frames < u64::from(rate) * 3600
            && frames > mono.len() as u64 * 11 / 10 + u64::from(rate / 2)
    });
    let damaged = short
        || skipped > 2
        || (stream.cut_off && !matches!(format, Format::WebmAudio | Format::Wav));
    Ok(DecodedAudio {
        raw: resample(format, mono, rate)?.iter().flat_map(|sample| sample.to_le_bytes()).collect(),
        damaged,
    })
}

fn resample(format: Format, mono: Vec<f32>, rate: u32) -> Result<Vec<f32>> {
    if rate == SPEECH_SAMPLE_RATE {
        return Ok(mono);
    }
    let convert = || -> Result<_, Box<dyn std::error::Error>> {
        let mut resampler =
            Fft::<f32>::new(rate as usize, SPEECH_SAMPLE_RATE as usize, 1024, 1, FixedSync::Both)?;
        Ok(resampler
            .process_all(&InterleavedSlice::new(&mono, 1, mono.len())?, mono.len(), None)?
            .take_data())
    };
    convert().map_err(|error| MediaError::damaged(format, error))
}
