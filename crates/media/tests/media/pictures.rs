use std::sync::Arc;

use damda_media::*;
use image::ImageEncoder;

use crate::support::*;

#[tokio::test]
async fn every_format_and_orientation_arrives_upright_without_metadata() {
    let media = media();
    for path in fixtures("scene_") {
        for (max_side, expected) in [(1568, (96, 64)), (48, (48, 32))] {
            let what = format!("{} within {max_side}", path.display());
            let accepts = model_with(|limits| {
                limits.max_side = Some(max_side);
                limits.formats = vec!["image/jpeg".into(), "image/png".into()];
            });
            let fitted = media
                .fit(&Input::from_path(&path).unwrap(), &accepts)
                .await
                .unwrap_or_else(|error| panic!("{what}: {error}"));
            let (format, picture) = only_file(&fitted);
            let codec = if format == Format::Jpeg { "mjpeg" } else { "png" };
            assert_eq!(
                stream_facts(&picture, "codec_name,width,height"),
                format!("{codec},{},{}", expected.0, expected.1),
                "{what}"
            );
            assert_shows(&picture, SCENE, &what);
            let leaks = |word: &[u8]| picture.windows(word.len()).any(|found| found == word);
            assert!(
                ![&b"Exif"[..], b"eXIf", b"GPS", b"Testcam", b"acTL"].into_iter().any(leaks),
                "{what}"
            );
        }
    }
}

#[tokio::test]
async fn a_picture_that_already_fits_keeps_its_pixels_and_loses_what_trails_it() {
    for name in ["scene_1.jpg", "scene_1.png", "scene_1.webp"] {
        let original = bytes_of(&fixture(name));
        assert!(metadata(&original).contains("GPSLatitude"));
        let with_trailer =
            Input::from_bytes(name, [&original[..], b"motion clip at GPS 35N"].concat());
        let (_, picture) = only_file(&media().fit(&with_trailer, &model()).await.unwrap());
        let pixels = |file: &[u8]| tool("ffmpeg -v error -i {} -f rawvideo -", file);
        assert_eq!(pixels(&picture), pixels(&original), "{name}");
        assert!(
            !metadata(&picture).contains("GPS") && !picture.windows(3).any(|word| word == b"GPS"),
            "{name}"
        );
    }
}

#[tokio::test]
async fn kept_metadata_has_the_camera_but_no_location_or_stale_turn() {
    let media = media_with(|settings| settings.images.strip_exif = false);
    for name in ["scene_1.jpg", "scene_6.jpg", "scene_1.png", "scene_6.heic", "scene_1.webp"] {
        let found = metadata(&only_file(&media.fit(&fixture(name), &model()).await.unwrap()).1);
        assert!(
            found.contains("Testcam") && !found.contains("GPS") && !found.contains("Orientation"),
            "{name}: {found}"
        );
    }
}

#[tokio::test]
async fn transparency_stays_or_becomes_a_backdrop_on_which_ink_shows() {
    for path in fixtures("transparent.") {
        let input = Input::from_path(&path).unwrap();
        let what = path.display().to_string();
        let mut png_or_jpeg = targets::provider("ollama").unwrap();
        assert_shows(
            &only_file(&media().fit(&input, &png_or_jpeg).await.unwrap()).1,
            INK_ON_WHITE,
            &what,
        );
        png_or_jpeg.audience = Audience::Channel;
        let (format, picture) = only_file(&media().fit(&input, &png_or_jpeg).await.unwrap());
        assert_eq!(
            (format, quarters(&picture).map(|pixel| pixel[3] > 127)),
            (Format::Png, [true, false, false, false]),
            "{what}"
        );
        let jpeg_only = model_with(|limits| limits.formats = vec!["image/jpeg".into()]);
        assert_shows(
            &only_file(&media().fit(&input, &jpeg_only).await.unwrap()).1,
            INK_ON_WHITE,
            &what,
        );
    }
}

#[tokio::test]
async fn every_fax_coding_is_read() {
    for path in fixtures("fax_") {
        let fitted = media().fit(&Input::from_path(&path).unwrap(), &model()).await;
        assert_shows(&only_file(&fitted.unwrap()).1, INK_ON_WHITE, &path.display().to_string());
    }
}

