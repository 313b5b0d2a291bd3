//! Mono 16-bit WAV files.

use bytes::Bytes;

use crate::SPEECH_SAMPLE_RATE;

/// From samples between -1 and 1, at the speech models' rate.
pub fn from_speech(samples: &[f32]) -> Bytes {
    let pcm: Vec<u8> =
        samples.iter().flat_map(|sample| ((sample * 32767.0) as i16).to_le_bytes()).collect();
    from_pcm(&pcm, SPEECH_SAMPLE_RATE)
}

/// From little-endian samples, `rate` of them a second.
pub fn from_pcm(pcm: &[u8], rate: u32) -> Bytes {
    let size = pcm.len() as u32;
    let header = [
        *b"RIFF",
        size.saturating_add(36).to_le_bytes(),
        *b"WAVE",
        *b"fmt ",
        16u32.to_le_bytes(),
        // Integer samples, one channel; rate; bytes a second; bytes a frame, bits a sample.
        [1, 0, 1, 0],
        rate.to_le_bytes(),
        rate.saturating_mul(2).to_le_bytes(),
        [2, 0, 16, 0],
        *b"data",
        size.to_le_bytes(),
    ];
    [header.as_flattened(), pcm].concat().into()
}

/// The samples of a file of that form, if it has this rate.
pub fn pcm(wav: &Bytes, rate: u32) -> Option<Bytes> {
    let expected = from_pcm(&[], rate);
    let mut is_expected = false;
    let mut at = 12;
    loop {
        let (name, size) = wav.get(at..at + 8)?.split_at(4);
        let start = at + 8;
        let size = u32::from_le_bytes(size.try_into().ok()?) as usize;
        match name {
            b"fmt " => is_expected = wav.get(start..start + 16) == expected.get(20..36),
            // A streamed file gives the largest size that there is.
            b"data" => {
                return is_expected
                    .then(|| wav.slice(start..wav.len().min(start.saturating_add(size))));
            }
            _ => {}
        }
        at = start.checked_add(size)?.checked_add(size % 2)?;
    }
}
