//! Makes a turn's calls, and keeps what they leave for its report.

use damda_core::{ChatRequest, Content, Finish, Piece, Reply, ToolChoice, Usage};

use super::stop_sequences::StopFilter;
use super::tool_rules;
use crate::error::{Result, TurnError};
use crate::listener::Listener;
use crate::report::Report;
use crate::request::TurnMode;
use crate::target::Target;
use crate::usage::{Payer, TokenRatios, estimate_tokens};

/// What is reserved for a reply, with its reasoning, where the caller sets no limit.
const LONG_REPLY_TOKENS: u32 = 32_000;

const PARALLEL_CALLS: &str = "parallel_tool_calls";

pub(crate) struct ModelCaller<'a> {
    payer: &'a Payer,
    token_ratios: &'a TokenRatios,
    mode: TurnMode,
    pub(crate) listener: &'a mut dyn Listener,
    pub(crate) report: Report,
    /// Once text is shown, a second try would repeat or contradict it.
    pub(crate) has_shown: bool,
    /// Set while a reply must be checked before any of it is shown.
    pub(crate) holds_back: bool,
    /// Notes on the tries before the last. They outlast the report's own, which each try resets.
    pub(crate) retry_notes: Vec<String>,
    /// The latest request, if it declared tools.
    pub(crate) request_with_tools: Option<ChatRequest>,
}

impl<'a> ModelCaller<'a> {
    pub(crate) fn new(
        payer: &'a Payer,
        token_ratios: &'a TokenRatios,
        mode: TurnMode,
        listener: &'a mut dyn Listener,
    ) -> Self {
        Self {
            payer,
            token_ratios,
            mode,
            listener,
            report: Report::default(),
            has_shown: false,
            holds_back: false,
            retry_notes: Vec::new(),
            request_with_tools: None,
        }
    }

    /// Tells the person, and puts it in the report.
    pub(crate) fn note(&mut self, note: String) {
        self.listener.notice(&note);
        self.report.notes.push(note);
    }

    /// As [`call`](Self::call), and an empty reply is an error.
    pub(crate) async fn ask(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let teaches_ratio =
            self.mode == TurnMode::Stateful && !request.contents().any(Content::is_file);
        let has_limit = request.max_output_tokens.is_some();
        let has_stop = request.parameters.contains_key("stop");
        let reply = match tool_rules::unenforced_choice(&*target.model, &request) {
            Some(choice) => Box::pin(self.call_for_tool(target, request, &choice)).await?,
            None => self.call(target, request).await?,
        };
        if let Some(usage) = reply.usage.filter(|_| teaches_ratio) {
            self.token_ratios
                .learn(&target.profile.name, self.report.tokens.total(), usage)
                .await?;
        }
        // The caller's own limit or stop sequence may rightly leave nothing.
        let may_be_empty = self.mode == TurnMode::Stateless
            && (has_stop || (has_limit && reply.finish == Finish::Length));
        let has_more =
            reply.content.iter().any(|content| content.is_file() || content.call_id().is_some());
        if reply.text().trim().is_empty() && !has_more && !may_be_empty {
            self.discard(target, &reply).await?;
            return Err(TurnError::NoAnswer(target.profile.name.clone()));
        }
        Ok(reply)
    }

    /// Asks in words for a call that the provider cannot force, and asks once more if none comes.
    async fn call_for_tool(
        &mut self,
        target: &Target,
        mut request: ChatRequest,
        choice: &ToolChoice,
    ) -> Result<Reply> {
        tool_rules::ask_in_words(&mut request, choice);
        let held_back = std::mem::replace(&mut self.holds_back, true);
        let mut outcome = self.call(target, request.clone()).await;
        if let Some(reply) =
            outcome.as_ref().ok().filter(|reply| tool_rules::is_missed(choice, reply))
        {
            self.discard(target, reply).await?;
            outcome = self.call(target, request).await;
        }
        self.holds_back = held_back;
        let reply = outcome?;
        if tool_rules::is_missed(choice, &reply) {
            let name = &target.profile.name;
            self.note(format!("`tool_choice` was not met: {name} cannot be made to call a tool, and did not when asked twice"));
        }
        Ok(reply)
    }

    /// The reply always has its usage, estimated if the provider gave none.
    pub(crate) async fn call(&mut self, target: &Target, request: ChatRequest) -> Result<Reply> {
        let profile = &target.profile;
        let mut stop_filter = self.handle_ignored_parameters(target, &request);
        self.request_with_tools = (!request.tools.is_empty()).then(|| request.clone());
        let streams = self.listener.streams() && request.schema.is_none() && !self.holds_back;
        let prompt_tokens = self.report.tokens.total();
        let longest = LONG_REPLY_TOKENS.min(profile.context_tokens);
        let most = Usage::new(prompt_tokens, request.max_output_tokens.unwrap_or(longest), 0);
        let allows_one_call = request.parameters.get(PARALLEL_CALLS).is_some_and(|it| it == false);
        let mut charge = self.payer.charge("answer", &profile.name, most, profile.prices).await?;
        let mut show = |piece: Piece<'_>| match piece {
            Piece::Reasoning(piece) => {
                charge.count(piece);
                self.listener.reasoning(piece);
            }
            Piece::Text(piece) => {
                charge.count(piece);
                let piece = stop_filter.pass(piece);
                self.has_shown |= !piece.is_empty();
                self.listener.text(&piece);
            }
        };
        let completing =
            target.model.complete(request, if streams { Some(&mut show) } else { None });
        let mut reply = match completing.await {
            Ok(reply) => reply,
            Err(error) => {
                charge.settle(None, error.broken_calls()).await;
                return Err(error.into());
            }
        };
        self.listener.text(&stop_filter.rest());
        stop_filter.cut(&mut reply);
        if allows_one_call {
            tool_rules::keep_first_call(&mut reply);
        }
        let estimate = Usage::new(prompt_tokens, estimate_tokens(&reply.content, profile), 0);
        let usage = *reply.usage.get_or_insert(estimate);
        charge.settle(Some(usage), &reply.broken_calls).await;
        let cost_usd = usage.cost_usd(profile.prices);
        self.listener.spent(cost_usd);
        self.report.cost_usd = cost_usd.map(|cost| cost + self.report.cost_usd.unwrap_or(0.0));
        Ok(reply)
    }

    /// A reply that is not kept was still paid for.
    pub(crate) async fn discard(&mut self, target: &Target, reply: &Reply) -> Result<()> {
        self.payer.record_discarded(&target.profile.name, reply.usage).await
    }

    /// Stop sequences and rules on tools that the model does not take are applied here. The rest
    /// get a note.
    fn handle_ignored_parameters(&mut self, target: &Target, request: &ChatRequest) -> StopFilter {
        let mut stop_filter = StopFilter::default();
        for name in target.model.ignores(request) {
            let note = format!("`{name}` was left out: {} does not take it", target.profile.name);
            match request.parameters.get(&name).filter(|_| name == "stop") {
                Some(list) => {
                    stop_filter =
                        StopFilter::new(serde_json::from_value(list.clone()).unwrap_or_default());
                }
                None if name == PARALLEL_CALLS => {}
                None if name == "tool_choice" && request.tool_choice != Some(ToolChoice::None) => {}
                None if self.report.notes.contains(&note) => {}
                None => self.report.notes.push(note),
            }
        }
        stop_filter
    }
}
