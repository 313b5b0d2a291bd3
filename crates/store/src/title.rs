//! A conversation's title, from its first message.

use damda_core::Message;

const MAX_CHARS: usize = 60;

pub(crate) fn title_of(message: &Message) -> String {
    let mut text = message.text();
    if text.trim().is_empty() {
        text = message.media().map(|media| media.name.as_str()).collect::<Vec<_>>().join(", ");
    }
    let mut title = String::new();
    for word in
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty())
    {
        if !title.is_empty() {
            title.push(' ');
        }
        title.push_str(word);
        if let Some((cut, _)) = title.char_indices().nth(MAX_CHARS) {
            return format!("{}…", title[..cut].trim_end());
        }
    }
    title
}
