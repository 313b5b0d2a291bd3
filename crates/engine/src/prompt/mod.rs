//! Builds a model's request from values. It reads no database, and gets its files through
//! [`FileSource`](crate::attachments::FileSource).

mod builder;
mod content;
mod files;
mod history;
mod layout;
mod newest;
#[cfg(test)]
mod tests;
mod tool_loop;

pub(crate) use builder::PromptBuilder;
pub(crate) use content::{attachment_note, of_fitted};
pub(crate) use layout::Past;
pub(crate) use newest::Newest;
pub(crate) use tool_loop::{ToolLoop, ToolLoops};
