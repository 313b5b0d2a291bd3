//! Seeded property: whatever happens to a file, `fit` returns, and what it returns is within
//! `Accepts`.

use std::sync::Arc;

use damda_media::*;
use fastrand::Rng;

use crate::support::*;

fn mutated(random: &mut Rng, mut file: Vec<u8>) -> Vec<u8> {
    for _ in 0..random.usize(..4) {
        let at = random.usize(..file.len());
        match random.u8(..8) {
            0 => file.truncate(at + 1),
            1 => file.insert(at, random.u8(..)),
            2 => file[at] = 0xff,
            _ => file[at] ^= 1 << random.u8(..8),
        }
    }
    file
}

fn any_accepts(random: &mut Rng) -> Accepts {
    let providers = targets::provider_names().filter_map(targets::provider);
    let all: Vec<Accepts> =
        providers.chain(targets::channel_names().filter_map(targets::channel)).collect();
    let mut accepts = random.choice(all).unwrap();
    accepts.max_text_tokens = Some(random.u32(..400));
    accepts.max_request_bytes = random.bool().then(|| random.u64(..60_000));
    let image = accepts.image.as_mut().unwrap();
    image.max_side = Some(random.u32(1..200));
    image.max_pixels = random.bool().then(|| random.u64(1..20_000));
    image.max_base64_bytes = random.bool().then(|| random.u64(..8_000));
    image.max_count = Some(random.u32(..4));
    image.formats.retain(|_| random.u8(..4) > 0);
    accepts
}

fn assert_within(fitted: &Fitted, accepts: &Accepts, what: &str) {
    let mut bytes = 0;
    let mut tokens = 0;
    let mut pictures = 0;
    for part in &fitted.parts {
        match part {
            FittedPart::Text { text, .. } => tokens += damda_core::tokens::estimate(text),
            FittedPart::File { kind, format, source, .. } => {
                let limits = accepts.limits(*kind).unwrap();
                assert!(
                    limits.takes(format.mime()) && source.size() <= limits.byte_limit(),
                    "{what}"
                );
                bytes += source.size();
                if *kind == Kind::Image {
                    pictures += 1;
                    let data = source.bytes().unwrap();
                    assert_eq!(
                        image::guess_format(&data).unwrap().to_mime_type(),
                        format.mime(),
                        "{what}"
                    );
                    let picture = image::load_from_memory(&data)
                        .unwrap_or_else(|error| panic!("{what}: {error}"));
                    assert!(
                        picture.width().max(picture.height()) <= limits.max_side.unwrap(),
                        "{what}"
                    );
                    assert!(
                        u64::from(picture.width() * picture.height())
                            <= limits.max_pixels.unwrap_or(u64::MAX),
                        "{what}"
                    );
                    assert!(pictures <= limits.max_count.unwrap(), "{what}");
                }
            }
            _ => panic!("{what}: an unknown part"),
        }
    }
    assert!(
        bytes <= accepts.max_request_bytes.unwrap_or(u64::MAX)
            && tokens <= accepts.max_text_tokens.unwrap(),
        "{what}"
    );
}

async fn check(media: Media, originals: &[Input], rounds: u64) {
    let service = Arc::new(Service::default());
    let media = media.with_transcriber(service.clone()).with_describer(service);
    let mut fitted_count = 0;
    for seed in 0..rounds {
        let mut random = Rng::with_seed(seed);
        let original = &originals[seed as usize % originals.len()];
        let input = Input::from_bytes(original.name(), mutated(&mut random, bytes_of(original)));
        let accepts = any_accepts(&mut random);
        if let Ok(fitted) = media.fit(&input, &accepts).await {
            assert_within(&fitted, &accepts, &format!("seed {seed}, {}", original.name()));
            fitted_count += 1;
        }
    }
    assert!(
        fitted_count > rounds / 5,
        "only {fitted_count} of {rounds} were fitted, which tests little"
    );
}

#[tokio::test]
async fn native_formats() {
    let mut originals: Vec<Input> =
        fixtures("").iter().map(|path| Input::from_path(path).unwrap()).collect();
    originals.extend(
        ["a.opus", "a.mp3", "a.wav", "a.m4a", "a.flac", "a.webm"]
            .map(|name| generated(name, &speechlike(1))),
    );
    originals.push(Input::from_bytes(
        "a.docx",
        crate::documents::docx("<w:p><w:r><w:t>Words</w:t></w:r></w:p>"),
    ));
    originals.push(Input::from_bytes("a.msg", crate::documents::outlook_mail()));
    originals.push(Input::from_bytes("a.hwp", crate::documents::hangul_document()));
    originals.push(Input::from_bytes(
        "a.svg",
        "<svg xmlns='http://www.w3.org/2000/svg' width='90' height='60'><circle r='40'/><text \
         y='20'>Hi</text></svg>",
    ));
    check(media().with_ffmpeg(None), &originals, 3000).await;
}

#[tokio::test]
async fn formats_read_by_ffmpeg() {
    let video = format!("-f lavfi -i testsrc=s=64x48:d=2:r=5 {} -pix_fmt yuv420p", speechlike(2));
    let originals = [
        generated("a.mp4", &video),
        generated("a.webm", &video),
        fixture("scene_5.avif"),
        generated("a.flac", &speechlike(1)),
    ];
    check(media(), &originals, 48).await;
}
