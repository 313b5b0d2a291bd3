//! A plain question to the embedded model, which is kept from inventing a document's facts.

use damda_core::{ChatRequest, Content, Reply, is_hangul};
use damda_extract::{Fact, Lookup, Topic};

use super::extractor::{Extractor, blocking};
use crate::error::Result;
use crate::phrases::{Language, Phrase};

impl Extractor<'_, '_> {
    /// A label in the files answers if one can. Otherwise the model does, unless it is asked in
    /// Korean, which it only repeats.
    pub(crate) async fn ask_embedded(&mut self, request: ChatRequest) -> Result<Reply> {
        let typed = self.files.typed();
        let (question, sources) = match typed.trim() {
            "" => (self.files.spoken(), self.files.sources_without_recordings().await),
            _ => (typed, self.files.sources().await),
        };
        let language = language_of(&question);
        let has_text = sources.read.iter().any(|source| !source.is_blank());
        let is_all_read = sources.are_own && sources.unread.is_empty();
        let locale = self.locale.clone();
        let lookup = match sources.read.is_empty() {
            true => Lookup::Open,
            false => {
                blocking(move || {
                    damda_extract::look_up(&question, &sources.read, sources.newest, &locale)
                })
                .await?
            }
        };
        let text = match lookup {
            Lookup::Found(facts) => self.state_facts(facts, language),
            Lookup::NotFound(reason) if reason.is_some() || is_all_read => {
                reason.into_iter().for_each(|reason| self.caller.note(reason));
                language.say(Phrase::NotInTheText {})
            }
            _ if language == Language::Korean => language.say(Phrase::NoKorean {}),
            _ if has_text => return self.ask_and_check(request).await,
            _ => return self.caller.ask(self.target, request).await,
        };
        self.show_whole(&text);
        Ok(self.own_reply(text))
    }

    fn state_facts(&mut self, facts: Vec<Fact>, language: Language) -> String {
        let mut sentences = Vec::new();
        for Fact { topic, value, mut evidence, note } in facts {
            sentences.push(match topic {
                Topic::Total => language.say(Phrase::TotalIs { value: &value }),
                Topic::Date => language.say(Phrase::DateIs { value: &value }),
                Topic::Issuer => {
                    language.say(Phrase::IssuerIs { value: value.trim_end_matches('.') })
                }
                Topic::Labelled(label) if label.is_empty() => value,
                Topic::Labelled(label) => format!("{label}: {value}"),
            });
            self.withhold_if_recalled(&mut evidence);
            self.caller.report.evidence.push(evidence);
            note.into_iter().for_each(|note| self.caller.note(note));
        }
        sentences.join("\n")
    }

    /// The answer is held back until its amounts and dates have been found in the prompt.
    async fn ask_and_check(&mut self, request: ChatRequest) -> Result<Reply> {
        let texts = request.contents().filter_map(|content| match content {
            Content::Text(text) | Content::Aside(text) | Content::ToolResult { text, .. } => {
                Some(text.as_str())
            }
            _ => None,
        });
        let given = texts.chain([request.system.as_str()]).collect::<Vec<_>>().join("\n");
        self.caller.holds_back = true;
        let reply = self.caller.ask(self.target, request).await;
        self.caller.holds_back = false;
        let mut reply = reply?;
        let answer = reply.text();
        let locale = self.locale.clone();
        if !blocking(move || damda_extract::unfounded_figures(&answer, &given, &locale))
            .await?
            .is_empty()
        {
            self.caller.note(
                "the model's answer was withheld, since it had a figure that is not in the text"
                    .into(),
            );
            let text = Language::English.say(Phrase::NotInTheText {});
            reply = Reply { usage: reply.usage, ..self.own_reply(text) };
        }
        self.show_whole(&reply.text());
        Ok(reply)
    }

    fn show_whole(&mut self, text: &str) {
        if self.caller.listener.streams() {
            self.caller.has_shown = true;
            self.caller.listener.text(text);
        }
    }
}

/// "What does 합계 mean?" is English, and "Total이 얼마야?" is Korean.
fn language_of(question: &str) -> Language {
    let words = || question.split_whitespace().filter(|word| word.contains(char::is_alphabetic));
    let korean = words().filter(|word| word.contains(is_hangul)).count();
    if korean > 0 && korean * 2 >= words().count() { Language::Korean } else { Language::English }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_is_in_the_language_of_most_of_its_words() {
        assert_eq!(language_of("What does 합계 mean?"), Language::English);
        assert_eq!(language_of("Total이 얼마야?"), Language::Korean);
        assert_eq!(language_of("12,500?"), Language::English);
    }
}
