//! Facts from ffprobe. Lengths are measured from the packets, which decodes nothing.

use serde::Deserialize;

use super::{Ffmpeg, demuxer};
use crate::error::Result;
use crate::facts::{AudioFacts, Facts, Frame, Hdr, VideoFacts};
use crate::threads::blocking;
use crate::{Format, MediaError, Resolution, Source};

/// Slow motion has 240 frames a second; this leaves room for that and several sound tracks.
const MAX_PACKETS_PER_SEC: u64 = 600;
const ENTRIES: &str = "stream=index,codec_type,codec_name,width,height,sample_aspect_ratio,\
                       color_transfer,channels:stream_disposition=attached_pic:stream_side_data=rotation:\
                       format=duration:packet=stream_index,pts_time,dts_time,duration_time,flags";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    streams: Vec<Stream>,
    packets: Vec<Packet>,
    format: Container,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stream {
    index: u32,
    codec_type: String,
    codec_name: String,
    width: u32,
    height: u32,
    sample_aspect_ratio: String,
    color_transfer: String,
    channels: u32,
    disposition: Disposition,
    side_data_list: Vec<SideData>,
}

#[derive(Default, Deserialize)]
struct Disposition {
    attached_pic: u8,
}

#[derive(Deserialize)]
struct SideData {
    rotation: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Container {
    duration: Option<String>,
}

#[derive(Deserialize)]
struct Packet {
    stream_index: u32,
    pts_time: Option<String>,
    dts_time: Option<String>,
    duration_time: Option<String>,
    flags: String,
}

fn secs(text: Option<&String>) -> Option<f64> {
    text?.parse().ok().filter(|secs: &f64| secs.is_finite())
}

impl Packet {
    fn frame(&self) -> Frame {
        let time = secs(self.pts_time.as_ref()).or(secs(self.dts_time.as_ref()));
        Frame {
            time: time.unwrap_or(0.0),
            is_key: self.flags.contains('K'),
            shown: time.is_some() && !self.flags.contains('D'),
        }
    }
}

impl Ffmpeg {
    /// Reads no more packets than a file of `max_secs` could have.
    pub(crate) async fn probe(
        &self,
        format: Format,
        source: &Source,
        max_secs: u32,
    ) -> Result<Facts> {
        let max_packets =
            (u64::from(max_secs) * MAX_PACKETS_PER_SEC).clamp(20_000, i32::MAX as u64);
        let options = [
            "-of",
            "json=compact=1",
            "-show_entries",
            ENTRIES,
            "-read_intervals",
            &format!("%+#{max_packets}"),
        ];
        let run = self.open("ffprobe", format, demuxer(format), source, &options).await?;
        let output = self.finish(run).await?;
        // The report lists every packet, so it can be megabytes long.
        let report: Report = blocking(move || {
            serde_json::from_slice(&output).map_err(|error| MediaError::damaged(format, error))
        })
        .await?;

        let first = |kind: &str| {
            report
                .streams
                .iter()
                .find(|stream| stream.codec_type == kind && stream.disposition.attached_pic == 0)
        };
        let video = first("video").filter(|_| format.kind() == damda_core::Kind::Video);
        let audio = first("audio");
        let declared = secs(report.format.duration.as_ref()).unwrap_or(0.0);
        let mut measured =
            video.iter().chain(&audio).map(|stream| report.length_of(stream)).fold(0.0, f64::max);
        if report.packets.len() as u64 >= max_packets {
            measured = measured.max(declared);
            if measured <= f64::from(max_secs) {
                return Err(MediaError::over("its number of frames", max_packets.to_string()));
            }
        }
        match (video, audio) {
            (Some(video), _) => {
                let frames: Vec<Frame> = report.packets_of(video).map(Packet::frame).collect();
                if !frames.iter().any(|frame| frame.shown) {
                    return Err(MediaError::damaged(format, "it holds no frames"));
                }
                let rotation =
                    video.side_data_list.iter().find_map(|data| data.rotation).unwrap_or(0.0);
                Ok(Facts::Video(VideoFacts {
                    secs: measured,
                    size: video.size(),
                    turns: (-rotation / 90.0).round().rem_euclid(4.0) as u8,
                    hdr: match video.color_transfer.as_str() {
                        "smpte2084" => Some(Hdr::Pq),
                        "arib-std-b67" => Some(Hdr::Hlg),
                        _ => None,
                    },
                    codec: video.codec_name.clone(),
                    audio_codec: audio.map(|audio| audio.codec_name.clone()),
                    cut_off: declared > measured + frames[0].time.max(0.0) + 1.0,
                    frames,
                }))
            }
            (None, Some(audio)) if measured > 0.0 => {
                let usual_codec = matches!(format, Format::Amr | Format::AmrWb);
                Ok(Facts::Audio(AudioFacts {
                    secs: measured,
                    channels: audio.channels,
                    usual_codec,
                }))
            }
            _ => Err(MediaError::damaged(format, "it holds neither pictures nor sound")),
        }
    }
}

impl Report {
    fn packets_of(&self, stream: &Stream) -> impl Iterator<Item = &Packet> {
        let index = stream.index;
        self.packets.iter().filter(move |packet| packet.stream_index == index)
    }

    fn length_of(&self, stream: &Stream) -> f64 {
        let mut start = f64::MAX;
        let mut end = f64::MIN;
        for (packet, frame) in self
            .packets_of(stream)
            .map(|packet| (packet, packet.frame()))
            .filter(|(_, frame)| frame.shown)
        {
            start = start.min(frame.time);
            end = end.max(frame.time + secs(packet.duration_time.as_ref()).unwrap_or(0.0));
        }
        (end - start).max(0.0)
    }
}

impl Stream {
    /// With square pixels.
    fn size(&self) -> Resolution {
        let ratio = self.sample_aspect_ratio.split_once(':').and_then(|(across, down)| {
            Some(across.parse::<f64>().ok()? / down.parse::<f64>().ok()?)
        });
        let ratio = ratio.filter(|ratio| (0.25..=4.0).contains(ratio)).unwrap_or(1.0);
        Resolution::new((f64::from(self.width) * ratio).round() as u32, self.height)
    }
}
