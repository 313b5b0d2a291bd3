//! Seeded fuzzing of the document readers. A changed byte in a ZIP only breaks its checksum, so the
//! changes are made to the parts inside it.
//!
//! For a longer run, set `DAMDA_FUZZ_ROUNDS`, and name a folder of more files in `DAMDA_FUZZ_FILES`.

use std::io::{Cursor, Read};
use std::path::PathBuf;

use damda_media::*;
use fastrand::Rng;

use crate::support::*;

const NUMBERS: [&str; 8] =
    ["0", "-1", "255", "65536", "4294967295", "99999999999999999999", "1e308", ""];
const PAGE: &str = "<html><ol start=3><li>a<ul><li>b</ul></ol><table><tr><td colspan=2 rowspan=2>1\
                    <td><sup>2</sup><tr><td><a href=x>3</a><input value=4></table>";
const MAIL: &str = "From: a@example.com\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\
                    \n\n--b\nContent-Type: text/html\n\n<p>1</p>\n--b\nContent-Type: message/rfc822\
                    \n\nSubject: =?utf-8?q?2?=\n\n3\n--b--";

fn mutate(random: &mut Rng, data: &mut Vec<u8>) {
    for _ in 0..random.usize(1..6) {
        let at = random.usize(..=data.len());
        let end = (at + random.usize(..80)).min(data.len());
        let digit = (at..data.len()).find(|&at| data[at].is_ascii_digit());
        match (random.u8(..8), digit) {
            (0..4, Some(at)) => drop(data.splice(at..=at, random.choice(NUMBERS).unwrap().bytes())),
            (4, _) => drop(data.splice(at..at, data[at..end].to_vec())),
            (5, _) => drop(data.drain(at..end)),
            _ => data[at..end].iter_mut().take(2).for_each(|byte| *byte = random.u8(..)),
        }
    }
}

fn mutated(random: &mut Rng, mut file: Vec<u8>) -> Vec<u8> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(file.clone())) else {
        if file.starts_with(b"\xd0\xcf") {
            // A compound file's sectors must keep their places.
            for _ in 0..random.usize(1..40) {
                let at = random.usize(512..file.len());
                file[at] = random.choice([0, 1, 0x7f, 0xff, file[at] ^ 4]).unwrap();
            }
        } else {
            mutate(random, &mut file);
        }
        return file;
    };
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).unwrap();
        let mut data = Vec::new();
        entry.read_to_end(&mut data).unwrap();
        if random.u8(..5) == 0 {
            mutate(random, &mut data);
        }
        parts.push((String::from_utf8_lossy(entry.name_raw()).into_owned(), data));
    }
    zip(&parts.iter().map(|(name, data)| (name.as_str(), data.as_slice())).collect::<Vec<_>>())
}

#[tokio::test]
async fn no_change_to_a_document_makes_its_reader_panic() {
    let rounds = std::env::var("DAMDA_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut paths = ["lease.", "ledger.", "talk.", "mixed.pdf"].map(fixtures).concat();
    let more = std::env::var_os("DAMDA_FUZZ_FILES")
        .map(|folder| PathBuf::from(folder).read_dir().unwrap());
    paths.extend(more.into_iter().flatten().map(|entry| entry.unwrap().path()));
    let mut originals: Vec<Input> =
        paths.iter().map(|path| Input::from_path(path).unwrap()).collect();
    originals.extend([
        Input::from_bytes("a.html", PAGE),
        Input::from_bytes("a.eml", MAIL),
        Input::from_bytes("a.msg", crate::documents::outlook_mail()),
        Input::from_bytes("a.hwp", crate::documents::hangul_document()),
    ]);
    let mut read = 0;
    let mut panics = Vec::new();
    for seed in 0..rounds {
        let original = &originals[seed as usize % originals.len()];
        let file = mutated(&mut Rng::with_seed(seed), bytes_of(original));
        match media().fit(&Input::from_bytes(original.name(), file), &Accepts::default()).await {
            Ok(_) => read += 1,
            Err(MediaError::Decoder(_)) => panics.push(format!("seed {seed}, {}", original.name())),
            Err(_) => {}
        }
    }
    assert_eq!(panics, [""; 0]);
    assert!(read > rounds / 3, "only {read} of {rounds} were read, which tests little");
}
