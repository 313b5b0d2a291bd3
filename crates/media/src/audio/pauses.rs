//! Splits speech at its pauses, and leaves out stretches of silence.

use std::ops::Range;

use damda_core::SPEECH_SAMPLE_RATE;

/// Loudness is measured over 20 ms.
const STEP: usize = SPEECH_SAMPLE_RATE as usize / 50;
/// A pause is judged over 300 ms, which is longer than the gaps inside a word.
const PAUSE_STEPS: usize = 15;
/// The mean square of a sound at -60 dB; whispering into a phone is well above it.
const SILENCE: f32 = 1e-6;
/// Speech rises and falls by far more than this power ratio; hum, hiss and tones do not.
const STEADY: f32 = 3.0;

/// The length of the first piece of at most `max_secs`.
pub(super) fn first_piece(samples: &[f32], max_secs: u32) -> usize {
    let longest = max_secs as usize * 50;
    if samples.len() <= longest * STEP {
        return samples.len();
    }
    let power = power(samples);
    // Cut at the quietest moment of the latter part, or the latest of several equal ones. A short
    // piece needs a larger share of its length to be sure of a pause.
    let earliest = if max_secs < 20 { longest / 4 } else { longest * 2 / 3 };
    let candidates = (earliest..=longest - PAUSE_STEPS).rev();
    let loudness = |at: &usize| power[*at..at + PAUSE_STEPS].iter().sum::<f32>();
    let quietest = candidates.min_by(|a, b| loudness(a).total_cmp(&loudness(b)));
    quietest.map_or(longest, |at| at + PAUSE_STEPS / 2) * STEP
}

/// The samples from the first sound to the last, if the piece may hold speech.
pub(crate) fn speech_in(samples: &[f32]) -> Option<Range<usize>> {
    let power = power(samples);
    let mut sorted = power.clone();
    sorted.sort_by(f32::total_cmp);
    // The loudest 100 ms are skipped since they may be a click, and the quietest tenth since it may
    // be a fade.
    let loud = *sorted.iter().rev().nth(5)?;
    let floor = SILENCE.max(STEADY * sorted[sorted.len() / 10]);
    if loud <= floor {
        return None;
    }
    let is_sound = |power: &f32| *power > floor.min(loud / 100.0).max(loud / 1000.0);
    let first = power.iter().position(is_sound)?;
    let last = power.iter().rposition(is_sound)?;
    Some(first * STEP..((last + 1) * STEP).min(samples.len()))
}

fn power(samples: &[f32]) -> Vec<f32> {
    samples.chunks(STEP).map(variance).collect()
}

/// Measures power around the mean, so that a constant offset counts as silence.
fn variance(samples: &[f32]) -> f32 {
    let mean = samples.iter().sum::<f32>() / samples.len() as f32;
    samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f32>() / samples.len() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: usize = SPEECH_SAMPLE_RATE as usize;

    fn split(samples: &[f32], max_secs: u32) -> Vec<Range<usize>> {
        let mut pieces = Vec::new();
        let mut start = 0;
        while start < samples.len() {
            let end = start + first_piece(&samples[start..], max_secs);
            pieces.extend(speech_in(&samples[start..end]).map(|_| start..end));
            start = end;
        }
        pieces
    }

    /// Bursts like syllables, with a half-second pause at each of `pauses`.
    fn talk(secs: usize, pauses: &[usize]) -> Vec<f32> {
        let sample = |at: usize| {
            let paused =
                pauses.iter().any(|pause| (pause * RATE..pause * RATE + RATE / 2).contains(&at));
            if paused { 0.0 } else { (at as f32 * 0.1).sin() * (at as f32 * 0.001).sin() * 0.3 }
        };
        (0..secs * RATE).map(sample).collect()
    }

    #[test]
    fn long_speech_is_cut_inside_pauses_and_nothing_is_lost() {
        let samples = talk(70, &[10, 26, 51]);
        let pieces = split(&samples, 30);
        assert_eq!(pieces.iter().map(|piece| piece.end / RATE).collect::<Vec<_>>(), [26, 51, 70]);
        assert_eq!(pieces.iter().map(Range::len).sum::<usize>(), samples.len());
        assert!(pieces[..2].iter().all(|piece| samples[piece.end] == 0.0));
    }

    #[test]
    fn speech_without_pauses_still_keeps_to_the_limit() {
        assert!(split(&talk(100, &[]), 30).iter().all(|piece| piece.len() <= 30 * RATE));
    }

    #[test]
    fn silence_hiss_and_tones_hold_no_speech() {
        let mut random = fastrand::Rng::with_seed(3);
        let hiss: Vec<f32> = (0..5 * RATE).map(|_| random.f32() * 0.2 - 0.1).collect();
        let tone: Vec<f32> = (0..5 * RATE).map(|at| (at as f32 * 0.17).sin()).collect();
        for sound in [vec![], vec![0.0; 40 * RATE], vec![0.4; RATE], hiss, tone] {
            assert!(split(&sound, 30).is_empty());
        }
    }
}
