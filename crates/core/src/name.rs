//! The names that people give to conversations, end users and keys.

const MAX_NAME_CHARS: usize = 200;

/// The name without the space around it, or what is wrong with it.
pub fn name(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("it is empty".into()),
        name if name.chars().count() > MAX_NAME_CHARS => {
            Err(format!("it is longer than {MAX_NAME_CHARS} characters"))
        }
        name if name.contains(char::is_control) => Err("it holds a control character".into()),
        name => Ok(name.to_owned()),
    }
}