#[tokio::test]
async fn every_tiff_page_is_sent_or_its_loss_is_noted() {
    let fitted = media().fit(&fixture("pages.tif"), &model()).await.unwrap();
    assert_eq!(files(&fitted).len(), 3);
    assert_shows(&files(&fitted)[1].1, [SCENE[3], SCENE[2], SCENE[1], SCENE[0]], "page 2");
    let fitted = media()
        .fit(&fixture("pages.tif"), &model_with(|limits| limits.max_count = Some(2)))
        .await
        .unwrap();
    assert_eq!(
        (files(&fitted).len(), losses(&fitted).as_str()),
        (2, "only the first 2 of 3 pages fit")
    );
}

#[tokio::test]
async fn wide_gamut_colours_are_converted_to_srgb() {
    let mut png = Vec::new();
    let mut encoder = image::codecs::png::PngEncoder::new(&mut png);
    encoder.set_icc_profile(moxcms::ColorProfile::new_display_p3().encode().unwrap()).unwrap();
    // sRGB's pure red, as Display P3 writes it.
    encoder
        .write_image(&[234, 51, 35].repeat(144), 12, 12, image::ExtendedColorType::Rgb8)
        .unwrap();
    let fitted = media().fit(&Input::from_bytes("p3.png", png), &model()).await.unwrap();
    assert_shows(&only_file(&fitted).1, [[255, 0, 0]; 4], "Display P3");
}

#[tokio::test]
async fn a_base64_limit_is_met_by_quality_before_size() {
    let noisy =
        generated("noise.png", "-f lavfi -i color=gray:s=1200x900,noise=alls=60 -frames:v 1");
    let within = async |bytes| {
        only_file(
            &media()
                .fit(&noisy, &model_with(|limits| limits.max_base64_bytes = Some(bytes)))
                .await
                .unwrap(),
        )
    };
    let (format, roomy) = within(900_000).await;
    assert!(
        format == Format::Jpeg && roomy.len() * 4 / 3 <= 900_000 && size(&roomy) == (1200, 900)
    );
    let (_, tight) = within(40_000).await;
    assert!(tight.len() * 4 / 3 <= 40_000 && size(&tight).0 < 1200);
    let hopeless = media().fit(&noisy, &model_with(|limits| limits.max_bytes = Some(100))).await;
    assert!(matches!(hopeless, Err(MediaError::DoesNotFit { .. })));
}

#[tokio::test]
async fn a_long_screenshot_is_cut_into_legible_pieces() {
    let tall = generated("chat.png", "-f lavfi -i testsrc=s=800x6000 -frames:v 1");
    let sizes: Vec<_> = files(&media().fit(&tall, &model()).await.unwrap())
        .iter()
        .map(|(_, piece)| size(piece))
        .collect();
    assert!(
        sizes.len() == 4 && sizes.iter().all(|&(width, height)| width >= 640 && height <= 1568),
        "{sizes:?}"
    );
}

#[tokio::test]
async fn image_settings_take_effect() {
    let photo = fixture("scene_1.jpg");
    let small = Resolution { width: 48, height: 48 };
    let shrinking = media_with(|settings| settings.images.max_resolution = small);
    assert_eq!(size(&only_file(&shrinking.fit(&photo, &model()).await.unwrap()).1), (48, 32));
    let strict = media_with(|settings| {
        settings.images.max_resolution = small;
        settings.images.auto_resize = false;
    });
    assert!(
        strict
            .fit(&photo, &model())
            .await
            .unwrap_err()
            .to_string()
            .starts_with("96x64 is over the limit of 48x48")
    );
    let tiny = media_with(|settings| settings.images.max_size_bytes = 500);
    let refusal = tiny.fit(&photo, &model()).await.unwrap_err().to_string();
    assert!(
        refusal.contains(&format!("{} bytes", photo.source().size()))
            && refusal.contains("500 bytes"),
        "{refusal}"
    );
    let bytes_at = async |quality| {
        let media = media_with(|settings| settings.images.resize_quality = quality);
        only_file(&media.fit(&fixture("scene_6.heic"), &model()).await.unwrap()).1.len()
    };
    assert!(bytes_at(20).await < bytes_at(100).await);
    assert_eq!(
        media_with(|settings| settings.enabled = false).fit(&photo, &model()).await.unwrap_err(),
        MediaError::Disabled
    );
}

