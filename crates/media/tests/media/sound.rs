use std::sync::Arc;

use damda_media::*;

use crate::support::*;

fn listening(media: Media) -> (Media, Arc<Service>) {
    let service = Arc::new(Service::default());
    (media.with_transcriber(service.clone()), service)
}

/// The pitch of a tone, from how often it crosses zero.
fn pitch(samples: &[f32]) -> f32 {
    let loud: Vec<bool> =
        samples.iter().filter(|sample| sample.abs() > 0.002).map(|sample| *sample > 0.0).collect();
    loud.windows(2).filter(|pair| pair[0] != pair[1]).count() as f32
        / 2.0
        / (samples.len() as f32 / SPEECH_SAMPLE_RATE as f32)
}

#[tokio::test]
async fn common_formats_are_decoded_without_ffmpeg() {
    let codings = [
        ("a.ogg", "-c:a libopus"),
        ("stereo.ogg", "-c:a libopus -ac 2"),
        ("vorbis.ogg", "-c:a libvorbis"),
        ("live.webm", "-c:a libopus -live 1"),
        ("a.mp3", "-ar 44100 -ac 2"),
        ("a.wav", "-ar 8000"),
        ("deep.wav", "-c:a pcm_s24le -ac 2"),
        ("a.m4a", "-ar 44100"),
        ("a.aac", ""),
        ("a.flac", "-ar 22050"),
    ];
    for (name, options) in codings {
        let (media, service) = listening(media().with_ffmpeg(None));
        let fitted =
            media.fit(&generated(name, &format!("{} {options}", speechlike(4))), &model()).await;
        let fitted = fitted.unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(
            (text(&fitted).as_str(), losses(&fitted).as_str()),
            ("4 s in any language", ""),
            "{name}"
        );
        let pitch = pitch(&service.heard.lock().unwrap()[0]);
        assert!((230.0..320.0).contains(&pitch), "{name}: {pitch} Hz");
    }
}

#[tokio::test]
async fn ffmpeg_reads_what_the_native_decoders_cannot() {
    // Two seconds of AMR frames; FFmpeg cannot encode the format.
    let amr = Input::from_bytes(
        "voice.wav",
        [&b"#!AMR\n"[..], &[&[0x3c][..], &[0x55; 31]].concat().repeat(100)].concat(),
    );
    for input in [
        amr,
        generated("gsm.wav", &format!("{} -ar 8000 -c:a gsm_ms", speechlike(2))),
        generated("ac3.mp4", &format!("{} -c:a ac3", speechlike(2))),
    ] {
        let fitted = listening(media()).0.fit(&input, &model()).await;
        assert!(fitted.is_ok_and(|fitted| !text(&fitted).is_empty()), "{}", input.name());
        let refusal =
            listening(media().with_ffmpeg(None)).0.fit(&input, &model()).await.unwrap_err();
        assert!(refusal.to_string().contains("FFmpeg"), "{}: {refusal}", input.name());
    }
}

#[tokio::test]
async fn a_length_missing_from_the_header_is_measured_and_limited() {
    let recording = generated("live.webm", &format!("{} -c:a libopus -live 1", speechlike(11)));
    let (media, service) =
        listening(media_with(|settings| settings.audio.max_duration_secs = 10).with_ffmpeg(None));
    let refusal = media.fit(&recording, &model()).await.unwrap_err().to_string();
    assert!(refusal.starts_with("a length of 11 s is over the limit of 10 s"), "{refusal}");
    assert!(service.heard.lock().unwrap().is_empty());
}

#[tokio::test]
async fn silence_never_reaches_the_speech_model() {
    let (media, service) = listening(media());
    let fitted = media
        .fit(&generated("quiet.ogg", "-f lavfi -i anullsrc -t 5 -c:a libopus"), &model())
        .await
        .unwrap();
    assert_eq!(
        (text(&fitted).as_str(), losses(&fitted).as_str()),
        ("[no speech found]", "no speech found")
    );
    assert!(service.heard.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_long_recording_is_sent_in_pieces_with_its_language() {
    let (media, service) =
        listening(media_with(|settings| settings.audio.stt_language = "ko".into()));
    let long = generated("long.wav", &speechlike(50));
    let fitted = media.fit(&long, &model()).await.unwrap();
    assert_eq!(text(&fitted).matches("in ko").count(), 3);
    assert!(text(&fitted).starts_with("[0:00] "));
    assert!(!media.text(&long).await.unwrap().pages[0].text().contains('['));
    assert_eq!(
        service.heard.lock().unwrap().iter().map(Vec::len).sum::<usize>(),
        50 * SPEECH_SAMPLE_RATE as usize
    );
}

#[tokio::test]
async fn a_cut_off_recording_gives_its_readable_part_with_a_note() {
    for name in ["a.wav", "a.flac", "a.mp3", "a.opus"] {
        let whole = bytes_of(&generated(name, &speechlike(12)));
        let fitted = listening(media())
            .0
            .fit(&Input::from_bytes(name, whole[..whole.len() / 2].to_vec()), &model())
            .await
            .unwrap();
        assert!(
            losses(&fitted).contains("cut off") && text(&fitted).contains(" s in "),
            "{name}: {:?}",
            fitted.notes
        );
    }
}

#[tokio::test]
async fn channels_in_opposite_phase_do_not_cancel() {
    let inverted = format!("{},pan=stereo|c0=c0|c1=-1*c0", speechlike(4));
    let video = format!("{inverted} -f lavfi -i testsrc=d=4:s=64x48:r=2");
    for input in
        [generated("a.wav", &inverted), generated("a.opus", &inverted), generated("a.mp4", &video)]
    {
        let (media, service) = listening(media());
        media.fit(&input, &model()).await.unwrap();
        let heard = service.heard.lock().unwrap().concat();
        assert!(heard.iter().any(|sample| *sample > 0.05), "{}", input.name());
    }
}
