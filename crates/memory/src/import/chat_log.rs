//! One chat, as KakaoTalk or WhatsApp exports it.

use std::collections::HashMap;
use std::io::BufRead;

use damda_core::{ContentHash, Message, Part, Role};
use jiff::civil::DateTime;

use super::line_forms::{self, Form, KAKAOTALK};
use super::types::{Each, Exported, Options, invalid};
use crate::error::Result;

const MAX_TITLE_CHARACTERS: usize = 80;
const TITLE_ENDINGS: [&str; 2] = [" 님과 카카오톡 대화", " 카카오톡 대화"];
/// KakaoTalk's phones write this in place of the exporter's name.
const EXPORTER: &str = "회원님";

pub(super) struct Log<'a> {
    conversation: String,
    title: String,
    options: &'a Options,
    /// How often each message has come in the present minute, since its id has to differ.
    repeats: (DateTime, HashMap<ContentHash, u32>),
}

struct Said {
    at: DateTime,
    name: String,
    text: String,
}

/// KakaoTalk for the Mac writes CSV.
pub(super) fn is_table(head: &str) -> bool {
    let columns = head.lines().next().unwrap_or_default().replace('"', "");
    columns.trim().eq_ignore_ascii_case("Date,User,Message")
}

impl<'a> Log<'a> {
    pub(super) fn new(product: &str, file_name: &str, head: &str, options: &'a Options) -> Self {
        let first_line = head.lines().next().unwrap_or_default().trim();
        let stated = TITLE_ENDINGS.iter().find_map(|end| first_line.strip_suffix(end));
        let stated = stated.or(first_line.strip_prefix("KakaoTalk Chats with "));
        let title = stated.filter(|_| product == KAKAOTALK).unwrap_or(file_name);
        let title: String =
            title.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARACTERS).collect();
        let conversation = format!("{}-{}", product.to_lowercase(), title.trim());
        Self { conversation, title, options, repeats: Default::default() }
    }

    pub(super) fn read_lines(
        &mut self,
        text: &mut dyn BufRead,
        form: &Form,
        is_day_first: bool,
        each: Each<'_>,
    ) -> Result<()> {
        let mut day = None;
        let mut open: Option<Said> = None;
        for (line, number) in text.lines().zip(1_u64..) {
            let line = line.map_err(|_| invalid(format!("line {number} is not UTF-8")))?;
            let found = form.line.captures(&line);
            // A message may have a line that is only a date. A heading for a day follows a blank line.
            let is_text = |found: &regex::Captures<'_>| {
                found.name("hour").is_none()
                    && !line.starts_with('-')
                    && open.as_ref().is_some_and(|said| !said.text.ends_with('\n'))
            };
            let Some(found) = found.filter(|found| !is_text(found)) else {
                open.iter_mut().for_each(|said| said.text.extend(["\n", &line]));
                continue;
            };
            open.take().map_or(Ok(()), |said| self.give(said, each))?;
            let has_date = ["y", "its_year", "year"].iter().any(|name| found.name(name).is_some());
            day = if has_date { line_forms::date(&found, is_day_first) } else { day };
            if let Some((name, text)) = found.name("name").zip(found.name("text")) {
                let (day, time) = day.zip(line_forms::time(&found)).ok_or_else(|| {
                    invalid(format!("line {number} has no date and time that exist"))
                })?;
                open = Some(Said {
                    at: day.to_datetime(time),
                    name: name.as_str().into(),
                    text: text.as_str().into(),
                });
            }
        }
        open.map_or(Ok(()), |said| self.give(said, each))
    }

    pub(super) fn read_table(&mut self, text: &mut dyn BufRead, each: Each<'_>) -> Result<()> {
        for row in csv::Reader::from_reader(text).deserialize::<(String, String, String)>() {
            let (at, name, text) = row.map_err(invalid)?;
            // A deleted message leaves a row without a date or a name.
            if !at.is_empty() {
                let at = at.replace('.', "-").parse().map_err(|_| {
                    invalid(format!("`{at}` is not a time such as 2025-03-04 15:05:00"))
                })?;
                self.give(Said { at, name, text }, each)?;
            }
        }
        Ok(())
    }

    fn give(&mut self, Said { at, name, text }: Said, each: Each<'_>) -> Result<()> {
        let visible =
            |words: &str| words.replace(['\u{200e}', '\u{202a}', '\u{202c}'], "").trim().to_owned();
        let (name, text) = (visible(&name), visible(&text));
        if text.is_empty() {
            return Ok(());
        }
        if self.repeats.0 != at {
            self.repeats = (at, HashMap::new());
        }
        let hash = ContentHash::of(format!("{at}\n{name}\n{text}"));
        let repeat = self.repeats.1.entry(hash).and_modify(|count| *count += 1).or_insert(0);
        let id = format!("{:.16}-{repeat}", hash.to_string());
        let written = self.options.timezone.to_timestamp(at).map_err(invalid)?;
        let mut message = Message::known(id.into(), Role::User, vec![Part::text(text)], written);
        let is_own = name == EXPORTER || self.options.own_name.as_ref() == Some(&name);
        // Without a name, the owner's facts here replace and are replaced by those of other talks.
        message.name = (!is_own).then_some(name);
        each(Exported {
            conversation: self.conversation.clone(),
            title: self.title.clone(),
            message,
            is_own,
        })
    }
}
