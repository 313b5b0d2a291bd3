use std::io::{Cursor, Write};
use std::path::Path;

use damda_media::*;

use crate::support::*;

fn reader() -> Accepts {
    targets::provider("ollama").unwrap()
}

pub fn docx(body: &str) -> Vec<u8> {
    let document = format!("<w:document xmlns:w='urn:w'><w:body>{body}</w:body></w:document>");
    zip(&[("word/document.xml", document.as_bytes())])
}

fn compound_file(streams: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, content) in streams {
        file.create_storage_all(Path::new(path).parent().unwrap()).unwrap();
        file.create_stream(path).unwrap().write_all(content).unwrap();
    }
    file.flush().unwrap();
    file.into_inner().into_inner()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn outlook_mail() -> Vec<u8> {
    compound_file(&[
        ("/__properties_version1.0", vec![0; 32]),
        ("/__substg1.0_0037001F", utf16("견적")),
        ("/__substg1.0_1000001F", utf16("See the list.")),
        ("/__attach_version1.0_#00000000/__substg1.0_3707001F", utf16("list.csv")),
        ("/__attach_version1.0_#00000000/__substg1.0_37010102", b"bolts,480".into()),
    ])
}

/// One paragraph, in the records of HWP 5.0.
pub fn hangul_document() -> Vec<u8> {
    let record = |tag: u32, level: u32, data: Vec<u8>| {
        [(tag | level << 10 | (data.len() as u32) << 20).to_le_bytes().into(), data].concat()
    };
    let mut header = b"HWP Document File".to_vec();
    header.resize(256, 0);
    header[35] = 5;
    let body = [record(66, 0, vec![0; 22]), record(67, 1, utf16("예산 3,200만 원\r"))].concat();
    compound_file(&[
        ("/FileHeader", header),
        ("/DocInfo", Vec::new()),
        ("/BodyText/Section0", body),
    ])
}

#[tokio::test]
async fn compound_files_are_read_by_their_streams() {
    let read = async |bytes: Vec<u8>| {
        let fitted = media().fit(&Input::from_bytes("a.doc", bytes), &reader()).await.unwrap();
        (fitted.detected, text(&fitted))
    };
    assert_eq!(read(hangul_document()).await, (Format::Hwp, "예산 3,200만 원".into()));
    let mail =
        "Subject: 견적\nAttachments: list.csv\n\nSee the list.\n\n[file list.csv]\nbolts,480";
    assert_eq!(read(outlook_mail()).await, (Format::Msg, mail.into()));
}

#[tokio::test]
async fn a_pdf_gives_text_and_pictures_of_its_scanned_pages_in_order() {
    let fitted = media().fit(&fixture("mixed.pdf"), &reader()).await.unwrap();
    let start = "[page 1]\nBooking code  QX7-4419\n부산에서 만났어요\n明日は晴れです\n\n[page 2]\npage 2\n\
                 [page 2]\n[page 3]\nClause 0: the tenant waters the garden.\n";
    assert!(text(&fitted).starts_with(start), "{}", text(&fitted));
    assert!(matches!(fitted.parts[2], FittedPart::File { .. }));
    assert_shows(&files(&fitted)[0].1, INK_ON_WHITE, "the scan");
    assert!(
        losses(&media().fit(&fixture("mixed.pdf"), &Accepts::default()).await.unwrap())
            .ends_with("the model cannot see: page 2")
    );
}

#[tokio::test]
async fn a_pdf_goes_whole_to_a_model_that_takes_it() {
    assert_eq!(
        only_file(&media().fit(&fixture("mixed.pdf"), &model()).await.unwrap()).1,
        bytes_of(&fixture("mixed.pdf"))
    );
}

#[tokio::test]
async fn a_long_document_is_cut_to_the_budget_with_a_note() {
    let mut accepts = reader();
    accepts.max_text_tokens = Some(100);
    let korean = Input::from_bytes("a.txt", "부산에서 만났어요. ".repeat(500));
    let word = Input::from_bytes(
        "a.docx",
        docx(&"<w:p><w:r><w:t>More words here.</w:t></w:r></w:p>".repeat(500)),
    );
    for input in [fixture("mixed.pdf"), korean, word] {
        let fitted = media().fit(&input, &accepts).await.unwrap();
        let tokens = damda_core::tokens::estimate(&text(&fitted));
        assert!(
            (60..=102).contains(&tokens) && losses(&fitted).starts_with("cut to the 100 tokens"),
            "{}: {tokens}",
            input.name()
        );
    }
}

#[tokio::test]
async fn locked_and_overlong_documents_are_refused_by_that_name() {
    let locked_docx =
        Input::from_bytes("a.docx", compound_file(&[("/EncryptedPackage", vec![1; 64])]));
    for input in [fixture("locked.pdf"), locked_docx] {
        assert_eq!(media().fit(&input, &model()).await.unwrap_err(), MediaError::Locked);
    }
    let media = media_with(|settings| settings.documents.max_pages = 2);
    for name in ["mixed.pdf", "pages.tif"] {
        assert!(
            media
                .fit(&fixture(name), &model())
                .await
                .unwrap_err()
                .to_string()
                .starts_with("3 pages is over the limit of 2")
        );
    }
}

#[tokio::test]
async fn a_workbook_shows_dates_and_numbers_as_people_see_them() {
    let text = text(&media().fit(&fixture("costs.xlsx"), &reader()).await.unwrap());
    let start =
        "[sheet Costs]\n| Item | Day | Price |\n|---|---|---|\n| Tea & 떡 | 2026-03-14 | 0.3 |";
    assert!(text.starts_with(start), "{text}");
    assert!(text.contains("far corner") && text.len() < 200);
}

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    for bytes in [
        "café\n부산".into(),
        "\u{feff}café\r\n부산\r\n\r\n".into(),
        utf16("\u{feff}café\r\n부산\r\n"),
    ] {
        assert_eq!(
            text(&media().fit(&Input::from_bytes("main.rs", bytes), &reader()).await.unwrap()),
            "café\n부산"
        );
    }
}
