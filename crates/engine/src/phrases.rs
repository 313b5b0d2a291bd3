//! What the bot itself says in a chat, in English and Korean.

use serde::Deserialize;

/// The language of the bot's own messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Language {
    /// English.
    #[default]
    #[serde(rename = "en", alias = "EN")]
    English,
    /// Korean.
    #[serde(rename = "ko", alias = "KO")]
    Korean,
}

/// A phrase cannot be added in one language alone, or name a field that it lacks.
macro_rules! catalogue {
    ($($name:ident { $($field:ident),* } $english:literal $korean:literal;)+) => {
        /// One of the bot's own messages.
        #[derive(Debug, Clone, Copy)]
        #[expect(missing_docs, reason = "each is described by its English text")]
        pub enum Phrase<'a> {
            $($name { $($field: &'a str),* },)+
        }

        impl Language {
            /// The message in this language.
            pub fn say(self, phrase: Phrase<'_>) -> String {
                match (self, phrase) {
                    $((Self::English, Phrase::$name { $($field),* }) => format!($english, $($field = $field),*),
                    (Self::Korean, Phrase::$name { $($field),* }) => format!($korean, $($field = $field),*),)+
                }
            }
        }
    };
}

catalogue! {
    Help {} "\
/new [NAME]          start another conversation
/model [NAME]        show or change this conversation's model
/image TEXT          make a picture
/voice TEXT          speak the text
/why                 show the last turn's report
/usage               show your tokens and cost
/memory              show what is remembered about you
/remember TEXT       remember this in every conversation
/forget              delete this conversation" "\
/new [이름]          새 대화를 시작합니다
/model [이름]        이 대화의 모델을 보거나 바꿉니다
/image 내용          그림을 만듭니다
/voice 내용          내용을 소리 내어 읽습니다
/why                 마지막 답변의 보고서를 봅니다
/usage               토큰 사용량과 비용을 봅니다
/memory              기억하고 있는 내용을 봅니다
/remember 내용       내용을 모든 대화에서 기억합니다
/forget              이 대화를 삭제합니다";
    TerminalHelp {} "\
/attach FILE_OR_URL  add a file to your next message; Enter alone then sends it
/quit                leave (or Ctrl-D)
Ctrl-C cancels an answer, or clears the line and its attachments. Begin with // to send a slash." "\
/attach 파일_또는_URL  다음 메시지에 파일을 붙입니다. Enter만 눌러도 보내집니다
/quit                나갑니다 (Ctrl-D도 됩니다)
Ctrl-C는 답변을 취소하거나 입력 중인 줄과 첨부를 지웁니다. 빗금으로 시작하는 글은 //로 보내세요.";
    Greeting { model } "Talking to {model}. /help lists the commands." "{model} 모델과 대화합니다. 명령어는 /help에 있습니다.";
    TalkingTo { model } "Talking to {model}." "{model} 모델과 대화합니다.";
    Started {} "Started another conversation." "새 대화를 시작했습니다.";
    Attached { name, format } "Attached {name} ({format})." "첨부했습니다: {name} ({format})";
    NoSuchCommand { name } "there is no command /{name}; /help lists them" "/{name} 명령어는 없습니다. /help를 보세요";
    NeedsArgument { name } "write something after /{name}; /help has the form" "/{name} 뒤에 내용을 적어 주세요. 형식은 /help에 있습니다";
    NeedsSetting { name, setting } "/{name} needs {setting} in the configuration" "/{name} 명령어를 쓰려면 설정에 {setting} 항목이 있어야 합니다";
    TakesNoFiles { name } "/{name} takes words only; send the attachments in a message of their own" "/{name} 명령어는 글만 받습니다. 첨부 파일은 따로 보내 주세요";
    NothingAnswered {} "Nothing has been answered in this conversation yet." "이 대화에는 아직 답변이 없습니다.";
    ConfirmForget {} "This deletes the conversation and its files for good. Answer yes to go on." "이 대화와 파일이 완전히 삭제됩니다. 계속하려면 '네'라고 답해 주세요.";
    Forgotten {} "The conversation is deleted." "대화를 삭제했습니다.";
    NotForgotten {} "Nothing was deleted." "아무것도 삭제하지 않았습니다.";
    Remembered { id } "I will remember that, as {id}." "기억해 두겠습니다. ({id})";
    NoFacts {} "I know nothing lasting about you yet. /remember TEXT adds something." "아직 기억하고 있는 내용이 없습니다. '/remember 내용'으로 추가할 수 있습니다.";
    FactReplaced {} " (replaced)" " (이전 내용)";
    FactSpare {} " (recalled only when it matches)" " (관련 있을 때만 참고)";
    HowToForget {} "To erase one, send /memory forget ID." "지우려면 '/memory forget 번호'라고 보내 주세요.";
    NoSuchFact {} "No fact has that id; /memory lists them." "그런 번호는 없습니다. /memory로 확인해 주세요.";
    FactForgotten {} "That is erased, together with my reply to it." "그 내용과 그에 대한 답변을 지웠습니다.";
    Today {} "Today" "오늘";
    LastDays { days } "Last {days} days" "최근 {days}일";
    Spent { period, tokens, cost } "{period}: {tokens} tokens, cost {cost}" "{period}: 토큰 {tokens}개, 비용 {cost}";
    Pair { code } "I do not know you yet. To let you in, my administrator approves this code within an hour: {code}" "아직 등록되지 않은 대화입니다. 관리자가 한 시간 안에 이 코드를 승인하면 대화할 수 있습니다: {code}";
    Approved { account } "{account} may talk now." "{account} 계정을 승인했습니다.";
    NoSuchCode {} "No such code is waiting; it may have expired." "그런 코드는 없습니다. 만료되었을 수 있습니다.";
    AdminsOnly { name } "Only an administrator can do that with /{name}." "/{name} 명령어로 그렇게 하는 것은 관리자만 할 수 있습니다.";
    ConfirmForgetByCommand {} "This deletes the conversation and its files for good. Send /forget yes to go on." "이 대화와 파일이 완전히 삭제됩니다. 계속하려면 '/forget 네'라고 보내 주세요.";
    CannotRead {} "I cannot read that kind of message. Send text, a photo, a recording, a video or a file." "이런 종류의 메시지는 읽을 수 없습니다. 글, 사진, 음성, 동영상이나 파일을 보내 주세요.";
    Encrypted {} "I could not decrypt your message, because its key did not reach me. Please send it again. If that fails too, your app may share keys only with verified sessions." "메시지의 암호 키를 받지 못해 읽을 수 없습니다. 다시 보내 주세요. 그래도 안 되면 앱이 인증된 세션에만 키를 공유하도록 설정되어 있는지 확인해 주세요.";
    AboutFile { note } "About your file {note}" "보내신 파일 안내: {note}";
    CutShort {} "The answer was cut off before its end." "답변이 끝나기 전에 잘렸습니다.";
    Failed { cause } "I could not answer that: {cause}" "답변하지 못했습니다: {cause}";
    GaveUp {} "I could not answer that in three attempts or more. Please send it again." "세 번 이상 시도했지만 답변하지 못했습니다. 다시 보내 주세요.";
    OverLimit { minutes } "You have reached your limit. Try again in {minutes} min." "사용 한도에 도달했습니다. {minutes}분 뒤에 다시 시도해 주세요.";
    FileByLink { name, link } "I cannot send {name} here. For a while, it is at {link}" "{name} 파일을 여기로 보낼 수 없습니다. 잠시 동안 여기에서 받을 수 있습니다: {link}";
    FileNotSent { name } "I cannot send {name} here, and have no public address to link to it." "{name} 파일을 여기로 보낼 수 없고, 링크로 드릴 공개 주소도 없습니다.";
    RestNotSent {} "The rest of the answer does not fit here. Ask me to go on." "답변의 나머지는 여기에 다 담을 수 없습니다. 이어서 말해 달라고 해 주세요.";
    LeftOut {} "I will leave that message out from now on." "그 메시지는 앞으로의 대화에서 제외합니다.";
    TotalIs { value } "The total is {value}." "합계는 {value}입니다.";
    DateIs { value } "The date is {value}." "날짜는 {value}입니다.";
    IssuerIs { value } "It is from {value}." "상호는 {value}입니다.";
    NotInTheText {} "I cannot find that in the attachment's text. A larger model may; `damda init` sets one up." "첨부 파일의 글에서 그 내용을 찾지 못했습니다. `damda init`으로 더 큰 모델을 설정하면 찾을 수도 있습니다.";
    NoKorean {} "The embedded model cannot answer that in Korean. It can look up a total, a date or a shop's name in an attachment. For more, `damda init` sets up a better model." "내장 모델은 이 질문에 한국어로 답할 수 없습니다. 첨부한 영수증이나 문서에서 합계, 날짜, 상호 등을 찾아 드릴 수는 있습니다. 더 나은 모델을 쓰려면 `damda init`을 실행해 주세요.";
    Unknown {} "unknown" "알 수 없음";
}
