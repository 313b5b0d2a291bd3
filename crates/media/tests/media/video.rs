use std::sync::Arc;
use std::time::Duration;

use damda_media::*;

use crate::support::*;

/// Its brightness is eight times the second, so a frame shows when it was taken.
fn clock(name: &str, secs: u32, options: &str) -> Input {
    generated(
        name,
        &format!(
            "-f lavfi -i color=s=64x48:r=10:d={secs},format=gbrp,geq=r=8*T:g=8*T:b=8*T {options} \
             -sc_threshold 0 -pix_fmt yuv420p"
        ),
    )
}

/// Each frame's label in seconds, after checking that the picture is from that time.
fn times(fitted: &Fitted) -> Vec<u32> {
    let text = text(fitted);
    let labels: Vec<u32> = text
        .lines()
        .filter_map(|line| line.strip_prefix("[frame at 0:")?.trim_end_matches(']').parse().ok())
        .collect();
    assert_eq!(labels.len(), files(fitted).len());
    for (label, (_, frame)) in labels.iter().zip(files(fitted)) {
        let shown = f32::from(quarters(&frame)[0][1]) / 8.0;
        assert!((shown - *label as f32).abs() <= 1.0, "the frame labelled {label} is from {shown}");
    }
    labels
}

#[tokio::test]
async fn frames_span_the_video_whatever_its_keyframes() {
    let codings = [
        ("dense.mp4", "-g 10"),
        ("single.mp4", "-g 9999"),
        ("open.mov", "-c:v libx265 -x265-params log-level=none:keyint=100:scenecut=0"),
        ("live.webm", "-c:v libvpx -g 9999 -live 1"),
        ("late.mkv", "-g 70 -output_ts_offset 90"),
    ];
    for (name, options) in codings {
        let fitted = media().fit(&clock(name, 30, options), &model()).await.unwrap();
        let times = times(&fitted);
        // In late.mkv the frames at 0:14 and 0:15 are both chosen, and are near-duplicates.
        let count = if name == "late.mkv" { 5 } else { 6 };
        let spans = times.len() == count && times[0] == 0 && times[times.len() - 1] >= 25;
        assert!(
            spans
                && times.windows(2).all(|pair| pair[1] - pair[0] <= 10)
                && losses(&fitted).is_empty(),
            "{name}: {times:?} {:?}",
            fitted.notes
        );
    }
}

#[tokio::test]
async fn video_settings_take_effect() {
    let video = clock("a.mp4", 30, "-g 10");
    let fit = async |change: fn(&mut VideoSettings)| {
        media_with(|settings| change(&mut settings.video)).fit(&video, &model()).await
    };
    assert_eq!(times(&fit(|video| video.max_keyframes = 3).await.unwrap()), [0, 15, 29]);
    assert_eq!(times(&fit(|video| video.keyframe_interval_secs = 3.0).await.unwrap()).len(), 10);
    assert!(
        fit(|video| video.max_duration_secs = 20)
            .await
            .unwrap_err()
            .to_string()
            .starts_with("a length of 30 s is over the limit of 20 s")
    );
    assert!(matches!(
        fit(|video| video.max_size_bytes = 100).await,
        Err(MediaError::OverLimit { .. })
    ));
}

#[tokio::test]
async fn a_still_scene_and_a_short_clip_each_give_one_frame() {
    for secs in ["30", "1"] {
        let fitted = media()
            .fit(
                &generated(
                    "a.mp4",
                    &format!("-f lavfi -i smptebars=s=640x480:d={secs}:r=1,noise=c0s=10:c0f=t"),
                ),
                &model(),
            )
            .await
            .unwrap();
        assert_eq!(files(&fitted).len(), 1, "{:?}", fitted.notes);
    }
}

#[tokio::test]
async fn a_phone_video_is_upright() {
    let sideways = generated(
        "a.mp4",
        &format!(
            "-loop 1 -i {} -t 1 -vf transpose=cclock -pix_fmt yuv420p",
            fixtures("scene_palette.bmp")[0].display()
        ),
    );
    // The track header's matrix, set to a quarter turn clockwise.
    let mut file = bytes_of(&sideways);
    let matrix = file.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    file[matrix..matrix + 20]
        .copy_from_slice([0i32, 0x10000, 0, -0x10000, 0].map(i32::to_be_bytes).as_flattened());
    let frame =
        files(&media().fit(&Input::from_bytes("a.mp4", file), &model()).await.unwrap()).remove(0).1;
    assert_eq!(size(&frame), (96, 64));
    assert_shows(&frame, SCENE, "a turned video");
}

#[tokio::test]
async fn the_transcript_follows_the_frames_unless_turned_off() {
    let video = clock("a.mp4", 4, &speechlike(4));
    let words = async |media: Media| {
        text(
            &media
                .with_transcriber(Arc::new(Service::default()))
                .fit(&video, &model())
                .await
                .unwrap(),
        )
    };
    assert_eq!(words(media()).await, "[video, 0:04 long]\n[frame at 0:00]\n4 s in any language");
    assert!(
        !words(media_with(|settings| settings.video.extract_audio = false))
            .await
            .contains("language")
    );
    assert!(
        losses(&media().fit(&video, &model()).await.unwrap()).contains("its sound was left out")
    );
}

#[tokio::test]
async fn a_cut_off_video_gives_its_readable_part_with_a_note() {
    let whole = bytes_of(&generated(
        "a.mp4",
        "-f lavfi -i testsrc2=s=160x120:d=20:r=10 -movflags +faststart",
    ));
    let fitted = media()
        .fit(&Input::from_bytes("a.mp4", whole[..whole.len() / 2].to_vec()), &model())
        .await
        .unwrap();
    assert!(
        losses(&fitted).contains("cut off") && !files(&fitted).is_empty(),
        "{:?}",
        fitted.notes
    );
}

#[tokio::test]
async fn a_playlist_in_disguise_opens_nothing() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("private.mp4"), bytes_of(&clock("a.mp4", 1, ""))).unwrap();
    std::fs::write(
        folder.path().join("list.mp4"),
        b"ffconcat version 1.0\nfile private.mp4\n#\xff\n",
    )
    .unwrap();
    let outcome =
        media().fit(&Input::from_path(folder.path().join("list.mp4")).unwrap(), &model()).await;
    assert!(matches!(outcome, Err(MediaError::Damaged { .. })), "{outcome:?}");
}

#[tokio::test]
async fn ffmpeg_is_asked_for_by_name_and_held_to_its_deadline() {
    let video = clock("a.mp4", 1, "");
    assert!(
        media()
            .with_ffmpeg(None)
            .fit(&video, &model())
            .await
            .unwrap_err()
            .to_string()
            .starts_with("video needs FFmpeg; install")
    );
    let hurried =
        media().with_ffmpeg(Ffmpeg::find().map(|ffmpeg| ffmpeg.with_deadline(Duration::ZERO)));
    assert!(
        hurried.fit(&video, &model()).await.unwrap_err().to_string().contains("was stopped after")
    );
}
