//! Why something failed, in the language of a chat's user.
//!
//! An error's own text is English, and is written for the operator too. The Korean text tells the
//! person what happened and what to do; the log and `/why` keep the details.

use damda_core::{ModelError, ModelErrorKind, units};
use damda_media::MediaError;

use crate::error::TurnError;
use crate::phrases::Language;

impl Language {
    /// Why a turn gave no answer. It quotes no message.
    pub fn turn_failure(self, error: &TurnError) -> String {
        if self == Self::English {
            return error.for_log();
        }
        match error {
            TurnError::Empty => "답변할 글이나 읽을 수 있는 첨부 파일이 없습니다.".into(),
            TurnError::TooLong { tokens, room, .. } => format!(
                "메시지가 약 {tokens}토큰인데 모델은 {room}토큰까지만 읽습니다. 줄이거나 파일로 보내 주세요."
            ),
            TurnError::Overflow { .. } => TOO_LONG.into(),
            TurnError::NoAnswer(_) => "모델이 빈 답변을 보냈습니다. 다시 물어봐 주세요.".into(),
            TurnError::BadFile { .. } => {
                "모델이 만든 파일을 쓸 수 없습니다. 다시 요청해 주세요.".into()
            }
            TurnError::OverQuota { used, quota, .. } => format!(
                "저장 공간 {} 중 {}를 쓰고 있어 더 저장할 수 없습니다. 대화를 삭제하거나 관리자에게 문의해 주세요.",
                units::bytes(*quota),
                units::bytes(*used)
            ),
            TurnError::NoPrice(model) => format!(
                "비용 한도가 있는데 {model} 모델의 가격이 설정되지 않았습니다. 관리자에게 알려 주세요."
            ),
            TurnError::Model(error) => model_failure(error),
            _ => "서버에 문제가 생겼습니다. 잠시 뒤에 다시 시도해 주세요.".into(),
        }
    }

    /// Why a model cannot be chosen or used, given the English cause.
    pub fn model_problem(self, cause: &str) -> String {
        match self {
            Self::English => cause.into(),
            Self::Korean => {
                "그 모델을 쓸 수 없습니다. 이름이 맞는지 확인하거나 관리자에게 알려 주세요.".into()
            }
        }
    }

    /// What was lost of a file that was read in part, given the English note.
    pub fn file_loss(self, note: &str) -> String {
        match self {
            Self::English => note.into(),
            Self::Korean => "일부만 읽었습니다. 자세한 내용은 /why에 있습니다.".into(),
        }
    }

    /// Why a file was not used.
    pub fn file_refusal(self, error: &MediaError) -> String {
        if self == Self::English {
            return error.to_string();
        }
        let cause = match error {
            MediaError::OverLimit { actual, allowed } => {
                return format!("한도를 넘습니다 (파일: {actual}, 한도: {allowed}).");
            }
            MediaError::Damaged { format, .. } => {
                return format!("파일이 손상되어 {format} 형식으로 읽을 수 없습니다.");
            }
            MediaError::Disabled => "첨부 파일 기능이 꺼져 있습니다.",
            MediaError::Empty => "빈 파일입니다.",
            MediaError::Unsupported(_) => "읽을 수 없는 형식입니다.",
            MediaError::Locked => "암호가 걸린 문서입니다. 암호를 푼 사본을 보내 주세요.",
            MediaError::DoesNotFit { .. } => {
                "모델이 받을 수 있는 크기나 형식으로 바꿀 수 없습니다."
            }
            MediaError::NeedsFfmpeg(_) => "서버에 FFmpeg가 없어 읽을 수 없습니다.",
            MediaError::Model(_) => "음성이나 그림을 읽는 모델이 없거나 응답하지 않았습니다.",
            MediaError::Fetch(_) => "파일을 내려받지 못했습니다. 다시 보내 주세요.",
            _ => "파일을 읽는 중에 문제가 생겼습니다.",
        };
        cause.into()
    }
}

const TOO_LONG: &str = "내용이 모델이 읽을 수 있는 길이를 넘습니다. 줄여서 다시 보내 주세요.";

fn model_failure(error: &ModelError) -> String {
    let cause = match error.kind() {
        ModelErrorKind::Unauthorized => {
            "모델 제공자가 인증을 거부했습니다. 관리자에게 알려 주세요."
        }
        ModelErrorKind::Unavailable => "모델이 응답하지 않습니다. 잠시 뒤에 다시 시도해 주세요.",
        ModelErrorKind::ContextOverflow => TOO_LONG,
        ModelErrorKind::ContentPolicy => "모델 제공자의 이용 정책에 따라 거부되었습니다.",
        ModelErrorKind::FilesRefused => "모델이 첨부 파일을 받지 않았습니다.",
        _ => "모델이 요청을 거부했습니다.",
    };
    match error.response() {
        Some((status, _)) => format!("{cause} (HTTP {status})"),
        None => cause.into(),
    }
}
