//! One call to a chat model: reserved, shown as it comes, and settled.

mod caller;
mod stop_sequences;

pub(crate) use caller::ModelCaller;
