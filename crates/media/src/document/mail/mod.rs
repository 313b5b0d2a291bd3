//! Mail that was saved as a file: its headers, its body and its attachments.

mod eml;
mod msg;

pub(super) use eml::read as read_eml;
pub(super) use msg::read as read_msg;

use super::model::Block;

fn headers(fields: &[(&str, String)]) -> Block {
    let filled = fields.iter().filter(|(_, value)| !value.trim().is_empty());
    Block::Verbatim(filled.map(|(name, value)| format!("{name}: {}\n", value.trim())).collect())
}

fn mailbox(name: &str, address: &str) -> String {
    match (name, address) {
        (only, "") | ("", only) => only.to_owned(),
        _ if name == address => name.to_owned(),
        _ => format!("{name} <{address}>"),
    }
}
