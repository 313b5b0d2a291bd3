//! The common sound formats, decoded in Rust.

use std::fs::File;
use std::io::Cursor;

use damda_core::SPEECH_SAMPLE_RATE;
use opus_rs::OpusDecoder;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream};
use symphonia::core::packet::Packet;

use super::mono::Mixer;
use super::resample::SpeechWriter;
use crate::error::Result;
use crate::facts::AudioFacts;
use crate::{Format, MediaError, Source};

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
    fn open(format: Format, source: &Source) -> Result<Self> {
        let source: Box<dyn MediaSource> = match source.path() {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(Cursor::new(source.bytes()?)),
        };
        let source = MediaSourceStream::new(source, Default::default());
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

pub(crate) fn probe(format: Format, source: &Source) -> Result<AudioFacts> {
    let mut stream = Stream::open(format, source)?;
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
    /// With its number of channels.
    Opus(Box<OpusDecoder>, usize),
    Other(Box<dyn AudioDecoder>),
}

impl Codec {
    fn of(stream: &Stream) -> Option<Self> {
        let channels = stream.channels().max(1) as usize;
        if stream.codec.codec == CODEC_ID_OPUS && channels <= 2 {
            let decoder = OpusDecoder::new(SPEECH_SAMPLE_RATE.cast_signed(), channels).ok()?;
            return Some(Self::Opus(Box::new(decoder), channels));
        }
        let codecs = symphonia::default::get_codecs();
        codecs.make_audio_decoder(&stream.codec, &Default::default()).ok().map(Self::Other)
    }

    /// Appends a packet's samples, mixed to mono, and gives their rate.
    fn decode(&mut self, packet: &Packet, mixer: &mut Mixer, mono: &mut Vec<f32>) -> Option<u32> {
        match self {
            Self::Opus(decoder, channels) => {
                let mut samples = [0.0; 2 * MAX_OPUS_FRAMES];
                let count = decoder.decode(&packet.data, MAX_OPUS_FRAMES, &mut samples).ok()?;
                mixer.mix(samples.get(..count * *channels)?, *channels, mono);
                Some(SPEECH_SAMPLE_RATE)
            }
            Self::Other(decoder) => {
                let buffer = decoder.decode(packet).ok()?;
                let mut samples = vec![0.0f32; buffer.samples_interleaved()];
                buffer.copy_to_slice_interleaved(&mut samples);
                mixer.mix(&samples, buffer.spec().channels().count(), mono);
                Some(buffer.spec().rate())
            }
        }
    }
}

/// Writes the sound to the file `into`, and gives whether some of it could not be decoded.
pub(crate) fn decode(
    format: Format,
    source: &Source,
    max_secs: u32,
    into: &Source,
) -> Result<bool> {
    let mut stream = Stream::open(format, source)?;
    let mut codec = Codec::of(&stream).ok_or_else(|| unsupported_codec(format))?;
    let path = into.path().ok_or_else(|| MediaError::decoder_failed("it was given no file"))?;
    let mut writer =
        SpeechWriter::new(File::options().write(true).open(path)?, SPEECH_SAMPLE_RATE)?;
    let mut mixer = Mixer::default();
    let mut mono = Vec::new();
    let mut secs = 0.0;
    let mut skipped = 0;
    while let Some(packet) = stream.next_packet() {
        mono.clear();
        let Some(rate) = codec.decode(&packet, &mut mixer, &mut mono) else {
            skipped += 1;
            continue;
        };
        if !(1_000..=384_000).contains(&rate) {
            return Err(MediaError::damaged(format, format!("it claims {rate} samples a second")));
        }
        if rate != writer.rate() {
            writer = SpeechWriter::new(writer.finish()?, rate)?;
        }
        writer.push(&mono)?;
        secs += mono.len() as f64 / f64::from(rate);
        // Timestamps can understate the length.
        if secs > f64::from(max_secs) + 2.0 {
            return Err(MediaError::over("its decoded length", format!("{max_secs} s")));
        }
    }
    if secs == 0.0 {
        return Err(MediaError::damaged(format, "none of its sound can be decoded"));
    }
    let rate = writer.rate();
    writer.finish()?;
    // Recorders that stream write the largest possible length, or none.
    let frames = stream
        .track
        .num_frames
        .filter(|_| stream.codec.sample_rate == Some(rate) && format != Format::Aac);
    let promised_secs = frames.map_or(0.0, |frames| frames as f64 / f64::from(rate));
    let is_short =
        promised_secs < f64::from(max_secs.max(3600)) && promised_secs > secs * 1.1 + 0.5;
    Ok(is_short
        || skipped > 2
        || (stream.cut_off && !matches!(format, Format::WebmAudio | Format::Wav)))
}
