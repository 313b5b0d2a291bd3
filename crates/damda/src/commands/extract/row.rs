//! One line of the command's output.

use std::path::Path;

use damda_engine::{Evidence, TurnError, TurnResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Beside an error, what was found so far; null if nothing was.
    pub value: Value,
    pub evidence: Vec<Evidence>,
    pub notes: Vec<String>,
}

impl Row {
    pub fn failed(file: &Path, cause: impl ToString) -> Self {
        Self { error: Some(cause.to_string()), ..Self::blank(file) }
    }

    fn blank(file: &Path) -> Self {
        Self { file: file.to_string_lossy().into_owned(), ..Self::default() }
    }

    pub fn of(file: &Path, answer: Result<TurnResult, TurnError>, notes: Vec<String>) -> Self {
        match answer {
            Ok(answer) => match serde_json::from_str(&answer.reply.text()) {
                Ok(value) => {
                    Self { value, evidence: answer.report.evidence, notes, ..Self::blank(file) }
                }
                Err(_) => Self { notes, ..Self::failed(file, "the model gave no JSON value") },
            },
            Err(TurnError::NotFound(incomplete)) => {
                let error = incomplete.names_of_missing();
                let found = incomplete.extraction;
                let value = if found.has_values() { found.value } else { Value::Null };
                Self { value, evidence: found.evidence, notes, ..Self::failed(file, error) }
            }
            // The notes say why the file was refused.
            Err(TurnError::Empty) if !notes.is_empty() => Self::failed(file, notes.join("; ")),
            Err(error) => Self { notes, ..Self::failed(file, error) },
        }
    }
}
