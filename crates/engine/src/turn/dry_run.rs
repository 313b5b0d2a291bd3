//! A turn as far as its prompt, without storing or asking anything.

use std::time::Instant;

use damda_core::{Conversation, Describer, OwnerId};

use super::context::TurnContext;
use super::runner::TurnRunner;
use crate::error::Result;
use crate::listener::Listener;
use crate::report::Report;
use crate::request::{Continuation, TurnMode, TurnRequest};
use crate::target::Target;

impl TurnRunner {
    pub(crate) async fn dry_run(
        &self,
        request: &TurnRequest,
        listener: &mut dyn Listener,
    ) -> Result<Report> {
        let began = Instant::now();
        let owner = self.store.find_owner(&request.owner).await?.unwrap_or_else(OwnerId::generate);
        let known = self.find_conversation(&owner, request.conversation.as_deref()).await?;
        let conversation = known.unwrap_or_else(|| Conversation::new(owner.clone(), None));
        let mut target = Target::discover(&request.models, &request.models.chat).await;
        // A prompt that would be too long can still be counted.
        if target.profile.is_window_guessed || request.continuation == Continuation::MatchedAsSent {
            target.widen_for(request.text_tokens());
        }
        // The chat model is not asked for a description either.
        target.vision = target.vision.filter(|vision| vision.name() != target.profile.name);
        let payer = self.accounting.payer(&owner, request.limit.clone());
        let turn = TurnContext {
            runner: self,
            request,
            owner: &owner,
            payer: &payer,
            mode: TurnMode::Stateful,
            media: &self.attachments.dry_run_media(),
            holds: None,
        };

        let mut report = Report::default();
        let fitter = turn.fitter(&target);
        let mut admitted =
            fitter.admit(&request.messages, &target.profile, &mut report, listener).await?;
        report.time("media", began);
        match turn.newest(&target, &mut admitted, &mut report).await {
            Ok(newest) => {
                turn.prompt(&target, &conversation, None, &admitted, newest, &mut report).await?;
            }
            Err(error) => report.notes.push(error.to_string()),
        }
        report.time("total", began);
        Ok(report)
    }
}
