//! Gives a question what it needs of a document that is too long for the prompt.

mod choice;
mod digest;
mod question;

pub(crate) use choice::{Choice, Room, describe, evenly};
pub(crate) use question::{asks_for_whole, named_passages, names_a_file};
