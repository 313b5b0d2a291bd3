//! Gathers the text from which a turn's values may come.

use damda_core::{Kind, MediaRef, PageText};
use damda_extract::Source;
use damda_media::{FittedPart, Input, MediaError, TextRole};

use crate::attachments::{Admitted, AdmittedFile, FileSource, Fitter};
use crate::report::Report;

/// How many files from earlier messages are read again.
const EARLIER_FILES: usize = 8;

/// The text of a turn's files.
#[derive(Default)]
pub(super) struct Sources {
    /// The newest first.
    pub(super) read: Vec<Source>,
    /// How many of them came with the newest message that has files.
    pub(super) newest: usize,
    /// Why each of that message's other files could not be read.
    pub(super) unread: Vec<String>,
    /// What is missing from those that were.
    pub(super) losses: Vec<String>,
    /// Whether that message is the one being answered.
    pub(super) are_own: bool,
}

impl Sources {
    pub(super) fn has_files(&self) -> bool {
        self.newest > 0 || !self.unread.is_empty()
    }
}

/// A message's own words, as a source.
pub(super) fn of_words(text: &str) -> Source {
    Source { file: None, pages: vec![PageText::from_plain(text)] }
}

/// A file's name, and the file if it can be had.
type File = (String, Result<Input, MediaError>);

/// What a turn knows of its files.
pub(crate) struct TurnFiles<'a> {
    fitter: Fitter<'a>,
    admitted: &'a Admitted,
    /// The admitted files' names.
    names: Vec<String>,
    /// The files of each earlier message in the prompt, the newest first.
    earlier: Vec<Vec<MediaRef>>,
}

impl<'a> TurnFiles<'a> {
    /// `report` is that of the finished prompt.
    pub(crate) fn new(fitter: Fitter<'a>, admitted: &'a Admitted, report: &Report) -> Self {
        let names = report.attachments.iter().map(|entry| entry.name.clone()).collect();
        Self { fitter, admitted, names, earlier: report.trail.earlier_files.clone() }
    }

    /// The new message's own words.
    pub(super) fn typed(&self) -> String {
        self.admitted.messages.last().map(|message| message.text()).unwrap_or_default()
    }

    /// What is said in the new message's recordings.
    pub(super) fn spoken(&self) -> String {
        let fitted = self.own_files().filter(|(file, _)| is_recording(file));
        let parts =
            fitted.flat_map(|(file, _)| file.fitted.iter().flat_map(|fitted| &fitted.parts));
        let transcripts = parts.filter_map(|part| match part {
            FittedPart::Text { role: TextRole::Transcript, text, .. } => Some(text.as_str()),
            _ => None,
        });
        transcripts.collect::<Vec<_>>().join(" ")
    }

    fn own_files(&self) -> impl Iterator<Item = (&AdmittedFile, &str)> {
        let names = self.names.iter().map(String::as_str);
        let files = self.admitted.files.iter().zip(names);
        files.filter(|(file, _)| file.message_index + 1 == self.admitted.messages.len())
    }

    /// The new message's files, or else the earlier ones that the model was given.
    pub(super) async fn sources(&self) -> Sources {
        self.read(self.own(|_| true), false).await
    }

    /// The same, and the earlier ones in any case.
    pub(super) async fn all_sources(&self) -> Sources {
        self.read(self.own(|_| true), true).await
    }

    /// For a question that was spoken: its recordings are no source for its answer.
    pub(super) async fn sources_without_recordings(&self) -> Sources {
        self.read(self.own(|file| !is_recording(file)), false).await
    }

    fn own(&self, is_wanted: impl Fn(&AdmittedFile) -> bool) -> Vec<File> {
        let wanted = self.own_files().filter(|(file, _)| is_wanted(file));
        let files = wanted.map(|(file, name)| {
            let input = match (&file.original, &file.fitted) {
                (Some((_, input)), _) => Ok(input.clone()),
                (None, fitted) => Err(fitted.clone().err().unwrap_or(MediaError::Empty)),
            };
            (name.to_owned(), input)
        });
        files.collect()
    }

    async fn read(&self, own: Vec<File>, wants_all: bool) -> Sources {
        let mut sources = Sources { are_own: !own.is_empty(), ..Sources::default() };
        let mut messages = Vec::from_iter(sources.are_own.then_some(own));
        let mut room = if sources.are_own && !wants_all { 0 } else { EARLIER_FILES };
        for earlier in &self.earlier {
            let mut files = Vec::new();
            for media in earlier.iter().take(room) {
                files.push((media.name.clone(), self.original(media).await));
            }
            room -= files.len();
            messages.push(files);
        }
        let media = self.fitter.media;
        for (age, files) in messages.into_iter().enumerate() {
            for (name, input) in files {
                match async { Box::pin(media.text(&input?)).await }.await {
                    Ok(text) => {
                        let losses = text.notes.iter().filter(|note| note.is_loss && age == 0);
                        sources.losses.extend(losses.map(|loss| format!("{name}: {loss}")));
                        sources.read.push(Source { file: Some(name), pages: text.pages });
                        sources.newest += usize::from(age == 0);
                    }
                    Err(error) if age == 0 => sources.unread.push(format!("{name}: {error}")),
                    Err(_) => {}
                }
            }
        }
        sources
    }

    async fn original(&self, media: &MediaRef) -> Result<Input, MediaError> {
        let mut admitted = self.admitted.files.iter().filter_map(|file| file.original.as_ref());
        match admitted.find(|(hash, _)| *hash == media.hash) {
            Some((_, input)) => Ok(input.clone()),
            None => self.fitter.original(media).await,
        }
    }
}

fn is_recording(file: &AdmittedFile) -> bool {
    file.fitted.as_ref().is_ok_and(|fitted| fitted.detected.kind() == Kind::Audio)
}
