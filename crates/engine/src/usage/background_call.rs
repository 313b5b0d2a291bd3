//! A call that is no turn's answer, such as a description or a summary.

use damda_core::{ChatModel, ChatRequest, Content, ModelError, ModelProfile, Reply, Usage, tokens};

use super::estimate::estimate_tokens;
use super::payer::{Charge, charge};

const REASONING_TOKENS: u32 = 4096;

/// `profile` may be narrower than the model's own. The reply has its usage, which is yet to be settled.
pub(crate) async fn background_call(
    purpose: &'static str,
    model: &dyn ChatModel,
    profile: &ModelProfile,
    content: Vec<Content>,
    wanted: u32,
) -> Result<(Reply, Charge), ModelError> {
    // Hidden reasoning counts against the limit, and would otherwise leave nothing for the words.
    let with_reasoning = wanted
        .saturating_add(REASONING_TOKENS)
        .min(profile.context_tokens - profile.prompt_tokens());
    let most = if profile.may_reason { with_reasoning.max(wanted) } else { wanted };
    let read = estimate_tokens(&content, profile);
    let charge = charge(purpose, &profile.name, Usage::new(read, most, 0), profile.prices).await?;
    let request = ChatRequest { max_output_tokens: Some(most), ..ChatRequest::of(content) };
    match model.complete(request, None).await {
        Ok(mut reply) => {
            let written = tokens::estimate(&reply.text());
            reply.usage.get_or_insert(Usage::new(read, written, 0));
            Ok((reply, charge))
        }
        Err(error) => {
            charge.settle(None, error.broken_calls()).await;
            Err(error)
        }
    }
}
