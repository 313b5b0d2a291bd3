//! A turn without a conversation: the caller sends all of the history, and only usage is kept.

use std::time::Instant;

use damda_core::{Conversation, Message, Part, Role};
use damda_store::Call;
use tokio_util::sync::CancellationToken;

use crate::attempts::Attempts;
use crate::error::{Result, unless_cancelled};
use crate::{Answer, Engine, Listener, Question};

impl Engine {
    /// Answers from the question's own messages, whatever conversation it names.
    pub async fn relay(
        &self,
        question: &Question,
        listener: &mut dyn Listener,
        cancel: &CancellationToken,
    ) -> Result<Answer> {
        let owner = self.owner(&question.owner).await?;
        let relaying = async {
            let began = Instant::now();
            let mut attempts = Attempts::new(self, question, &owner, None, listener);
            let fitted = attempts.take_in(&question.messages).await?;
            let (mut answer, _) =
                attempts.run(Conversation::new(owner.clone(), None), fitted).await?;
            let (model, usage) = (answer.reply.model.clone(), answer.reply.usage);
            self.meter.add(Call {
                owner: owner.clone(),
                purpose: "answer",
                model: model.unwrap_or_default(),
                usage: usage.unwrap_or_default(),
            });
            self.meter.keep_up().await;
            answer.report.time("total", began);
            Ok(answer)
        };
        let relaying = self.payer(&owner, question.limit.clone()).paying_for(relaying);
        let once = self.repeats.once(&owner, question.retry_key.as_ref(), Box::pin(relaying));
        unless_cancelled(cancel, once).await
    }
}

/// Few providers go on from a model's own words, so the model is asked to.
pub(crate) fn ask_to_go_on(messages: &mut Vec<Message>, notes: &mut Vec<String>) {
    if messages.last().is_some_and(|last| last.role == Role::Assistant) {
        messages.push(Message::new(Role::User, vec![Part::text("[Go on.]")]));
        notes.push("the last message is the assistant's, so the model was asked to go on".into());
    }
}
