//! A model that makes a picture or speech from text. To the engine it is a chat model that answers
//! with a file.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Finish, ModelError, ModelErrorKind, ModelProfile, Piece,
    Reply, TextSink,
};

use crate::abilities::{Abilities, ModelSpec};
use crate::http::{Endpoint, ErrorBody, RequestFacts};
use crate::protocols::{self, GenerationApi, GenerationCall, ReplyBuilder, ReplyError};

/// This is OpenAI's limit. It keeps a recording to about five minutes.
const MAX_SPOKEN_CHARS: usize = 4096;

/// What a model makes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Product {
    /// A picture.
    Image,
    /// Speech in the given voice, or else in the provider's default voice.
    Speech(Option<String>),
}

pub(crate) struct HostedGenerator {
    endpoint: Arc<Endpoint>,
    api: GenerationApi,
    model: String,
    product: Product,
    profile: ModelProfile,
}

impl HostedGenerator {
    pub(crate) fn new(
        endpoint: Arc<Endpoint>,
        spec: &ModelSpec,
        product: Product,
    ) -> Result<Self, ModelError> {
        let protocol = protocols::for_kind(endpoint.kind());
        let messages = endpoint.messages();
        let api = match product {
            Product::Image => protocol.images().ok_or_else(|| {
                let remedy = "name a model of openai, gemini, bedrock or a compatible server";
                messages.unsupported("make pictures", remedy)
            }),
            Product::Speech(_) => protocol.speech(&spec.model).ok_or_else(|| {
                messages
                    .unsupported("speak", "name a model of openai, gemini or a compatible server")
            }),
        }?;
        // The built-in prices are for text, so only configured ones apply.
        let profile =
            ModelProfile { prices: spec.configured.prices, ..spec.profile(&Abilities::default()) };
        Ok(Self { endpoint, api, model: spec.model.clone(), product, profile })
    }

    /// Returns the caller's `voice` parameter, if this model can use it.
    fn requested_voice<'a>(&self, request: &'a ChatRequest) -> Option<&'a str> {
        let voice = request.parameters.get("voice")?.as_str()?;
        (self.api.accepts_voice)(voice).then_some(voice)
    }

    /// Decodes a reply, and fails unless it holds a file.
    fn decode(&self, body: Bytes) -> Result<Reply, ModelError> {
        let messages = self.endpoint.messages();
        let describe = |error: ReplyError| {
            error.into_model_error(messages, RequestFacts::for_model(&self.model))
        };
        let mut builder = ReplyBuilder::new(&self.profile.name);
        let mut reported = String::new();
        match (self.api.decode)(body, &mut builder) {
            Ok(()) => {}
            // A file that came before the error is still usable.
            Err(ReplyError::Reported(error)) => {
                reported = ErrorBody::parse(&error).message();
                builder.note_unknown_finish(&reported);
            }
            Err(error) => return Err(describe(error)),
        }
        builder.finish.get_or_insert(Finish::Complete);
        let reply = builder.build().map_err(describe)?;
        if reply.content.iter().any(Content::is_file) {
            return Ok(reply);
        }
        let text = reply.text();
        if reply.finish == Finish::Filtered {
            return Err(messages.content_policy(&text));
        }
        let detail = if text.is_empty() { &reported } else { &text };
        let remedy = "reword the request, or check that the model makes such files";
        Err(messages.error(ModelErrorKind::Rejected, "sent no file", detail, remedy))
    }
}

fn check_spoken_length(text: &str) -> Result<(), ModelError> {
    let length = text.chars().count();
    if length <= MAX_SPOKEN_CHARS {
        return Ok(());
    }
    let message = format!(
        "the text has {length} characters, and at most {MAX_SPOKEN_CHARS} are spoken; \
         send it in parts"
    );
    Err(ModelError::new(ModelErrorKind::Rejected, message))
}

#[async_trait]
impl ChatModel for HostedGenerator {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn ignores(&self, request: &ChatRequest) -> Vec<String> {
        let is_honoured = |name: &str| match name {
            // If the provider does not take the format, the caller converts the file.
            "response_format" => true,
            "voice" => self.requested_voice(request).is_some(),
            _ => self.api.parameters.contains(&name),
        };
        request.parameters.keys().filter(|name| !is_honoured(name)).cloned().collect()
    }

    async fn complete(
        &self,
        request: ChatRequest,
        on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let Some(Content::Text(prompt)) = request.contents().last() else {
            return Err(ModelError::new(ModelErrorKind::Rejected, "say what to make"));
        };
        let voice = match &self.product {
            Product::Image => None,
            Product::Speech(configured) => {
                check_spoken_length(prompt)?;
                self.requested_voice(&request).or(configured.as_deref())
            }
        };
        let call = GenerationCall { model: &self.model, prompt, voice, request: &request };
        let body = self.endpoint.fetch(&(self.api.encode)(&call), &self.model).await?;
        let reply = self.decode(body)?;
        if let Some(on_text) = on_text {
            on_text(Piece::Text(&reply.text()));
        }
        Ok(reply)
    }
}
