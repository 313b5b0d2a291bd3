//! Outlook's mail files, in which each property is a stream of a compound file (MS-OXMSG).

use std::io::Cursor;

use bytes::Bytes;
use office_oxide::cfb::CfbReader;

use super::{headers, mailbox};
use crate::document::context::{Context, damaged};
use crate::document::model::Block;
use crate::document::{html, rtf, text};
use crate::error::Result;
use crate::{Format, MediaError};

const SUBJECT: u16 = 0x0037;
const SENT_AT: u16 = 0x0039;
const SENDER_NAME: u16 = 0x0c1a;
const SENDER_ADDRESS: u16 = 0x0c1f;
const SENDER_SMTP_ADDRESS: u16 = 0x5d01;
const RECIPIENT_KIND: u16 = 0x0c15;
const DISPLAY_NAME: u16 = 0x3001;
const ADDRESS: u16 = 0x3003;
const SMTP_ADDRESS: u16 = 0x39fe;
const BODY: u16 = 0x1000;
const RTF_BODY: u16 = 0x1009;
const HTML_BODY: u16 = 0x1013;
const ATTACHMENT_DATA: u16 = 0x3701;
const SHORT_FILE_NAME: u16 = 0x3704;
const FILE_NAME: u16 = 0x3707;
const CONTENT_ID: u16 = 0x3712;
const MAX_FORWARDS: usize = 8;
/// From 1601, where Windows counts from, to 1970.
const EPOCH_SECS: i64 = 11_644_473_600;

struct File(CfbReader<Cursor<Bytes>>);

pub(in crate::document) fn read(bytes: Bytes, context: &mut Context) -> Result<Vec<Block>> {
    File(CfbReader::new(Cursor::new(bytes)).map_err(damaged(Format::Msg))?).mail("", 0, context)
}

impl File {
    /// `folder` is empty, or ends with a slash.
    fn mail(&mut self, folder: &str, depth: usize, context: &mut Context) -> Result<Vec<Block>> {
        if depth > MAX_FORWARDS {
            return Err(MediaError::over("its nesting", format!("{MAX_FORWARDS} mails deep")));
        }
        let mut attachments = self.folders(folder, "attach");
        let body = self.body(folder, &mut attachments, context)?;
        let mut names = Vec::new();
        let mut forwarded = Vec::new();
        for attachment in attachments {
            let name = self.text(&attachment, &[FILE_NAME, SHORT_FILE_NAME, DISPLAY_NAME]);
            let inner = format!("{attachment}__substg1.0_3701000D/");
            match self.stream(&attachment, ATTACHMENT_DATA, 0x0102) {
                Some(data) => {
                    context.count_unpacked(data.len() as u64)?;
                    context.attach(&name, data.into())?;
                }
                None if self
                    .0
                    .find_entry_by_path(&format!("{inner}__properties_version1.0"))
                    .is_some() =>
                {
                    context.count_unpacked(4096)?;
                    forwarded
                        .push(Block::note("attached mail", self.mail(&inner, depth + 1, context)?));
                }
                None => context.loss(format!(
                    "the attachment {name} is a link or an object, and was left out"
                )),
            }
            names.push(name);
        }
        let sent = self.number(folder, SENT_AT).and_then(|ticks| {
            jiff::Timestamp::from_second((ticks / 10_000_000).cast_signed() - EPOCH_SECS).ok()
        });
        let head = headers(&[
            ("From", self.mailbox(folder, SENDER_NAME, [SENDER_SMTP_ADDRESS, SENDER_ADDRESS])),
            ("To", self.recipients(folder, 1)),
            ("Cc", self.recipients(folder, 2)),
            ("Date", sent.map(|sent| sent.to_string()).unwrap_or_default()),
            ("Subject", self.text(folder, &[SUBJECT])),
            ("Attachments", names.join(", ")),
        ]);
        Ok([vec![head], body, forwarded].concat())
    }

