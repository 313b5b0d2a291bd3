//! The commands that every chat understands.

/// A message that begins with a slash. An argument that was left out is empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChatCommand<'a> {
    /// Start another conversation, with this name.
    New(&'a str),
    /// Show the conversation's model, or change it to this one.
    Model(&'a str),
    /// Make a picture of this.
    Image(&'a str),
    /// Speak this.
    Voice(&'a str),
    /// Show the last turn's report.
    Why,
    /// Show tokens and cost.
    Usage,
    /// Show the profile, or with `forget ID` erase a fact.
    Memory(&'a str),
    /// Add this to the profile.
    Remember(&'a str),
    /// Delete the conversation.
    Forget {
        /// Whether the person has added the word that confirms it.
        confirmed: bool,
    },
    /// List the commands.
    Help,
    /// Any other name, with its argument; a channel may have commands of its own.
    Other(&'a str, &'a str),
}

impl<'a> ChatCommand<'a> {
    /// `None` for an ordinary message, which a path such as `/etc/hosts` begins too.
    pub fn parse(message: &'a str) -> Option<Self> {
        let line = message.trim().strip_prefix('/')?;
        let (name, argument) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(name, rest)| (name, rest.trim()));
        Some(match name.to_lowercase().as_str() {
            _ if name.contains('/') => return None,
            "new" => Self::New(argument),
            "model" => Self::Model(argument),
            "image" => Self::Image(argument),
            "voice" => Self::Voice(argument),
            "why" => Self::Why,
            "usage" => Self::Usage,
            "memory" => Self::Memory(argument),
            "remember" => Self::Remember(argument),
            "forget" => Self::Forget { confirmed: Self::is_yes(argument) },
            "help" => Self::Help,
            _ => Self::Other(name, argument),
        })
    }

    /// Whether a message confirms, in any of the catalogue's languages.
    pub fn is_yes(message: &str) -> bool {
        ["yes", "y", "네", "예"].contains(&message.trim().to_lowercase().as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::ChatCommand::{self, *};

    #[test]
    fn a_command_is_told_from_a_path_and_from_plain_words() {
        for (message, command) in [
            (" /NEW  trip plans ", Some(New("trip plans"))),
            ("/forget", Some(Forget { confirmed: false })),
            ("/forget 네", Some(Forget { confirmed: true })),
            ("/approve AB12", Some(Other("approve", "AB12"))),
            ("/etc/hosts is empty", None),
            ("say /help", None),
        ] {
            assert_eq!(ChatCommand::parse(message), command, "{message}");
        }
    }
}
