//! Tone mapping. Shown as if it were sRGB, a picture with a high dynamic range looks grey and pale.

use rayon::prelude::*;

use crate::facts::Hdr;

/// The brightness of paper in an HDR picture, by ITU-R BT.2408.
const WHITE_NITS: f32 = 203.0;
/// Up to this share of white, brightness is kept. Everything above is pressed into the rest.
const KNEE: f32 = 0.6;
const BT2020_TO_SRGB: [[f32; 3]; 3] =
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];
const LINEAR_STEPS: usize = 4096;

impl Hdr {
    /// By its number in ITU-T H.273.
    pub(super) fn from_code(transfer: u16) -> Option<Self> {
        match transfer {
            16 => Some(Self::Pq),
            18 => Some(Self::Hlg),
            _ => None,
        }
    }

    fn nits(self, signal: f32) -> f32 {
        match self {
            Self::Pq => {
                let power = signal.powf(1.0 / 78.84375);
                let ratio = (power - 0.835_937_5).max(0.0) / (18.851_562 - 18.6875 * power);
                10_000.0 * ratio.powf(1.0 / 0.159_301_76)
            }
            Self::Hlg if signal <= 0.5 => 1000.0 * (signal * signal / 3.0).powf(1.2),
            Self::Hlg => {
                let scene = (((signal - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0;
                1000.0 * scene.powf(1.2)
            }
        }
    }

    pub(super) fn to_srgb(self, rgba: &mut [u8]) {
        let linear: [f32; 256] =
            std::array::from_fn(|code| self.nits(code as f32 / 255.0) / WHITE_NITS);
        let encoded: [u8; LINEAR_STEPS] =
            std::array::from_fn(|step| srgb_code(step as f32 / (LINEAR_STEPS - 1) as f32));
        rgba.par_chunks_mut(1 << 18).for_each(|chunk| {
            for pixel in chunk.as_chunks_mut::<4>().0 {
                let [red, green, blue] =
                    [0, 1, 2].map(|channel| linear[usize::from(pixel[channel])]);
                let colour = BT2020_TO_SRGB
                    .map(|row| (row[0] * red + row[1] * green + row[2] * blue).max(0.0));
                // One factor for all three channels keeps the hue.
                let factor = compression(colour[0].max(colour[1]).max(colour[2]));
                for (channel, light) in pixel.iter_mut().zip(colour) {
                    *channel =
                        encoded[((light * factor).min(1.0) * (LINEAR_STEPS - 1) as f32) as usize];
                }
            }
        });
    }
}

fn compression(light: f32) -> f32 {
    let over = light - KNEE;
    if over <= 0.0 { 1.0 } else { (KNEE + (1.0 - KNEE) * over / (over + 1.0 - KNEE)) / light }
}

fn srgb_code(light: f32) -> u8 {
    let signal =
        if light <= 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    (signal * 255.0).round() as u8
}
