//! Keeps the caller's rules on tool calls where the provider has no way to.

use damda_core::{ChatModel, ChatRequest, Content, Finish, Reply, ToolChoice};

/// The call that the request demands, if the model cannot be made to make it.
pub(super) fn unenforced_choice(
    model: &dyn ChatModel,
    request: &ChatRequest,
) -> Option<ToolChoice> {
    let choice = request.tool_choice().filter(|choice| **choice != ToolChoice::None)?;
    model.ignores(request).iter().any(|name| name == "tool_choice").then(|| choice.clone())
}

/// The words go last, so that the cached and the signed part of the prompt stay as they are.
pub(super) fn ask_in_words(request: &mut ChatRequest, choice: &ToolChoice) {
    let tool = match choice {
        ToolChoice::Named(name) => format!("the tool `{name}`"),
        _ => "one of the tools".into(),
    };
    if let Some(last) = request.messages.last_mut() {
        last.content.push(Content::Aside(format!("[Your next reply must be a call of {tool}.]")));
    }
}

/// A reply that was cut off says so itself.
pub(super) fn is_missed(choice: &ToolChoice, reply: &Reply) -> bool {
    let meets = |content: &Content| match (content, choice) {
        (Content::ToolCall { name, .. }, ToolChoice::Named(wanted)) => name == wanted,
        (content, _) => content.call_id().is_some(),
    };
    reply.finish == Finish::Complete && !reply.content.iter().any(meets)
}

/// The model can make the other calls once it has the first one's result.
pub(super) fn keep_first_call(reply: &mut Reply) {
    let mut calls = 0;
    reply.content.retain(|content| {
        calls += usize::from(content.call_id().is_some());
        content.call_id().is_none() || calls == 1
    });
    if calls > 1 {
        reply.notes.push(format!(
            "of {calls} tool calls only the first was kept, as `parallel_tool_calls` asks"
        ));
    }
}
