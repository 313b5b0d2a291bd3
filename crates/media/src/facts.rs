//! What a file's headers say: all that planning needs.

use serde::{Deserialize, Serialize};

use crate::Resolution;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Facts {
    Image(ImageFacts),
    Audio(AudioFacts),
    Video(VideoFacts),
    /// With `needs_reading`, a provider would refuse the file or miss a part of it.
    Pdf {
        pages: u32,
        needs_reading: bool,
    },
    Document,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ImageFacts {
    /// The upright size. If there are several pages, it is that of the largest.
    pub(crate) size: Resolution,
    pub(crate) pages: u32,
    pub(crate) animated: bool,
    /// Whether it can be sent as it is: upright, in sRGB, and in a coding that every decoder
    /// supports.
    pub(crate) plain: bool,
    /// More than eight bits a channel.
    pub(crate) deep: bool,
}

impl ImageFacts {
    /// One picture that has to be converted.
    pub(crate) fn still(size: Resolution) -> Self {
        Self { size, pages: 1, animated: false, plain: false, deep: false }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct AudioFacts {
    /// Measured from the packets, since headers may lack it or lie.
    pub(crate) secs: f64,
    pub(crate) channels: u32,
    /// Whether the codec is the one that receivers expect in this container.
    pub(crate) usual_codec: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct VideoFacts {
    pub(crate) secs: f64,
    /// The size in square pixels, before rotation.
    pub(crate) size: Resolution,
    /// Clockwise quarter turns that make it upright.
    pub(crate) turns: u8,
    pub(crate) hdr: Option<Hdr>,
    pub(crate) codec: String,
    pub(crate) audio_codec: Option<String>,
    /// Every frame, in the order stored.
    pub(crate) frames: Vec<Frame>,
    /// The file ends before its header says it does.
    pub(crate) cut_off: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Frame {
    /// The timestamp in seconds. A file's timestamps need not start at zero.
    pub(crate) time: f64,
    pub(crate) is_key: bool,
    /// False for frames that an edit trimmed but later ones depend on.
    pub(crate) shown: bool,
}

/// A transfer function of ITU-R BT.2100.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Hdr {
    Pq,
    Hlg,
}

impl VideoFacts {
    /// The time of the first frame shown.
    pub(crate) fn start(&self) -> f64 {
        self.frames
            .iter()
            .filter(|frame| frame.shown)
            .map(|frame| frame.time)
            .reduce(f64::min)
            .unwrap_or(0.0)
    }
}
