//! What `ask` and `chat` share: making a question, and answering it until Ctrl-C.

use anyhow::Result;
use damda_engine::{Answer, Engine, Question};
use tokio_util::sync::CancellationToken;

use crate::cli::Talk;
use crate::terminal::{self, Printer};
use crate::wiring::Setup;

/// A question with its owner and models, and nothing asked yet.
pub fn blank_question(setup: &Setup, talk: &Talk) -> Result<Question> {
    let name = setup.model_name(talk.model.as_deref())?;
    Ok(Question {
        owner: talk.whose.owner(),
        conversation: talk.conversation.clone(),
        text: String::new(),
        attachments: Vec::new(),
        model: setup.chat_model(&name)?,
        summary_model: setup.chat_model(&setup.summary_name(&name)?)?,
        describer: setup.describer(Some(&name))?,
    })
}

/// Says once for each installation that the starter model is small.
pub fn introduce_starter_model(setup: &Setup, talk: &Talk) {
    let is_starter = setup.model_name(talk.model.as_deref()).is_ok_and(|name| name.is_starter());
    if is_starter
        && std::fs::File::create_new(setup.folders.data.join("starter-model-noted")).is_ok()
    {
        terminal::note(&format!(
            "note: the starter model is small, and often wrong beyond simple questions in English. For a better one, add a [providers.NAME] table to {} and set model = \"NAME/MODEL\", or pass -m.",
            setup.config.origin.path.display()
        ));
    }
}

pub async fn answer(engine: &Engine, question: &Question, streams: bool) -> Result<Answer> {
    let (cancel, mut printer) = (CancellationToken::new(), Printer::new(streams));
    let on_interrupt = async {
        interrupted().await;
        cancel.cancel();
        std::future::pending().await
    };
    let outcome = tokio::select! {
        biased;
        never = on_interrupt => never,
        outcome = engine.answer(question, &mut printer, &cancel) => outcome,
    };
    let written = printer.finish();
    let answer = outcome?;
    written?;
    Ok(answer)
}

/// Waits for Ctrl-C.
pub async fn interrupted() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}

/// The work that follows an answer. Dropping it loses nothing.
pub async fn upkeep(engine: &Engine, question: &Question, answer: &Answer) {
    for note in engine.upkeep(question, &answer.conversation).await {
        terminal::note(&format!("note: {note}"));
    }
}
