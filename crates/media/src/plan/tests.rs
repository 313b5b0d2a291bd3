use damda_core::Accepts;

use super::*;
use crate::Format;
use crate::facts::{AudioFacts, Frame, ImageFacts, VideoFacts};
use crate::{Resolution, Settings, targets};

fn plan_for(accepts: &Accepts, settings: &Settings, format: Format, facts: &Facts) -> Result<Plan> {
    plan(
        &PlanContext {
            format,
            bytes: 1_000_000,
            accepts,
            settings,
            describer: None,
            has_ffmpeg: true,
            has_ocr: false,
        },
        facts,
    )
}

fn image_plan(format: Format, width: u32, height: u32) -> ImagePlan {
    let facts = Facts::Image(ImageFacts {
        plain: true,
        ..ImageFacts::still(Resolution::new(width, height))
    });
    match plan_for(&targets::provider("bedrock").unwrap(), &Settings::default(), format, &facts) {
        Ok(Plan::Image(plan)) => plan,
        other => panic!("{other:?}"),
    }
}

fn video(secs: u32, frames_per_key: u32) -> VideoFacts {
    let frame = |index: u32| Frame {
        time: f64::from(index) / 25.0,
        is_key: index.is_multiple_of(frames_per_key),
        shown: true,
    };
    VideoFacts {
        secs: secs.into(),
        size: Resolution::new(1920, 1080),
        turns: 0,
        hdr: None,
        codec: "h264".into(),
        audio_codec: None,
        frames: (0..secs * 25).map(frame).collect(),
        cut_off: false,
    }
}

#[test]
fn format_and_size_are_separate_checks() {
    assert!(image_plan(Format::Jpeg, 800, 600).keep_coding);
    assert!(!image_plan(Format::Jpeg, 4000, 3000).keep_coding);
    assert!(!image_plan(Format::Heic, 800, 600).keep_coding);
}

#[test]
fn only_a_picture_that_would_become_illegible_is_cut_up() {
    assert_eq!(image_plan(Format::Png, 1080, 2400).strips, 1);
    assert_eq!(image_plan(Format::Png, 300, 1500).strips, 1);
    assert_eq!(image_plan(Format::Png, 1080, 12_000).strips, 5);
}

#[test]
fn any_size_is_fitted_within_every_bound() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let encoding = Encoding {
            bounds: Resolution::new(random.u32(1..3000), random.u32(1..3000)),
            max_pixels: random.u64(1..4_000_000),
            max_aspect_ratio: random.bool().then(|| random.u32(1..30)),
            ..image_plan(Format::Png, 1, 1).encoding
        };
        let size = Resolution::new(1 << random.u32(0..16), random.u32(1..60_000));
        let fitted = encoding.fit(size);
        let outer = encoding.padded(fitted);
        assert!(fitted.pixels() > 0 && fitted.width <= size.width && fitted.height <= size.height);
        assert!(
            outer.width <= encoding.bounds.width
                && outer.height <= encoding.bounds.height
                && outer.pixels() <= encoding.max_pixels
        );
    }
}

#[test]
fn frames_span_the_video_when_the_interval_would_not() {
    let picks = frames::choose(&video(120, 25), 5.0, 4);
    assert_eq!(picks.iter().map(|pick| pick.time).collect::<Vec<_>>(), [0.0, 40.0, 80.0, 119.0]);
    assert!(
        picks.iter().all(|pick| pick.needs.start() == pick.needs.end()),
        "keyframes decode alone"
    );
}

#[test]
fn one_keyframe_still_gives_a_frame_for_each_interval() {
    let picks = frames::choose(&video(18, 10_000), 5.0, 20);
    assert_eq!(picks.iter().map(|pick| pick.time).collect::<Vec<_>>(), [0.0, 5.0, 10.0, 15.0]);
    assert_eq!(picks[3].needs, 0..=375);
    assert_eq!(frames::choose(&video(1, 25), 5.0, 20).len(), 1);
}

#[test]
fn a_model_that_hears_gets_sound_only_when_native_input_is_on() {
    let gemini = targets::provider("gemini").unwrap();
    let mut settings = Settings::default();
    let facts = Facts::Audio(AudioFacts { secs: 9.0, channels: 1, usual_codec: true });
    assert_eq!(plan_for(&gemini, &settings, Format::Mp3, &facts), Ok(Plan::Transcribe));
    settings.audio.native_input = true;
    assert_eq!(plan_for(&gemini, &settings, Format::Mp3, &facts), Ok(Plan::Original(Kind::Audio)));
    assert_eq!(
        plan_for(&targets::provider("anthropic").unwrap(), &settings, Format::Mp3, &facts),
        Ok(Plan::Transcribe)
    );
}

#[test]
fn a_pdf_goes_whole_only_where_it_is_taken_and_affordable() {
    let mut accepts = targets::provider("anthropic").unwrap();
    let settings = Settings::default();
    accepts.max_text_tokens = Some(20_000);
    let whole = |pages, encrypted| {
        plan_for(&accepts, &settings, Format::Pdf, &Facts::Pdf { pages, needs_reading: encrypted })
            == Ok(Plan::Original(Kind::Document))
    };
    assert_eq!([whole(10, false), whole(11, false), whole(1, true)], [true, false, false]);
}
