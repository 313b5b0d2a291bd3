//! What the chat protocols share: from a request's pieces to the engine's question.

pub(crate) mod custom_tools;
mod options;
mod placement;
pub(crate) mod uploads;

pub(crate) use options::{
    Parameters, check_messages, choose_tool, function_tool, json_task, parameters, set_sampling,
    take_texts,
};
pub(crate) use placement::{Mode, name_end_user, place, reach};
