//! Whole prompts, built from values and files in memory.

use async_trait::async_trait;
use damda_core::{
    Accepts, ChatRequest, Content, ContentHash, MediaRef, Message, ModelProfile, Part, Role,
};
use damda_media::{Fitted, Input, Media, MediaError, Settings};
use damda_memory::Context;
use jiff::civil::date;

use super::{Past, PromptBuilder};
use crate::attachments::{Admitted, FileSource};
use crate::error::{Result, TurnError};
use crate::report::Report;

const NOTES: &str = "The boiler was serviced in March.";

/// It has one file, `notes.txt`.
struct OneFile(Media);

#[async_trait]
impl FileSource for OneFile {
    async fn original(&self, media: &MediaRef) -> Result<Input, MediaError> {
        match media.name.as_str() {
            "notes.txt" => Ok(Input::from_bytes("notes.txt", NOTES)),
            _ => Err(MediaError::Empty),
        }
    }

    async fn fit(&self, input: &Input, accepts: &Accepts) -> Result<Fitted, MediaError> {
        self.0.fit(input, accepts).await
    }
}

fn text(role: Role, text: &str) -> Message {
    Message::new(role, vec![Part::text(text)])
}

fn file(name: &str) -> Message {
    let media = MediaRef::new(name, "text/plain", ContentHash::of(name), 1);
    Message::new(Role::User, vec![Part::Media(media)])
}

/// With `recent`, the turn is one of a stored conversation.
async fn build(
    recent: Option<Vec<Message>>,
    messages: Vec<Message>,
) -> Result<(ChatRequest, Report)> {
    let profile = ModelProfile {
        name: "test/model".into(),
        context_tokens: 1000,
        is_window_guessed: false,
        image_tokens: 100,
        accepts: Accepts::default(),
        prices: None,
        may_reason: false,
    };
    let builder = PromptBuilder {
        profile: &profile,
        system_prompt: "Be brief.",
        options: &ChatRequest::default(),
        schema: None,
        files: &OneFile(Media::new(Settings::default())),
    };
    let mut admitted = Admitted { messages, ..Admitted::default() };
    let mut report = Report::default();
    let today = recent.is_some().then(|| date(2026, 3, 4));
    let newest = builder.newest(&mut admitted, today, &mut report).await?;
    let request = match recent {
        Some(recent) => {
            let mut context = Context::default();
            context.recent = recent;
            let past = Past { conversation: &"c".into(), context, room: profile.prompt_tokens() };
            builder.stateful(past, &admitted, newest, &mut report).await?
        }
        None => builder.stateless(&admitted, newest, &mut report).await?,
    };
    Ok((request, report))
}

fn transcript(request: &ChatRequest) -> Vec<String> {
    let lines = request.messages.iter().map(|message| {
        let texts = message.content.iter().map(|content| match content {
            Content::Text(text) | Content::Aside(text) => text.clone(),
            other => format!("{other:?}"),
        });
        format!("{:?}: {}", message.speaker, texts.collect::<Vec<_>>().join(" | "))
    });
    lines.collect()
}

#[tokio::test]
async fn the_date_follows_the_history_and_an_interrupted_reply_is_marked() {
    let mut partial = text(Role::Assistant, "Once upon");
    partial.is_interrupted = true;
    let recent = vec![text(Role::User, "Tell a story."), partial];
    let (request, _) = build(Some(recent), vec![text(Role::User, "Go on.")]).await.expect("fits");
    assert_eq!(request.system, "Be brief.");
    assert_eq!(
        transcript(&request),
        [
            "User: Tell a story.",
            "Assistant: Once upon",
            "User: [The reply above was interrupted.] | Today is Wednesday, 2026-03-04. | Go on.",
        ]
    );
}

#[tokio::test]
async fn turns_alternate_and_the_user_begins() {
    let sent = vec![text(Role::Assistant, "Hello."), text(Role::User, "A"), text(Role::User, "B")];
    let (request, _) = build(None, sent).await.expect("fits");
    assert_eq!(
        transcript(&request),
        ["User: [The conversation begins.]", "Assistant: Hello.", "User: A | B"]
    );
}

#[tokio::test]
async fn an_earlier_file_is_fitted_again_and_a_lost_one_is_named() {
    let recent = vec![file("notes.txt"), file("gone.txt")];
    let (request, report) =
        build(Some(recent), vec![text(Role::User, "When?")]).await.expect("fits");
    let prompt = transcript(&request).concat();
    assert!(prompt.contains(NOTES) && prompt.contains("not included"), "{prompt}");
    assert!(report.notes[0].starts_with("gone.txt (sent earlier) was left out"), "{report:?}");
}

#[tokio::test]
async fn history_that_does_not_fit_is_noted_or_refused_and_never_dropped_silently() {
    let earlier = vec![text(Role::User, &"word ".repeat(2000)), text(Role::Assistant, "Noted.")];
    let question = text(Role::User, "And?");
    let (_, report) = build(Some(earlier.clone()), vec![question.clone()]).await.expect("fits");
    assert_eq!(report.notes, ["2 earlier messages did not fit the model's window"]);
    let stateless = build(None, [earlier, vec![question]].concat()).await;
    assert!(matches!(stateless, Err(TurnError::Overflow { room: 1000, .. })));
}

#[tokio::test]
async fn a_blank_message_is_refused() {
    assert!(matches!(build(None, vec![text(Role::User, " ")]).await, Err(TurnError::Empty)));
}
