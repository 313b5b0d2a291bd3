//! Each file here would take gigabytes or hours if it were decoded.

use damda_media::*;

use crate::support::*;

async fn refusal(name: &str, bytes: Vec<u8>) -> String {
    media().fit(&Input::from_bytes(name, bytes), &model()).await.unwrap_err().to_string()
}

fn patched(name: &str, marker: &[u8], offset: usize, value: &[u8]) -> Vec<u8> {
    let mut file = bytes_of(&fixture(name));
    let at = file.windows(marker.len()).position(|found| found == marker).unwrap() + offset;
    file[at..at + value.len()].copy_from_slice(value);
    file
}

#[tokio::test]
async fn pictures_are_refused_by_the_size_in_their_headers() {
    let huge = [60_000u32.to_be_bytes(); 2];
    let png = img_parts::png::Png::from_bytes(bytes_of(&fixture("transparent.png")).into()).map(
        |mut png| {
            png.chunks_mut()[0] = img_parts::png::PngChunk::new(
                *b"IHDR",
                [huge.as_flattened(), &[8, 6, 0, 0, 0]].concat().into(),
            );
            png.encoder().bytes().to_vec()
        },
    );
    let bombs = [
        png.unwrap(),
        patched("scene_cmyk.jpg", b"\xff\xc0", 5, &[0xea, 0x60, 0xea, 0x60]),
        patched("scene_animated.gif", b"GIF", 6, &[0x60, 0xea, 0x60, 0xea]),
        patched("scene_1.heic", b"ispe", 8, huge.as_flattened()),
        patched("scene_1.avif", b"ispe", 8, huge.as_flattened()),
    ];
    for bomb in bombs {
        let refusal = refusal("bomb", bomb).await;
        assert!(
            refusal.starts_with("60000x60000 (3600 megapixels) is over the limit"),
            "{refusal}"
        );
    }
    let hollow = patched("scene_cmyk.jpg", b"\xff\xc0", 5, &[0x30, 0, 0x30, 0]);
    assert!(refusal("hollow.jpg", hollow).await.contains("cannot hold"));
}

#[tokio::test]
async fn a_200_megapixel_photo_is_no_bomb() {
    let width = 16_320;
    let height = 12_240;
    let photo = libjpeg_turbo_rs::compress(
        &vec![128; width * height],
        width,
        height,
        libjpeg_turbo_rs::PixelFormat::Grayscale,
        80,
        libjpeg_turbo_rs::Subsampling::S444,
    );
    let fitted =
        media().fit(&Input::from_bytes("big.jpg", photo.unwrap()), &model()).await.unwrap();
    assert_eq!(size(&only_file(&fitted).1), (1568, 1176));
}

#[tokio::test]
async fn zip_bombs_are_refused_whether_or_not_they_admit_their_size() {
    let mut bomb = zip(&[("word/document.xml", &vec![b' '; 60_000_000])]);
    assert!(
        refusal("a.docx", bomb.clone())
            .await
            .starts_with("an unpacked size of 60.0 MB is over the limit")
    );
    for at in [22, bomb.windows(4).position(|entry| entry == b"PK\x01\x02").unwrap() + 24] {
        bomb[at..at + 4].copy_from_slice(&1000u32.to_le_bytes());
    }
    assert!(refusal("a.docx", bomb).await.starts_with("not readable as DOCX"));
}

#[tokio::test]
async fn svg_nesting_and_entities_are_bounded() {
    let deep = format!("<svg width='1'>{}{}</svg>", "<g>".repeat(100_000), "</g>".repeat(100_000));
    assert!(refusal("a.svg", deep.into()).await.contains("256 levels"));
    let entities: String = (1..12)
        .map(|level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10)))
        .collect();
    let laughs = format!(
        "<!DOCTYPE svg [<!ENTITY e0 'ha'>{entities}]><svg xmlns='http://www.w3.org/2000/svg'><text>&e11;</text></svg>"
    );
    assert!(refusal("a.svg", laughs.into()).await.starts_with("not readable as SVG"));
}

#[tokio::test]
async fn a_flood_of_frames_is_refused() {
    let flood = generated("a.mp4", "-f lavfi -i color=s=16x16:r=10000:d=3 -preset ultrafast");
    let refusal = media_with(|settings| settings.video.max_duration_secs = 10)
        .fit(&flood, &model())
        .await
        .unwrap_err();
    assert_eq!(refusal.to_string(), "its number of frames is over the limit of 20000");
}

#[tokio::test]
async fn a_decoder_that_hangs_or_dies_is_an_error() {
    let workers = |script: &str| {
        Workers::new("/bin/sh", ["-c", script]).with_deadline(std::time::Duration::from_millis(500))
    };
    for (script, expected) in
        [("while read -r line; do :; done", "was stopped after"), ("kill -KILL $$", "crashed")]
    {
        let error = media()
            .with_workers(workers(script))
            .fit(&fixture("scene_1.jpg"), &model())
            .await
            .unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
