use damda_media::*;

use crate::support::*;

fn reader() -> Accepts {
    targets::provider("ollama").unwrap()
}

pub fn docx(body: &str) -> Vec<u8> {
    let document = format!("<w:document xmlns:w='urn:w'><w:body>{body}</w:body></w:document>");
    zip(&[
        ("word/footnotes.xml", b"<w:f><w:p><w:r><w:t>A note.</w:t></w:r></w:p></w:f>"),
        ("word/document.xml", document.as_bytes()),
    ])
}

#[tokio::test]
async fn a_pdf_gives_text_and_pictures_of_its_scanned_pages_in_order() {
    let fitted = media().fit(&fixture("mixed.pdf"), &reader()).await.unwrap();
    let start = "[page 1]\nBooking code QX7-4419\n부산에서 만났어요\n明日は晴れです\n[page \
                 2]\n[page 3]\nClause 0: the tenant waters the garden.\n";
    assert!(text(&fitted).starts_with(start), "{}", text(&fitted));
    assert!(matches!(fitted.parts[2], FittedPart::File { .. }));
    assert_shows(&files(&fitted)[0].1, INK_ON_WHITE, "the scan");
    assert!(
        losses(&media().fit(&fixture("mixed.pdf"), &Accepts::default()).await.unwrap())
            .contains("1 of 3 pages")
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
    let stream_name: Vec<u8> =
        "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let locked_docx = Input::from_bytes(
        "a.docx",
        [&b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"[..], &stream_name].concat(),
    );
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
async fn a_word_document_keeps_its_headings_tables_and_notes() {
    let body = "<w:p><w:pPr><w:pStyle \
                w:val='Heading2'/><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Plan</w:t></w:r></w:\
                p><w:p><w:r><w:t>Salt &amp; \
                pep</w:t></w:r><w:r><w:delText>old</w:delText><w:t>per</w:t><w:tab/><w:t>&#xBD80;\
                산</w:t></w:r></w:p><w:tbl><w:tr><w:tc><w:p><w:r><w:t>Tea</w:t></w:r></w:p></w:\
                tc><w:tc><w:p><w:r><w:t>4</w:t></w:r></w:p></w:tc></w:tr></w:tbl>";
    let fitted = media().fit(&Input::from_bytes("wrong.pdf", docx(body)), &reader()).await.unwrap();
    assert_eq!(text(&fitted), "## Plan\nSalt & pepper\t부산\nTea | 4\nA note.");
}

#[tokio::test]
async fn a_workbook_shows_dates_and_numbers_as_people_see_them() {
    let text = text(&media().fit(&fixture("costs.xlsx"), &reader()).await.unwrap());
    assert!(
        text.starts_with(
            "## Costs\nItem\tDay\t\tPrice\nTea & 떡\t2026-03-14\t\t0.3\n\n## Sparse\n"
        ),
        "{text}"
    );
    assert!(text.ends_with("far corner") && text.len() < 200);
}

#[tokio::test]
async fn text_reads_the_same_however_it_was_saved() {
    let utf16: Vec<u8> =
        "\u{feff}café\r\n부산\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["café\n부산".into(), "\u{feff}café\r\n부산\r\n\r\n".into(), utf16] {
        assert_eq!(
            text(&media().fit(&Input::from_bytes("main.rs", bytes), &reader()).await.unwrap()),
            "café\n부산"
        );
    }
    let refusal =
        media().fit(&Input::from_bytes("old.txt", &b"caf\xe9"[..]), &reader()).await.unwrap_err();
    assert!(refusal.to_string().contains("not UTF-8"));
}
