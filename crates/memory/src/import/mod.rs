//! Reads the history that ChatGPT, Claude, KakaoTalk and WhatsApp export, one message at a time.

mod assistants;
mod chat_log;
mod line_forms;
mod types;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub use types::{Exported, Options, Outcome};

use crate::error::Result;
use types::{Each, invalid};

/// Enough to reach the first messages of any export.
const HEAD_BYTES: u64 = 64 << 10;
/// Chat text packs about 5 to 1.
const MAX_UNPACKED_RATIO: u64 = 200;

/// Gives each message of the export at `path` to `each`, which may stop it with an error. The result
/// is `None`, and nothing is given, if the file is no export of these products. This blocks.
pub fn read(
    path: &Path,
    options: &Options,
    mut each: impl FnMut(Exported) -> Result<()>,
) -> Result<Option<Outcome>> {
    let file = File::open(path).map_err(invalid)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    if !BufReader::new(&file).fill_buf().map_err(invalid)?.starts_with(b"PK\x03\x04") {
        let mut reopen = |read: Reading<'_>| read(&mut text(File::open(path).map_err(invalid)?));
        return read_part(&mut reopen, &name, options, &mut each);
    }
    let most = file.metadata().map_err(invalid)?.len().saturating_mul(MAX_UNPACKED_RATIO);
    let mut archive = zip::ZipArchive::new(file).map_err(invalid)?;
    let mut whole: Option<Outcome> = None;
    let mut unpacked: u64 = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(invalid)?;
        let path = String::from_utf8_lossy(entry.name_raw()).to_lowercase();
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let is_log = whole.is_none() && [".txt", ".csv"].iter().any(|end| file_name.ends_with(end));
        let is_list = file_name.starts_with("conversations") && file_name.ends_with(".json");
        if path.starts_with("__macosx") || !(is_log || is_list) {
            continue;
        }
        let size = entry.size();
        if size > most {
            return Err(invalid(format!("it unpacks to over {MAX_UNPACKED_RATIO} times its size")));
        }
        unpacked = unpacked.saturating_add(size);
        if unpacked > options.max_unpacked_bytes {
            let limit = damda_core::units::bytes(options.max_unpacked_bytes);
            return Err(invalid(format!("its text unpacks to over the limit of {limit}")));
        }
        drop(entry);
        let mut reopen = |read: Reading<'_>| {
            read(&mut text(archive.by_index(index).map_err(invalid)?.take(size)))
        };
        if let Some(part) = read_part(&mut reopen, &name, options, &mut each)? {
            let before = whole.map_or(0, |whole| whole.files_left_out);
            whole = Some(Outcome { files_left_out: before + part.files_left_out, ..part });
        }
    }
    let problem = "the archive holds no export of ChatGPT, Claude, KakaoTalk or WhatsApp";
    whole.map(Some).ok_or_else(|| invalid(problem))
}

type Reading<'a> = &'a mut dyn FnMut(&mut dyn BufRead) -> Result<()>;

/// `reopen` gives the text from its start, as often as it is needed.
fn read_part(
    reopen: &mut dyn FnMut(Reading<'_>) -> Result<()>,
    name: &str,
    options: &Options,
    each: Each<'_>,
) -> Result<Option<Outcome>> {
    let mut head = Vec::new();
    reopen(&mut |text| text.take(HEAD_BYTES).read_to_end(&mut head).map(drop).map_err(invalid))?;
    let head = String::from_utf8_lossy(&head);
    let mut outcome = Outcome::default();
    if assistants::is_export(&head) {
        reopen(&mut |text| assistants::read(text, &mut outcome, each))?;
    } else if chat_log::is_table(&head) {
        outcome.product = line_forms::KAKAOTALK;
        let mut log = chat_log::Log::new(outcome.product, name, &head, options);
        reopen(&mut |text| log.read_table(text, each))?;
    } else if let Some(form) = line_forms::Form::of(&head) {
        outcome.product = form.product;
        let mut is_day_first = options.is_day_first;
        if is_day_first.is_none() {
            reopen(&mut |text| form.is_day_first(text).map(|found| is_day_first = Some(found)))?;
        }
        let mut log = chat_log::Log::new(form.product, name, &head, options);
        reopen(&mut |text| log.read_lines(text, form, is_day_first == Some(true), each))?;
    } else {
        return Ok(None);
    }
    Ok(Some(outcome))
}

fn text(bytes: impl Read) -> impl BufRead {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}
