//! Whose a question is, whether it is kept, and how far its recall reaches.

use axum::http::HeaderMap;
use damda_core::Part;
use damda_engine::{Continuation, InputItem, TurnRequest};
use damda_memory::Reach;
use damda_store::Remembers;

use crate::caller::Caller;
use crate::error::{ApiError, Result};
use crate::extract;

/// Whether a turn belongs to a conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Stateful,
    Stateless,
}

/// `named` are the body's fields for an end user, the first of which counts. `is_kept` says whether
/// the request asks to be stored.
pub(crate) fn name_end_user(
    caller: &mut Caller,
    headers: &HeaderMap,
    [user, other]: [Option<&str>; 2],
    is_kept: bool,
) -> Result<()> {
    let remembers = caller.remembers != Remembers::Nothing;
    // Clients fill in a blank `user`, which can mix nothing up where nothing is kept.
    caller.name_user(user.filter(|user| is_kept || remembers || !user.is_empty()))?;
    if remembers && caller.owner.user.is_none() {
        let forwarded = extract::name_in(headers, "X-OpenWebUI-User-Id")?;
        caller.name_user(other.or(forwarded.as_deref()))?;
    }
    Ok(())
}

/// Where recall looks.
pub(crate) fn reach(caller: &Caller, headers: &HeaderMap, question: &TurnRequest) -> Result<Reach> {
    let is_one_person = question.owner.user.is_some() || caller.remembers == Remembers::OnePerson;
    match extract::name_in(headers, "X-Damda-Recall")?.as_deref() {
        Some("all") => Ok(Reach::Owner),
        Some(_) => Err(ApiError::invalid("X-Damda-Recall", "its one value is `all`")),
        None if is_one_person => Ok(Reach::Owner),
        // An application may have been given the administrator's key, and serve many people with it.
        None => Ok(Reach::Conversation),
    }
}

/// Decides whether a question, which has its messages and any conversation's name, is kept.
pub(crate) fn place(caller: &Caller, question: &mut TurnRequest) -> Mode {
    if question.conversation.is_some() {
        return Mode::Stateful;
    }
    let is_prefilled =
        question.messages.last().is_some_and(|last| last.role == damda_core::Role::Assistant);
    if caller.remembers == Remembers::Nothing || is_prefilled || is_clients_own_task(question) {
        return Mode::Stateless;
    }
    question.continuation = Continuation::Matched;
    Mode::Stateful
}

/// Open WebUI asks for titles, tags and follow-ups with prompts that begin so. They quote a chat,
/// and are not the person's words.
fn is_clients_own_task(question: &TurnRequest) -> bool {
    let [only] = &question.messages[..] else { return false };
    matches!(&only.items[..], [InputItem::Part(Part::Text { text })] if text.starts_with("### Task:"))
}
