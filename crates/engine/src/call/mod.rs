//! One call to a chat model: reserved, shown as it comes, and settled.

mod caller;
mod stop_sequences;
mod tool_rules;

pub(crate) use caller::ModelCaller;
