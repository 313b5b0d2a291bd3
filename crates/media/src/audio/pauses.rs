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

/// The stretches that may hold speech, none longer than `max_secs`.
pub(crate) fn split(samples: &[f32], max_secs: u32) -> Vec<Range<usize>> {
    let power: Vec<f32> = samples.chunks(STEP).map(variance).collect();
    let longest = max_secs.max(2) as usize * 50;
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < power.len() {
        let mut end = power.len();
        if end - start > longest {
            // Cut at the quietest moment of the last third, or the latest of several equal ones.
            let candidates = (start + longest * 2 / 3..=start + longest - PAUSE_STEPS).rev();
            let loudness = |at: &usize| power[*at..at + PAUSE_STEPS].iter().sum::<f32>();
            let quietest = candidates.min_by(|a, b| loudness(a).total_cmp(&loudness(b)));
            end = quietest.map_or(start + longest, |at| at + PAUSE_STEPS / 2);
        }
        if may_hold_speech(&power[start..end]) {
            pieces.push(start * STEP..(end * STEP).min(samples.len()));
        }
        start = end;
    }
    pieces
}

/// Measures power around the mean, so that a constant offset counts as silence.
fn variance(samples: &[f32]) -> f32 {
    let mean = samples.iter().sum::<f32>() / samples.len() as f32;
    samples.iter().map(|sample| (sample - mean).powi(2)).sum::<f32>() / samples.len() as f32
}

fn may_hold_speech(power: &[f32]) -> bool {
    let mut sorted = power.to_vec();
    sorted.sort_by(f32::total_cmp);
    // The loudest 100 ms are skipped since they may be a click, and the quietest tenth since it may
    // be a fade.
    let Some(&loud) = sorted.iter().rev().nth(5) else { return false };
    loud > SILENCE && loud > STEADY * sorted[sorted.len() / 10]
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: usize = SPEECH_SAMPLE_RATE as usize;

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
