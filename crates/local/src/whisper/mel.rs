//! Whisper's input: a log-mel spectrogram of 30 seconds.

use damda_core::SPEECH_SAMPLE_RATE;
use realfft::RealFftPlanner;

pub(super) const WINDOW_SECS: u32 = 30;
pub(super) const SAMPLES: usize = (WINDOW_SECS * SPEECH_SAMPLE_RATE) as usize;
const FFT: usize = 400;
const HOP: usize = 160;
const SILENCE: f32 = 1e-10;

/// One row a frame, one column a filter. Shorter sound is padded with silence.
pub(super) fn spectrogram(samples: &[f32], filters: &[Vec<f32>]) -> Vec<f32> {
    let fft = RealFftPlanner::<f32>::new().plan_fft_forward(FFT);
    let hann: Vec<f32> =
        (0..FFT).map(|at| (std::f32::consts::PI * at as f32 / FFT as f32).sin().powi(2)).collect();
    let mut frame = fft.make_input_vec();
    let mut spectrum = fft.make_output_vec();
    // Each filter is zero but for a few bins.
    let band = |filter: &Vec<f32>| {
        let start = filter.iter().position(|&weight| weight != 0.0).unwrap_or(0);
        start..filter.iter().rposition(|&weight| weight != 0.0).map_or(start, |last| last + 1)
    };
    let bands: Vec<_> = filters.iter().map(band).collect();
    let mut mel = Vec::with_capacity(SAMPLES / HOP * filters.len());
    for centre in (0..SAMPLES.min(samples.len() + FFT)).step_by(HOP) {
        for (at, value) in frame.iter_mut().enumerate() {
            // Frames that overhang either end are reflected there.
            let index = (centre + at).abs_diff(FFT / 2);
            let index = index.min(2 * (SAMPLES - 1) - index);
            *value = samples.get(index).copied().unwrap_or(0.0) * hann[at];
        }
        fft.process(&mut frame, &mut spectrum).expect("the buffers come from the same plan");
        let power: Vec<f32> = spectrum.iter().map(|bin| bin.norm_sqr()).collect();
        mel.extend(filters.iter().zip(&bands).map(|(filter, band)| {
            filter[band.clone()]
                .iter()
                .zip(&power[band.start.min(power.len())..])
                .map(|(weight, power)| weight * power)
                .sum::<f32>()
                .max(SILENCE)
                .log10()
        }));
    }
    mel.resize(SAMPLES / HOP * filters.len(), SILENCE.log10());
    let floor = mel.iter().copied().fold(f32::MIN, f32::max) - 8.0;
    mel.iter().map(|value| (value.max(floor) + 4.0) / 4.0).collect()
}