    /// Takes the pictures that it shows in place out of `attachments`.
    fn body(
        &mut self,
        folder: &str,
        attachments: &mut Vec<String>,
        context: &mut Context,
    ) -> Result<Vec<Block>> {
        let source = match self.stream(folder, HTML_BODY, 0x0102) {
            Some(bytes) => text::decode(&bytes).0.into_owned(),
            None => self.text(folder, &[HTML_BODY]),
        };
        if !source.trim().is_empty() {
            let mut pictures = |address: &str| {
                let id = address.strip_prefix("cid:")?;
                let at = attachments.iter().position(|it| self.text(it, &[CONTENT_ID]) == id)?;
                self.stream(&attachments.remove(at), ATTACHMENT_DATA, 0x0102).map(Bytes::from)
            };
            return html::read(&source, &mut pictures, context);
        }
        let plain = self.text(folder, &[BODY]).replace("\r\n", "\n");
        let rich = self.stream(folder, RTF_BODY, 0x0102).and_then(|packed| unpack_rtf(&packed));
        // RTF that was made from HTML or text says less than the text does.
        let is_copy =
            |rich: &[u8]| rich[..rich.len().min(200)].windows(5).any(|word| word == b"\\from");
        match rich.filter(|rich| plain.trim().is_empty() || !is_copy(rich)) {
            Some(rich) => rtf::read(&rich, context),
            None => Ok(vec![Block::Verbatim(plain)]),
        }
    }

    fn recipients(&mut self, folder: &str, kind: u32) -> String {
        let mut all = self.folders(folder, "recip");
        all.retain(|it| self.number(it, RECIPIENT_KIND).map_or(1, |stored| stored as u32) == kind);
        let all = all.iter().map(|it| self.mailbox(it, DISPLAY_NAME, [SMTP_ADDRESS, ADDRESS]));
        all.collect::<Vec<_>>().join(", ")
    }

    fn mailbox(&mut self, folder: &str, name: u16, addresses: [u16; 2]) -> String {
        // Exchange has addresses of its own, which mean nothing to a person.
        let address = Some(self.text(folder, &addresses)).filter(|address| address.contains('@'));
        mailbox(&self.text(folder, &[name]), &address.unwrap_or_default())
    }

    fn folders(&self, folder: &str, kind: &str) -> Vec<String> {
        let names = (0..2048).map(|number| format!("{folder}__{kind}_version1.0_#{number:08X}"));
        names
            .take_while(|name| self.0.find_entry_by_path(name).is_some())
            .map(|name| name + "/")
            .collect()
    }

    fn stream(&mut self, folder: &str, property: u16, kind: u16) -> Option<Vec<u8>> {
        self.0.open_stream_by_path(&format!("{folder}__substg1.0_{property:04X}{kind:04X}")).ok()
    }

    /// The first of these properties that is filled in.
    fn text(&mut self, folder: &str, properties: &[u16]) -> String {
        let mut found = properties.iter().filter_map(|&property| {
            let wide = self
                .stream(folder, property, 0x001f)
                .map(|it| encoding_rs::UTF_16LE.decode(&it).0.into_owned());
            let words = wide.or_else(|| {
                Some(text::decode(&self.stream(folder, property, 0x001e)?).0.into_owned())
            });
            Some(words?.replace('\0', ""))
        });
        found.find(|words| !words.is_empty()).unwrap_or_default()
    }

    /// Numbers stand in one stream, as entries of 16 bytes after a header of 8, 24 or 32.
    fn number(&mut self, folder: &str, property: u16) -> Option<u64> {
        let stream =
            self.0.open_stream_by_path(&format!("{folder}__properties_version1.0")).ok()?;
        let entries = stream.as_rchunks::<16>().1;
        let entry = entries.iter().rev().find(|entry| entry[2..4] == property.to_le_bytes())?;
        Some(u64::from_le_bytes(*entry.last_chunk()?))
    }
}

fn unpack_rtf(packed: &[u8]) -> Option<Vec<u8>> {
    // The library trusts the length and the header. Its packing is at most about 8 to 1.
    let size = u32::from_le_bytes(*packed.get(4..16)?.first_chunk()?) as usize;
    let unpacked = match &packed[8..12] {
        b"MELA" => return Some(packed[16..].to_vec()),
        _ if size > packed.len() * 9 => return None,
        _ => compressed_rtf::decompress_rtf(packed).ok()?,
    };
    Some(encoding_rs::mem::encode_latin1_lossy(&unpacked).into_owned())
}