#[tokio::test]
async fn a_cut_off_picture_is_an_error_or_has_a_note() {
    for name in ["cut.jpg", "cut.png", "cut.webp", "cut.bmp", "cut.tiff"] {
        let whole = bytes_of(&generated(name, "-f lavfi -i testsrc=s=640x480 -frames:v 1"));
        match media()
            .fit(&Input::from_bytes(name, whole[..whole.len() * 2 / 3].to_vec()), &model())
            .await
        {
            Ok(fitted) => assert!(
                losses(&fitted).contains("cut off") && size(&only_file(&fitted).1) == (640, 480),
                "{name}"
            ),
            Err(error) => assert!(matches!(error, MediaError::Damaged { .. }), "{name}: {error}"),
        }
    }
}

#[tokio::test]
async fn svg_draws_its_text_and_reads_no_other_file() {
    let svg = |body: &str| {
        Input::from_bytes(
            "drawing",
            format!(
                "\u{feff}<!-- x -->\r\n<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 96 \
                 64'>{body}</svg>"
            ),
        )
    };
    let text = svg("<text y='30' font-size='30' font-family='Nonesuch'>███</text>");
    assert_eq!(
        quarters(&only_file(&media().fit(&text, &model()).await.unwrap()).1)[0],
        [0, 0, 0, 255]
    );
    let linked = svg(&format!(
        "<image href='{}' width='96' height='64'/>",
        fixtures("scene_1.png")[0].display()
    ));
    assert_shows(
        &only_file(&media().fit(&linked, &model()).await.unwrap()).1,
        [[255; 3]; 4],
        "a linked file",
    );
}

#[tokio::test]
async fn a_model_that_cannot_see_gets_a_description() {
    let fitted = media()
        .with_describer(Arc::new(Service::default()))
        .fit(&fixture("scene_6.heic"), &Accepts::default())
        .await
        .unwrap();
    assert!(
        matches!(&fitted.parts[..], [FittedPart::Text { role: TextRole::Description, text, .. }] if text == "a picture")
    );
    assert!(
        media()
            .fit(&fixture("scene_6.heic"), &Accepts::default())
            .await
            .unwrap_err()
            .to_string()
            .contains("no vision model")
    );
}

#[tokio::test]
async fn only_avif_needs_ffmpeg() {
    let media = media().with_ffmpeg(None);
    assert!(media.fit(&fixture("scene_1.heic"), &model()).await.is_ok());
    assert!(
        media
            .fit(&fixture("scene_1.avif"), &model())
            .await
            .unwrap_err()
            .to_string()
            .starts_with("AVIF needs FFmpeg; install")
    );
}

#[tokio::test]
async fn white_and_black_print_on_a_transparent_picture_both_show() {
    let ink = |x: u32, y: u32| match (x < 30, y < 30) {
        (true, true) => [0, 0, 0, 255],
        (false, false) => [255; 4],
        _ => [0; 4],
    };
    let mut png = std::io::Cursor::new(Vec::new());
    let picture = image::RgbaImage::from_fn(60, 60, |x, y| image::Rgba(ink(x, y)));
    picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let fitted =
        media().fit(&Input::from_bytes("a.png", png.into_inner()), &model()).await.unwrap();
    assert_shows(&only_file(&fitted).1, [[0; 3], [150; 3], [150; 3], [255; 3]], "both inks");
}

#[tokio::test]
async fn a_high_dynamic_range_is_mapped_to_the_usual_colours() {
    // Paper white, and sRGB's red at half of its brightness, as PQ codes with BT.2020 primaries.
    let codes = |x: u32| if x < 30 { [148; 3] } else { [118, 68, 44] };
    let mut png = std::io::Cursor::new(Vec::new());
    let picture = image::RgbImage::from_fn(60, 60, |x, _| image::Rgb(codes(x)));
    picture.write_to(&mut png, image::ImageFormat::Png).unwrap();
    let mut png = img_parts::png::Png::from_bytes(png.into_inner().into()).unwrap();
    png.chunks_mut().insert(1, img_parts::png::PngChunk::new(*b"cICP", vec![9, 16, 0, 1].into()));
    let png = png.encoder().bytes();
    let tags = "-color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc";
    let encode = format!(
        "ffmpeg -v error -i {{}} -vf scale=out_color_matrix=bt2020,format=yuv420p10le {tags} -c:v ffv1 -f matroska -"
    );
    let video = tool(&encode, &png);
    for input in [Input::from_bytes("a.png", png), Input::from_bytes("a.mkv", video)] {
        let fitted = media().fit(&input, &model()).await.unwrap();
        let [white, red] = [[231; 3], [186, 8, 8]];
        assert_shows(&files(&fitted)[0].1, [white, red, white, red], input.name());
    }
}
