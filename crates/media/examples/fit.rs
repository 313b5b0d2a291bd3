//! Fits files to a model with this crate alone, and transcribes speech with the embedded model.
//!
//! ```sh
//! cargo run --release -p damda-media --features whisper --example fit -- examples/receipt.jpg examples/question.ogg
//! ```

use std::sync::Arc;

use damda_media::{FittedPart, Hub, Input, Media, Settings, Whisper, targets};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let models =
        std::env::home_dir().ok_or("there is no home folder")?.join(".cache/huggingface/hub");
    let whisper = Whisper::new(Hub::new(models), "openai/whisper-base");
    let media = Media::new(Settings::default()).with_transcriber(Arc::new(whisper));
    let accepts = targets::provider("anthropic").ok_or("unknown provider")?;

    for path in std::env::args().skip(1) {
        let fitted = media.fit(&Input::from_path(&path)?, &accepts).await?;
        println!("{path} is {}", fitted.detected);
        for part in &fitted.parts {
            match part {
                FittedPart::Text { text, .. } => println!("  text: {text}"),
                FittedPart::File { format, source, .. } => {
                    println!("  {}: {} bytes", format.mime(), source.size())
                }
                _ => {}
            }
        }
        for note in &fitted.notes {
            println!("  note: {note}");
        }
    }
    Ok(())
}
