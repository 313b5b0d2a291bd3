//! A chat model on any provider.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use damda_core::{
    ChatModel, ChatRequest, Content, Finish, ModelError, ModelProfile, Reply, TextSink, Usage,
};
use futures_util::StreamExt;
use tokio::sync::OnceCell;
use tokio::time::timeout_at;

use crate::draft::Draft;
use crate::failure::{Failure, Sent};
use crate::prompt::prepare;
use crate::stream::DONE;
use crate::wire::{Call, Protocol};
use crate::{
    Abilities, ModelSpec, Provider, ProviderKind, anthropic, bedrock, gemini, ollama, openai,
    openai_compatible, parameters,
};

struct HostedChat {
    provider: Provider,
    protocol: &'static Protocol,
    spec: ModelSpec,
    assumed: (Abilities, ModelProfile),
    discovered: OnceCell<(Abilities, ModelProfile)>,
}

impl Provider {
    /// One of its chat models.
    pub fn chat(&self, spec: ModelSpec) -> Result<Arc<dyn ChatModel>, ModelError> {
        let assumed = spec.settle(&Abilities::default());
        let protocol = match self.kind() {
            ProviderKind::OpenAiCompatible => &openai_compatible::PROTOCOL,
            ProviderKind::Anthropic => &anthropic::PROTOCOL,
            // Responses carries no sound.
            ProviderKind::OpenAi if assumed.1.accepts.audio.is_some() => {
                &openai_compatible::OPENAI_AUDIO
            }
            ProviderKind::OpenAi => &openai::PROTOCOL,
            ProviderKind::Gemini => &gemini::PROTOCOL,
            ProviderKind::Ollama => &ollama::PROTOCOL,
            ProviderKind::Bedrock => &bedrock::PROTOCOL,
            ProviderKind::Deepgram => {
                return Err(self.lacks("chat", "name it as stt_provider instead"));
            }
        };
        Ok(Arc::new(HostedChat {
            provider: self.clone(),
            protocol,
            spec,
            assumed,
            discovered: OnceCell::new(),
        }))
    }

    /// The reply in a draft that is as whole as it will get.
    pub(crate) fn conclude(&self, draft: Draft) -> Result<Reply, Failure> {
        let (finish, objection) = (draft.finish, draft.objection.clone());
        let reply =
            draft.into_reply(finish.ok_or_else(|| self.interrupted("the stream ended early"))?);
        if reply.finish == Finish::Filtered && reply.text().trim().is_empty() {
            return Err(self.declined(&objection).into());
        }
        Ok(reply)
    }
}

impl HostedChat {
    fn settled(&self) -> &(Abilities, ModelProfile) {
        self.discovered.get().unwrap_or(&self.assumed)
    }

    async fn attempt(
        &self,
        path: &str,
        body: Bytes,
        sent: Sent<'_>,
        on_text: &mut TextSink<'_>,
        broken_calls: &mut Vec<Usage>,
    ) -> Result<Reply, Failure> {
        let provider = &self.provider;
        let mut events =
            provider.events(provider.post(path, body, sent).await?, self.protocol.framing);
        let (mut draft, mut shown) = (Draft::new(&self.spec.name), false);
        let reading = async {
            let mut deadline = provider.deadline();
            loop {
                let next = timeout_at(deadline, events.next()).await;
                let event = match next.unwrap_or_else(|_| Some(Err(provider.silent()))) {
                    None => break,
                    // Only the token counts can follow the end.
                    Some(Err(_)) if draft.finish.is_some() => break,
                    Some(event) => event?,
                };
                (self.protocol.read)(&event, &mut draft);
                if std::mem::take(&mut draft.has_progress) {
                    deadline = provider.deadline();
                }
                if let Some(error) =
                    draft.error.as_ref().or(Some(&event).filter(|event| !event["error"].is_null()))
                {
                    return Err(provider.failed_midway(error, sent));
                }
                if let Some(on_text) = on_text.as_mut().filter(|_| !draft.fresh.is_empty()) {
                    on_text(&draft.fresh);
                    shown = true;
                }
                draft.fresh.clear();
                if event == DONE {
                    break;
                }
            }
            Ok(())
        };
        let (read, used) = (reading.await, draft.usage_so_far());
        let outcome = read.and_then(|()| provider.conclude(draft));
        broken_calls.extend(used.filter(|_| outcome.is_err()));
        outcome.map_err(|failure| if shown { Failure::lasting(failure.error) } else { failure })
    }
}

#[async_trait]
impl ChatModel for HostedChat {
    fn profile(&self) -> &ModelProfile {
        &self.settled().1
    }

    async fn discover(&self) {
        let configured = &self.spec.configured;
        if configured.input.is_none() || configured.context_tokens.is_none() {
            let asking = || async {
                self.provider
                    .discover(&self.spec.model)
                    .await
                    .map(|found| self.spec.settle(&found))
                    .ok_or(())
            };
            // A provider that cannot be reached is asked again next time.
            let _ = self.discovered.get_or_try_init(asking).await;
        }
    }

    fn ignores(&self, request: &ChatRequest) -> Vec<String> {
        let kind = self.provider.kind();
        let places = parameters::for_chat(kind, &self.spec.model, request);
        let mut names = parameters::without_place(&places, request);
        names.extend(parameters::ignores_choice(kind, request).then(|| "tool_choice".into()));
        names
    }

    async fn complete(
        &self,
        request: ChatRequest,
        mut on_text: TextSink<'_>,
    ) -> Result<Reply, ModelError> {
        let request = prepare(request, &self.spec.name, self.protocol.subset);
        let model = self.spec.model.as_str();
        let (path, mut body) = (self.protocol.request)(&Call {
            model,
            abilities: &self.settled().0,
            request: &request,
        });
        let places = parameters::for_chat(self.provider.kind(), model, &request);
        parameters::fill(&mut body, &places, &request);
        let has_files = request.contents().any(Content::is_file);
        let has_sampling = parameters::SAMPLING.iter().any(|name| body.get(name).is_some());
        let sent = Sent { model, has_files, has_schema: request.schema.is_some(), has_sampling };
        let mut retries = 0;
        let written = Bytes::from(serde_json::to_vec(&body).expect("plain data always encodes"));
        drop((request, body));
        let mut broken_calls = Vec::new();
        loop {
            let attempt =
                self.attempt(&path, written.clone(), sent, &mut on_text, &mut broken_calls);
            let failure = match attempt.await {
                Ok(reply) => return Ok(Reply { broken_calls, ..reply }),
                Err(failure) => failure,
            };
            if let Err(error) = self.provider.wait_to_retry(failure, &mut retries).await {
                return Err(error.after_broken_calls(broken_calls));
            }
        }
    }
}
