use damda_media::*;

use crate::support::*;

async fn detected(name: &str, declared: &str, bytes: &[u8]) -> Result<Format, MediaError> {
    media().detect(&Input::from_bytes(name, bytes.to_vec()).with_content_type(declared)).await
}

#[tokio::test]
async fn bytes_overrule_the_name_and_the_declared_type() {
    let video = "-f lavfi -i testsrc=d=1:s=64x48";
    let cases = [
        (fixture("transparent.png"), Format::Png),
        (fixture("scene_1.heic"), Format::Heic),
        (fixture("scene_1.avif"), Format::Avif),
        (fixture("costs.xlsx"), Format::Xlsx),
        (fixture("mixed.pdf"), Format::Pdf),
        (generated("a.ogg", &speechlike(1)), Format::Ogg),
        (generated("a.mp3", &speechlike(1)), Format::Mp3),
        (generated("a.aac", &speechlike(1)), Format::Aac),
        (generated("a.webm", &speechlike(1)), Format::WebmAudio),
        (generated("a.mp4", &speechlike(1)), Format::M4a),
        (generated("v.webm", &format!("{} {video} -map 0 -map 1", speechlike(1))), Format::Webm),
        (generated("v.mp4", &format!("{} {video} -map 0 -map 1", speechlike(1))), Format::Mp4),
        (generated("v.mov", video), Format::Mov),
        (Input::from_bytes("", &b"#!AMR\n\x04"[..]), Format::Amr),
        (Input::from_bytes("", &b"\x02#!SILK_V3\x0c\0"[..]), Format::Silk),
    ];
    for (input, expected) in cases {
        assert_eq!(detected("voice.wav", "image/jpeg", &bytes_of(&input)).await, Ok(expected));
        assert_eq!(detected("", "text/plain", &bytes_of(&input)).await, Ok(expected));
    }
}

#[tokio::test]
async fn text_that_begins_like_a_signature_is_text() {
    let texts = [
        "BMW sales rose by 4% in the last quarter.",
        "II. Second chapter",
        "GIF89a is a format",
        "ID3 tags",
        "The ftyp box",
        "PK was here",
        "# Icons\n<svg width='1'></svg>",
        "<svg> is a tag",
    ];
    for text in texts {
        assert_eq!(detected("note", "", text.as_bytes()).await, Ok(Format::Text), "{text}");
    }
}

#[tokio::test]
async fn the_extension_comes_before_the_declared_type() {
    assert_eq!(detected("TABLE.CSV", "application/json", b"a,b").await, Ok(Format::Csv));
    assert_eq!(detected("table", "Application/JSON; charset=utf-8", b"[]").await, Ok(Format::Json));
    assert_eq!(detected("blob", "", b"\0\x01\x02").await, Ok(Format::Unknown));
}

#[tokio::test]
async fn unusable_files_are_refused_by_their_cause() {
    let refusal = async |name: &str, bytes: &[u8]| {
        media()
            .fit(&Input::from_bytes(name, bytes.to_vec()), &model())
            .await
            .unwrap_err()
            .to_string()
    };
    assert_eq!(refusal("a.jpg", b"").await, "the file is empty");
    assert!(refusal("a.jpg", b"<html>Not found</html>").await.contains("holds plain text"));
    assert!(refusal("a.amr", b"\x02#!SILK_V3\x0c\0").await.starts_with("SILK"));
    assert_eq!(Input::from_path(std::env::temp_dir()).unwrap_err().to_string(), "it is a folder");
}
