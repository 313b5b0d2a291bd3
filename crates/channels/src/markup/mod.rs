//! Writes styled text in the markup that networks accept.

pub(crate) mod html;
pub(crate) mod markdown;
