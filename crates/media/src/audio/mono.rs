//! Mixes channels into one.

/// Some microphones and cables invert one channel, and the usual sum of the two is then silence.
#[derive(Default)]
pub(super) struct Mixer {
    /// The recent energy of the two channels' sum, and of their difference.
    sum: f32,
    difference: f32,
}

/// What is left of the energy after one frame. It halves in about 7,000 frames.
const DECAY: f32 = 0.9999;
const CANCELLING: f32 = 4.0;

impl Mixer {
    pub(super) fn mix(&mut self, interleaved: &[f32], channels: usize, mono: &mut Vec<f32>) {
        if channels != 2 {
            let frames = interleaved.chunks(channels.max(1));
            return mono.extend(frames.map(|frame| frame.iter().sum::<f32>() / frame.len() as f32));
        }
        for block in interleaved.as_chunks::<2>().0.chunks(1024) {
            for [left, right] in block {
                self.sum = self.sum * DECAY + (left + right).powi(2);
                self.difference = self.difference * DECAY + (left - right).powi(2);
            }
            let sign = if self.difference > CANCELLING * self.sum { -1.0 } else { 1.0 };
            mono.extend(block.iter().map(|[left, right]| (left + sign * right) / 2.0));
        }
    }
}
