use damda_media::*;

use crate::support::*;

/// A channel that takes nothing over `max_bytes`, and no plain files.
fn tight(name: &str, max_bytes: u64) -> Accepts {
    let mut accepts = targets::channel(name).unwrap();
    accepts.max_request_bytes = Some(max_bytes);
    accepts.document = None;
    accepts
}

#[tokio::test]
async fn every_channel_gets_every_kind_in_a_format_that_it_takes() {
    let video =
        generated("a.mov", "-f lavfi -i testsrc=s=64x48:d=1 -f lavfi -i sine=d=1 -c:v mpeg4");
    let inputs = [
        fixture("scene_6.heic"),
        generated("a.flac", &format!("{} -ac 2", speechlike(1))),
        video,
        fixture("mixed.pdf"),
    ];
    // Ten networks, and Feishu as a second name for Lark.
    assert_eq!(targets::channel_names().count(), 11);
    for name in targets::channel_names() {
        let accepts = targets::channel(name).unwrap();
        for (input, expected) in
            inputs.iter().zip([Kind::Image, Kind::Audio, Kind::Video, Kind::Document])
        {
            let fitted = media().fit(input, &accepts).await;
            if (name, expected) == ("line", Kind::Document) {
                assert!(matches!(fitted, Err(MediaError::DoesNotFit { .. })));
                continue;
            }
            let (format, bytes) = only_file(&fitted.unwrap());
            assert!(
                format.kind() == expected && accepts.limits(expected).unwrap().takes(format.mime()),
                "{name}: {format}"
            );
            assert_eq!(media().detect(&Input::from_bytes("", bytes)).await, Ok(format), "{name}");
        }
    }
}

#[tokio::test]
async fn sound_is_compressed_until_it_fits_or_is_said_not_to() {
    let song = generated("a.wav", "-f lavfi -i anoisesrc=d=20 -ac 2");
    let (format, voice) = only_file(&media().fit(&song, &tight("whatsapp", 60_000)).await.unwrap());
    assert!(format == Format::Ogg && voice.len() <= 60_000);
    assert_eq!(stream_facts(&voice, "codec_name,channels"), "opus,1");
    assert!(matches!(
        media().fit(&song, &tight("whatsapp", 5_000)).await,
        Err(MediaError::DoesNotFit { .. })
    ));
}

#[tokio::test]
async fn without_ffmpeg_sound_goes_as_wav_or_as_a_file() {
    let media = media().with_ffmpeg(None);
    let flac = generated("a.flac", &speechlike(2));
    let (_, wav) = only_file(&media.fit(&flac, &targets::channel("qq").unwrap()).await.unwrap());
    assert_eq!(stream_facts(&wav, "codec_name,duration"), "pcm_s16le,2.000000");
    let fitted = media.fit(&flac, &targets::channel("telegram").unwrap()).await.unwrap();
    assert!(matches!(
        fitted.parts[..],
        [FittedPart::File { kind: Kind::Document, format: Format::Flac, .. }]
    ));
}

#[tokio::test]
async fn video_loses_its_location_whether_copied_or_compressed() {
    let source = "-f lavfi -i testsrc2=s=640x360:d=6 -f lavfi -i sine=d=6 -pix_fmt yuv420p \
                  -preset ultrafast -crf 18";
    let video = generated("a.mp4", &format!("{source} -metadata location=+35.1000+129.0333/"));
    assert!(metadata(&bytes_of(&video)).contains("GPS"));
    let mut gemini = targets::provider("gemini").unwrap();
    gemini.max_request_bytes = Some(5_000_000);
    for accepts in [tight("telegram", 5_000_000), tight("telegram", 150_000), gemini] {
        let media = media_with(|settings| settings.video.native_input = true);
        let (_, sent) = only_file(&media.fit(&video, &accepts).await.unwrap());
        assert!(
            sent.len() as u64 <= accepts.max_request_bytes.unwrap()
                && !metadata(&sent).contains("GPS")
        );
        assert_eq!(stream_facts(&sent, "codec_name"), "h264\naac");
        tool("ffmpeg -v error -xerror -i {} -f null -", &sent);
    }
    assert!(matches!(
        media().fit(&video, &tight("telegram", 9_000)).await,
        Err(MediaError::DoesNotFit { .. })
    ));
}

#[tokio::test]
async fn an_animation_stays_one_where_people_can_see_it() {
    let (format, gif) = only_file(
        &media()
            .fit(&fixture("scene_animated.gif"), &targets::channel("discord").unwrap())
            .await
            .unwrap(),
    );
    assert!(
        format == Format::Gif
            && metadata(&gif).contains("FrameCount")
            && !metadata(&gif).contains("GPS")
    );
    let still = media()
        .fit(&fixture("scene_animated.gif"), &targets::channel("whatsapp").unwrap())
        .await
        .unwrap();
    assert!(only_file(&still).0 == Format::Png && losses(&still).contains("first frame"));
}

#[tokio::test]
async fn a_sliver_gets_margins_where_the_shape_is_limited() {
    let sliver = generated("a.png", "-f lavfi -i testsrc=s=2000x20 -frames:v 1");
    assert_eq!(
        size(
            &only_file(
                &media().fit(&sliver, &targets::channel("telegram").unwrap()).await.unwrap()
            )
            .1
        ),
        (2000, 100)
    );
}

#[tokio::test]
async fn a_document_goes_unchanged_or_not_at_all() {
    let locked = fixture("locked.pdf");
    let mut telegram = targets::channel("telegram").unwrap();
    assert_eq!(only_file(&media().fit(&locked, &telegram).await.unwrap()).1, bytes_of(&locked));
    telegram.max_request_bytes = Some(100);
    assert!(matches!(media().fit(&locked, &telegram).await, Err(MediaError::DoesNotFit { .. })));
}
