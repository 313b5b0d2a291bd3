//! The commands that a network's own menu offers.

use damda_core::channel::MenuCommand;

const fn command(
    name: &'static str,
    takes_words: bool,
    english: &'static str,
    korean: &'static str,
) -> MenuCommand {
    MenuCommand { name, english, korean, takes_words }
}

pub(crate) const MENU: [MenuCommand; 10] = [
    command("new", true, "Start another conversation", "새 대화를 시작합니다"),
    command("model", true, "Show or change the model", "모델을 보거나 바꿉니다"),
    command("image", true, "Make a picture", "그림을 만듭니다"),
    command("voice", true, "Speak a text", "내용을 소리 내어 읽습니다"),
    command("why", false, "Show the last turn's report", "마지막 답변의 보고서를 봅니다"),
    command("usage", false, "Show your tokens and cost", "토큰 사용량과 비용을 봅니다"),
    command("memory", true, "Show what is remembered about you", "기억하고 있는 내용을 봅니다"),
    command("remember", true, "Remember something for good", "내용을 모든 대화에서 기억합니다"),
    command("forget", true, "Delete this conversation", "이 대화를 삭제합니다"),
    command("help", false, "List the commands", "명령어를 봅니다"),
];

#[cfg(test)]
mod tests {
    use damda_engine::{ChatCommand, Language, Phrase};

    use super::*;

    #[test]
    fn the_menu_has_every_command_of_the_help_and_no_unknown_one() {
        let help = Language::English.say(Phrase::Help {});
        let listed = help.lines().filter_map(|line| line[1..].split(' ').next()).chain(["help"]);
        assert_eq!(Vec::from_iter(listed), MENU.map(|command| command.name));
        for command in MENU {
            let typed = format!("/{}", command.name);
            assert!(!matches!(ChatCommand::parse(&typed), None | Some(ChatCommand::Other(..))));
        }
    }
}
